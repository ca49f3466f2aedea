//! Llama, and the many families that differ from it in a detail or two.

use super::{ATTENTION, Family, LLAMA};
use crate::import::keys::{Keys, Read, whole};
use crate::model::*;

const MIXTRAL: Family = Family {
    experts: Experts { routing: Routing::Fp32Weights, ..Experts::PLAIN },
    has_windows: true,
    ..LLAMA
};
const OLMO: Family = Family {
    attention: Attention { qk_norm: QkNorm::Whole, fp32_rotary_terms: 3, ..ATTENTION },
    norm: NormKind::RmsFp32,
    wiring: Wiring::PostNorm,
    ..LLAMA
};
const COHERE: Family = Family {
    norm: NormKind::Centred,
    attention: Attention { fp32_rotary_terms: 4, ..OLMO.attention },
    wiring: Wiring::SharedNorm,
    asks_for_qk_norm: true,
    ..OLMO
};
const GLM: Family = Family {
    defaults: r#"{"num_key_value_heads":2,"head_dim":128,"attention_bias":true,"partial_rotary_factor":0.5}"#,
    attention: Attention { rotary_joins: true, ..Attention::PLAIN },
    dense: Dense::FUSED,
    ..LLAMA
};

pub const FAMILIES: &[Family] = &[
    Family {
        types: "llama llava granite granitemoe",
        defaults: r#"{"nested":{"hidden_size":4096,"intermediate_size":11008,"num_hidden_layers":32,"num_attention_heads":32,"vocab_size":32000}}"#,
        ..LLAMA
    },
    Family {
        types: "smollm3",
        defaults: r#"{"tie_word_embeddings":true,"num_key_value_heads":4}"#,
        ..LLAMA
    },
    Family {
        types: "mistral ministral mistral3",
        defaults: r#"{"num_key_value_heads":8,"sliding_window":4096,"=attention_bias":false,
            "nested":{"hidden_size":4096,"intermediate_size":14336,"num_hidden_layers":32,"num_attention_heads":32,"vocab_size":32000}}"#,
        has_windows: true,
        ..LLAMA
    },
    Family {
        types: "ministral3",
        defaults: r#"{"num_key_value_heads":8,"head_dim":128}"#,
        has_windows: true,
        ..LLAMA
    },
    Family {
        types: "mixtral",
        defaults: r#"{"num_key_value_heads":8,"num_local_experts":8,"num_experts_per_tok":2}"#,
        ..MIXTRAL
    },
    Family {
        types: "phi3",
        attention: Attention { qkv: Qkv::Fused, rotary_joins: true, ..ATTENTION },
        defaults: r#"{"=attention_bias":false,"=mlp_bias":false,"=embd_pdrop":0}"#,
        dense: Dense::FUSED,
        has_windows: true,
        ..LLAMA
    },
    Family {
        types: "phimoe",
        defaults: r#"{"num_key_value_heads":8,"num_local_experts":16,"num_experts_per_tok":2}"#,
        norm: NormKind::Layer,
        has_windows: true,
        ..LLAMA
    },
    Family { types: "olmo2", ..OLMO },
    Family {
        types: "olmo3",
        defaults: r#"{"sliding_window":4096,"sliding_window_pattern":4}"#,
        has_windows: true,
        ..OLMO
    },
    Family {
        types: "olmoe",
        attention: Attention { fp32_rotary_terms: 0, ..OLMO.attention },
        ..LLAMA
    },
    Family {
        types: "cohere",
        defaults: r#"{"tie_word_embeddings":true,"vocab_size":256000}"#,
        ..COHERE
    },
    Family {
        types: "cohere2 aya_vision",
        defaults: r#"{"tie_word_embeddings":true,"vocab_size":256000,"sliding_window":4096,"sliding_window_pattern":4}"#,
        has_windows: true,
        ..COHERE
    },
    Family {
        types: "hunyuan_v1_dense",

        attention: Attention { qk_norm: QkNorm::Head, ..ATTENTION },
        ..LLAMA
    },
    Family { types: "glm", ..GLM },
    Family { types: "glm4", wiring: Wiring::Sandwich, ..GLM },
    Family {
        types: "chatglm",
        attention: Attention { qkv: Qkv::Fused, ..GLM.attention },
        is_traced: false,
        ..GLM
    },
    Family {
        types: "gpt_oss",
        defaults: r#"{"head_dim":64,"num_key_value_heads":8,"attention_bias":true,"sliding_window":128,"=sliding_window_pattern":2,"num_experts_per_tok":4}"#,
        attention: Attention { sinks: true, rotary_joins: true, ..ATTENTION },
        experts: Experts {
            each: Dense { bias: true, activation: Activation::ClampedGlu, ..Dense::FUSED },
            ..Experts::PLAIN
        },
        norm: NormKind::RmsFp32,
        has_windows: true,
        has_sdpa: false,
        ..LLAMA
    },
    Family {
        types: "llama4_text llama4",
        defaults: r#"{"head_dim":128,"num_key_value_heads":8,"vocab_size":202048,"dense_intermediate_size":16384,"n_shared_experts":1,
            "num_experts_per_tok":1,"use_qk_norm":true,"sliding_window":8192,"sliding_window_pattern":4}"#,
        experts: Experts { routing: Routing::Everywhere, ..Experts::PLAIN },
        has_windows: true,
        attention: Attention { qk_norm: QkNorm::Bare, fp32_softmax: false, ..ATTENTION },
        asks_for_qk_norm: true,
        has_flash: false,
        finish: llama4,
        ..LLAMA
    },
    Family {
        types: "mllama_text_model mllama",
        defaults: r#"{"num_key_value_heads":8,"cross_attention_layers":[3,8,13,18,23,28,33,38]}"#,
        finish: mllama,
        ..LLAMA
    },
    Family {
        types: "nemotron-nas deci",
        defaults: r#"{"=intermediate_size":1}"#,
        finish: block_by_block,
        ..LLAMA
    },
];

