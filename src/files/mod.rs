//! A model's own files in, the text of a `config.json` out. Of weights, only headers are read.
//!
//! Nothing here fetches: bytes come from a [`Source`]. See docs/importing.md.

mod facts;
pub mod gguf;
mod kind;
pub mod limits;
mod reader;
pub mod safetensors;
pub mod shards;
mod tensor;

use futures_util::{StreamExt, stream};

pub use self::facts::Import;
pub use self::kind::lenient_json;
pub use self::tensor::Tensor;

use self::facts::Facts;
use self::kind::Kind;
use self::reader::Reader;

/// The error is a whole sentence, for the user.
pub type Read<T> = Result<T, String>;

/// As many requests as a browser sends to one host at once.
const AT_ONCE: usize = 6;

/// A file that can be read in pieces, wherever it is.
pub trait Source {
    fn name(&self) -> &str;

    /// None where it is not known without asking.
    fn size(&self) -> Option<u64>;

    /// Gives fewer than `length` bytes only at the end of the file.
    fn read(&self, start: u64, length: u64) -> impl Future<Output = Read<Vec<u8>>>;
}

/// What one file turned out to hold.
pub enum Content {
    Gguf(gguf::Header),
    Safetensors(safetensors::Header),
    Index(safetensors::Index),
    Text(String),
    /// Completes the sentence "It is …".
    Foreign(&'static str),
}

impl Content {
    pub fn tensors(&self) -> &[Tensor] {
        match self {
            Self::Gguf(header) => &header.tensors,
            Self::Safetensors(header) => &header.tensors,
            _ => &[],
        }
    }
}

pub struct File {
    pub name: String,
    pub content: Content,
    /// Whether it ends before the last tensor that its header lists.
    lacks_weights: bool,
}

pub async fn open(source: &impl Source) -> Read<File> {
    let mut reader = Reader::new(source);
    let content = match Kind::of(reader.peek(kind::TELLING_BYTES).await?) {
        Kind::Gguf => Content::Gguf(gguf::read(&mut reader).await?),
        Kind::Safetensors => Content::Safetensors(safetensors::read(&mut reader).await?),
        Kind::Foreign(what) => Content::Foreign(what),
        Kind::Text => {
            let text = String::from_utf8_lossy(reader.peek(limits::TEXT_BYTES + 1).await?);
            safetensors::Index::of(&text).map_or_else(|| Content::Text(text.into()), Content::Index)
        }
    };
    let weights = tensor::bytes(content.tensors());
    let lacks_weights = source.size().is_some_and(|size| size < reader.position() + weights);
    Ok(File { name: source.name().to_owned(), content, lacks_weights })
}

pub async fn open_all(sources: &[impl Source]) -> Read<Vec<File>> {
    if sources.len() > limits::FILES {
        return Err("That is over the limit of 2,000 files.".to_owned());
    }
    let mut opening = stream::iter(sources).map(open).buffered(AT_ONCE);
    let (mut files, mut tensors, mut text) = (Vec::new(), 0, 0);
    while let Some(file) = opening.next().await {
        let file = file?;
        tensors += file.content.tensors().len() as u64;
        if let Content::Text(more) = &file.content {
            text += more.len() as u64;
        }
        if tensors > limits::TENSORS {
            return Err("These files are over the limit of 1,000,000 tensors.".to_owned());
        }
        if text > limits::ALL_TEXT_BYTES {
            return Err("These files are over the limit of 128 MiB of text.".to_owned());
        }
        files.push(file);
    }
    Ok(files)
}

/// The one model that the files describe. `name` is shown in place of any that they give.
pub fn import(files: Vec<File>, name: Option<&str>) -> Read<Import> {
    let mut facts = Facts::named(name);
    if files.iter().any(|file| file.lacks_weights) {
        facts.assume("A file is cut off, but its header is whole: the figures are for all of it.");
    }
    let (mut ggufs, mut shards, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    let (mut index, mut foreign) = (None, None);
    for File { name, content, .. } in files {
        match content {
            Content::Gguf(header) => ggufs.push(header),
            Content::Safetensors(header) => shards.push((name, header)),
            Content::Index(listed) => index = Some(listed),
            Content::Text(text) => texts.push((name, text)),
            Content::Foreign(what) => foreign = Some(format!("{name} is {what}.")),
        }
    }
    if !ggufs.is_empty() {
        return gguf::import(ggufs, facts);
    }
    let (configs, others): (Vec<_>, Vec<_>) =
        texts.into_iter().partition(|(_, text)| kind::is_config(text));
    if let [(first, _), (second, _), ..] = &configs[..] {
        return Err(format!("{first} and {second} each describe a model. Give one of them."));
    }
    // A config.json that is damaged must be refused, not passed over.
    let damaged = || {
        others
            .iter()
            .find(|(name, _)| name.ends_with("/config.json") || name == "config.json")
            .cloned()
    };
    let config = configs.into_iter().next().or_else(damaged);
    if !shards.is_empty() {
        return safetensors::import(shards, index, config, facts);
    }
    if config.is_some() && (index.is_some() || others.iter().any(|(name, _)| is_weights(name))) {
        facts.assume("No header of the weights was among the files, so only the config was read.");
    }
    match (config, index, foreign) {
        (Some((name, text)), ..) => Ok(facts.join(name, text)),
        (None, Some(_), _) => Err("An index of shards holds no shapes. Give it together with \
            config.json or the .safetensors files."
            .to_owned()),
        (None, None, Some(cause)) => {
            Err(cause + " Headroom reads config.json, GGUF and safetensors.")
        }
        // The reader of configs names what the text is instead.
        (None, None, None) => others
            .into_iter()
            .min_by_key(|(name, _)| !name.ends_with("config.json"))
            .map(|(name, text)| facts.join(name, text))
            .ok_or_else(|| "No file was given.".to_owned()),
    }
}

fn is_weights(name: &str) -> bool {
    name.ends_with(".safetensors") || name.ends_with(".gguf")
}
