//! The flags with their defaults filled in, or why vLLM would refuse them.

use super::{Kv, Quant, Release, Settings};
use crate::engines::Workload;
use crate::hardware::Generation;
use crate::model::quant::{Format, Kernel, Scaled};
use crate::model::{Layer, Mixer, Mlp, Role};
use crate::precision::Precision;
use crate::units::{Bytes, Dtype, count::grouped};

pub struct Server<'a> {
    pub work: Workload<'a>,
    pub release: Release,
    pub utilization: u64,
    pub max_seqs: u64,
    pub max_tokens: u64,
    pub tp: u64,
    pub pp: u64,
    pub replicas: u64,
    /// The GPUs that share out whole experts.
    pub ep: u64,
    /// What an unquantised checkpoint is converted to.
    pub format: Option<Format>,
    /// Bytes of an activation or an unquantised weight.
    pub element: u64,
    pub kv: Kv,
    pub eager: bool,
}

/// layers/vocab_parallel_embedding.py, 0.19.0 and 0.36.0
pub const VOCAB_PADDING: u64 = 64;
pub const MXFP4: &str = Format::MXFP4.label;

impl<'a> Server<'a> {
    pub fn new(work: &Workload<'a>, settings: &Settings) -> Self {
        let (&Settings { release, kv, eager, .. }, card) = (settings, work.card);
        // engine/arg_utils.py, `get_batch_defaults`, for the API server. 0.19.0 has no top tier.
        let (tokens, seqs) = match card.usable.0 >> 30 {
            // Measured: the first engine profiled a whole request in one step.
            _ if !release.since(8) && work.seq <= 32_768 => (work.seq.max(2048), 256),
            160.. if release.since(30) => (16_384, 1024),
            70.. if card.generation != Generation::Ampere && card.id != "dgx-spark" => (8192, 1024),
            _ => (2048, 256),
        };
        let seqs = settings.max_seqs.unwrap_or(seqs.min(settings.max_tokens.unwrap_or(seqs)));
        // config/cache.py of 0.19.0 and 0.36.0
        let utilization = match () {
            () if release.since(34) => 1000,
            () if release.since(20) => 920,
            () => 900,
        };
        let pp = settings.pp.max(1);
        let tp = settings.tp.unwrap_or(work.gpus / pp).max(1);
        let replicas = work.gpus / tp / pp;
        let format = format(work, settings).filter(|_| !work.model.is_quantised());
        let is_plain = format.is_none() && !work.model.is_quantised();
        Self {
            work: *work,
            release,
            utilization: settings.utilization.unwrap_or(utilization),
            max_seqs: seqs.max(1),
            max_tokens: settings.max_tokens.unwrap_or(seqs.saturating_mul(work.seq).min(tokens)),
            tp,
            pp,
            replicas,
            ep: if settings.ep > 1 && work.model.experts().is_some() { tp * replicas } else { 1 },
            format,
            element: if work.precision == Precision::Fp32 && is_plain { 4 } else { 2 },
            kv,
            eager,
        }
    }

    /// The format of its largest packed weights.
    pub fn main_format(&self) -> Option<Format> {
        self.format.or_else(|| self.work.model.any_format())
    }

    pub fn is_mxfp4(&self) -> bool {
        self.main_format().is_some_and(|format| format.label == MXFP4)
    }

    /// The size of so many activations for each token of a full step.
    pub fn for_each_token(&self, width: u64) -> Bytes {
        Bytes(width) * self.max_tokens * self.element
    }

    pub fn check(&self) -> Result<(), String> {
        let Workload { model, seq, gpus, .. } = self.work;
        let sentence = |start: &str, first, middle: &str, second| {
            Err([start, &grouped(first), middle, &grouped(second), "."].concat())
        };
        if let Some(cause) = self.obstacle() {
            return Err(["vLLM ", cause, "."].concat());
        }
        if let Some(context) = model.context.filter(|&context| seq > context) {
            return sentence("vLLM refuses a context of ", seq, ", beyond the model's ", context);
        }
        if self.max_tokens < self.max_seqs {
            let start = "vLLM refuses a max_num_batched_tokens of ";
            return sentence(start, self.max_tokens, ", below max_num_seqs, ", self.max_seqs);
        }
        if self.replicas == 0 {
            let needed = self.tp.saturating_mul(self.pp);
            return sentence("tp × pp needs ", needed, " GPUs, but the total is ", gpus);
        }
        if self.pp > model.layers.count() {
            return sentence("pp is ", self.pp, ", but the layers number ", model.layers.count());
        }
        let Some(what) = self.indivisible(self.tp) else { return Ok(()) };
        let is_valid = |tp: &u64| self.indivisible(*tp).is_none();
        let below = (1..self.tp.min(1025)).rev().find(is_valid).unwrap_or(1);
        let above = (self.tp..=1024).find(is_valid).map(|tp| [" or ", &grouped(tp)].concat());
        let (tp, below, above) = (grouped(self.tp), grouped(below), above.unwrap_or_default());
        let start = "vLLM cannot split this model's ";
        Err([start, what, " over ", &tp, " GPUs: the nearest valid tp is ", &below, &above, "."]
            .concat())
    }

