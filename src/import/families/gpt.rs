//! The families from before Llama: LayerNorm, biases, and an MLP with no gate.

use super::Family;
use super::common::*;
use crate::import::keys::{Keys, Read};
use crate::model::*;

pub const FAMILIES: &[Family] = &[
    Family {
        model_type: "gpt2",
        defaults: r#"{"vocab_size":50257,"max_position_embeddings":1024,"hidden_activation":"gelu_new",
            "resid_pdrop":0.1,"embd_pdrop":0.1,"attention_dropout":0.1,"tie_word_embeddings":true}"#,
        read: gpt2,
    },
    Family {
        model_type: "gpt_neox",
        defaults: r#"{"partial_rotary_factor":0.25,"use_parallel_residual":true,"attention_bias":true}"#,
        read: gpt_neox,
    },
];

fn gpt2(keys: &Keys) -> Read<Architecture> {
    let attention = Attention {
        qkv: Qkv::FusedTransposed,
        qkv_bias: true,
        output_bias: true,
        rotary_dim: 0,
        fp32_softmax: keys.flag("reorder_and_upcast_attn")?,
        ..attention(keys)?
    };
    let width = keys.optional_size("n_inner")?.unwrap_or(4 * hidden(keys)?);
    let mlp = Dense { transposed: true, ..plain_mlp(keys, width)? };
    let dropout = keys.is_positive("resid_pdrop")?;
    let layer = Layer { dropout, keeps_branches: true, ..Layer::new(attention, Mlp::Dense(mlp)) };
    let model = decoder(keys, &|_| Ok(layer))?;
    let positions = Some(keys.size("max_position_embeddings|n_positions")?);
    let embedding =
        Embedding { positions, dropout: keys.is_positive("embd_pdrop")?, ..model.embedding };
    Ok(Architecture { embedding, norm: NormKind::Layer, ..model })
}

fn gpt_neox(keys: &Keys) -> Read<Architecture> {
    let attention = partly_rotary(keys, Attention { qkv: Qkv::Fused, ..biased_attention(keys)? })?;
    let mlp = Mlp::Dense(plain_mlp(keys, keys.size("intermediate_size")?)?);
    let wiring =
        if keys.flag("use_parallel_residual")? { Wiring::Parallel } else { Wiring::PreNorm };
    let dropout = keys.is_positive("hidden_dropout")?;
    let model = decoder(keys, &|_| Ok(Layer { wiring, dropout, ..Layer::new(attention, mlp) }))?;
    Ok(Architecture {
        embedding: Embedding { dropout, ..model.embedding },
        norm: NormKind::Layer,
        ..model
    })
}

fn plain_mlp(keys: &Keys, width: u64) -> Read<Dense> {
    Ok(Dense { gated: false, bias: true, activation: activation(keys)?, ..Dense::gated(width) })
}
