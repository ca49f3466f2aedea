//! A Hugging Face `config.json`, from its text to a model.

use serde_json::Value;

use super::families::{self, Family};
use super::keys::{Keys, Read, Used, pruned};
use super::{
    Model, Origin, decoder, header_facts, modules, quantization, towers, typical, wrong_file,
};
use crate::files::lenient_json;
use crate::forward::weights;
use crate::model::{Architecture, NormKind};
use crate::units::count;

/// The largest real ones, which list every quantised module, are over 1 MiB.
const MAX_CONFIG_BYTES: usize = 16 << 20;
/// Of the keys that matter, which a link carries.
pub const MAX_KEPT_BYTES: usize = 1 << 18;

/// What a configuration says.
pub(super) struct Reading {
    pub architecture: Architecture,
    pub name: Option<String>,
    /// What was assumed, in sentences.
    pub notes: Vec<String>,
    /// The keys that decided it.
    pub used: Value,
}

/// The error completes the sentence "This configuration cannot be used: …".
pub fn read_config(text: &str) -> Read<Model> {
    let Reading { architecture, name, notes, used } = read(text)?;
    let parameters = weights::count(&architecture).total;
    if parameters > *typical::PARAMETERS.end() {
        return Err("it is over the limit of 100T parameters".to_owned());
    }
    let kept = used.to_string();
    if kept.len() > MAX_KEPT_BYTES {
        return Err("the keys that matter are over the limit of 256 KiB".to_owned());
    }
    let kind = used["model_type"].as_str().unwrap_or("imported");
    let name = name.unwrap_or_else(|| format!("{} {kind:.40} model", count::short(parameters)));
    Ok(Model::new(Origin::Config(kept), name, architecture, notes))
}

pub(super) fn read(text: &str) -> Read<Reading> {
    let (json, used) = (parse(text)?, Used::default());
    let whole = Keys::new(&json, &used);
    let nested = whole.section("text_config|llm_config|language_config", "");
    let kind = whole.text("model_type");
    let own = nested.as_ref().unwrap_or(&whole);
    let own_kind = Some(own.text("model_type")).filter(|kind| !kind.is_empty()).unwrap_or(kind);

    let known = family(own, own_kind);
    let has_layer_norms = || {
        !own.has("rms_norm_eps")
            && own.has("layer_norm_eps|layer_norm_epsilon")
            && own.text("hidden_act") != "silu"
    };
    let family = known.unwrap_or_else(|| {
        if has_layer_norms() { &families::LIKE_GPT } else { &families::LIKE_LLAMA }
    });
    let keys = own.with_defaults(defaults(family, nested.is_some()));
    let mut architecture = decoder::read(&keys, family)?;
    if let Some(fault) = architecture.fault() {
        return Err(fault.to_owned());
    }
    // A wrapper's word counts where it ties them, or where the text model says nothing.
    if let Some(&Value::Bool(tied)) =
        whole.value("tie_word_embeddings").filter(|_| nested.is_some())
    {
        architecture.head.tied = tied || own.flag("tie_word_embeddings")?;
    }

    architecture.adapts_experts = known.is_none() || families::adapts_experts(kind);

    let mut notes = Vec::new();
    notes.extend(known.is_none().then(|| assumptions(&keys, own_kind, &architecture)));
    notes.extend(towers::add(&whole, kind, &mut architecture)?.map(str::to_owned));
    let quantised = if own.section(quantization::SECTION, "").is_some() { own } else { &whole };
    notes.extend(quantization::apply(quantised, &mut architecture)?);
    let name = header_facts::apply(&whole, known.is_some(), &mut architecture, &mut notes);
    let used = pruned(&json, &used.borrow()).unwrap_or_default();
    Ok(Reading { architecture, name, notes, used })
}

fn parse(text: &str) -> Read<Value> {
    if text.len() > MAX_CONFIG_BYTES {
        return Err("it is over the limit of 16 MiB".to_owned());
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut json: Value = lenient_json(text).map_err(|error| wrong_file::of_text(text, &error))?;
    if let Some(what) = wrong_file::of_json(&json) {
        return Err(what.to_owned());
    }
    for path in ["/quantization_config", "/text_config/quantization_config"] {
        json.pointer_mut(path).map(modules::shorten);
    }
    Ok(json)
}

/// The class in `architectures` is what gets loaded, where the two disagree.
fn family(keys: &Keys, kind: &str) -> Option<&'static Family> {
    let class = keys
        .list("architectures")
        .first()
        .and_then(|class| class.as_str()?.strip_suffix("ForCausalLM"));
    let by_type = families::find(kind);
    class.and_then(families::find).filter(|_| by_type.is_some() || kind.is_empty()).or(by_type)
}

fn defaults(family: &Family, is_nested: bool) -> Value {
    let mut defaults: Value =
        serde_json::from_slice(family.defaults.as_bytes()).unwrap_or_default();
    if let Some(Value::Object(more)) =
        defaults.get_mut("nested").map(Value::take).filter(|_| is_nested)
    {
        more.into_iter().for_each(|(key, value)| defaults[key] = value);
    }
    defaults
}

/// What was taken for granted about a model of no known type.
fn assumptions(keys: &Keys, kind: &str, model: &Architecture) -> String {
    let mut assumed = vec![match model.norm {
        NormKind::Layer => "LayerNorm before attention and before an MLP with no gate",
        _ => "Llama's layers, with RMSNorm and a gated MLP",
    }];
    for (key, assumption) in [
        (
            "num_key_value_heads|multi_query_group_num|num_kv_heads|n_head_kv|kv_lora_rank",
            "as many KV heads as heads",
        ),
        (
            "head_dim|attention_head_dim|kv_channels|d_kv|kv_lora_rank",
            "heads that share out the hidden width",
        ),
        ("tie_word_embeddings|tie_embedding", "an output layer of its own"),
    ] {
        assumed.extend((!keys.has(key)).then_some(assumption));
    }
    let is_structural = |name: &&str| {
        ["expert", "moe", "mamba", "ssm", "state_", "linear_", "conv", "hybrid", "sparse", "window"]
            .iter()
            .any(|word| name.contains(word))
    };
    let unread: Vec<_> = keys
        .names()
        .into_iter()
        .filter(is_structural)
        .filter(|name| name.len() < 60 && !keys.was_read(name) && keys.has(name))
        .take(5)
        .collect();
    let unread = if unread.is_empty() {
        String::new()
    } else {
        format!(" These keys were not understood: {}.", unread.join(", "))
    };
    format!("The model type `{kind:.40}` is not known. Assumed: {}.{unread}", assumed.join("; "))
}
