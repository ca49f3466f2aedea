//! The bytes of a GGUF header, versions 2 and 3.
//!
//! Most of a header is its tokenizer. That is stepped over as it arrives and never held, which
//! the crates for this format cannot do.

use std::collections::BTreeMap;

use super::formats;
use crate::files::reader::Reader;
use crate::files::tensor::{self, TOO_LARGE, Tensor};
use crate::files::{Read, Source, limits};

const STRING: u64 = 8;
const ARRAY: u64 = 9;
const LENGTH_BYTES: u64 = 8;

pub struct Header {
    pub metadata: BTreeMap<String, Entry>,
    pub tensors: Vec<Tensor>,
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    /// One whole number or flag, or one for each layer.
    Counts(Vec<u64>),
    Real(f64),
    Text(String),
    /// A long list or string, of which only the length is kept.
    Skipped(u64),
}

pub async fn read(reader: &mut Reader<'_, impl Source>) -> Read<Header> {
    reader.skip(4);
    match reader.number(4).await? {
        2 | 3 => {}
        0x0200_0000 | 0x0300_0000 => {
            return reader.refuse("is a big-endian GGUF, which is not read");
        }
        other => return reader.refuse(&format!("is GGUF version {other}; only 2 and 3 are read")),
    }
    let tensor_count = bounded(reader, 8, limits::TENSORS, "1,000,000 tensors").await?;
    let key_count = bounded(reader, 8, limits::METADATA_KEYS, "65,536 metadata keys").await?;
    let mut header = Header { metadata: BTreeMap::new(), tensors: Vec::new() };
    for _ in 0..key_count {
        let key = name(reader).await?;
        header.metadata.insert(key, entry(reader).await?);
    }
    for _ in 0..tensor_count {
        header.tensors.push(tensor(reader).await?);
    }
    if tensor::bytes(&header.tensors) > limits::WEIGHT_BYTES {
        return reader.refuse(TOO_LARGE);
    }
    Ok(header)
}

async fn bounded(
    reader: &mut Reader<'_, impl Source>,
    width: u64,
    limit: u64,
    what: &str,
) -> Read<u64> {
    match reader.number(width).await? {
        number if number <= limit => Ok(number),
        _ => reader.refuse(&format!("is damaged, or over the limit of {what}")),
    }
}

/// Refuses, before reading them, bytes that would take the header over its limit.
fn expect(reader: &Reader<'_, impl Source>, bytes: u64) -> Read<()> {
    match reader.position().saturating_add(bytes) {
        ..=limits::GGUF_HEADER_BYTES => Ok(()),
        _ => reader.refuse("is damaged, or over the limit of 256 MiB for a GGUF header"),
    }
}

async fn name(reader: &mut Reader<'_, impl Source>) -> Read<String> {
    let length = bounded(reader, 8, limits::NAME_BYTES, "1,024 bytes for a name").await?;
    text(reader, length).await
}

async fn text(reader: &mut Reader<'_, impl Source>, length: u64) -> Read<String> {
    expect(reader, length)?;
    Ok(String::from_utf8_lossy(reader.take(length).await?).into())
}

async fn string_length(reader: &mut Reader<'_, impl Source>) -> Read<u64> {
    let length = bounded(reader, 8, limits::STRING_BYTES, "64 MiB for a string").await?;
    expect(reader, length).map(|()| length)
}

/// The fewest bytes that a value of this type takes.
fn width(reader: &Reader<'_, impl Source>, kind: u64) -> Read<u64> {
    match kind {
        0 | 1 | 7 => Ok(1),
        2 | 3 => Ok(2),
        4..=6 => Ok(4),
        STRING | 10..=12 => Ok(8),
        ARRAY => Ok(12),
        _ => reader.refuse(&format!("is damaged: GGUF has no value of type {kind}")),
    }
}

async fn entry(reader: &mut Reader<'_, impl Source>) -> Read<Entry> {
    let kind = reader.number(4).await?;
    Ok(match kind {
        STRING => match string_length(reader).await? {
            length @ ..=limits::NAME_BYTES => Entry::Text(text(reader, length).await?),
            length => {
                reader.skip(length);
                Entry::Skipped(length)
            }
        },
        ARRAY => array(reader).await?,
        6 => Entry::Real(f32::from_bits(reader.number(4).await? as u32).into()),
        12 => Entry::Real(f64::from_bits(reader.number(8).await?)),
        _ => Entry::Counts(vec![reader.number(width(reader, kind)?).await?]),
    })
}

/// The type and the number of its items.
async fn array_start(reader: &mut Reader<'_, impl Source>) -> Read<(u64, u64)> {
    let (kind, count) = (reader.number(4).await?, reader.number(8).await?);
    expect(reader, count.saturating_mul(width(reader, kind)?))?;
    Ok((kind, count))
}

async fn array(reader: &mut Reader<'_, impl Source>) -> Read<Entry> {
    let (kind, count) = array_start(reader).await?;
    if count <= limits::LAYERS && !matches!(kind, 6 | STRING | ARRAY | 12) {
        let mut counts = Vec::new();
        for _ in 0..count {
            counts.push(reader.number(width(reader, kind)?).await?);
        }
        return Ok(Entry::Counts(counts));
    }
    let mut unfinished = vec![(kind, count)];
    while let Some((kind, left)) = unfinished.pop() {
        match kind {
            _ if left == 0 => {}
            STRING => skip_strings(reader, left).await?,
            ARRAY if unfinished.len() + 1 >= limits::NESTING => {
                return reader.refuse("is damaged, or over the limit of 8 nested lists");
            }
            ARRAY => unfinished.extend([(ARRAY, left - 1), array_start(reader).await?]),
            _ => reader.skip(left * width(reader, kind)?),
        }
    }
    Ok(Entry::Skipped(count))
}

async fn skip_strings(reader: &mut Reader<'_, impl Source>, mut left: u64) -> Read<()> {
    while left > 0 {
        let length = string_length(reader).await?;
        reader.skip(length);
        left -= 1;
        // The hot loop: the strings that lie wholly in the piece in hand.
        let mut rest = reader.in_hand();
        while left > 0
            && let Some((length, after)) = rest.split_first_chunk::<{ LENGTH_BYTES as usize }>()
            && let length = u64::from_le_bytes(*length)
            && length <= after.len() as u64
        {
            rest = &after[length as usize..];
            left -= 1;
        }
        reader.skip((reader.in_hand().len() - rest.len()) as u64);
    }
    Ok(())
}

async fn tensor(reader: &mut Reader<'_, impl Source>) -> Read<Tensor> {
    let name = name(reader).await?;
    let mut shape = Vec::new();
    for _ in 0..bounded(reader, 4, limits::DIMENSIONS, "8 dimensions").await? {
        shape.push(reader.number(8).await?);
    }
    let id = reader.number(4).await?;
    let _offset = reader.number(8).await?;
    let Some(format) = formats::format(id) else {
        return reader.refuse(&format!("has weights of type {id}, whose size is not known here"));
    };
    Tensor::new(name, shape, format).map_or_else(|| reader.refuse(TOO_LARGE), Ok)
}
