//! A `config.json` as people really have it: odd, quantised, unknown, wrong or damaged.

mod common;

use std::fs;

use common::{figures, pair, reference};
use headroom::import::{presets, read_config};
use headroom::report::Report;
use serde_json::{Value, json};

const LLAMA: &str = r#"{"model_type": "llama", "vocab_size": 32000, "hidden_size": 4096,
    "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32}"#;

fn llama_with(keys: Value) -> String {
    let mut config: Value = serde_json::from_str(LLAMA).unwrap();
    config.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    config.to_string()
}

fn served(config: &str) -> String {
    format!("mode=serve&{}", pair("config", config))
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

#[test]
fn nesting_and_older_spellings_give_the_same_model() {
    let clean = figures(&served(LLAMA));
    let older = LLAMA.replace("num_hidden_layers", "n_layer").replace("hidden_size", "n_embd");
    assert_eq!(figures(&served(&older)), clean);
    assert_eq!(figures(&served(&format!(r#"{{"text_config": {LLAMA}}}"#))), clean);
}

#[test]
fn what_is_not_a_configuration_is_named() {
    for (text, what) in [
        (r#"{"peft_type": "LORA", "r": 8}"#, "LoRA adapter"),
        (r#"{"tokenizer_class": "LlamaTokenizer"}"#, "tokenizer"),
        (r#"{"do_sample": true, "eos_token_id": 2}"#, "generation config"),
        (r#"{"weight_map": {}}"#, "index of weight files"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1", "Git LFS pointer"),
        ("\n<!DOCTYPE html><title>404</title>", "HTML page"),
        (&LLAMA[..60], "cut short"),
        ("[]", "not a JSON object"),
        (&"[".repeat(100_000), "128 deep"),
        (&" ".repeat(17 << 20), "16 MiB"),
    ] {
        let refusal = read_config(text).unwrap_err();
        assert!(refusal.contains(what), "{refusal}");
    }
}

#[test]
fn an_unknown_type_is_estimated_with_its_assumptions_and_a_wider_band() {
    let unknown = llama_with(json!({"model_type": "novel", "moe_wizardry": 3}));
    let report = Report::of_link(&served(&unknown));
    for words in
        ["`novel` is not known", "as many KV heads as heads", "moe_wizardry", "approximate"]
    {
        assert!(report.notices.concat().contains(words), "{words}: {:?}", report.notices);
    }
    assert_eq!(report.figures.unwrap().parameters, 6_738_415_616);
    let verdict = |config| figures(&(served(config) + "&vram=17.3")).verdict;
    assert_eq!([verdict(LLAMA), verdict(&unknown)], ["fits", "tight"]);
    let refusal = read_config(r#"{"model_type": "novel", "hidden_size": 64}"#).unwrap_err();
    assert!(refusal.contains("lacks `"), "{refusal}");
}

/// The expected sizes are the sums of the tensors that each format's checkpoints hold.
#[test]
fn quantised_weights_come_with_their_scales_and_exceptions() {
    let attention = [(4096u64, 4096u64); 4];
    let mlp = [(4096, 11008), (4096, 11008), (11008, 4096)];
    let dense = 2 * 6_738_415_616u64;
    let expected = |matrices: &[(u64, u64)], bytes: fn(u64, u64) -> u64| {
        let saved =
            matrices.iter().map(|&(inputs, outputs)| 2 * inputs * outputs - bytes(inputs, outputs));
        dense - 32 * saved.sum::<u64>()
    };
    let all = [&attention[..], &mlp].concat();
    // Four bits a weight; for each 128, a 16-bit scale and a 4-bit zero.
    let awq = |i, o| i * o / 2 + i * o / 128 * 5 / 2;
    let channel = json!({"targets": ["Linear"], "weights": {"num_bits": 8, "type": "int", "strategy": "channel"}});
    for (settings, bytes) in [
        (json!({"quant_method": "awq", "bits": 4, "group_size": 128}), expected(&all, awq)),
        (
            json!({"quant_method": "awq", "bits": 4, "modules_to_not_convert": ["self_attn"]}),
            expected(&mlp, awq),
        ),
        (
            json!({"quant_method": "gptq", "bits": 4, "group_size": 32}),
            expected(&all, |i, o| i * o / 2 + i * o / 32 * 5 / 2 + 4 * i),
        ),
        (
            json!({"quant_method": "fp8", "weight_block_size": [128, 128]}),
            expected(&all, |i, o| i * o + i * o / (128 * 128) * 4),
        ),
        (
            json!({"quant_method": "bitsandbytes", "load_in_8bit": true}),
            expected(&all, |i, o| i * o + 4 * o),
        ),
        (
            json!({"quant_method": "compressed-tensors", "config_groups": {"a": channel}, "ignore": ["lm_head", "re:.*mlp.*"]}),
            expected(&attention, |i, o| i * o + 2 * o),
        ),
        (json!({"quant_method": "novel"}), dense),
    ] {
        let config = llama_with(json!({"quantization_config": settings}));
        assert_eq!(figures(&served(&config)).weights_bytes, bytes, "{settings}");
    }
}

#[test]
fn real_configurations_travel_in_short_links_and_can_be_served_and_trained() {
    let Some(folder) = reference("models/configs") else { return };
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let config = pair("config", &fs::read_to_string(&file).unwrap());
        for mode in ["serve", "train"] {
            let report = Report::of_link(&format!("mode={mode}&{config}"));
            assert!(
                report.link.contains("shape=") && report.error.is_none(),
                "{file:?}: {report:?}"
            );
            assert!(report.link.len() < 1900, "{file:?}: {}", report.link.len());
            assert_eq!(Report::of_link(&report.link), report, "{file:?}");
        }
    }
}

#[test]
fn a_mutated_configuration_is_refused_or_estimated() {
    let mut rng = fastrand::Rng::with_seed(3);
    let presets: Vec<_> = presets::all().collect();
    let odd = json!([
        null,
        0,
        1,
        3,
        -1,
        0.5,
        1023,
        16_777_216,
        1e30,
        true,
        "",
        "mamba",
        [],
        [0],
        [[]],
        {}
    ]);
    let mut estimated = 0;
    for _ in 0..3000 {
        let mut config: Value = serde_json::from_str(rng.choice(&presets).unwrap().config).unwrap();
        for _ in 0..rng.u8(1..4) {
            let mut value = &mut config;
            while value.as_object().is_some_and(|object| !object.is_empty()) {
                value = rng.choice(value.as_object_mut().unwrap().values_mut()).unwrap();
            }
            *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
        let mode = rng
            .choice([
                "serve",
                "serve&engine=vllm",
                "serve&engine=llama.cpp",
                "train",
                "train&tuning=qlora",
            ])
            .unwrap();
        let report =
            Report::of_link(&format!("mode={mode}&{}", pair("config", &config.to_string())));
        assert_ne!(report.error.is_some(), report.figures.is_some());
        assert_eq!(Report::of_link(&report.link).figures, report.figures, "{config}");
        estimated += usize::from(report.link.contains("shape="));
    }
    assert!((500..2500).contains(&estimated), "{estimated}");
}
