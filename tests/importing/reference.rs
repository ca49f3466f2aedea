//! Headers that other tools wrote and counted.

use std::collections::BTreeMap;
use std::fs;

use headroom::files::{self, Content, gguf::Entry};
use headroom::import::read_config;
use serde_json::{Value, json};

use crate::common::{reference, rows};
use crate::support::*;

#[test]
fn headers_match_their_expected_figures() {
    let Some(models) = reference("models") else { return };
    let rows = rows(&models.join("headers/expected.jsonl"));
    assert!(!rows.is_empty());
    for row in rows {
        let name = row["file"].as_str().unwrap();
        let header = fs::read(models.join("headers").join(name)).unwrap();
        let source =
            Memory { size: row["full_file_bytes"].as_u64().unwrap(), ..file(name, header) };
        let content = finish(files::open(&source)).unwrap().content;
        assert_eq!(row["tensor_count"], content.tensors().len(), "{name}");
        let config = config(&[source]);
        let facts = &config["headroom"];
        assert_eq!(facts["parameters"], row["parameters"], "{name}");
        assert_eq!(facts["file"]["bytes"], row["tensor_bytes"], "{name}");
        assert!(!facts["assumed"].to_string().contains("cut off"), "{name}");
        if let Content::Gguf(header) = &content {
            assert_eq!(facts["file"]["type"], row["quant"]);
            assert_gguf(header, &row);
        }

        let original = models.join("configs").join(row["config"].as_str().unwrap());
        let original = fs::read_to_string(original).unwrap();
        if let Ok(model) = read_config(&original) {
            let imported = read_config(&config.to_string()).unwrap();
            assert_eq!(imported.parameters(), model.parameters(), "{name}");
        }
        let original: Value = serde_json::from_str(&original).unwrap();
        for (key, value) in config.as_object().unwrap() {
            assert_eq!(original.get(key).unwrap_or(value), value, "{key} of {name}");
        }
    }
}

fn assert_gguf(header: &files::gguf::Header, row: &Value) {
    let mut by_type = BTreeMap::new();
    for tensor in &header.tensors {
        *by_type.entry(tensor.format).or_insert(0) += tensor.bytes;
    }
    assert_eq!(json!(by_type), row["bytes_by_type"]);
    assert_eq!(row["metadata"]["GGUF.kv_count"], header.metadata.len());
    for (key, entry) in &header.metadata {
        let expected = &row["metadata"][key];
        match entry {
            Entry::Counts(counts) => assert_eq!(json!(counts), json!([expected])),
            Entry::Real(number) => assert_eq!(*number as f32, expected.as_f64().unwrap() as f32),
            Entry::Text(text) => assert_eq!(expected, text),
            Entry::Skipped(count) => assert_eq!(*count, expected.as_array().unwrap().len() as u64),
        }
    }
}
