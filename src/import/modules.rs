//! The names and patterns by which a `quantization_config` points at modules:
//! `model.layers.3.self_attn.q_proj`, `re:.*mlp\.(gate|up)_proj`, `visual`. They are read word by
//! word, for the layers and the roles that they name.

use serde_json::{Map, Value as Json};

use crate::model::Role::{self, *};

const ATTENTION: &[Role] = &[Query, Key, Value, FusedQkv, AttentionOutput];
pub const IN_LAYERS: &[Role] = &[
    Query,
    Key,
    Value,
    FusedQkv,
    AttentionOutput,
    MixerInput,
    MixerOutput,
    Gate,
    Up,
    Down,
    SharedExpert,
    Minor,
    Experts,
];

pub struct Modules {
    /// Empty for all of them.
    pub layers: Vec<u64>,
    pub roles: Vec<Role>,
}

pub fn named(pattern: &str) -> Modules {
    let pattern = pattern.strip_prefix("re:").unwrap_or(pattern).to_ascii_lowercase();
    let words: Vec<_> = pattern
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.len() > 1 || word.parse::<u8>().is_ok() || pattern.contains('|'))
        .collect();
    let after_layers =
        words.iter().skip_while(|word| !matches!(**word, "layers" | "layer" | "blocks")).skip(1);
    let layers = after_layers.map_while(|word| word.parse().ok()).collect();
    let names: Vec<_> = words
        .into_iter()
        .filter(|word| word.parse::<u64>().is_err() && *word != "weight")
        .collect();
    let has = |parts: &[&str]| parts.iter().any(|part| pattern.contains(part));

    let roles: &[Role] = match names.last().copied().unwrap_or_default() {
        _ if has(&["vis", "audio", "projector", "merge", "modality"]) => &[Tower],
        _ if has(&["mtp", "norm", "bias", "shared_expert_gate"]) => &[],
        "lm_head" | "output_layer" => &[Output],
        "embed_tokens" | "embeddings" => &[Embedding],
        _ if has(&["shared_expert", "shared_mlp"]) => &[SharedExpert],
        _ if has(&["experts"]) => &[Experts],
        _ if has(&["index"]) => &[Minor],
        "layers" | "linear" => IN_LAYERS,
        "self_attn" | "attn" | "attention" | "self_attention" => ATTENTION,
        "linear_attn" | "mamba" | "mixer" => &[MixerInput, MixerOutput, Minor],
        "mlp" | "feed_forward" | "block_sparse_moe" => &[Gate, Up, Down, SharedExpert, Experts],
        // A router, unlike `gate_proj`.
        "gate" => &[],
        _ => {
            return Modules {
                layers,
                roles: names
                    .into_iter()
                    .filter_map(|name| leaf(name, has(&["self_attn"])))
                    .collect(),
            };
        }
    };
    Modules { layers, roles: roles.to_vec() }
}

fn leaf(name: &str, in_attention: bool) -> Option<Role> {
    Some(match name.strip_suffix("_proj").unwrap_or(name) {
        "q" | "q_b" => Query,
        "k" | "q_a" | "kv_a_proj_with_mqa" => Key,
        "v" | "kv_b" => Value,
        "qkv" | "query_key_value" => FusedQkv,
        "out" if !in_attention => MixerOutput,
        "o" | "out" | "dense" => AttentionOutput,
        "in" | "in_proj_qkv" | "in_proj_qkvz" | "in_proj_z" => MixerInput,
        "in_proj_a" | "in_proj_b" | "in_proj_ba" | "x" | "dt" => Minor,
        "gate" | "w1" => Gate,
        "up" | "gate_up" | "w3" => Up,
        "down" | "w2" => Down,
        _ => return None,
    })
}

/// Merges the names that differ only in their numbers, wherever a section lists many: a real list
/// can have tens of thousands. `layers.1.mlp` and `layers.2.mlp` become `layers.1.2.mlp`.
pub fn shorten(section: &mut Json) {
    match section {
        Json::Array(names) if names.len() > 8 && names.iter().all(Json::is_string) => {
            let merged = merge(
                &mut names.iter().map(|name| (name.as_str().unwrap_or_default(), &Json::Null)),
            );
            *names = merged.into_iter().map(|(name, _)| name.into()).collect();
        }
        Json::Object(named) if named.len() > 64 => {
            let merged = merge(&mut named.iter().map(|(name, value)| (name.as_str(), value)));
            *named = Map::new();
            named.extend(merged);
        }
        Json::Object(sections) => sections.values_mut().for_each(shorten),
        _ => {}
    }
}

fn merge(names: &mut dyn Iterator<Item = (&str, &Json)>) -> Vec<(String, Json)> {
    const MOST_GROUPS: usize = 200;
    let mut groups: Vec<(String, &Json, Vec<u16>)> = Vec::new();
    let mut merged = Vec::new();
    for (name, value) in names {
        let split = name.split_once("layers.").or_else(|| name.split_once("blocks."));
        let parts = split.filter(|(start, _)| !start.contains("mtp")).and_then(|(start, rest)| {
            let (number, rest) = rest.split_once('.').unwrap_or((rest.trim_end_matches('*'), ""));
            Some((start, number.parse::<u16>().ok()?, rest))
        });
        let Some((start, layer, rest)) = parts.filter(|_| groups.len() < MOST_GROUPS) else {
            merged.push((name.to_owned(), value.clone()));
            continue;
        };
        let is_tower = start.contains("vis") || start.contains("audio");
        let rest = if is_tower {
            "vision"
        } else if rest.contains(".experts.") {
            "experts"
        } else {
            rest
        };
        let found = groups.iter().position(|group| group.0 == rest && group.1 == value);
        let index = found.unwrap_or_else(|| {
            groups.push((rest.to_owned(), value, Vec::new()));
            groups.len() - 1
        });
        if let Err(place) = groups[index].2.binary_search(&layer) {
            groups[index].2.insert(place, layer);
        }
    }
    for (rest, value, layers) in groups {
        let numbers: String = layers.iter().map(|layer| format!("{layer}.")).collect();
        merged.push((["layers.", &numbers, &rest].concat(), value.clone()));
    }
    merged
}
