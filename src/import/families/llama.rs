//! Llama and its nearest relatives.

use super::Family;
use super::common::*;
use crate::import::keys::{Keys, Read};
use crate::model::*;

pub const FAMILIES: &[Family] = &[
    Family { model_type: "llama", defaults: "{}", read: llama },
    Family {
        model_type: "mistral",
        defaults: r#"{"num_key_value_heads":8,"sliding_window":4096}"#,
        read: mistral,
    },
    Family {
        model_type: "mixtral",
        defaults: r#"{"num_key_value_heads":8,"num_experts_per_tok":2}"#,
        read: mixtral,
    },
    Family { model_type: "phi3", defaults: "{}", read: phi3 },
];

fn llama(keys: &Keys) -> Read<Architecture> {
    let mlp = Dense { bias: keys.flag("mlp_bias")?, ..gated_mlp(keys)? };
    let layer = Layer::new(biased_attention(keys)?, Mlp::Dense(mlp));
    decoder(keys, &|_| Ok(layer))
}

fn mistral(keys: &Keys) -> Read<Architecture> {
    let (attention, mlp) = (attention(keys)?, Mlp::Dense(gated_mlp(keys)?));
    decoder(keys, &|layer| {
        Ok(Layer::new(Attention { window: layer_window(keys, layer, true)?, ..attention }, mlp))
    })
}

fn mixtral(keys: &Keys) -> Read<Architecture> {
    let attention = Attention { window: window(keys)?, ..attention(keys)? };
    let experts = Experts { fp32_routing: true, ..experts(keys, "intermediate_size")? };
    decoder(keys, &|_| Ok(Layer::new(attention, Mlp::Experts(experts))))
}

fn phi3(keys: &Keys) -> Read<Architecture> {
    let attention = Attention { window: window(keys)?, qkv: Qkv::Fused, ..attention(keys)? };
    let mlp = Mlp::Dense(Dense { fused: true, ..gated_mlp(keys)? });
    let dropout = keys.is_positive("resid_pdrop")?;
    let layer = Layer { dropout, ..Layer::new(partly_rotary(keys, attention)?, mlp) };
    decoder(keys, &|_| Ok(layer))
}
