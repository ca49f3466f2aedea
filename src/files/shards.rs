//! Names like `model-00002-of-00005.safetensors`.

use super::limits;

pub struct Shard<'a> {
    pub stem: &'a str,
    pub count: usize,
    digits: usize,
    ending: &'a str,
}

impl<'a> Shard<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let (before, ending) = name.rsplit_once("-of-")?;
        let (stem, number) = before.rsplit_once('-')?;
        number.parse::<u32>().ok()?;
        let count = ending.split_once('.')?.0.parse().ok()?;
        let shard = Self { stem, count, digits: number.len(), ending };
        (1..=limits::FILES).contains(&count).then_some(shard)
    }

    pub fn all_names(&self) -> Vec<String> {
        let Self { stem, digits, ending, .. } = *self;
        (1..=self.count).map(|number| format!("{stem}-{number:0digits$}-of-{ending}")).collect()
    }
}

/// A file's name without its folder, its number in a set or its extension.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = Shard::of(name).map(|shard| shard.stem);
    stem.or(name.rsplit_once('.').map(|(stem, _)| stem)).unwrap_or(name)
}
