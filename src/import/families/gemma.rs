use super::{ATTENTION, Family, LLAMA};
use crate::import::keys::{Keys, Read, whole};
use crate::import::parts;
use crate::model::*;

const GEMMA: Family = Family {
    embedding: Embedding { scaled: true, ..Embedding::PLAIN },
    norm: NormKind::RmsFp32,
    ..LLAMA
};
const GEMMA2: Family = Family {
    attention: Attention { softcap: true, ..ATTENTION },
    wiring: Wiring::Sandwich,
    has_windows: true,
    ..GEMMA
};
const GEMMA3: Family = Family {
    attention: Attention { qk_norm: QkNorm::Head, ..ATTENTION },
    embedding: Embedding { tables_per_kind: true, ..GEMMA.embedding },
    ..GEMMA2
};

pub const FAMILIES: &[Family] = &[
    Family {
        types: "gemma",
        defaults: r#"{"vocab_size":256000,"num_key_value_heads":16,"head_dim":256,"tie_word_embeddings":true}"#,
        ..GEMMA
    },
    Family {
        types: "gemma2",
        defaults: r#"{"vocab_size":256000,"num_key_value_heads":4,"head_dim":256,"sliding_window":4096,"=sliding_window_pattern":2,
            "tie_word_embeddings":true,"attn_logit_softcapping":50,"final_logit_softcapping":30}"#,
        ..GEMMA2
    },
    Family {
        types: "gemma3_text gemma3",
        defaults: r#"{"vocab_size":262208,"num_attention_heads":8,"num_key_value_heads":4,"head_dim":256,"sliding_window":4096,
            "sliding_window_pattern":6,"max_position_embeddings":131072,"tie_word_embeddings":true,"nested":{"hidden_size":2304,"intermediate_size":9216,"num_hidden_layers":26}}"#,
        ..GEMMA3
    },
    Family {
        types: "gemma4_text gemma4",
        defaults: r#"{"vocab_size":262144,"num_attention_heads":8,"num_key_value_heads":4,"head_dim":256,"sliding_window":512,
            "sliding_window_pattern":6,"tie_word_embeddings":true,"global_head_dim":512,"hidden_size_per_layer_input":256,"vocab_size_per_layer_input":262144}"#,
        attention: Attention { qk_norm: QkNorm::HeadAndValues, shares_kv: true, ..ATTENTION },
        experts: Experts { own_norms: true, routing: Routing::Fp32Weights, ..Experts::PLAIN },
        finish: gemma4,
        ..GEMMA3
    },
];

/// Full layers have wider heads, late layers reuse the keys of earlier ones, and experts stand
/// beside the MLP rather than in its place.
fn gemma4(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let count = model.layers.count();
    let first_shared = count.saturating_sub(keys.count("num_kv_shared_layers")?);
    let (keys_as_values, doubles, has_experts) = (
        keys.flag("attention_k_eq_v")?,
        keys.flag("use_double_wide_mlp")?,
        keys.flag("enable_moe_block")?,
    );
    // Newer files give the full layers' sizes under their numbers.
    let own = keys.value("per_layer_config").and_then(|layers| layers.as_object()?.values().next());
    let own = |key: &str| own.and_then(|layer| whole(&layer[key])).filter(|&size| size > 0);
    let head_dim = own("head_dim").map_or_else(|| keys.size("global_head_dim"), Ok)?;
    let kv_heads = own("num_key_value_heads")
        .or(keys.optional_size("num_global_key_value_heads")?.filter(|_| keys_as_values));
    let dense = parts::dense(keys, &GEMMA3, model.hidden)?;
    model.layers.change(&|index, layer| {
        let is_shared = index >= first_shared;
        if let Some(Mixer::Attention(attention)) = &mut layer.mixer {
            if attention.window.is_none() || index + 1 == count {
                (attention.window, attention.head_dim, attention.rotary_dim) =
                    (None, head_dim, head_dim);
                attention.kv_heads = kv_heads.unwrap_or(attention.kv_heads);
                attention.qkv = if keys_as_values { Qkv::KeysAsValues } else { Qkv::Separate };
            }
            attention.qkv = if is_shared { Qkv::QueriesOnly } else { attention.qkv };
        }
        let dense = Dense { width: dense.width << u32::from(doubles && is_shared), ..dense };
        let experts = layer.experts().filter(|_| has_experts);
        layer.mlp = Some(experts.map_or(Mlp::Dense(dense), |experts| {
            Mlp::Experts(Experts { shared: Some(dense), ..experts })
        }));
    });
    let width = keys.count("hidden_size_per_layer_input")?;
    model.embedding.per_layer = (width > 0)
        .then(|| keys.size("vocab_size_per_layer_input").map(|rows| (rows, width)))
        .transpose()?;
    Ok(())
}
