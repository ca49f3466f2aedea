//! Typed, bounded reading of a configuration's keys. It remembers which it read, so that a link
//! can carry those alone.

use std::cell::RefCell;

use serde_json::{Map, Value};

/// No width, vocabulary or count of a real model comes near this.
const MAX_SIZE: u64 = 1 << 24;
pub const MAX_LAYERS: u64 = 1024;

pub type Read<T> = Result<T, String>;

/// A key may be given as `new|old`: the first spelling that is present counts.
pub struct Keys<'a> {
    given: &'a Value,
    /// What the family's configuration class supplies for a key that is left out.
    defaults: Value,
    used: RefCell<Vec<&'a Value>>,
}

impl<'a> Keys<'a> {
    pub fn new(given: &'a Value) -> Self {
        Self { given, defaults: Value::Null, used: RefCell::default() }
    }

    pub fn with_defaults(self, defaults: Value) -> Self {
        Self { defaults, ..self }
    }

    /// A null counts as given, since it can switch a default off.
    fn value(&self, key: &str) -> Option<&Value> {
        let given = key.split('|').filter_map(|path| descend(self.given, path));
        let given = given.min_by_key(|value| value.is_null());
        self.used.borrow_mut().extend(given);
        given.or_else(|| self.defaults.get(first_spelling(key))).filter(|value| !value.is_null())
    }

    fn typed<'s, T>(
        &'s self,
        key: &str,
        what: &str,
        read: impl Fn(&'s Value) -> Option<T>,
    ) -> Read<Option<T>> {
        let typed =
            |value| read(value).ok_or_else(|| format!("`{}` must be {what}", first_spelling(key)));
        self.value(key).map(typed).transpose()
    }

    pub fn size(&self, key: &str) -> Read<u64> {
        self.optional_size(key)?.ok_or_else(|| format!("it lacks `{}`", first_spelling(key)))
    }

    pub fn optional_size(&self, key: &str) -> Read<Option<u64>> {
        let size = |value| whole(value).filter(|&size| size > 0);
        self.typed(key, "a whole number from 1 to 16,777,216", size)
    }

    /// A number that may be zero, and is when it is left out.
    pub fn count(&self, key: &str) -> Read<u64> {
        Ok(self.typed(key, "a whole number up to 16,777,216", whole)?.unwrap_or(0))
    }

    pub fn layer_count(&self, key: &str) -> Read<u64> {
        match self.size(key)? {
            count @ ..=MAX_LAYERS => Ok(count),
            _ => Err(format!("`{}` is over the limit of 1,024 layers", first_spelling(key))),
        }
    }

    pub fn flag(&self, key: &str) -> Read<bool> {
        Ok(self.typed(key, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    pub fn number(&self, key: &str) -> Read<Option<f64>> {
        self.typed(key, "a number", Value::as_f64)
    }

    /// Whether a rate or a cap is in force.
    pub fn is_positive(&self, key: &str) -> Read<bool> {
        Ok(self.number(key)?.is_some_and(|number| number > 0.0))
    }

    pub fn text(&self, key: &str) -> Read<Option<&str>> {
        self.typed(key, "text", Value::as_str)
    }

    pub fn texts(&self, key: &str) -> Read<Option<Vec<&str>>> {
        self.typed(key, "a list of names", |list| {
            list.as_array()?.iter().map(Value::as_str).collect()
        })
    }

    pub fn counts(&self, key: &str) -> Read<Vec<u64>> {
        let counts = |list: &Value| list.as_array()?.iter().map(whole).collect();
        Ok(self.typed(key, "a list of whole numbers", counts)?.unwrap_or_default())
    }

    /// The configuration without the keys that were never read.
    pub fn used(&self) -> Value {
        pruned(self.given, &self.used.borrow()).unwrap_or_default()
    }
}

fn first_spelling(key: &str) -> &str {
    key.split('|').next().unwrap_or(key)
}

fn descend<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

fn whole(value: &Value) -> Option<u64> {
    let number = value.as_f64()?;
    (number.fract() == 0.0 && (0.0..=MAX_SIZE as f64).contains(&number)).then_some(number as u64)
}

fn pruned(value: &Value, used: &[&Value]) -> Option<Value> {
    if used.iter().any(|used| std::ptr::eq(*used, value)) {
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
