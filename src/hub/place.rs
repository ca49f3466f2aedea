//! A repository, folder or file on the Hub, from whatever a user would type or paste.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const HUB: &str = "https://huggingface.co";
const HOSTS: [&str; 4] = ["huggingface.co", "www.huggingface.co", "hf.co", "www.hf.co"];
const NOT_MODELS: [&str; 6] = ["datasets", "spaces", "collections", "papers", "docs", "blog"];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub repository: String,
    pub revision: String,
    /// Empty for the whole repository.
    pub path: String,
    pub is_file: bool,
    /// What follows the colon in `owner/model:Q4_K_M`, as llama.cpp and Ollama write it.
    pub quant: String,
}

impl Place {
    /// The error is a whole sentence.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "That is not a Hub id such as Qwen/Qwen3-8B, nor a link to one.";
        let text = text.trim().trim_matches(['"', '\'', '`', '<', '>']);
        let text = text.split(['?', '#']).next().unwrap_or_default();
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut parts: Vec<_> = rest.split('/').filter(|p| !p.is_empty()).map(decoded).collect();
        if HOSTS.iter().any(|host| parts.first().is_some_and(|p| p.eq_ignore_ascii_case(host))) {
            parts.remove(0);
        } else if !matches!(scheme, "" | "hf") {
            return Err("Only huggingface.co is fetched from. Download the file and drop it here.");
        }
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        if parts.len() > 1 && NOT_MODELS.contains(&parts[0]) {
            return Err("That page of the Hub is not a model. Give a model's id or link.");
        }
        let is_view = |part: &&str| matches!(*part, "blob" | "resolve" | "raw" | "tree");
        // The oldest models, such as gpt2, have no owner.
        let has_owner = parts.len() > 1 && !(is_view(&parts[1]) && parts.len() > 2);
        let (id, rest) = parts.split_at(parts.len().min(1 + usize::from(has_owner)));
        let id = id.join("/");
        let (id, quant) = id.split_once(':').unwrap_or((&id, ""));
        let (repository, pinned) = id.split_once('@').unwrap_or((id, "main"));
        let (view, revision, path) = match rest {
            [view, "refs", kind, number, path @ ..] if is_view(view) => {
                (*view, format!("refs/{kind}/{number}"), path)
            }
            [view, revision, path @ ..] if is_view(view) => (*view, (*revision).to_owned(), path),
            [.., last] if last.contains('.') => ("blob", pinned.to_owned(), rest),
            _ => ("tree", pinned.to_owned(), &[][..]),
        };
        let is_name = |name: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            (1..=96).contains(&name.len()) && name.chars().all(is_allowed) && !name.starts_with('.')
        };
        let path = path.join("/");
        let climbs = path.split('/').chain([&*revision]).any(|part| matches!(part, "." | ".."));
        // A token pasted into the wrong box must not end up in an address.
        let is_token = repository.starts_with("hf_") && !has_owner;
        if climbs || is_token || revision.is_empty() || !repository.split('/').all(is_name) {
            return Err(MALFORMED);
        }
        let is_file = view != "tree" && !path.is_empty();
        Ok(Self {
            repository: repository.to_owned(),
            revision,
            path,
            is_file,
            quant: quant.to_owned(),
        })
    }

    /// The folder that it is or lies in: empty, or ending in a slash.
    pub fn folder(&self) -> String {
        match self.is_file {
            true => self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)].to_owned(),
            false if self.path.is_empty() => String::new(),
            false => format!("{}/", self.path),
        }
    }

    pub fn file(&self, path: &str) -> Self {
        Self { path: path.to_owned(), is_file: true, ..self.clone() }
    }

    pub fn model_name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    pub fn file_url(&self) -> String {
        let path: Vec<_> = self.path.split('/').map(encoded).collect();
        format!("{HUB}/{}/resolve/{}/{}", self.repository, encoded(&self.revision), path.join("/"))
    }

    /// One answer lists every file with its size, in every folder, even of a gated repository.
    pub fn listing_url(&self) -> String {
        format!(
            "{HUB}/api/models/{}/revision/{}?blobs=true",
            self.repository,
            encoded(&self.revision)
        )
    }
}

fn encoded(part: &str) -> String {
    utf8_percent_encode(part, RESERVED).to_string()
}
