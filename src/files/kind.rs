//! What a file is, by its content. Downloads get renamed, and error pages get saved as weights.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

pub const TELLING_BYTES: u64 = 64;

const SIGNATURES: [(&[u8], &str); 12] = [
    (b"PK\x03\x04", "a ZIP archive, such as a PyTorch checkpoint"),
    (b"\x80\x02", "a Python pickle, such as an old PyTorch checkpoint"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\x89HDF", "an HDF5 file, such as a Keras checkpoint"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"%PDF", "a PDF document"),
    (b"lmgg", "a GGML file, the format before GGUF"),
    (b"fmgg", "a GGML file, the format before GGUF"),
    (b"tjgg", "a GGML file, the format before GGUF"),
    (b"\xff\xfe", "text in UTF-16, and needs saving as UTF-8"),
    (b"\xfe\xff", "text in UTF-16, and needs saving as UTF-8"),
];

pub enum Kind {
    Gguf,
    Safetensors,
    Text,
    Foreign(&'static str),
}

impl Kind {
    pub fn of(start: &[u8]) -> Self {
        let signed = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature));
        match (start, signed) {
            ([], _) => Self::Foreign("empty"),
            ([b'G', b'G', b'U', b'F', ..], _) => Self::Gguf,
            // A length in eight bytes, then JSON. No text has these zeros.
            ([_, _, _, _, _, _, 0, 0, b'{', ..], _) => Self::Safetensors,
            (_, Some((_, what))) => Self::Foreign(what),
            // Cut off within that length.
            ([_, _, _, 0, rest @ ..], _) if rest.len() <= 4 => Self::Safetensors,
            _ if start.contains(&0) => Self::Foreign("a binary file of an unknown kind"),
            _ => Self::Text,
        }
    }
}

/// JSON as Python writes it, which may hold `Infinity` and `NaN`.
pub fn lenient_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut bytes = text.trim_start_matches('\u{feff}').as_bytes().to_vec();
    json_forensics::translate_slice(&mut bytes);
    serde_json::from_slice(&bytes)
}

/// Picks the config out of a model's folder, which holds other JSON too.
pub fn is_config(text: &str) -> bool {
    text.contains("\"model_type\"")
        && lenient_json::<BTreeMap<String, IgnoredAny>>(text)
            .is_ok_and(|keys| keys.contains_key("model_type"))
}
