//! What a tensor is for, by the names that transformers and the quantisers give.

use std::collections::BTreeSet;

use crate::files::Tensor;

/// The last part of a name.
const BOOKKEEPING: &str = "inv_freq masked_bias causal_mask cos_cached sin_cached position_ids \
    num_batches_tracked running_mean running_var weight_scale weight_scale_inv weight_scale_2 \
    weight_global_scale input_scale input_global_scale activation_scale k_scale v_scale kv_scale \
    scales qzeros g_idx weight_shape weight_zero_point absmax nested_absmax quant_map \
    nested_quant_map SCB weight_format";

const EMBEDDINGS: [&str; 5] = [
    "embed_tokens.weight",
    "wte.weight",
    "embed_in.weight",
    "word_embeddings.weight",
    "embeddings.weight",
];

#[derive(PartialEq)]
pub enum Role {
    /// One parameter an element.
    Plain,
    /// MXFP4: two parameters a byte.
    Nibbles,
    /// Integers, each of which may hold any number of parameters.
    Packed,
    /// Masks, rope tables and scales.
    Bookkeeping,
}

impl Role {
    pub fn of(tensor: &Tensor) -> Self {
        let last = tensor.name.rsplit('.').next().unwrap_or_default();
        let is_mask = last == "bias" && tensor.shape.len() == 4;
        if is_mask
            || matches!(tensor.format, "BOOL" | "I64" | "F8_E8M0")
            || last.ends_with("_scales")
            || BOOKKEEPING.split(' ').any(|name| name == last)
        {
            Self::Bookkeeping
        } else if tensor.format == "U8" && last.ends_with("_blocks") {
            Self::Nibbles
        } else if tensor.format.starts_with(['I', 'U']) {
            Self::Packed
        } else {
            Self::Plain
        }
    }
}

pub fn is_embedding(tensor: &Tensor) -> bool {
    EMBEDDINGS.iter().any(|ending| tensor.name.ends_with(ending))
}

pub fn is_output(tensor: &Tensor) -> bool {
    tensor.name.contains("lm_head.") || tensor.name.starts_with("embed_out.")
}

/// How many layers there are, whatever the family calls them.
pub fn numbered_parts(tensors: &[Tensor]) -> u64 {
    let number = |tensor: &Tensor| tensor.name.split('.').find_map(|part| part.parse::<u64>().ok());
    tensors.iter().filter_map(number).collect::<BTreeSet<_>>().len() as u64
}
