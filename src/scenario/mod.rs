//! The question that Headroom answers, and the answer.

mod estimate;
mod notices;
mod verdict;

use std::ops::RangeInclusive;

pub use estimate::{Estimate, estimate};
pub use notices::notices;
pub use verdict::Verdict;

use crate::choice::choices;
use crate::forward::{Job, Kernel};
use crate::hardware::Card;
use crate::import::Model;
use crate::parallel::Strategy;
use crate::precision::Precision;
use crate::train::{Recipe, Tuning};

pub const GPUS: RangeInclusive<u64> = 1..=131_072;
pub const SEQ: RangeInclusive<u64> = 1..=1 << 24;
pub const BATCH: RangeInclusive<u64> = 1..=1 << 20;
pub const RANK: RangeInclusive<u64> = 1..=4096;

choices! {
    Mode {
        Train = "train", "Train";
        Serve = "serve", "Serve";
    }
}

/// Every setting, even those that the mode ignores, so that switching modes loses nothing.
/// Counts lie within the limits above.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub mode: Mode,
    pub model: Model,
    pub card: Card,
    pub gpus: u64,
    pub precision: Precision,
    pub seq: u64,
    /// Sequences on each GPU when training; at once when serving.
    pub batch: u64,
    pub kernel: Kernel,
    /// None asks for DDP where it fits, and else FSDP.
    pub strategy: Option<Strategy>,
    /// HSDP's group size.
    pub shard: Option<u64>,
    pub recipe: Recipe,
}

impl Scenario {
    /// A copy with something changed.
    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    pub fn is_training(&self) -> bool {
        self.mode == Mode::Train
    }

    /// The precision that the weights are really held in.
    pub fn loaded_precision(&self) -> Precision {
        match (self.mode, self.precision) {
            (Mode::Train, _) if self.recipe.tuning == Tuning::Qlora => Precision::Int4,
            (Mode::Serve, Precision::AmpFp16) => Precision::Fp16,
            (Mode::Serve, Precision::AmpBf16 | Precision::Mixed) => Precision::Bf16,
            // transformers 5.17, quantizers/quantizer_finegrained_fp8.py
            (Mode::Serve, Precision::Fp8) if !self.card.generation.has_fp8() => Precision::Bf16,
            (_, precision) => precision,
        }
    }

    /// FlashAttention runs only in 16 bits and from Ampere on.
    fn usable_kernel(&self) -> Kernel {
        let runs = self.card.generation.has_flash_attention()
            && self.loaded_precision() != Precision::Fp32;
        if self.kernel == Kernel::Flash && !runs { Kernel::Sdpa } else { self.kernel }
    }

    fn job(&self) -> Job<'_> {
        Job {
            model: self.model.architecture(),
            batch: self.batch,
            seq: self.seq,
            kernel: self.usable_kernel(),
            generation: self.card.generation,
        }
    }
}
