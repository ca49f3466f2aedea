//! Encoders, and encoders with a decoder. Their layers make one stack, the encoder's first.

use super::classic::{CLASSIC, LEARNED_POSITIONS};
use super::{ATTENTION, Family, LLAMA};
use crate::import::keys::{Keys, MAX_LAYERS, Read};
use crate::model::*;

const ENCODING: Attention = Attention { caches: false, fp32_softmax: false, ..ATTENTION };

pub const FAMILIES: &[Family] = &[
    Family {
        types: "bert roberta xlm-roberta",
        defaults: r#"{"tie_word_embeddings":true,"=attention_bias":true,"=partial_rotary_factor":0,"type_vocab_size":2,
            "max_position_embeddings":512,"resid_pdrop":0.1,"embd_pdrop":0.1,"attention_dropout":0.1}"#,
        attention: ENCODING,
        embedding: Embedding { norm: true, ..LEARNED_POSITIONS },
        wiring: Wiring::PostResidual,
        is_traced: false,
        finish: bert,
        ..CLASSIC
    },
    Family {
        types: "t5",
        defaults: r#"{"=tie_word_embeddings":true,"=partial_rotary_factor":0,"head_dim":64,"relative_attention_num_buckets":32,
            "hidden_activation":"relu","=max_position_embeddings":null}"#,
        attention: Attention { position_bias: true, ..ENCODING },
        dense: Dense::UNGATED,
        has_flash: false,
        is_traced: false,
        finish: t5,
        ..LLAMA
    },
];

fn bert(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let mut add = |name, rows: u64| model.extras.push(Extra::new(name, rows * model.hidden));
    add("token_type_embeddings", keys.size("type_vocab_size")?);
    let class = keys.list("architectures").first().and_then(|class| class.as_str());
    let predicts_words = class.is_none_or(|class| class.ends_with("LM"));
    if !predicts_words {
        add("pooler", keys.size("hidden_size")? + 1);
    }
    model.head = Head {
        transform: predicts_words,
        norm: predicts_words,
        bias: predicts_words,
        ..model.head
    };
    Ok(())
}

fn t5(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let gated = keys.text("feed_forward_proj").starts_with("gated");
    model.layers.change(&|_, layer| {
        if let Some(Mlp::Dense(dense)) = &mut layer.mlp {
            dense.gated = gated;
        }
    });
    let encoder = model.layers.get(0);
    let attention =
        Attention { caches: true, ..*encoder.attention().ok_or("its layers have no attention")? };
    let decoder = Layer {
        mixer: Some(Mixer::Attention(attention)),
        cross: Some(Attention { position_bias: false, ..attention }),
        ..encoder
    };
    let decoders = keys.optional_size("num_decoder_layers")?.unwrap_or(model.layers.count());
    if model.layers.count() + decoders > MAX_LAYERS {
        return Err("it is over the limit of 1,024 layers".to_owned());
    }
    (0..decoders).for_each(|_| model.layers.push(decoder));
    let biases = 2 * keys.size("relative_attention_num_buckets")? * attention.heads;
    let name = "position biases and the encoder's final norm";
    model.extras.push(Extra::new(name, biases + model.hidden));
    Ok(())
}
