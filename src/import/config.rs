//! A Hugging Face `config.json`.

use serde_json::Value;

use super::keys::{Keys, Read};
use super::{Model, Origin, families};
use crate::model::{Architecture, typical};
use crate::units::count;

/// The largest real ones, which list every quantised module, are over 1 MiB.
const MAX_CONFIG_BYTES: usize = 16 << 20;

/// The error completes the sentence "This configuration cannot be used: …".
pub fn read_config(text: &str) -> Read<Model> {
    let (architecture, used) = architecture(text)?;
    let family = used["model_type"].as_str().unwrap_or_default();
    let name = format!("A {} {family} model", count::short(architecture.parameters()));
    Ok(Model::new(Origin::Config(used.to_string()), name, architecture))
}

/// The shape, and the keys that decided it.
pub(super) fn architecture(text: &str) -> Read<(Architecture, Value)> {
    if text.len() > MAX_CONFIG_BYTES {
        return Err("it is over the limit of 16 MiB".to_owned());
    }
    // Python writes `Infinity` and `NaN`, which are not JSON.
    let mut bytes = text.trim_start_matches('\u{feff}').as_bytes().to_vec();
    json_forensics::translate_slice(&mut bytes);
    let json: Value = serde_json::from_slice(&bytes).map_err(|error| match error.is_eof() {
        true => "it is cut short".to_owned(),
        false => format!("it is not JSON ({error})"),
    })?;
    let keys = Keys::new(&json);
    let family = families::find(keys.text("model_type")?.ok_or("it lacks `model_type`")?)?;
    let keys = keys.with_defaults(serde_json::from_str(family.defaults).unwrap_or_default());
    let architecture = (family.read)(&keys)?;
    if architecture.parameters() > *typical::PARAMETERS.end() {
        return Err("it is over the limit of 100T parameters".to_owned());
    }
    Ok((architecture, keys.used()))
}
