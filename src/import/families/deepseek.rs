//! DeepSeek, and the families that took over its router, its latent attention or its indexer.

use serde_json::Value;

use super::{ATTENTION, Family, LLAMA};
use crate::import::keys::{Keys, Read, whole};
use crate::import::parts;
use crate::model::*;

const DEEPSEEK: Family = Family {
    defaults: r#"{"kv_lora_rank":512,"q_lora_rank":1536,"qk_nope_head_dim":128,"qk_rope_head_dim":64,"v_head_dim":128,
        "n_shared_experts":1,"first_k_dense_replace":3,"num_experts_per_tok":8}"#,
    experts: Experts { routing: Routing::Fp32, ..Experts::PLAIN },
    ..LLAMA
};
const CLAMPED: Dense = Dense { activation: Activation::ClampedGlu, ..Dense::FUSED };
const PARTLY_ROTARY: Attention =
    Attention { qk_norm: QkNorm::Head, rotary_joins: true, ..Attention::PLAIN };

pub const FAMILIES: &[Family] = &[
    Family {
        types: "deepseek_v2",
        defaults: r#"{"kv_lora_rank":512,"q_lora_rank":1536,"qk_nope_head_dim":128,"qk_rope_head_dim":64,"v_head_dim":128,"n_shared_experts":2}"#,
        ..DEEPSEEK
    },
    Family { types: "deepseek_v3 kimi_k2 kimi_k25", ..DEEPSEEK },
    Family { types: "mistral4", defaults: r#"{"n_shared_experts":1}"#, ..LLAMA },
    Family { types: "kimi_linear kimi_k3", defaults: "{}", is_traced: false, ..DEEPSEEK },
    Family { types: "deepseek_v32", has_flash: false, ..DEEPSEEK },
    Family { types: "glm_moe_dsa", has_flash: false, finish: shared_indexers, ..DEEPSEEK },
    Family {
        types: "deepseek_v4",
        defaults: r#"{"n_shared_experts":1,"hc_mult":4,"sliding_window":128,"o_groups":8,"o_lora_rank":1024,"head_dim":512,"index_n_heads":64,"index_head_dim":128}"#,
        experts: Experts { routing: Routing::Fp32Weights, ..Experts::PLAIN },
        has_sdpa: false,
        has_flash: false,
        is_traced: false,
        finish: compressed,
        ..LLAMA
    },
    Family {
        types: "glm4_moe",
        defaults: r#"{"partial_rotary_factor":0.5,"n_shared_experts":1,"first_k_dense_replace":1,"num_experts_per_tok":8}"#,
        attention: PARTLY_ROTARY,
        asks_for_qk_norm: true,
        ..DEEPSEEK
    },
    Family {
        types: "minimax_m2",
        defaults: r#"{"head_dim":128,"=shared_expert_intermediate_size":0}"#,
        attention: Attention { qk_norm: QkNorm::Whole, rotary_joins: true, ..ATTENTION },
        experts: Experts { routing: Routing::Fp32Weights, ..Experts::PLAIN },
        ..LLAMA
    },
    Family {
        types: "minimax_m3_vl_text minimax_m3_vl",
        defaults: r#"{"head_dim":128,"index_n_heads":4,"index_head_dim":128}"#,
        attention: PARTLY_ROTARY,
        dense: CLAMPED,
        experts: Experts { each: CLAMPED, routing: Routing::Fp32Weights, ..Experts::PLAIN },
        norm: NormKind::RmsFp32,
        has_flash: false,
        is_traced: false,
        finish: sparse_blocks,
        ..LLAMA
    },
];

/// Only some layers have an indexer. The others reuse its choice.
fn shared_indexers(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let (listed, pattern) =
        (keys.list("indexer_types"), keys.text("index_topk_pattern").as_bytes());
    let period = keys.count("index_topk_freq")?.max(1);
    let offset = keys.number("index_skip_topk_offset").map_or(2, |offset| offset as u64);
    model.layers.change(&|index, layer| {
        let has_own = match (listed.get(index as usize), pattern.get(index as usize)) {
            (Some(kind), _) => kind == "full",
            (None, Some(&letter)) => letter == b'F',
            (None, None) => (index + 1).saturating_sub(offset) % period == 0,
        };
        if let Some(Mixer::Latent(latent)) = &mut layer.mixer {
            latent.indexer = latent.indexer.filter(|_| has_own);
        }
    });
    Ok(())
}

fn sparse_blocks(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let (listed, indexer) = (
        keys.list("layer_types|sparse_attention_config.sparse_attention_freq"),
        parts::indexer(keys)?,
    );
    model.layers.change(&|index, layer| {
        let is_sparse =
            listed.get(index as usize).is_some_and(|kind| kind == "minimax_m3_sparse" || kind == 1);
        if let Some(Mixer::Attention(attention)) = &mut layer.mixer {
            attention.indexer = is_sparse.then_some(indexer);
        }
    });
    Ok(())
}

fn compressed(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let listed = keys.list("layer_types|compress_ratios");
    let rate = |key, usual| keys.optional_size(key).map(|rate| rate.unwrap_or(usual));
    let (light, heavy) = (
        rate("compress_rates.compressed_sparse_attention", 4)?,
        rate("compress_rates.heavily_compressed_attention", 128)?,
    );
    let window_only = Compressed {
        heads: keys.size("num_attention_heads")?,
        head_dim: keys.size("head_dim")?,
        query_rank: keys.size("q_lora_rank")?,
        output_groups: keys.size("o_groups")?,
        output_rank: keys.size("o_lora_rank")?,
        window: keys.size("sliding_window")?,
        rate: None,
        indexer: None,
    };
    let indexer = Some(parts::indexer(keys)?);
    model.layers.change(&|index, layer| {
        let is = |name: &'static str, ratio| {
            move |kind: &Value| kind == name || whole(kind) == Some(ratio)
        };
        let (is_light, is_plain) = match listed.get(index as usize) {
            Some(kind) => {
                (is("compressed_sparse_attention", 4)(kind), is("sliding_attention", 0)(kind))
            }
            None => (index > 2 && index % 2 == 1, false),
        };
        layer.mixer = Some(Mixer::Compressed(match (is_light, is_plain) {
            (true, _) => Compressed { rate: Some(light), indexer, ..window_only },
            (_, true) => window_only,
            _ => Compressed { rate: Some(heavy), ..window_only },
        }));
    });
    model.streams = keys.size("hc_mult")?;
    Ok(())
}
