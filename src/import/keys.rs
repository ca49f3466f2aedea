//! Typed, bounded reading of a configuration's keys. It remembers which it read, so that a link
//! can carry those alone.

use std::cell::RefCell;

use serde_json::{Map, Value};

/// No width, vocabulary or count of a real model comes near this.
pub const MAX_SIZE: u64 = 1 << 24;
pub const MAX_LAYERS: u64 = crate::files::limits::LAYERS;

/// The error completes the sentence "This configuration cannot be used: …".
pub type Read<T> = Result<T, String>;

/// The values that have been read.
pub type Used<'a> = RefCell<Vec<&'a Value>>;

/// A key may be given as `new|old`, and the first spelling that is present counts. Dots lead
/// into sections.
pub struct Keys<'a, 'u> {
    given: &'a Value,
    /// By first spelling: what the family supplies for a key that is left out or, after `=`,
    /// whatever the configuration says.
    defaults: Value,
    used: &'u Used<'a>,
}

impl<'a, 'u> Keys<'a, 'u> {
    pub fn new(given: &'a Value, used: &'u Used<'a>) -> Self {
        Self { given, defaults: Value::Null, used }
    }

    pub fn with_defaults(&self, defaults: Value) -> Self {
        Self { defaults, ..*self }
    }

    /// The keys within a section, with defaults as JSON.
    pub fn section(&self, key: &str, defaults: &str) -> Option<Self> {
        let given = self.spellings(key).find(|value| value.is_object())?;
        Some(Self {
            given,
            defaults: serde_json::from_slice(defaults.as_bytes()).unwrap_or_default(),
            used: self.used,
        })
    }

    /// The names of the keys that were given.
    pub fn names(&self) -> Vec<&'a str> {
        self.given.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
    }

    /// The sections within this one, by name.
    pub fn sections(&self) -> Vec<(&'a str, Self)> {
        let sections =
            self.given.as_object().into_iter().flatten().filter(|(_, value)| value.is_object());
        sections.map(|(name, given)| (name.as_str(), Self::new(given, self.used))).collect()
    }

    pub fn was_read(&self, key: &str) -> bool {
        self.spellings(key).any(|value| is_among(value, &self.used.borrow()))
    }

    fn spellings(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        let given = self.given;
        key.split('|')
            .filter_map(move |path| path.split('.').try_fold(given, |value, name| value.get(name)))
    }

    /// A null counts as given, since it can switch a default off.
    pub fn value(&self, key: &str) -> Option<&Value> {
        let name = first_spelling(key);
        let value = self.defaults.get(["=", name].concat()).or_else(|| {
            let given = self.spellings(key).min_by_key(|value| value.is_null());
            self.used.borrow_mut().extend(given);
            given.or_else(|| self.defaults.get(name))
        });
        value.filter(|value| !value.is_null())
    }

    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    fn typed<'s, T>(
        &'s self,
        key: &str,
        what: &str,
        read: impl Fn(&'s Value) -> Option<T>,
    ) -> Read<Option<T>> {
        self.value(key)
            .map(|value| {
                read(value).ok_or_else(|| complaint("`", key, &["` must be ", what].concat()))
            })
            .transpose()
    }

    pub fn size(&self, key: &str) -> Read<u64> {
        self.optional_size(key)?.ok_or_else(|| complaint("it lacks `", key, "`"))
    }

    pub fn optional_size(&self, key: &str) -> Read<Option<u64>> {
        self.typed(key, "a whole number from 1 to 16,777,216", |value| {
            whole(value).filter(|&size| size > 0)
        })
    }

    /// A number that may be zero, and is when it is left out.
    pub fn count(&self, key: &str) -> Read<u64> {
        Ok(self.typed(key, "a whole number up to 16,777,216", whole)?.unwrap_or(0))
    }

    pub fn flag(&self, key: &str) -> Read<bool> {
        Ok(self.typed(key, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    /// None also for a word such as "auto".
    pub fn number(&self, key: &str) -> Option<f64> {
        self.value(key)?.as_f64()
    }

    /// Whether a rate or a cap is in force.
    pub fn is_positive(&self, key: &str) -> bool {
        self.number(key).is_some_and(|number| number > 0.0)
    }

    /// Empty if it is left out.
    pub fn text(&self, key: &str) -> &str {
        self.value(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// Empty if it is left out or is no list.
    pub fn list(&self, key: &str) -> &[Value] {
        self.value(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

/// The configuration without the keys that were never read.
pub fn pruned(value: &Value, used: &[&Value]) -> Option<Value> {
    if is_among(value, used) {
        return Some(value.clone());
    }
    let mut kept = Map::new();
    for (key, value) in value.as_object()? {
        if let Some(value) = pruned(value, used) {
            kept.insert(key.clone(), value);
        }
    }
    (!kept.is_empty()).then_some(Value::Object(kept))
}

pub fn whole(value: &Value) -> Option<u64> {
    let number = value.as_f64()?;
    (number.fract() == 0.0 && (0.0..=MAX_SIZE as f64).contains(&number)).then_some(number as u64)
}

fn is_among(value: &Value, values: &[&Value]) -> bool {
    values.iter().any(|other| std::ptr::eq(*other, value))
}

fn first_spelling(key: &str) -> &str {
    key.split('|').next().unwrap_or(key)
}

fn complaint(before: &str, key: &str, after: &str) -> String {
    [before, first_spelling(key), after].concat()
}
