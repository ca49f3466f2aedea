//! The `headroom` object: what the files tell beyond the keys of a `config.json`.

use serde_json::{Map, Value, json};

const NAME_CHARACTERS: usize = 80;
const NOTICES: usize = 4;

/// All that the rest of the app learns from an import.
#[derive(Debug)]
pub struct Import {
    /// The text of a `config.json`.
    pub config: String,
    /// What to call that text if it is refused.
    pub source: String,
    /// The link's `precision` that unquantised weights are stored in.
    pub precision: Option<&'static str>,
}

#[derive(Default)]
pub struct Facts {
    known: Map<String, Value>,
    assumed: Vec<String>,
    pub precision: Option<&'static str>,
}

impl Facts {
    pub fn named(name: Option<&str>) -> Self {
        let mut facts = Self::default();
        facts.offer_name(name.unwrap_or_default());
        facts
    }

    /// The first name to be offered stays.
    pub fn offer_name(&mut self, name: &str) {
        let name: String =
            name.trim().chars().filter(|c| !c.is_control()).take(NAME_CHARACTERS).collect();
        if !name.is_empty() {
            self.known.entry("name").or_insert(name.into());
        }
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.known.insert(key.to_owned(), value);
    }

    pub fn assume(&mut self, sentence: &str) {
        if self.assumed.len() < NOTICES {
            self.assumed.push(sentence.to_owned());
        }
    }

    /// Adds to the text and not to its parsed form, which would lose `Infinity` and hide faults.
    pub fn join(mut self, source: String, mut config: String) -> Import {
        if !self.assumed.is_empty() {
            self.set("assumed", json!(self.assumed));
        }
        let open = config.trim_end().strip_suffix('}').filter(|_| !self.known.is_empty());
        if let Some(open) = open {
            let comma = if open.trim_end().ends_with('{') { "" } else { "," };
            config = format!("{open}{comma}\"headroom\":{}}}", Value::Object(self.known));
        }
        Import { config, source, precision: self.precision }
    }
}
