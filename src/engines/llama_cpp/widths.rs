//! What a model's layers need for each token, in elements. They are held as `Bytes` to saturate.

use crate::model::{Architecture, Dense, Mixer, Mlp, Qkv, Wiring};
use crate::units::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Widths {
    /// Running totals, from zero: cache elements a token in full layers and in windowed ones, and
    /// recurrent elements a slot.
    pub before: Vec<[Bytes; 3]>,
    pub window: Option<u64>,
    /// The most cache elements a token in any layer.
    pub cached: Bytes,
    pub heads: u64,
    /// Alive beside the mask while attention runs, and while the widest other branch does.
    pub attention: Bytes,
    pub branch: Bytes,
    /// Some head's width is no multiple of a quantised block.
    pub has_odd_head: bool,
    /// It has a kind of layer that was never held against llama.cpp.
    pub is_unmeasured: bool,
    pub fault: Option<&'static str>,
}

impl Widths {
    pub fn of(model: &Architecture) -> Self {
        let (kinds, hidden) = (model.layers.kinds(), Bytes(model.hidden));
        let mut widths = Self { is_unmeasured: !model.is_traced, ..Self::default() };
        // src/models/ at af6528e6d: the llama, qwen2, phi3 and starcoder2 graphs ignore a window.
        let alternates = model.experts().is_some()
            && kinds.iter().any(|layer| layer.attention().is_some_and(|it| it.window.is_none()));
        let mut each = Vec::new();
        for layer in kinds {
            let (mut needs, mut branch) = ([Bytes::ZERO; 3], Bytes::ZERO);
            // src/llama-hparams.cpp, `n_embd_r` and `n_embd_s`, at af6528e6d.
            let mut recur = |kernel: u64, inner: u64, beside: u64, state: u64| {
                needs[2] = Bytes(inner + beside) * kernel.saturating_sub(1) + Bytes(inner) * state;
                branch = Bytes(2 * inner + beside) * 3;
                None
            };
            let attention = match layer.mixer {
                Some(Mixer::Attention(it)) => {
                    let is_opt = model.embedding.positions.is_some() && it.qkv == Qkv::Separate;
                    if !it.caches || layer.cross.is_some() {
                        widths.fault = Some("An encoder is not estimated under llama.cpp.");
                    } else if is_opt || layer.is_idle || it.indexer.is_some() {
                        widths.fault = Some(UNSUPPORTED);
                    }
                    let window =
                        it.window.filter(|_| alternates || layer.wiring != Wiring::PreNorm);
                    let cached = if it.qkv == Qkv::QueriesOnly { 0 } else { 2 * it.kv_heads };
                    Some((it.heads, it.head_dim, cached, window))
                }
                // Only the latent is cached, as a key that all heads share.
                Some(Mixer::Latent(it)) => {
                    widths.is_unmeasured |= it.is_sparse;
                    Some((it.heads, it.kv_rank + it.rotary_dim, 1, None))
                }
                Some(Mixer::Compressed(_)) => {
                    widths.fault = Some(UNSUPPORTED);
                    None
                }
                Some(Mixer::Mamba(it)) => recur(it.kernel, it.inner, 0, it.state),
                Some(Mixer::Mamba2(it)) => {
                    recur(it.kernel, it.heads * it.head_dim, 2 * it.groups * it.state, it.state)
                }
                Some(Mixer::DeltaNet(it)) => {
                    let keys = 2 * it.key_heads * it.key_dim;
                    recur(it.kernel, it.value_heads * it.value_dim, keys, it.key_dim)
                }
                Some(Mixer::ShortConv(it)) => recur(it.kernel, model.hidden, 0, 0),
                None => None,
            };
            if let Some((heads, width, cached, window)) = attention {
                let (queries, cached) = (Bytes(heads) * width, Bytes(cached) * width);
                needs[usize::from(window.is_some())] = cached;
                widths.window = widths.window.max(window);
                widths.cached = widths.cached.max(cached);
                widths.heads = widths.heads.max(heads);
                widths.attention = widths.attention.max(hidden * 3 + queries * 2);
                widths.has_odd_head |= !width.is_multiple_of(32);
            }
            let inner = |mlp: Dense| Bytes(mlp.width) * if mlp.gated { 3 } else { 1 };
            let mlp = match layer.mlp {
                Some(Mlp::Dense(dense)) => inner(dense),
                Some(Mlp::Experts(it)) => {
                    let routed = inner(it.each).max(Bytes(it.each.width) + hidden * 2);
                    (routed * it.per_token).max(it.shared.map_or(Bytes::ZERO, inner))
                }
                None => Bytes::ZERO,
            };
            widths.branch = widths.branch.max(hidden * 4 + branch.max(mlp));
            widths.is_unmeasured |= branch > Bytes::ZERO;
            each.push(needs);
        }
        let mut sum = [Bytes::ZERO; 3];
        widths.before.push(sum);
        for &kind in model.layers.order() {
            sum = [0, 1, 2].map(|part| sum[part] + each[kind][part]);
            widths.before.push(sum);
        }
        widths
    }
}

const UNSUPPORTED: &str = "llama.cpp b9222 cannot run this architecture.";
