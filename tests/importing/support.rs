//! Synthetic headers, and files in memory.

use std::cell::Cell;

use futures_util::FutureExt;
use headroom::files::{self, Import, Read, Source};
use serde_json::{Map, Value, json};

pub struct Memory {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Zeros follow the bytes, up to this size.
    pub size: u64,
    pub bytes_read: Cell<u64>,
}

impl Source for Memory {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    async fn read(&self, start: u64, length: u64) -> Read<Vec<u8>> {
        let length = length.min(self.size.saturating_sub(start));
        self.bytes_read.set(self.bytes_read.get() + length);
        let rest = self.bytes.get(start as usize..).unwrap_or_default();
        let mut piece = rest[..rest.len().min(length as usize)].to_vec();
        piece.resize(length as usize, 0);
        Ok(piece)
    }
}

pub fn file(name: &str, bytes: impl Into<Vec<u8>>) -> Memory {
    let bytes = bytes.into();
    Memory { name: name.to_owned(), size: bytes.len() as u64, bytes, bytes_read: Cell::new(0) }
}

/// A header with 400 GB behind it.
pub fn whole(name: &str, header: Vec<u8>) -> Memory {
    Memory { size: 400_000_000_000, ..file(name, header) }
}

pub fn finish<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().expect("nothing in memory waits")
}

pub fn import(sources: &[Memory]) -> Read<Import> {
    files::import(finish(files::open_all(sources))?, None)
}

#[track_caller]
pub fn config(sources: &[Memory]) -> Value {
    serde_json::from_str(&import(sources).unwrap().config).unwrap()
}

#[track_caller]
pub fn assert_refused(sources: &[Memory], cause: &str) {
    let message = import(sources).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

/// `config` has every key of `expected`, with its value.
#[track_caller]
pub fn assert_holds(config: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(config.get(key), Some(value), "{key} of {config}");
    }
}

pub const F32: u32 = 0;
pub const F16: u32 = 1;
pub const Q8_0: u32 = 8;
pub const Q4_K: u32 = 12;

#[derive(Clone, Default)]
pub struct Gguf {
    architecture: &'static str,
    keys: Vec<Vec<u8>>,
    tensors: Vec<Vec<u8>>,
}

pub fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

pub fn array_start(kind: u32, count: u64) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &count.to_le_bytes()].concat()
}

fn encoded(value: &Value) -> (u32, Vec<u8>) {
    match value {
        Value::Bool(flag) => (7, vec![u8::from(*flag)]),
        Value::String(text) => (8, string(text)),
        Value::Array(items) => {
            let start = array_start(encoded(&items[0]).0, items.len() as u64);
            (9, start.into_iter().chain(items.iter().flat_map(|item| encoded(item).1)).collect())
        }
        number if number.is_u64() => (4, (number.as_u64().unwrap() as u32).to_le_bytes().into()),
        number => (6, (number.as_f64().unwrap() as f32).to_le_bytes().into()),
    }
}

impl Gguf {
    /// Four blocks, 256 wide, with only an embedding among its tensors.
    pub fn of(architecture: &'static str) -> Self {
        Self { architecture, ..Self::default() }
            .keys(json!({
                "general.architecture": architecture, ".block_count": 4, ".embedding_length": 256,
                ".feed_forward_length": 512, ".attention.head_count": 4, ".context_length": 2048,
            }))
            .tensor("token_embd.weight", &[256, 1000], Q8_0)
    }

    /// A key that starts with a dot belongs to the architecture.
    pub fn keys(self, keys: Value) -> Self {
        keys.as_object().unwrap().iter().fold(self, |gguf, (key, value)| {
            let prefix = if key.starts_with('.') { gguf.architecture } else { "" };
            let (kind, bytes) = encoded(value);
            gguf.raw_key(&[prefix, key].concat(), kind, &bytes)
        })
    }

    pub fn raw_key(mut self, key: &str, kind: u32, value: &[u8]) -> Self {
        self.keys.push([&string(key)[..], &kind.to_le_bytes(), value].concat());
        self
    }

