//! The JSON at the start of a safetensors file, and the index of a set of them.
//!
//! The `safetensors` crate wants the whole file, and its offsets are `usize`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::files::kind::lenient_json;
use crate::files::reader::Reader;
use crate::files::tensor::{self, Format, TOO_LARGE, Tensor};
use crate::files::{Read, Source, limits};

#[rustfmt::skip]
const FORMATS: [Format; 22] = [
    ("F64", 1, 8), ("F32", 1, 4), ("F16", 1, 2), ("BF16", 1, 2), ("C64", 1, 8), ("BOOL", 1, 1),
    ("I64", 1, 8), ("I32", 1, 4), ("I16", 1, 2), ("I8", 1, 1),
    ("U64", 1, 8), ("U32", 1, 4), ("U16", 1, 2), ("U8", 1, 1),
    ("F8_E4M3", 1, 1), ("F8_E5M2", 1, 1), ("F8_E8M0", 1, 1),
    ("F8_E4M3FNUZ", 1, 1), ("F8_E5M2FNUZ", 1, 1),
    ("F6_E2M3", 4, 3), ("F6_E3M2", 4, 3), ("F4", 2, 1),
];

pub struct Header {
    pub tensors: Vec<Tensor>,
}

#[derive(Deserialize)]
struct Listed {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

/// Takes the tensors one at a time, so that it stops at the first that is over a limit.
struct Collector<'a> {
    refusal: &'a mut Option<String>,
}

impl<'de> Visitor<'de> for Collector<'_> {
    type Value = Vec<Tensor>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("tensors by name")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Vec<Tensor>, M::Error> {
        let mut tensors = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let next = match tensors.len() as u64 {
                limits::TENSORS => Err("is over the limit of 1,000,000 tensors".to_owned()),
                _ => tensor(name, map.next_value()?),
            };
            tensors.push(next.map_err(|cause| M::Error::custom(self.refusal.insert(cause)))?);
        }
        Ok(tensors)
    }
}

pub async fn read(reader: &mut Reader<'_, impl Source>) -> Read<Header> {
    let length = reader.number(8).await?;
    if length > limits::SAFETENSORS_HEADER_BYTES {
        return reader.refuse("is damaged, or over the limit of 100 MB for a safetensors header");
    }
    let tensors = tensors(reader.take(length).await?);
    tensors.map_or_else(|cause| reader.refuse(&cause), |tensors| Ok(Header { tensors }))
}

fn tensors(json: &[u8]) -> Result<Vec<Tensor>, String> {
    let mut refusal = None;
    let tensors = serde_json::Deserializer::from_slice(json)
        .deserialize_map(Collector { refusal: &mut refusal });
    let tensors = tensors
        .map_err(|_| refusal.unwrap_or_else(|| "has a damaged safetensors header".to_owned()))?;
    if tensor::bytes(&tensors) > limits::WEIGHT_BYTES {
        return Err(TOO_LARGE.to_owned());
    }
    Ok(tensors)
}

fn tensor(
    name: String,
    Listed { dtype, shape, data_offsets: (start, end) }: Listed,
) -> Result<Tensor, String> {
    if name.len() as u64 > limits::NAME_BYTES {
        return Err("is over the limit of 1,024 bytes for a name".to_owned());
    }
    if shape.len() as u64 > limits::DIMENSIONS {
        return Err("is over the limit of 8 dimensions".to_owned());
    }
    let format = FORMATS.iter().find(|format| format.0 == dtype);
    let format = format
        .ok_or_else(|| format!("has weights of type {dtype:.20}, whose size is not known here"))?;
    let tensor = Tensor::new(name, shape, *format).ok_or(TOO_LARGE)?;
    match end.checked_sub(start) == Some(tensor.bytes) {
        true => Ok(tensor),
        false => Err(format!("is damaged: the shape of `{}` does not fit its bytes", tensor.name)),
    }
}

/// `model.safetensors.index.json`.
#[derive(Deserialize)]
pub struct Index {
    /// The file of each tensor.
    pub weight_map: BTreeMap<String, String>,
}

impl Index {
    pub(in crate::files) fn of(text: &str) -> Option<Self> {
        if !text.contains("\"weight_map\"") {
            return None;
        }
        // An index of a large mixture of experts can be over the limit on text, and so cut short.
        lenient_json(text).ok().or_else(|| {
            (text.len() as u64 > limits::TEXT_BYTES).then(|| Self { weight_map: BTreeMap::new() })
        })
    }
}
