//! The `headroom` section of a configuration: what a weights file's header said. See
//! docs/importing.md.

use super::keys::Keys;
use crate::forward::weights;
use crate::model::quant::Stored;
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
        model.stored = (is_quantised && !model.is_quantised())
            .then_some(Stored { bytes: Bytes(bytes), parameters });
    }
    Some(format!("{:.80}", facts.text("name"))).filter(|name| !name.is_empty())
}