    pub fn tensor(mut self, name: &str, shape: &[u64], format: u32) -> Self {
        let mut bytes = string(name);
        bytes.extend((shape.len() as u32).to_le_bytes());
        bytes.extend(shape.iter().flat_map(|size| size.to_le_bytes()));
        bytes.extend(format.to_le_bytes().into_iter().chain([0; 8]));
        self.tensors.push(bytes);
        self
    }

    /// A 256 by 512 matrix in each of these blocks.
    pub fn part(self, name: &str, blocks: &[u64]) -> Self {
        blocks.iter().fold(self, |gguf, block| {
            gguf.tensor(&format!("blk.{block}.{name}"), &[256, 512], Q4_K)
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let counts = [self.tensors.len(), self.keys.len()].map(|n| (n as u64).to_le_bytes());
        [b"GGUF\x03\0\0\0".to_vec(), counts.concat(), self.keys.concat(), self.tensors.concat()]
            .concat()
    }

    pub fn file(&self) -> Memory {
        whole("model.gguf", self.bytes())
    }
}

/// A name, a type and a shape.
pub type Listed = (String, &'static str, Vec<u64>);

pub fn safetensors(tensors: &[Listed]) -> Vec<u8> {
    let (mut header, mut offset) = (Map::new(), 0);
    header.insert("__metadata__".to_owned(), json!({ "format": "pt", "shape": "any text" }));
    for (name, dtype, shape) in tensors {
        let width = match *dtype {
            "F32" | "I32" => 4,
            "F16" | "BF16" => 2,
            _ => 1,
        };
        let end = offset + width * shape.iter().product::<u64>();
        let entry = json!({ "dtype": dtype, "shape": shape, "data_offsets": [offset, end] });
        header.insert(name.clone(), entry);
        offset = end;
    }
    string(&Value::Object(header).to_string())
}

/// The same bf16 parts in each of two layers, between an embedding of 1,000 by 2,048 and a norm.
pub fn layers(parts: &[(&str, &[u64])]) -> Vec<Listed> {
    let mut tensors = vec![("model.embed_tokens.weight".to_owned(), "BF16", vec![1000, 2048])];
    for layer in 0..2 {
        for (part, shape) in parts {
            tensors.push((format!("model.layers.{layer}.{part}"), "BF16", shape.to_vec()));
        }
    }
    tensors.push(("model.norm.weight".to_owned(), "BF16", vec![2048]));
    tensors
}

pub const LLAMA_LAYER: [(&str, &[u64]); 9] = [
    ("input_layernorm.weight", &[2048]),
    ("post_attention_layernorm.weight", &[2048]),
    ("self_attn.q_proj.weight", &[2048, 2048]),
    ("self_attn.k_proj.weight", &[512, 2048]),
    ("self_attn.v_proj.weight", &[512, 2048]),
    ("self_attn.o_proj.weight", &[2048, 2048]),
    ("mlp.gate_proj.weight", &[4096, 2048]),
    ("mlp.up_proj.weight", &[4096, 2048]),
    ("mlp.down_proj.weight", &[2048, 4096]),
];

pub const LLAMA_PARAMETERS: u64 = 2048 * (1000 + 1 + 2 * (2 + 2 * 2048 + 2 * 512 + 3 * 4096));

pub fn llama() -> Vec<Listed> {
    layers(&LLAMA_LAYER)
}

pub const LLAMA_CONFIG: &str = r#"{"model_type": "llama", "vocab_size": 1000, "hidden_size": 2048,
    "intermediate_size": 4096, "num_hidden_layers": 2, "num_attention_heads": 32,
    "num_key_value_heads": 8, "tie_word_embeddings": true}"#;

pub fn index(shards: &[(&str, &[Listed])]) -> String {
    let pairs = shards.iter().flat_map(|(file, tensors)| {
        tensors.iter().map(move |(name, ..)| (name.clone(), json!(file)))
    });
    json!({ "metadata": {}, "weight_map": pairs.collect::<Map<_, _>>() }).to_string()
}
