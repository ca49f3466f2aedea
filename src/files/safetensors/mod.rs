//! Safetensors: one file or a set of shards, with or without their `config.json`.

mod header;
mod roles;
mod shapes;

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub(super) use self::header::read;
pub use self::header::{Header, Index};

use self::roles::Role;
use super::Read;
use super::facts::{Facts, Import};
use super::kind::lenient_json;
use super::shards::{self, Shard};
use super::tensor::{self, Tensor};

/// `config` is a file's name and its text.
pub(super) fn import(
    mut files: Vec<(String, Header)>,
    index: Option<Index>,
    config: Option<(String, String)>,
    mut facts: Facts,
) -> Read<Import> {
    // Mistral's repositories hold the weights twice, the second time under its own names.
    let is_second_copy =
        |header: &Header| header.tensors.iter().any(|tensor| tensor.name.ends_with(".wq.weight"));
    if !files.iter().all(|(_, header)| is_second_copy(header)) {
        files.retain(|(_, header)| !is_second_copy(header));
    }
    let given = files.len();
    let name = files.first().map(|(name, _)| name.clone()).unwrap_or_default();
    let tensors: Vec<_> = files.into_iter().flat_map(|(_, header)| header.tensors).collect();
    if tensors.iter().any(|tensor| tensor.name.contains(".lora_")) {
        return Err("These weights are a LoRA adapter. Give its base model.".to_owned());
    }
    if tensor::has_repeats(&tensors) {
        return Err("These safetensors belong to more than one model. Give one.".to_owned());
    }
    let shortfall = match index.filter(|index| !index.weight_map.is_empty()) {
        Some(index) => unlisted(&index, &tensors),
        None => Shard::of(&name)
            .filter(|shard| given < shard.count)
            .map(|shard| format!("Only {given} of {} shards came", shard.count)),
    };
    let Some((source, text)) = config else {
        if let Some(shortfall) = shortfall {
            return Err(shortfall + ". Give them all at once, or config.json.");
        }
        let config = shapes::config(&tensors, &mut facts)?;
        facts.offer_name(Some(shards::stem(&name)).filter(|&stem| stem != "model").unwrap_or(""));
        describe(&tensors, false, &mut facts);
        return Ok(facts.join(name, config.to_string()));
    };
    let keys: Value = lenient_json(&text).unwrap_or_default();
    let key = |name: &str| keys["text_config"].get(name).unwrap_or(&keys[name]);
    let layers = key("num_hidden_layers").as_u64().or(key("n_layer").as_u64()).unwrap_or(0);
    let lacks_layers = || {
        let found = roles::numbered_parts(&tensors);
        (found < layers).then(|| format!("The weights hold {found} of the {layers} layers"))
    };
    match shortfall.or_else(lacks_layers) {
        Some(shortfall) => facts.assume(&(shortfall + ", so only the config was read.")),
        None => describe(&tensors, *key("tie_word_embeddings") == true, &mut facts),
    }
    Ok(facts.join(source, text))
}

fn unlisted(index: &Index, tensors: &[Tensor]) -> Option<String> {
    let present: BTreeSet<_> = tensors.iter().map(|tensor| tensor.name.as_str()).collect();
    let (_, file) = index.weight_map.iter().find(|(name, _)| !present.contains(name.as_str()))?;
    Some(format!("The shard {file:.80} is missing"))
}

fn describe(tensors: &[Tensor], is_tied: bool, facts: &mut Facts) {
    let weights = || tensors.iter().filter(|tensor| Role::of(tensor) != Role::Bookkeeping);
    let has_embedding = tensors.iter().any(roles::is_embedding);
    let parameters = weights().map(|tensor| match Role::of(tensor) {
        // Some checkpoints write a tied output layer out a second time.
        _ if is_tied && has_embedding && roles::is_output(tensor) => Some(0),
        Role::Plain => Some(tensor.elements),
        Role::Nibbles => Some(2 * tensor.elements),
        Role::Packed | Role::Bookkeeping => None,
    });
    if let Some(parameters) = parameters.sum::<Option<u64>>() {
        facts.set("parameters", parameters.into());
    }
    let narrow = || weights().filter(|tensor| !tensor.is_wide_float());
    let is_quantised = narrow().next().is_some();
    let format =
        if is_quantised { tensor::main_format(narrow()) } else { tensor::main_format(weights()) };
    facts.precision = match format {
        "F32" => Some("fp32"),
        "F16" => Some("fp16"),
        "BF16" => Some("bf16"),
        _ => None,
    };
    let bytes = tensor::bytes(tensors);
    facts.set(
        "file",
        json!({ "format": "safetensors", "type": format, "quantised": is_quantised, "bytes": bytes }),
    );
}
