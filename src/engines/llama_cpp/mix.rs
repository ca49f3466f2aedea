//! Which type `llama-quantize` gives each tensor, with no importance matrix: src/llama-quant.cpp
//! at af6528e6d, measured on b9222. A type is its id in ggml.

use super::Quant::{self, *};
use crate::files::gguf::formats;
use crate::model::{Architecture, Attention, Mixer, NormKind, Qkv};

pub const FLOAT: u8 = 0;
pub const HALF: u8 = 1;
pub const MXFP4: u8 = 39;
pub const Q8: u8 = 8;
const Q3: u8 = 11;
const Q4: u8 = 12;
const Q5: u8 = 13;
const Q6: u8 = 14;

/// A mix, and what its rules ask of a model.
pub struct Mix {
    pub quant: Quant,
    /// At least four heads share each KV head.
    is_grouped: bool,
    has_eight_experts: bool,
    is_70b: bool,
    is_falcon: bool,
}

/// A type's name, and the elements and bytes of one block.
pub fn format(id: u8) -> (&'static str, u64, u64) {
    formats::format(id.into()).unwrap_or(("F32", 1, 4))
}

/// The type that replaces one whose block does not divide the row.
pub fn fitted(id: u8, row: u64) -> u8 {
    match id {
        _ if row.is_multiple_of(format(id).1) => id,
        _ if !row.is_multiple_of(32) => HALF,
        // Q4_0, Q5_0, Q5_1 and IQ4_NL.
        10 | Q3 => 2,
        Q4 => 6,
        Q5 => 7,
        Q6 => Q8,
        _ => 20,
    }
}

fn is_favoured(index: u64, count: u64) -> bool {
    index < count / 8 || index >= 7 * count / 8 || (index - count / 8) % 3 == 2
}

impl Mix {
    pub fn new(quant: Quant, model: &Architecture) -> Self {
        // Layer 0 speaks for all, and in a hybrid it has no heads, unless it is a delta net.
        let mut kinds = model.layers.kinds().iter();
        let first = kinds.find(|layer| !matches!(layer.mixer, Some(Mixer::DeltaNet(_))));
        let Attention { heads, kv_heads, qkv, qkv_bias, .. } =
            *first.and_then(|layer| layer.attention()).unwrap_or(&Attention::PLAIN);
        let experts = model.experts().map_or(0, |experts| experts.count);
        Self {
            quant,
            is_grouped: heads / kv_heads >= 4,
            has_eight_experts: experts == 8,
            is_70b: model.layers.count() == 80 && experts == 0 && (heads > kv_heads || qkv_bias),
            is_falcon: qkv == Qkv::Fused && !qkv_bias && model.norm == NormKind::Layer,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.quant, F32 | BF16 | F16)
    }

    /// For a matrix with no rule of its own.
    pub fn usual(&self) -> u8 {
        if self.quant == MXFP4_MOE { Q8 } else { self.quant.base() }
    }

    pub fn output(&self) -> u8 {
        match self.usual() {
            usual if self.is_float() || usual == Q8 => usual,
            _ if self.is_falcon => Q8,
            _ => Q6,
        }
    }

    pub fn key(&self) -> u8 {
        if self.has_eight_experts && !self.is_float() { Q8 } else { self.usual() }
    }

    /// `index` and `count` are among the tensors that hold values.
    pub fn value(&self, index: u64, count: u64) -> u8 {
        let chosen = match self.quant {
            _ if self.has_eight_experts => self.key(),
            Q2_K if !self.is_grouped => Q3,
            Q3_K_M if index < 2 => Q5,
            Q2_K | Q3_K_M | IQ3_M => Q4,
            Q3_K_L => Q5,
            IQ4_NL | IQ4_XS if self.is_grouped => Q5,
            Q4_K_M | Q5_K_M if is_favoured(index, count) => Q6,
            Q4_K_S if index < 4 => Q5,
            _ => self.usual(),
        };
        if self.is_70b && matches!(chosen, Q3 | Q4) { Q5 } else { chosen }
    }

    pub fn attention_output(&self) -> u8 {
        match self.quant {
            Q3_K_L if self.is_falcon => Q4,
            _ if self.is_falcon => self.usual(),
            Q2_K | Q3_K_S | Q3_K_M | IQ3_M | IQ4_XS | IQ4_NL | Q4_K_S | Q4_K_M
                if self.has_eight_experts =>
            {
                Q5
            }
            _ if self.has_eight_experts => self.usual(),
            Q2_K => Q3,
            Q3_K_M | IQ3_M => Q4,
            Q3_K_L => Q5,
            _ => self.usual(),
        }
    }

    pub fn down(&self, index: u64, count: u64) -> u8 {
        let (is_favoured, is_early) = (is_favoured(index, count), index < count / 8);
        match self.quant {
            Q2_K => Q3,
            Q3_K_M if index < count / 16 => Q5,
            Q3_K_M if is_favoured || !self.is_falcon => Q4,
            IQ3_M if is_early || (is_favoured && self.has_eight_experts) => Q4,
            Q3_K_L if self.is_falcon => Q4,
            Q3_K_L => Q5,
            Q4_K_M if is_favoured && self.is_falcon && index >= count / 16 => Q5,
            Q4_K_M | Q5_K_M if is_favoured => Q6,
            IQ4_NL | IQ4_XS if is_early => Q5,
            Q4_K_S if is_early && !self.is_falcon => Q5,
            _ => self.usual(),
        }
    }
}
