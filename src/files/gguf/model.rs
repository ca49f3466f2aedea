//! Look-ups in a whole GGUF model, by the short names that the table of architectures uses.

use std::collections::BTreeMap;

use super::{Entry, Header};
use crate::files::Tensor;

pub struct Model<'a> {
    pub header: &'a Header,
    pub architecture: &'a str,
    /// By name within the block, then by block. A tensor outside the blocks counts as in the first.
    tensors: BTreeMap<(&'a str, u64), &'a Tensor>,
}

impl<'a> Model<'a> {
    pub fn new(header: &'a Header, architecture: &'a str) -> Self {
        let mut tensors = BTreeMap::new();
        for tensor in &header.tensors {
            let (block, part) = tensor.numbered("blk.").unwrap_or((0, &tensor.name));
            tensors.insert((part.strip_suffix(".weight").unwrap_or(part), block), tensor);
        }
        Self { header, architecture, tensors }
    }

    pub fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.header.metadata.get(&format!("{}.{key}", self.architecture))
    }

    pub fn counts(&self, key: &str) -> &'a [u64] {
        match self.entry(key) {
            Some(Entry::Counts(counts)) => counts,
            _ => &[],
        }
    }

    /// The largest, since a hybrid writes zero for the layers that lack the part.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.counts(key).iter().copied().max().filter(|&count| count > 0)
    }

    pub fn count_in(&self, layer: u64, key: &str) -> Option<u64> {
        self.counts(key).get(layer as usize).copied().or(self.count(key))
    }

    /// Without the blocks that only draft further tokens.
    pub fn layers(&self) -> std::ops::Range<u64> {
        let drafting = self.count("nextn_predict_layers").unwrap_or(0);
        0..self.count("block_count").unwrap_or(0).saturating_sub(drafting)
    }

    /// From the first block that has it. `output` and `output.bias` name a weight and its bias.
    pub fn tensor(&self, part: &'a str) -> Option<&'a Tensor> {
        self.tensors.range((part, 0)..=(part, u64::MAX)).next().map(|(_, &tensor)| tensor)
    }

    pub fn has_in(&self, layer: u64, part: &'a str) -> bool {
        self.tensors.contains_key(&(part, layer))
    }

    pub fn layers_with(&self, part: &'a str) -> impl Iterator<Item = u64> {
        self.layers().filter(move |&layer| self.has_in(layer, part))
    }
}
