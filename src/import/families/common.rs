//! The keys that most families share.

use crate::import::keys::{Keys, Read};
use crate::model::{
    Activation, Architecture, Attention, Dense, Embedding, Experts, Layer, NormKind,
};

const HIDDEN: &str = "hidden_size|n_embd";

/// A decoder with Llama's embedding, norms and output layer, and the given layers.
pub fn decoder(keys: &Keys, layer: &dyn Fn(u64) -> Read<Layer>) -> Read<Architecture> {
    Ok(Architecture {
        hidden: keys.size(HIDDEN)?,
        vocab: keys.size("vocab_size")?,
        embedding: Embedding::default(),
        norm: NormKind::Rms,
        tied: keys.flag("tie_word_embeddings")?,
        logit_softcap: false,
        layers: (0..keys.layer_count("num_hidden_layers|n_layer")?)
            .map(layer)
            .collect::<Read<_>>()?,
        context: keys.optional_size("max_position_embeddings|n_positions")?,
        remainder: 0,
    })
}

pub fn hidden(keys: &Keys) -> Read<u64> {
    keys.size(HIDDEN)
}

pub fn attention(keys: &Keys) -> Read<Attention> {
    let heads = keys.size("num_attention_heads|n_head")?;
    let kv_heads = keys.optional_size("num_key_value_heads")?.unwrap_or(heads);
    let head_dim = keys.optional_size("head_dim")?.unwrap_or(hidden(keys)? / heads);
    if head_dim == 0 {
        return Err("it has more `num_attention_heads` than `hidden_size`".to_owned());
    }
    if heads % kv_heads != 0 {
        return Err("`num_key_value_heads` does not divide `num_attention_heads`".to_owned());
    }
    let dropout = keys.is_positive("attention_dropout|attn_pdrop")?;
    Ok(Attention { dropout, ..Attention::new(heads, kv_heads, head_dim) })
}

/// With `attention_bias` deciding all four projections.
pub fn biased_attention(keys: &Keys) -> Read<Attention> {
    let bias = keys.flag("attention_bias")?;
    Ok(Attention { qkv_bias: bias, output_bias: bias, ..attention(keys)? })
}

/// Rotates only a part of each head, and joins it to the rest.
pub fn partly_rotary(keys: &Keys, attention: Attention) -> Read<Attention> {
    let share =
        keys.number("partial_rotary_factor|rotary_pct|rope_parameters.partial_rotary_factor")?;
    let rotary_dim = (attention.head_dim as f64 * share.unwrap_or(1.0).clamp(0.0, 1.0)) as u64;
    Ok(Attention { rotary_dim, rotary_joins: true, ..attention })
}

pub fn window(keys: &Keys) -> Read<Option<u64>> {
    keys.optional_size("sliding_window")
}

/// The window of one layer, by `layer_types` if that is given.
pub fn layer_window(keys: &Keys, layer: u64, windowed_by_default: bool) -> Read<Option<u64>> {
    let windowed = match keys.texts("layer_types")? {
        Some(types) => {
            *types.get(layer as usize).ok_or("`layer_types` is shorter than the layers")?
                == "sliding_attention"
        }
        None => windowed_by_default,
    };
    if windowed { window(keys) } else { Ok(None) }
}

pub fn activation(keys: &Keys) -> Read<Activation> {
    Ok(match keys.text("hidden_activation|activation_function|hidden_act")? {
        Some("gelu_new" | "gelu_fast" | "gelu_python" | "gelu_accurate") => {
            Activation::SpelledOutGelu
        }
        Some("relu") => Activation::Relu,
        _ => Activation::Kernel,
    })
}

pub fn gated_mlp(keys: &Keys) -> Read<Dense> {
    Ok(Dense { activation: activation(keys)?, ..Dense::gated(keys.size("intermediate_size")?) })
}

pub fn experts(keys: &Keys, width_key: &str) -> Read<Experts> {
    let count = keys.size("num_local_experts|num_experts")?;
    let per_token = keys.size("num_experts_per_tok")?;
    if per_token > count {
        return Err("`num_experts_per_tok` is more than the number of experts".to_owned());
    }
    Ok(Experts { count, per_token, width: keys.size(width_key)?, fp32_routing: false })
}
