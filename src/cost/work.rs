//! What a model's forward pass asks of a GPU, for one token and summed over its layers.

use crate::forward::Targets;
use crate::import::Model;
use crate::model::quant::Format;
use crate::model::{Layer, Mixer, Mlp, NormKind, Role};

/// Matrices of one sort.
#[derive(Clone, Copy, Default)]
pub struct Matrices {
    pub weights: f64,
    pub bytes: f64,
}

#[derive(Default)]
pub struct Work {
    pub layers: f64,
    /// Those that every token meets.
    pub dense: Matrices,
    pub experts: Matrices,
    /// The share of the experts that one token uses.
    pub routed: f64,
    /// Summed over the layers, the experts that a token is sent to.
    pub dispatches: f64,
    /// The output layer's weights.
    pub head: f64,
    /// Bytes that norms, activations and residual sums move in 16 bits: with a kernel for each
    /// operation, and with fused ones.
    pub unfused_traffic: f64,
    pub fused_traffic: f64,
    /// The inputs and outputs of the matrices that LoRA would adapt.
    pub adapted_widths: f64,
    /// Any packed format among the matrices.
    pub format: Option<Format>,
}

/// Attention, or a recurrence, for one token.
#[derive(Default)]
pub struct Mixing {
    pub flops: f64,
    /// Scores, which only eager attention writes out.
    pub scores: f64,
    /// Cached elements that one GPU reads.
    pub cached: f64,
}

impl Work {
    /// `format` gives a matrix's packed format, and the others take `element` bytes a weight.
    pub fn of(
        model: &Model,
        element: f64,
        targets: Option<Targets>,
        format: impl Fn(&Layer, Role) -> Option<Format>,
    ) -> Self {
        let (shape, hidden) = (model.architecture(), model.architecture().hidden as f64);
        let mut work = Self { head: shape.vocab as f64 * hidden, ..Self::default() };
        for (count, layer, kind) in kinds(model) {
            work.layers += count;
            for weight in &model.weights().kinds[kind] {
                let matrices = match weight.role {
                    Role::Vector => continue,
                    Role::Experts => &mut work.experts,
                    _ => &mut work.dense,
                };
                let (weights, packed) = (weight.elements() as f64, format(layer, weight.role));
                // The scales add a little to the packed elements.
                let size = packed.map_or(element, |it| it.dtype.size(1000).0 as f64 / 960.0);
                matrices.weights += weights * count;
                matrices.bytes += weights * count * size;
                work.format = packed.or(work.format);
                // Adapters on experts are left out of the time.
                if targets
                    .is_some_and(|targets| weight.role.is_linear() && targets.include(weight.role))
                {
                    let inputs = weight.shape.last().size.max(1) as f64;
                    work.adapted_widths += (inputs + weights / inputs) * count;
                }
            }
            let (width, is_gated) = match layer.mlp {
                Some(Mlp::Dense(dense)) => (dense.width as f64, dense.gated),
                Some(Mlp::Experts(experts)) => {
                    let chosen = experts.per_token as f64;
                    work.routed = chosen / experts.count as f64;
                    work.dispatches += chosen * count;
                    // A token is also copied to each of its experts, and back.
                    let shared = experts.shared.map_or(0, |shared| shared.width) as f64;
                    (chosen * (experts.each.width as f64 + 2.0 * hidden) + shared, true)
                }
                None => (0.0, false),
            };
            // transformers' RMSNorm is six kernels, mostly in fp32, and its rotation five.
            let stream = if shape.norm == NormKind::Layer { 40.0 } else { 110.0 };
            work.unfused_traffic +=
                count * (stream * hidden + width * if is_gated { 10.0 } else { 4.0 });
            work.fused_traffic +=
                count * (24.0 * hidden + width * if is_gated { 6.0 } else { 4.0 });
        }
        work
    }

    pub fn active(&self) -> f64 {
        self.dense.weights + self.experts.weights * self.routed
    }

    /// The share of the experts that at least one of so many tokens is sent to.
    pub fn touched(&self, tokens: f64) -> f64 {
        1.0 - (1.0 - self.routed).powi(tokens.min(1e6) as i32)
    }
}

impl Mixing {
    /// The mean over the positions of a sequence of `seq` tokens, with heads split `tp` ways.
    pub fn of(model: &Model, seq: f64, tp: f64) -> Self {
        let within = |window: Option<u64>| {
            let window = window.map_or(seq, |window| seq.min(window as f64));
            window - window * window / (2.0 * seq)
        };
        let mut sum = Self::default();
        for (count, layer, _) in kinds(model) {
            // Heads, the widths of a key and a value together, cached heads and their width, keys.
            let (heads, width, kv_heads, cached, keys) = match layer.mixer {
                Some(Mixer::Attention(it)) => {
                    let keys = if it.caches { within(it.window) } else { seq };
                    (it.heads, 2 * it.head_dim, it.kv_heads, 2 * it.head_dim, keys)
                }
                Some(Mixer::Latent(it)) => {
                    let width = it.plain_dim + it.rotary_dim + it.value_dim;
                    (it.heads, width, 1, it.kv_rank + it.rotary_dim, within(None))
                }
                Some(Mixer::Compressed(it)) => {
                    let summaries = it.rate.map_or(0.0, |rate| within(None) / rate as f64);
                    (it.heads, 2 * it.head_dim, 1, it.head_dim, within(Some(it.window)) + summaries)
                }
                mixer => {
                    // A state is decayed, added to and read, and is loaded and stored in fp32.
                    let state = mixer.map_or(0.0, state_elements) * count;
                    sum.flops += 6.0 * state;
                    sum.cached += 4.0 * state / tp;
                    continue;
                }
            };
            let (heads, kv_heads) = (heads as f64, kv_heads as f64);
            sum.flops += count * 2.0 * heads * width as f64 * keys;
            sum.scores += count * heads * seq;
            sum.cached += count * (kv_heads / tp).max(1.0) * cached as f64 * keys;
        }
        sum
    }
}

fn state_elements(mixer: Mixer) -> f64 {
    let sizes = match mixer {
        Mixer::Mamba(it) => [it.inner, it.state, 1],
        Mixer::Mamba2(it) => [it.heads, it.head_dim, it.state],
        Mixer::DeltaNet(it) => [it.value_heads, it.key_dim, it.value_dim],
        _ => [0; 3],
    };
    sizes.map(|size| size as f64).iter().product()
}

/// How many there are of each kind of layer that text passes through.
fn kinds(model: &Model) -> impl Iterator<Item = (f64, &Layer, usize)> {
    let layers = &model.architecture().layers;
    let used = layers.kinds().iter().enumerate().filter(|(_, layer)| !layer.is_idle);
    used.map(|(kind, layer)| (layers.count_of(kind) as f64, layer, kind))
}
