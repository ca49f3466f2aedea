//! The ways in which a key of a `config.json` can follow from a GGUF header.

use serde_json::Value;

use super::Entry;
use super::model::Model;

pub enum Rule {
    /// A metadata key, without the architecture's prefix.
    Key(&'static str),
    /// The same, where zero or nothing has to override a default.
    KeyOrZero(&'static str),
    KeyOrNull(&'static str),
    Flag(&'static str),
    Real(&'static str),
    /// One key divided by another, as a whole number.
    Quotient(&'static str, &'static str),
    /// A tensor's output width, which is its second dimension.
    Width(&'static str),
    Has(&'static str),
    Lacks(&'static str),
    /// The first layer that has a tensor, and the distance to the next.
    FirstWith(&'static str),
    PeriodOf(&'static str),
    /// A name for each layer: the first where it has the tensor, else the second.
    Kinds(&'static str, &'static str, &'static str),
    Json(&'static str),
    Derived(fn(&Model) -> Option<Value>),
}

impl Rule {
    /// None where the header does not say.
    pub fn apply(&self, model: &Model) -> Option<Value> {
        Some(match *self {
            Self::Key(key) => model.count(key)?.into(),
            Self::KeyOrZero(key) => model.count(key).unwrap_or(0).into(),
            Self::KeyOrNull(key) => model.count(key).into(),
            Self::Flag(key) => (*model.counts(key).first()? > 0).into(),
            Self::Real(key) => match model.entry(key)? {
                Entry::Real(number) => (*number).into(),
                _ => return None,
            },
            Self::Quotient(above, below) => (model.count(above)? / model.count(below)?).into(),
            Self::Width(part) => (*model.tensor(part)?.shape.get(1)?).into(),
            Self::Has(part) => model.tensor(part).is_some().into(),
            Self::Lacks(part) => model.tensor(part).is_none().into(),
            Self::FirstWith(part) => model.layers_with(part).next()?.into(),
            Self::PeriodOf(part) => {
                let mut layers = model.layers_with(part);
                let first = layers.next()?;
                layers.next().map_or(model.layers().end, |second| second - first).into()
            }
            Self::Kinds(part, with, without) => model
                .layers()
                .map(|layer| if model.has_in(layer, part) { with } else { without })
                .collect(),
            Self::Json(text) => serde_json::from_str(text).ok()?,
            Self::Derived(derive) => derive(model)?,
        })
    }
}

pub const KV_HEADS: &str = "attention.head_count_kv";
const WINDOWED: &str = "attention.sliding_window_pattern";

pub fn layer_count(model: &Model) -> Option<Value> {
    Some(model.layers().end.into())
}

fn head_width(model: &Model) -> Option<u64> {
    let even_share =
        || Some(model.count("embedding_length")? / model.count("attention.head_count")?);
    model.count("attention.key_length").or_else(even_share)
}

pub fn head_dim(model: &Model) -> Option<Value> {
    head_width(model).map(Value::from)
}

pub fn rotary_share(model: &Model) -> Option<Value> {
    Some((model.count("rope.dimension_count")? as f64 / head_width(model)? as f64).into())
}

/// One number is a period instead, which `sliding_window_pattern` takes.
pub fn window_kinds(model: &Model) -> Option<Value> {
    let kind = |&flag: &u64| if flag > 0 { "sliding_attention" } else { "full_attention" };
    let flags = model.counts(WINDOWED);
    (flags.len() > 1).then(|| flags.iter().map(kind).collect())
}

pub fn window_period(model: &Model) -> Option<Value> {
    model.count(WINDOWED).filter(|_| model.counts(WINDOWED).len() == 1).map(Value::from)
}

fn first_layer(model: &Model, is_windowed: bool) -> Option<u64> {
    model.counts(WINDOWED).iter().position(|&flag| (flag > 0) == is_windowed).map(|at| at as u64)
}

pub fn windowed_kv_heads(model: &Model) -> Option<Value> {
    model.count_in(first_layer(model, true)?, KV_HEADS).map(Value::from)
}

pub fn global_kv_heads(model: &Model) -> Option<Value> {
    model.count_in(first_layer(model, false)?, KV_HEADS).map(Value::from)
}

pub fn keys_serve_as_values(model: &Model) -> Option<Value> {
    Some(model.layers_with("attn_k").any(|layer| !model.has_in(layer, "attn_v")).into())
}

pub fn mlp_widens(model: &Model) -> Option<Value> {
    let widths = model.counts("feed_forward_length");
    Some((widths.first()? < widths.last()?).into())
}

/// Newer files keep the latent's sizes under the plain keys, and the heads' under `_mla`.
pub fn unrotated_key_width(model: &Model) -> Option<Value> {
    let key = model.count("attention.key_length_mla").or(model.count("attention.key_length"))?;
    key.checked_sub(model.count("rope.dimension_count")?).map(Value::from)
}

/// Nemotron-H's letters for a state space, attention, experts and an MLP.
pub fn layer_letters(model: &Model) -> Option<Value> {
    let letters = [("ssm_in", 'M'), ("attn_output", '*'), ("ffn_gate_inp", 'E')];
    let letter =
        |layer| letters.iter().find(|row| model.has_in(layer, row.0)).map_or('-', |row| row.1);
    Some(model.layers().map(letter).collect::<String>().into())
}

pub fn has_one_kv_head(model: &Model) -> Option<Value> {
    Some((model.count(KV_HEADS)? == 1).into())
}
