use super::Family;
use super::common::*;
use crate::import::keys::{Keys, Read};
use crate::model::*;

pub const FAMILIES: &[Family] = &[
    Family {
        model_type: "qwen2",
        defaults: r#"{"num_key_value_heads":32,"sliding_window":4096,"max_window_layers":28}"#,
        read: qwen2,
    },
    Family {
        model_type: "qwen3",
        defaults: r#"{"num_key_value_heads":32,"head_dim":128,"sliding_window":4096,"max_window_layers":28}"#,
        read: qwen3,
    },
    Family {
        model_type: "qwen3_moe",
        defaults: r#"{"num_key_value_heads":4,"sliding_window":4096,"num_experts_per_tok":8,"decoder_sparse_step":1}"#,
        read: qwen3_moe,
    },
];

fn qwen2(keys: &Keys) -> Read<Architecture> {
    dense(keys, Attention { qkv_bias: true, ..attention(keys)? })
}

fn qwen3(keys: &Keys) -> Read<Architecture> {
    dense(keys, Attention { qk_norm: true, ..biased_attention(keys)? })
}

fn dense(keys: &Keys, attention: Attention) -> Read<Architecture> {
    let mlp = Mlp::Dense(gated_mlp(keys)?);
    decoder(keys, &|layer| {
        let window = match keys.flag("use_sliding_window")? {
            true => layer_window(keys, layer, layer >= keys.count("max_window_layers")?)?,
            false => None,
        };
        Ok(Layer::new(Attention { window, ..attention }, mlp))
    })
}

fn qwen3_moe(keys: &Keys) -> Read<Architecture> {
    let window = if keys.flag("use_sliding_window")? { window(keys)? } else { None };
    let attention = Attention { qk_norm: true, window, ..biased_attention(keys)? };
    let (step, dense_layers) = (keys.size("decoder_sparse_step")?, keys.counts("mlp_only_layers")?);
    let experts = Mlp::Experts(experts(keys, "moe_intermediate_size")?);
    decoder(keys, &|layer| {
        let sparse = (layer + 1) % step == 0 && !dense_layers.contains(&layer);
        Ok(Layer::new(attention, if sparse { experts } else { Mlp::Dense(gated_mlp(keys)?) }))
    })
}
