use super::Family;
use super::common::*;
use crate::import::keys::{Keys, Read};
use crate::model::*;

pub const FAMILIES: &[Family] = &[
    Family {
        model_type: "gemma2",
        defaults: r#"{"vocab_size":256000,"num_key_value_heads":4,"head_dim":256,"sliding_window":4096,
            "tie_word_embeddings":true,"attn_logit_softcapping":50,"final_logit_softcapping":30}"#,
        read: gemma2,
    },
    Family {
        model_type: "gemma3_text",
        defaults: r#"{"vocab_size":262208,"num_attention_heads":8,"num_key_value_heads":4,"head_dim":256,
            "sliding_window":4096,"sliding_window_pattern":6,"tie_word_embeddings":true}"#,
        read: gemma3,
    },
];

fn gemma2(keys: &Keys) -> Read<Architecture> {
    let softcap = keys.is_positive("attn_logit_softcapping")?;
    sandwich(keys, Attention { softcap, ..biased_attention(keys)? }, 2)
}

fn gemma3(keys: &Keys) -> Read<Architecture> {
    let attention = Attention { qk_norm: true, ..biased_attention(keys)? };
    let mut model = sandwich(keys, attention, keys.size("sliding_window_pattern")?)?;
    model.embedding.tables_per_kind = true;
    Ok(model)
}

/// Every `period`th layer sees the whole sequence.
fn sandwich(keys: &Keys, attention: Attention, period: u64) -> Read<Architecture> {
    let mlp = Mlp::Dense(gated_mlp(keys)?);
    let model = decoder(keys, &|layer| {
        let window = layer_window(keys, layer, (layer + 1) % period != 0)?;
        Ok(Layer { wiring: Wiring::Sandwich, ..Layer::new(Attention { window, ..attention }, mlp) })
    })?;
    Ok(Architecture {
        embedding: Embedding { scaled: true, ..model.embedding },
        norm: NormKind::RmsFp32,
        logit_softcap: keys.is_positive("final_logit_softcapping")?,
        ..model
    })
}
