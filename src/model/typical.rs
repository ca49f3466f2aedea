//! A shape for a model known only by its size. Links with `params` depend on these proportions.

use std::iter::repeat_n;
use std::ops::RangeInclusive;

use super::{Architecture, Attention, Dense, Embedding, Layer, Mlp, NormKind};

pub const PARAMETERS: RangeInclusive<u64> = 1_000_000..=100_000_000_000_000;
const LLAMA_3_VOCAB: u64 = 128_256;

/// A dense decoder in the proportions of Llama 3, with exactly so many parameters.
pub fn architecture(parameters: u64) -> Architecture {
    // From Llama 3.2 1B to Llama 3.1 405B, the width is within 10% of the cube root of 9 × size.
    let head_dim = if parameters < 2_000_000_000 { 64 } else { 128 };
    let is_wide_enough = |heads: &u64| ((heads + 2) * head_dim).pow(3) > 9 * parameters;
    let heads = (4..).step_by(4).find(is_wide_enough).unwrap_or(4);
    let hidden = heads * head_dim;
    let kv_heads = if heads >= 32 && heads % 8 == 0 { 8 } else { 4 };
    let vocab = LLAMA_3_VOCAB.min(parameters / 4 / hidden);
    let shaped = |layers: u64, width: u64| {
        let attention = Attention::new(heads, kv_heads, head_dim);
        let layer = Layer::new(attention, Mlp::Dense(Dense::gated(width)));
        Architecture {
            hidden,
            vocab,
            embedding: Embedding::default(),
            norm: NormKind::Rms,
            tied: parameters < 5_000_000_000,
            logit_softcap: false,
            layers: repeat_n(layer, layers as usize).collect(),
            context: None,
            remainder: 0,
        }
    };
    // Depth comes as near as it can with Llama's MLP of 3.5 × hidden; the MLP then takes the rest.
    let root = shaped(0, 0).parameters();
    let layer = shaped(1, hidden * 7 / 2).parameters() - root;
    let layers = ((parameters - root + layer / 2) / layer).max(1);
    let spare = parameters - shaped(layers, 0).parameters();
    let per_mlp_unit = 3 * hidden * layers;
    Architecture { remainder: spare % per_mlp_unit, ..shaped(layers, spare / per_mlp_unit) }
}