    /// models/registry.py, and `get_min_capability` in layers/quantization, of both releases.
    fn obstacle(&self) -> Option<&'static str> {
        let (card, release) = (self.work.card, self.release);
        if card.generation == Generation::Apple {
            return Some("has no backend of its own for a Mac's GPU; choose llama.cpp");
        }
        for layer in self.work.model.layers.kinds() {
            return Some(match layer.mixer {
                _ if layer.cross.is_some() || layer.is_idle => "does not serve cross-attention",
                Some(Mixer::Attention(attention)) if !attention.caches => {
                    "does not generate text with an encoder"
                }
                Some(Mixer::Mamba(_)) if release.since(35) => "dropped Mamba-1 models after 0.34.0",
                Some(Mixer::Compressed(_)) if !release.since(20) => {
                    "had no compressed attention in this release"
                }
                _ => continue,
            });
        }
        let (is_old, is_volta) =
            (card.generation == Generation::BeforeAmpere, card.id.starts_with("v100"));
        Some(match self.main_format().map_or("", |format| format.label) {
            "MLX" => "cannot load MLX weights",
            MXFP4 if is_old => "needs an Ampere card or newer for MXFP4",
            "AWQ" | "FP8" | "INT8" if is_volta => "needs a Turing card or newer for this format",
            _ if is_old && self.kv == Kv::Bf16 => "needs an Ampere card or newer for a bf16 cache",
            _ if self.kv.is_fp8() && (is_volta || is_old && release.since(34)) => {
                "has no fp8 cache on this card"
            }
            _ if !(1..=1000).contains(&self.utilization) => "needs a utilisation above 0, up to 1",
            _ if self.utilization == 1000 && !release.since(34) => {
                "before 0.34 refuses a utilisation of 1, as the CUDA context is outside it"
            }
            _ => return None,
        })
    }

    /// config/model.py, `verify_with_parallel_config`, and layers/linear.py, of both releases.
    fn indivisible(&self, tp: u64) -> Option<&'static str> {
        let model = self.work.model;
        let in_layer = |layer: &Layer| {
            let (heads, kv_heads) = match layer.mixer {
                Some(Mixer::Attention(attention)) => (attention.heads, attention.kv_heads),
                Some(Mixer::Latent(latent)) => (latent.heads, 1),
                Some(Mixer::Compressed(compressed)) => (compressed.heads, 1),
                Some(Mixer::Mamba2(mamba)) => (mamba.heads, 1),
                Some(Mixer::DeltaNet(net)) => (net.key_heads, 1),
                _ => (0, 1),
            };
            let (width, role) = match layer.mlp {
                Some(Mlp::Dense(dense)) => (dense.width, Role::Down),
                Some(Mlp::Experts(experts)) if self.ep == 1 => (experts.each.width, Role::Experts),
                _ => (0, Role::Down),
            };
            let block = match layer.formats.of(role).map(|format| format.scaled) {
                Some(Scaled::Tile(_, wide)) => wide.into(),
                Some(Scaled::Group(wide)) if role == Role::Down => wide.into(),
                _ => 1,
            };
            match () {
                () if heads % tp != 0 => Some("heads"),
                () if kv_heads % tp != 0 && !tp.is_multiple_of(kv_heads) => Some("KV heads"),
                // A ragged width is an assumed one, which a real model would round.
                () if width % block.max(64) == 0 && width / block % tp != 0 => Some("MLP"),
                () => None,
            }
        };
        let has_ragged_vocab = !model.vocab.next_multiple_of(VOCAB_PADDING).is_multiple_of(tp);
        model.layers.kinds().iter().find_map(in_layer).or(has_ragged_vocab.then_some("vocabulary"))
    }
}

/// Each as its checkpoints usually have it.
pub fn format(work: &Workload, settings: &Settings) -> Option<Format> {
    const AWQ: Format = Format {
        scale_dtype: Dtype::F16,
        zero_dtype: Some(Dtype::I4),
        ..Format::new("AWQ", Dtype::I4, Scaled::Group(128), Kernel::Direct)
    };
    let quant = settings.quant.unwrap_or(match work.precision {
        Precision::Int4 => Quant::Awq,
        Precision::Int8 => Quant::W8a8,
        Precision::Fp8 => Quant::Fp8,
        _ => Quant::None,
    });
    Some(match quant {
        Quant::None => return None,
        Quant::Awq => AWQ,
        Quant::Gptq => Format { label: "GPTQ", ..AWQ },
        Quant::Fp8 => Format { scaled: Scaled::Tensor, ..Format::FP8 },
        Quant::W8a8 => Format::new("INT8", Dtype::I8, Scaled::Output, Kernel::Direct),
        Quant::Mxfp4 => Format::MXFP4,
    })
}
