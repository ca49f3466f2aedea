use serde_json::json;

use crate::support::*;

#[test]
fn other_kinds_of_file_are_named_whatever_they_are_called() {
    for (bytes, what) in [
        (&b"PK\x03\x04\0\0\x08\x08"[..], "model.gguf is a ZIP archive"),
        (b"tjgg\x03\0\0\0", "the format before GGUF"),
        (b"\xff\xfe{\0", "UTF-16"),
        (b"\x01\0\x02", "binary file of an unknown kind"),
        (b"", "is empty"),
        (b"GGUF\0\0\0\x03", "big-endian"),
        (b"GGUF\x01\0\0\0", "version 1"),
    ] {
        assert_refused(&[file("model.gguf", bytes)], what);
    }
}

#[test]
fn text_goes_to_the_reader_of_configs_untouched() {
    for text in ["version https://git-lfs.github.com/spec/v1\n", "<!doctype html>", "{\"a\": {}"] {
        assert_eq!(import(&[file("model.safetensors", text)]).unwrap().config, text);
    }
    let beside_weights = [whole("a", safetensors(&llama())), file("config.json", "{\"model_ty")];
    assert_eq!(import(&beside_weights).unwrap().config, "{\"model_ty");
    let two = [file("a.json", LLAMA_CONFIG), file("b.json", LLAMA_CONFIG)];
    assert_refused(&two, "a.json and b.json each describe a model");
}

#[test]
fn a_header_cut_anywhere_is_called_cut_off() {
    let gguf = Gguf::of("llama").keys(json!({ "tokens": ["a", "b"], "scores": [0.5] })).bytes();
    for header in [gguf, safetensors(&llama())] {
        for length in 4..header.len() {
            assert_refused(&[file("model", &header[..length])], "cut off");
        }
    }
}

#[test]
fn a_limit_refuses_before_more_is_read() {
    let llama = || Gguf::of("llama");
    let start = |tensors: u64, keys: u64| {
        [*b"GGUF\x03\0\0\0", tensors.to_le_bytes(), keys.to_le_bytes()].concat()
    };
    let entry =
        |shape, end| json!({ "a": { "dtype": "F32", "shape": shape, "data_offsets": [0, end] } });
    for (bytes, cause) in [
        (start(1_000_001, 0), "1,000,000 tensors"),
        (start(0, u64::MAX), "65,536 metadata keys"),
        (llama().raw_key(&"k".repeat(1025), 0, &[0]).bytes(), "1,024 bytes for a name"),
        (llama().raw_key("a", 8, &u64::MAX.to_le_bytes()).bytes(), "64 MiB for a string"),
        (llama().raw_key("a", 9, &array_start(8, 1 << 40)).bytes(), "256 MiB"),
        (llama().raw_key("a", 9, &array_start(9, 1).repeat(9)).bytes(), "8 nested lists"),
        (llama().keys(json!({ ".block_count": 1025 })).bytes(), "1,024 layers"),
        (llama().tensor("a", &[1; 9], F32).bytes(), "8 dimensions"),
        (llama().tensor("a", &[1 << 40, 1 << 40], F32).bytes(), "64 TiB"),
        (llama().tensor("a", &[32], 999).bytes(), "type 999"),
        ([&100_000_001u64.to_le_bytes()[..], b"{"].concat(), "100 MB"),
        (string(&entry(vec![1; 9], 4).to_string()), "8 dimensions"),
        (string(&entry(vec![2], 4).to_string()), "does not fit its bytes"),
        (string(&format!("{{\"a\":{{\"b\":{}", "[".repeat(100_000))), "damaged"),
    ] {
        let files = [whole("model", bytes)];
        assert_refused(&files, cause);
        assert_eq!(files[0].bytes_read.get(), 128 << 10, "{cause}");
    }
}
