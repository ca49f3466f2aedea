//! Counts and caches against transformers, for presets, other sizes and edited shapes.

mod common;

use std::fs;

use common::{figures, pair, reference, rows};
use headroom::import::{Model, presets, read_config};
use headroom::report::Report;
use serde_json::{Value, json};

#[test]
fn presets_have_the_counts_that_transformers_gives() {
    let counts = rows(&common::fixture("preset-parameters.jsonl"));
    for preset in presets::all() {
        let row = counts.iter().find(|row| row["model"] == preset.id).expect(preset.id);
        assert_eq!(differences(preset.config, row), [""; 0], "{}", preset.id);
    }
}

#[test]
fn other_sizes_of_each_family_have_exact_counts_and_caches() {
    let rows = rows(&common::fixture("other-sizes.jsonl"));
    let wrong = |row: &Value| {
        differences(&row["config"].to_string(), row)
            .into_iter()
            .map(|what| format!("{}: {what}", row["like"]))
            .collect::<Vec<_>>()
    };
    let wrong: Vec<_> = rows.iter().flat_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn real_configurations_have_exact_counts_and_caches() {
    let Some(folder) = reference("models") else { return };
    let mut wrong = Vec::new();
    for row in rows(&folder.join("expected.jsonl")).iter().filter(|row| row["built"] == true) {
        let text =
            fs::read_to_string(folder.join("configs").join(row["file"].as_str().unwrap())).unwrap();
        let mut expected = row.clone();
        // transformers ties this model's output layer, but its checkpoint does not.
        if row["warning"]
            .as_str()
            .is_some_and(|warning| warning.contains("hub_total is the right count"))
        {
            expected["parameters"] = row["hub_total"]["elements"].clone();
            expected["text_parameters"] = 23_572_403_200u64.into();
        }
        wrong.extend(
            differences(&text, &expected)
                .into_iter()
                .map(|what| format!("{}: {what}", row["file"])),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Where the estimate departs from a row of counts and cache sizes that transformers gave.
fn differences(config: &str, expected: &Value) -> Vec<String> {
    let model = match read_config(config) {
        Ok(model) => model,
        Err(cause) => return vec![cause],
    };
    let mut found = vec![
        ("parameters", model.counts().total, &expected["parameters"]),
        ("text", model.counts().text, &expected["text_parameters"]),
    ];
    for (seq, cache) in expected["cache"].as_object().into_iter().flatten() {
        let report = figures(&format!("mode=serve&seq={seq}&{}", pair("config", config)));
        found.push(("cache", report.kv_cache_bytes, &cache["bytes"]));
    }
    found
        .iter()
        .filter(|(_, ours, theirs)| **theirs != *ours)
        .map(|(what, ours, theirs)| format!("{what} {ours}, not {theirs}"))
        .collect()
}

#[test]
fn a_typical_shape_has_exactly_the_count_asked_for() {
    let mut rng = fastrand::Rng::with_seed(7);
    let random = (0..2000).map(|_| 10f64.powf(6.0 + 8.0 * rng.f64()) as u64);
    for count in random.chain([1_000_000, 3_000_000_000, 100_000_000_000_000]) {
        let model = Model::typical(count);
        assert_eq!(model.parameters(), count);
        assert!(
            model.architecture().extras.iter().all(|extra| extra.parameters < count / 100),
            "{count}"
        );
    }
    assert_eq!(figures("params=3B&gpus=1").weights_bytes, 6_000_000_000);
}

#[test]
fn a_typical_shape_needs_about_what_a_llama_of_its_size_does() {
    for preset in ["llama-3.2-1b", "llama-3.1-8b", "llama-3.1-70b", "llama-3.1-405b"] {
        let real = figures(&format!("model={preset}&strategy=fsdp"));
        let typical = figures(&format!("params={}&strategy=fsdp", real.parameters));
        let ratio = typical.total_bytes as f64 / real.total_bytes as f64;
        assert!((0.9..1.1).contains(&ratio), "{preset}: {ratio}");
    }
}

#[test]
fn an_edited_model_is_the_one_that_its_configuration_would_give() {
    for (id, edits, keys) in [
        (
            "llama-3.1-8b",
            "layers=20&mlp=8k",
            json!({"num_hidden_layers": 20, "intermediate_size": 8000}),
        ),
        (
            "llama-3.1-8b",
            "hidden=2048&heads=16&kv_heads=2&vocab=50,000",
            json!({"hidden_size": 2048, "num_attention_heads": 16, "num_key_value_heads": 2, "vocab_size": 50_000}),
        ),
        (
            "mixtral-8x7b",
            "experts=4&layers=40",
            json!({"num_local_experts": 4, "num_hidden_layers": 40}),
        ),
    ] {
        let preset = presets::all().find(|preset| preset.id == id).unwrap();
        let mut config: Value = serde_json::from_str(preset.config).unwrap();
        config.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        let edited = figures(&format!("model={id}&{edits}"));
        assert_eq!(edited, figures(&pair("config", &config.to_string())), "{edits}");
        assert_ne!(edited.parameters, figures(&format!("model={id}")).parameters);
    }
    assert!(Report::of_link("kv_heads=5").error.unwrap().contains("do not divide"));
}

#[test]
fn only_the_2_4_format_makes_zeros_cheaper() {
    let weights = |keys: &str| figures(&format!("model=llama-2-7b&{keys}")).weights_bytes;
    let dense = weights("mode=serve");
    // PyTorch keeps half the values, and two bits for each: 9/16 of a 16-bit matrix.
    let linear = 2 * 32 * (4 * 4096 * 4096 + 3 * 4096 * 11008);
    assert_eq!(weights("mode=serve&sparsity=2:4"), dense - linear * 7 / 16);
    assert_eq!(weights("mode=serve&sparsity=unstructured"), dense);
    assert_eq!(weights("mode=serve&sparsity=2:4&gpu=t4"), dense);
    assert_eq!(weights("gpus=1&sparsity=2:4"), dense);
    assert!(Report::of_link("sparsity=unstructured").notices[0].contains("saves nothing"));
}
