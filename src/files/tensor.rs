//! One entry of a header, in either format.

use std::collections::{BTreeMap, BTreeSet};

use super::limits;

pub struct Tensor {
    pub name: String,
    /// In the file's own order: GGUF's is the reverse of PyTorch's.
    pub shape: Vec<u64>,
    pub format: &'static str,
    pub elements: u64,
    pub bytes: u64,
}

/// A number format: its name, and the elements and bytes of one block.
pub type Format = (&'static str, u64, u64);

impl Tensor {
    /// None if it is over the limit.
    pub(super) fn new(
        name: String,
        shape: Vec<u64>,
        (format, block, size): Format,
    ) -> Option<Self> {
        let elements = shape.iter().try_fold(1u64, |product, &size| product.checked_mul(size))?;
        let bytes = elements.div_ceil(block).checked_mul(size)?;
        let is_bounded = shape.iter().chain([&bytes]).all(|&size| size <= limits::WEIGHT_BYTES);
        is_bounded.then_some(Self { name, shape, format, elements, bytes })
    }

    pub(super) fn is_wide_float(&self) -> bool {
        matches!(self.format, "F64" | "F32" | "F16" | "BF16")
    }

    /// The number after `marker` in its name, and what follows that.
    pub(super) fn numbered(&self, marker: &str) -> Option<(u64, &str)> {
        let (number, rest) = self.name.split_once(marker)?.1.split_once('.')?;
        Some((number.parse().ok()?, rest))
    }
}

pub(super) const TOO_LARGE: &str = "lists weights over the limit of 64 TiB a file";

pub fn bytes<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> u64 {
    tensors.into_iter().fold(0, |sum, tensor| sum.saturating_add(tensor.bytes))
}

/// The format that holds the most bytes.
pub fn main_format<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> &'static str {
    let mut sums = BTreeMap::new();
    for tensor in tensors {
        *sums.entry(tensor.format).or_insert(0) += tensor.bytes;
    }
    sums.into_iter().max_by_key(|&(_, sum)| sum).map_or("", |(format, _)| format)
}

pub fn has_repeats(tensors: &[Tensor]) -> bool {
    let mut seen = BTreeSet::new();
    !tensors.iter().all(|tensor| seen.insert(tensor.name.as_str()))
}
