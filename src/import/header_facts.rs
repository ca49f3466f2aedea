//! The `headroom` section of a configuration: what a weights file's header said. See
//! docs/importing.md.

use serde_json::Value;

use super::keys::Keys;
use crate::forward::weights;
use crate::model::quant::{GgufParts, Stored};
use crate::model::{Architecture, Extra};
use crate::units::{Bytes, count};

/// Returns the model's name, if it is given.
pub fn apply(
    config: &Keys,
    is_known: bool,
    model: &mut Architecture,
    notes: &mut Vec<String>,
) -> Option<String> {
    let facts = config.section("headroom", "")?;
    let number = |key| {
        facts.value(key).and_then(|value| value.as_u64()).filter(|&number| number < Bytes::LIMIT.0)
    };
    let sentences = facts.list("assumed").iter().filter_map(|sentence| sentence.as_str());
    notes.extend(sentences.take(4).map(|sentence| format!("{sentence:.300}")));

    let mut parameters = weights::count(model).total;
    if let Some(stated) = number("parameters").filter(|&stated| stated != parameters) {
        if stated > parameters && (!is_known || stated - parameters < parameters / 100) {
            model.extras.push(Extra::new("other weights in the file", stated - parameters));
            parameters = stated;
        } else {
            let [stated, counted] = [stated, parameters].map(count::grouped);
            notes.push(format!("The file holds {stated} parameters, but its shape, which is what is counted, has {counted}."));
        }
    }
    if let Some(bytes) = number("file.bytes") {
        let is_quantised = facts.value("file.quantised") == Some(&true.into());
        notes.push(format!(
            "The file's tensors ({:.20}) take {} bytes.",
            facts.text("file.type"),
            count::grouped(bytes)
        ));
        model.stored = (is_quantised && !model.is_quantised()).then(|| Stored {
            bytes: Bytes(bytes),
            parameters,
            gguf: gguf_parts(&facts, model.layers.count()),
        });
    }
    Some(format!("{:.80}", facts.text("name"))).filter(|name| !name.is_empty())
}

fn gguf_parts(facts: &Keys, layer_count: u64) -> Option<GgufParts> {
    if facts.text("file.format") != "gguf" {
        return None;
    }
    let size = |value: Option<&Value>| Bytes(value.and_then(Value::as_u64).unwrap_or(0));
    let (layers, experts) = (facts.list("file.layers"), facts.list("file.experts"));
    let split = |(index, layer)| {
        let experts = size(experts.get(index));
        [experts, size(Some(layer)) - experts]
    };
    (layers.len() as u64 >= layer_count).then(|| GgufParts {
        embedding: size(facts.value("file.embedding")),
        other_embeddings: size(facts.value("file.other_embeddings")),
        output: size(facts.value("file.output")),
        layers: layers.iter().enumerate().map(split).collect(),
    })
}
