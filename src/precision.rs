use crate::choice::choices;
use crate::model::quant::Format;
use crate::units::Dtype;

choices! {
    /// From the smallest weights to the largest.
    Precision {
        Int4 = "int4", "INT4";
        Int8 = "int8", "INT8";
        Fp8 = "fp8", "FP8";
        Fp16 = "fp16", "FP16";
        Bf16 = "bf16", "BF16";
        /// fp32 master shards, gathered as bf16.
        Mixed = "mixed", "Mixed";
        AmpFp16 = "amp-fp16", "AMP FP16";
        AmpBf16 = "amp-bf16", "AMP BF16";
        Fp32 = "fp32", "FP32";
    }
}

impl Precision {
    /// The type in which most weights are stored.
    pub fn storage(self) -> Dtype {
        match self {
            Self::Int4 => Dtype::I4,
            Self::Int8 => Dtype::I8,
            Self::Fp8 => Dtype::F8,
            Self::Fp16 => Dtype::F16,
            Self::Bf16 => Dtype::Bf16,
            Self::Mixed | Self::AmpFp16 | Self::AmpBf16 | Self::Fp32 => Dtype::F32,
        }
    }

    /// The type in which matrix products run.
    pub fn compute(self) -> Dtype {
        match self {
            Self::Fp32 => Dtype::F32,
            Self::Fp16 | Self::AmpFp16 => Dtype::F16,
            _ => Dtype::Bf16,
        }
    }

    /// What transformers quantises to, as it loads a model.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Int4 => Some(Format::BITSANDBYTES_4),
            Self::Int8 => Some(Format::BITSANDBYTES_8),
            Self::Fp8 => Some(Format::FP8),
            _ => None,
        }
    }

    /// Whether it keeps fp32 weights for the optimizer's sake, which only training does.
    pub fn has_master_weights(self) -> bool {
        self.storage() == Dtype::F32 && self != Self::Fp32
    }
}