/// The layers that see the whole sequence neither rotate nor normalise their heads.
fn llama4(_: &Keys, model: &mut Architecture) -> Read<()> {
    model.layers.change(&|_, layer| {
        if let Some(Mixer::Attention(attention @ Attention { window: None, .. })) = &mut layer.mixer
        {
            (attention.qk_norm, attention.rotary_dim) = (QkNorm::None, 0);
        }
    });
    Ok(())
}

/// Some layers attend to images only, and are skipped for text.
fn mllama(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let for_images = keys.list("cross_attention_layers");
    model.embedding.extra_rows = 8;
    model.layers.change(&|index, layer| {
        if let (Some(Mixer::Attention(attention)), true) =
            (&mut layer.mixer, for_images.contains(&index.into()))
        {
            (attention.qk_norm, layer.is_idle, layer.small_parameters) = (QkNorm::Head, true, 2);
        }
    });
    Ok(())
}

/// Each layer has sizes of its own, and may lack either branch.
fn block_by_block(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let (blocks, hidden) = (keys.list("block_configs"), model.hidden);
    let size = |block: &serde_json::Value, part: &str, key: &str| {
        block[part][key].as_f64().filter(|&size| (0.01..1024.0).contains(&size))
    };
    let is_known = |block| {
        [("attention", "n_heads_in_group"), ("ffn", "ffn_mult")]
            .iter()
            .all(|(part, key)| size(block, part, key).is_some() || block[part]["no_op"] == true)
    };
    if (blocks.len() as u64) < model.layers.count() || !blocks.iter().all(is_known) {
        return Err("its `block_configs` are missing or of a kind that is not known".to_owned());
    }
    model.layers.change(&|index, layer| {
        let block = &blocks[index as usize];
        let group = whole(&block["attention"]["n_heads_in_group"])
            .filter(|&group| group > 0 && block["attention"]["no_op"] != true);
        let grouped = |(attention, group): (&Attention, u64)| Attention {
            kv_heads: attention.heads.div_ceil(group),
            ..*attention
        };
        layer.mixer = layer.attention().zip(group).map(grouped).map(Mixer::Attention);
        let width = |factor: f64| {
            ((2.0 * factor * hidden as f64 / 3.0) as u64).max(1).next_multiple_of(256)
        };
        let factor = size(block, "ffn", "ffn_mult").filter(|_| block["ffn"]["no_op"] != true);
        layer.mlp = factor.map(|factor| Mlp::Dense(Dense { width: width(factor), ..Dense::GATED }));
    });
    model.is_traced = false;
    Ok(())
}
