//! The question that Headroom answers, and the answer.

mod engine;
mod estimate;
mod evidence;
mod halves;
mod ladder;
mod notices;
mod variants;
mod verdict;

use std::ops::RangeInclusive;

pub use engine::{Engine, Planned, Serving};
pub use estimate::{Estimate, estimate, pipeline_stages, without_padding};
pub use evidence::Evidence;
pub use halves::{install_engines, install_pytorch};
pub use ladder::{Rung, USUAL_QUANTS, ladder, largest_ngl};
pub use notices::notices;
pub use variants::Variants;
pub use verdict::Verdict;

use crate::choice::{Choice, choices};
use crate::forward::{Checkpointing, Job, Kernel, Packing, Setup};
use crate::hardware::Card;
use crate::import::Model;
use crate::model::quant::{self, Format};
use crate::model::{Layer, Sparsity};
use crate::parallel::Strategy;
use crate::precision::Precision;
use crate::train::{Framework, Offload, Recipe, Scheme, Tuning};

pub const GPUS: RangeInclusive<u64> = 1..=131_072;
pub const SEQ: RangeInclusive<u64> = 1..=1 << 24;
pub const BATCH: RangeInclusive<u64> = 1..=1 << 20;
pub const ACCUMULATE: RangeInclusive<u64> = 1..=1 << 16;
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
    pub sparsity: Sparsity,
    /// None asks for DDP where it fits, and else FSDP.
    pub strategy: Option<Strategy>,
    /// HSDP's group size.
    pub shard: Option<u64>,
    pub recipe: Recipe,
    pub serving: Serving,
}

impl Scenario {
    /// A copy with something changed.
    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// The same on so many GPUs. On another number, vLLM's `tp` follows it.
    pub fn on(&self, gpus: u64) -> Self {
        let tp = self.serving.vllm.tp.filter(|_| gpus == self.gpus);
        self.with(|s| (s.gpus, s.serving.vllm.tp) = (gpus, tp))
    }

    pub fn is_training(&self) -> bool {
        self.mode == Mode::Train
    }

    pub fn trains_with(&self, framework: Framework) -> bool {
        self.is_training() && self.recipe.framework == framework
    }

    /// DeepSpeed has its own name for full sharding.
    pub fn label_of(&self, strategy: Strategy) -> &'static str {
        match strategy {
            Strategy::Fsdp if self.trains_with(Framework::DeepSpeed) => "ZeRO-3",
            _ => strategy.label(),
        }
    }

    pub fn is_quantised(&self) -> bool {
        self.packing() != Packing::None
    }

    /// The GPUs that work on one batch together, of which there can only be whole groups.
    pub fn gpus_a_copy(&self) -> u64 {
        if self.is_training() { self.recipe.as_run().degrees.gpus() } else { 1 }
    }

    /// Whether it trains several copies of the model, between which there is something to shard.
    pub fn can_shard(&self) -> bool {
        self.is_training() && self.gpus > self.gpus_a_copy()
    }

    /// Whether DDP is worth a try. What is offloaded would be in the host's memory once for each GPU.
    pub fn may_replicate(&self) -> bool {
        !self.can_shard() || self.recipe.offload == Offload::None
    }

    /// Why the optimizer cannot run in the estimate's layout, if it cannot.
    pub fn optimizer_obstacle(&self, estimate: &Estimate) -> Option<&'static str> {
        let scheme = Scheme::of(&self.recipe, estimate.layout?);
        self.recipe.optimizer.obstacle(self.recipe.offload, scheme)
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

    /// FlashAttention runs only in 16 bits and from Ampere on, and some models lack it or SDPA.
    pub fn usable_kernel(&self) -> Kernel {
        let model = self.model.architecture();
        let has_flash = model.has_flash
            && self.card.generation.has_flash_attention()
            && self.loaded_precision() != Precision::Fp32;
        match self.kernel {
            Kernel::Flash if has_flash => Kernel::Flash,
            // torchtitan's FlexAttention needs no dense mask either.
            Kernel::Sdpa if has_flash && self.trains_with(Framework::Torchtitan) => Kernel::Flash,
            Kernel::Flash | Kernel::Sdpa if model.has_sdpa => Kernel::Sdpa,
            _ => Kernel::Eager,
        }
    }

    /// A quantised checkpoint stays as it is, if the card can run it and gradients, where they
    /// are needed, can pass through it. Otherwise it is unpacked, and the precision decides.
    pub fn packing(&self) -> Packing {
        let (model, generation, precision) =
            (self.model.architecture(), self.card.generation, self.loaded_precision());
        let stays = match (self.mode, model.any_format()) {
            (Mode::Serve, Some(format)) => {
                format.kernel != quant::Kernel::Fp8 || generation.has_fp8()
            }
            (Mode::Serve, None) => model.stored.is_some(),
            (Mode::Train, format) => {
                self.recipe.tuning != Tuning::Full && format.is_some_and(Format::passes_gradients)
            }
        };
        let runs_sparse =
            !self.is_training() && precision != Precision::Fp32 && generation.has_flash_attention();
        match precision.format() {
            _ if stays => Packing::AsStored,
            Some(Format::FP8) if self.is_training() => Packing::None,
            Some(Format::BITSANDBYTES_4) if self.is_training() && self.recipe.double_quant => {
                Packing::OnLoading(Format::BITSANDBYTES_4_NESTED)
            }
            Some(format) => Packing::OnLoading(format),
            None if self.sparsity == Sparsity::TwoOfFour && runs_sparse => {
                Packing::OnLoading(Format::SPARSE)
            }
            None => Packing::None,
        }
    }

    fn loops_over_experts(&self) -> bool {
        let setup = Setup { release: self.recipe.as_run().release, ..Setup::PLAIN };
        self.is_training() && setup.loops_over_experts(self.model.architecture())
    }

    /// Whether its working tensors are untraced, or known to stray from their traces.
    pub fn is_approximate(&self) -> bool {
        let model = self.model.architecture();
        if self.is_planned() {
            return !model.is_traced;
        }
        let (is_fused, recomputes) = (
            self.usable_kernel() == Kernel::Flash,
            self.is_training() && self.recipe.checkpointing != Checkpointing::None,
        );
        let is_untraced = |layer: &Layer| {
            (is_fused && layer.is_recurrent()) || (recomputes && layer.shares_results())
        };
        !model.is_traced || model.layers.kinds().iter().any(is_untraced)
    }

    pub fn job(&self) -> Job<'_> {
        Job {
            model: self.model.architecture(),
            batch: self.batch,
            seq: self.seq,
            kernel: self.usable_kernel(),
            generation: self.card.generation,
            packing: self.packing(),
        }
    }
}
