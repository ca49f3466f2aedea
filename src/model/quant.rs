//! Quantised formats: which weights they convert, and the scales that they add.

use super::{Role, Weight};
use crate::ledger::{Axis, Shape};
use crate::units::Dtype;

/// transformers 5.17, integrations/bitsandbytes.py and integrations/finegrained_fp8.py.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quant {
    /// bitsandbytes' 4-bit types, with a scale for every 64 weights.
    Int4,
    /// bitsandbytes' LLM.int8(), with a scale for every output.
    Int8,
    /// Fine-grained FP8, with a scale for every tile of 128 × 128.
    Fp8,
}

impl Quant {
    /// The embedding, the output layer and norms are never converted. bitsandbytes converts only
    /// `nn.Linear`, which stacked experts are not.
    pub fn converts(self, role: Role) -> bool {
        role.is_linear() || (role == Role::Experts && self == Self::Fp8)
    }

    pub fn dtype(self) -> Dtype {
        match self {
            Self::Int4 => Dtype::I4,
            Self::Int8 => Dtype::I8,
            Self::Fp8 => Dtype::F8,
        }
    }

    /// The shape of a weight's fp32 scales.
    pub fn scales(self, weight: &Weight) -> Shape {
        let (shape, matrix) = (weight.shape, weight.shape.rank() - 2);
        let blocks = match self {
            Self::Int4 => weight.elements().div_ceil(64),
            Self::Int8 => shape.dim(0).size,
            Self::Fp8 => {
                let tiles = |index| shape.dim(index).size.div_ceil(128);
                shape.without_last().without_last().elements() * tiles(matrix) * tiles(matrix + 1)
            }
        };
        Shape::new(&[Axis::Blocks.of(blocks)])
    }
}
