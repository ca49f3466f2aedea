//! Presets, typical shapes and configurations.

mod common;

use std::fs;

use common::{figures, pair, reference, rows};
use headroom::import::{Model, presets, read_config};
use serde_json::Value;

const LLAMA: &str = r#"{"model_type": "llama", "vocab_size": 32000, "hidden_size": 4096,
    "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32}"#;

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
fn a_configuration_is_read_as_people_save_it() {
    let clean = read_config(LLAMA).unwrap();
    let with = |extra: &str| LLAMA.replacen('{', &format!("{{{extra},"), 1);
    for text in [
        format!("\u{feff}{}\r\n", LLAMA.replace('\n', "\r\n")),
        with(r#""limit": [0.0, Infinity, -Infinity, NaN]"#),
        with(r#""head_dim": null, "num_key_value_heads": null"#),
        LLAMA.replace("4096", "4096.0"),
    ] {
        assert_eq!(read_config(&text).unwrap().architecture(), clean.architecture(), "{text}");
    }
}

#[test]
fn a_bad_configuration_is_refused_with_its_cause() {
    for (from, to, cause) in [
        (r#""hidden_size": 4096,"#, "", "lacks `hidden_size`"),
        ("4096", "-1", "`hidden_size` must be a whole number"),
        ("4096", "1e300", "`hidden_size` must be a whole number"),
        (r#"layers": 32"#, r#"layers": 1000000"#, "1,024 layers"),
        (r#"heads": 32"#, r#"heads": 0"#, "`num_attention_heads` must be"),
        (r#"heads": 32"#, r#"heads": 32, "num_key_value_heads": 5"#, "do not divide"),
        (r#"heads": 32"#, r#"heads": 16777216, "head_dim": 16777216"#, "100T"),
        ("}", "", "cut"),
    ] {
        let refusal = read_config(&LLAMA.replace(from, to)).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
