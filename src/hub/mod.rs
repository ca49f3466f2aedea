//! Finds a model's files on the Hugging Face Hub. Requests go through a [`Transport`].

mod listing;
mod place;
mod refusal;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

pub use self::listing::Offer;
pub use self::place::Place;
pub use self::refusal::UNREACHABLE;

use self::listing::Listing;
use crate::files::shards::{self, Shard};
use crate::files::{self, Content, File, Import, Read, Source, limits};

pub trait Transport {
    fn has_token(&self) -> bool;

    /// Follows redirects, and stops reading the body after `most` bytes.
    fn get(
        &self,
        url: &str,
        range: Option<Range<u64>>,
        most: u64,
    ) -> impl Future<Output = Read<Reply>>;
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    /// `X-Error-Code` and `X-Error-Message`, which the Hub lets other origins read.
    pub error_code: String,
    pub error_message: String,
    pub body: Vec<u8>,
}

impl Reply {
    fn lacks_file(&self) -> bool {
        self.status == 404 && matches!(self.error_code.as_str(), "EntryNotFound" | "")
    }
}

#[derive(Debug)]
pub enum Found {
    Model(Import),
    Several(Vec<Offer>),
}

pub async fn find(transport: &impl Transport, place: &Place) -> Read<Found> {
    if place.is_file && [".json", ".gguf", ".safetensors"].iter().any(|e| place.path.ends_with(e)) {
        return by_file(transport, place).await;
    }
    // A link to any other file, such as the README, stands for its folder.
    let folder = place.folder();
    let config = place.file(&format!("{folder}config.json"));
    let listing = match listing(transport, place).await {
        Ok(listing) => listing,
        // Files have a higher rate limit than listings, and their refusals say more.
        Err(cause) => {
            let file = optional(transport, config).await?.ok_or(cause)?;
            return files::import(vec![file], Some(place.model_name())).map(Found::Model);
        }
    };
    let has = |ending: &str| listing.beside(&folder).any(|path| path.ends_with(ending));
    let has_config = listing.beside(&folder).any(|path| path == config.path);
    let mut offers = listing.offers(place, ".gguf");
    if !place.quant.is_empty() {
        let ending = format!("{}.gguf", place.quant.to_lowercase());
        let is_asked = |offer: &Offer| {
            format!("{}.gguf", shards::stem(&offer.place.path).to_lowercase()).ends_with(&ending)
        };
        if offers.iter().any(is_asked) {
            offers.retain(is_asked);
        }
    } else if has_config && (offers.is_empty() || has(".safetensors") || has(".bin")) {
        // Many GGUF repositories have a config too, but it says nothing of their files.
        return by_file(transport, &config).await;
    }
    for ending in [".safetensors", "/config.json"] {
        if offers.is_empty() {
            offers = listing.offers(place, ending);
        }
    }
    match &offers[..] {
        [] => Err(format!("{} has no config.json, GGUF or safetensors there.", place.repository)),
        [only] => by_file(transport, &only.place).await,
        _ => Ok(Found::Several(offers)),
    }
}

async fn listing(transport: &impl Transport, place: &Place) -> Read<Listing> {
    let reply = transport.get(&place.listing_url(), None, limits::TEXT_BYTES).await?;
    if reply.status != 200 {
        return Err(refusal::explain(&reply, place, transport.has_token()));
    }
    serde_json::from_slice(&reply.body).map_err(|_| UNREACHABLE.to_owned())
}

/// Reads a file together with the rest of its set.
async fn by_file(transport: &impl Transport, place: &Place) -> Read<Found> {
    let (folder, path) = (place.folder(), place.path.as_str());
    let is_gguf = path.ends_with(".gguf");
    let mut files = Vec::new();
    let mut paths = Shard::of(path).map_or_else(|| vec![path.to_owned()], |set| set.all_names());
    if path.ends_with(".json") {
        files.push(files::open(&Remote::new(transport, place.clone())).await?);
        paths.clear();
    } else if !is_gguf && let Some(set) = Shard::of(path) {
        // Some sets count from zero or skip numbers, so their index is surer than their names.
        let index = format!("{}.safetensors.index.json", set.stem.trim_end_matches(".safetensors"));
        files.extend(optional(transport, place.file(&index)).await?);
    }
    if let [File { content: Content::Index(index), .. }] = &files[..]
        && !index.weight_map.is_empty()
    {
        let names: BTreeSet<_> = index.weight_map.values().collect();
        paths = names.iter().map(|name| format!("{folder}{name}")).collect();
        if paths.iter().any(|path| path.contains("..") || !path.ends_with(".safetensors")) {
            return Err("That index lists files that are not safetensors beside it.".to_owned());
        }
    }
    if path.ends_with(".safetensors") || path.ends_with(".index.json") {
        files.extend(optional(transport, place.file(&format!("{folder}config.json"))).await?);
    }
    let remotes: Vec<_> =
        paths.iter().map(|path| Remote::new(transport, place.file(path))).collect();
    files.extend(files::open_all(&remotes).await?);
    let name = if is_gguf { shards::stem(path) } else { place.model_name() };
    files::import(files, Some(name)).map(Found::Model)
}

/// None if the repository has no such file.
async fn optional(transport: &impl Transport, place: Place) -> Read<Option<File>> {
    let remote = Remote::new(transport, place);
    match files::open(&remote).await {
        Err(_) if remote.is_missing.get() => Ok(None),
        opened => opened.map(Some),
    }
}

struct Remote<'a, T> {
    transport: &'a T,
    place: Place,
    is_missing: Cell<bool>,
}

impl<'a, T> Remote<'a, T> {
    fn new(transport: &'a T, place: Place) -> Self {
        Self { transport, place, is_missing: Cell::new(false) }
    }
}

impl<T: Transport> Source for Remote<'_, T> {
    fn name(&self) -> &str {
        &self.place.path
    }

    fn size(&self) -> Option<u64> {
        None
    }

    async fn read(&self, start: u64, length: u64) -> Read<Vec<u8>> {
        let end = start + length;
        let mut reply = self.transport.get(&self.place.file_url(), Some(start..end), end).await?;
        match reply.status {
            206 => reply.body.truncate(length as usize),
            // The range was ignored, so this is the start of the file, up to `end`.
            200 => drop(reply.body.drain(..reply.body.len().min(start as usize))),
            416 => reply.body.clear(),
            _ => {
                self.is_missing.set(reply.lacks_file());
                return Err(refusal::explain(&reply, &self.place, self.transport.has_token()));
            }
        }
        Ok(reply.body)
    }
}
