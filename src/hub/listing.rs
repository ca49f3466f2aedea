//! The files of a repository.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Place;
use crate::files::shards::Shard;

#[derive(Deserialize)]
pub struct Listing {
    siblings: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    rfilename: String,
    size: Option<u64>,
}

/// One model among several: a file, or the first of a split set.
#[derive(Debug, PartialEq)]
pub struct Offer {
    pub place: Place,
    /// Of the whole set. Zero if the Hub did not say.
    pub bytes: u64,
}

impl Listing {
    /// The files directly in a folder.
    pub fn beside<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a str> {
        let paths = self.siblings.iter().map(|file| file.rfilename.as_str());
        paths.filter(move |path| path.strip_prefix(folder).is_some_and(|name| !name.contains('/')))
    }

    /// The files with this ending in a folder or below it, smallest first.
    pub fn offers(&self, place: &Place, ending: &str) -> Vec<Offer> {
        let (folder, mut sets) = (place.folder(), BTreeMap::new());
        for Listed { rfilename: path, size } in &self.siblings {
            let is_aid = ["mmproj", "imatrix.gguf"].iter().any(|aid| path.contains(aid));
            if path.starts_with(&folder) && path.ends_with(ending) && !is_aid {
                let set = Shard::of(path).map_or(path.as_str(), |shard| shard.stem);
                let (first, bytes) = sets.entry(set).or_insert((path, 0u64));
                (*first, *bytes) = (path.min(first), bytes.saturating_add(size.unwrap_or(0)));
            }
        }
        let offer = |(path, bytes): (&String, u64)| Offer { place: place.file(path), bytes };
        let mut offers: Vec<_> = sets.into_values().map(offer).collect();
        offers.sort_by_key(|offer| offer.bytes);
        offers
    }
}
