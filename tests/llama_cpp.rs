//! The llama.cpp estimate against llama.cpp's own figures, and under any setting.

mod common;

use common::llama_cpp::{Spread, TRACES, cases, outliers, plan, with_row};
use common::{pair, random};
use fastrand::Rng;
use headroom::choice::Choice;
use headroom::engines::Workload;
use headroom::engines::llama_cpp::{self, CacheType, Plan, Quant, Release, Settings};
use headroom::forward::weights;
use headroom::hardware::Card;
use headroom::link;
use headroom::units::Bytes;
use serde_json::{Value, json};

#[track_caller]
fn planned(row: Value) -> Plan {
    plan(&row).unwrap()
}

#[track_caller]
fn assert_refused(row: Value, cause: &str) {
    let fault = plan(&row).unwrap_err();
    assert!(fault.contains(cause), "{fault}");
}

#[track_caller]
fn assert_noticed(row: Value, words: &str) {
    let notices = notices(&row);
    assert!(notices.iter().any(|notice| notice.contains(words)), "{notices:?}");
}

fn notices(row: &Value) -> Vec<String> {
    with_row(row, |work, settings| {
        llama_cpp::notices(work, settings, &llama_cpp::plan(work, settings).unwrap())
    })
}

/// Two layers with experts, as the importer describes a GGUF, and a third that is not loaded.
fn imported(output: u64) -> Value {
    json!({
        "model_type": "mixtral", "hidden_size": 256, "intermediate_size": 512, "vocab_size": 1000,
        "num_hidden_layers": 2, "num_attention_heads": 8, "tie_word_embeddings": output == 0,
        "headroom": { "file": {
            "format": "gguf", "type": "Q4_K_M", "quantised": true, "bytes": 615_004 + output,
            "embedding": 15_000, "output": output,
            "layers": [100_000, 200_000, 300_000], "experts": [90_000, 170_000, 250_000],
        }},
    })
}

#[test]
fn files_and_caches_are_exact_and_compute_buffers_close() {
    for (file, _) in TRACES {
        let cases = cases(file);
        for case in &cases {
            assert_eq!(case.row["file"], case.plan.file_bytes.0, "{}", case.row);
            assert_eq!(case.row["cache"], case.plan.kv_cache.0, "{}", case.row);
            let compute = case.row["compute"].as_u64().unwrap();
            assert!(compute.abs_diff(case.plan.compute.0) <= case.plan.doubt.0, "{}", case.row);
        }
        let Spread { median, p90, .. } = Spread::of(&cases, "compute");
        assert!(median < 1.0 && p90 < 11.0, "{file}: {median} {p90}");
    }
}

#[test]
fn further_mixes_and_architectures_are_exact() {
    for case in cases("mixes.jsonl") {
        assert_eq!(case.row["file"], case.plan.file_bytes.0, "{}", case.row);
    }
}

#[test]
fn each_log_is_within_a_tenth_or_explained() {
    let logs = cases("logs.jsonl");
    assert!(Spread::of(&logs, "cache").worst < 0.1);
    assert!(Spread::of(&logs, "compute").median < 5.0);
    for (id, part, error) in outliers(&logs) {
        let explanation = format!("| {id} | {part} | {error:+.0}% |");
        assert!(include_str!("../docs/accuracy.md").contains(&explanation), "{explanation}");
    }
}

#[test]
fn an_imported_file_is_placed_by_its_own_bytes() {
    let untied = planned(json!({ "model": imported(21_000) }));
    assert_eq!((untied.quant, untied.file_bytes), (None, Bytes(636_004)));
    assert_eq!(untied.weights, Bytes(300_000 + 21_004));
    assert_eq!(planned(json!({ "model": imported(0) })).weights, Bytes(300_000 + 15_004));
    let last_layer = planned(json!({ "model": imported(21_000), "ngl": 2 }));
    assert_eq!(last_layer.weights, Bytes(200_000 + 21_004));
    let experts_on_host = planned(json!({ "model": imported(21_000), "cpu_moe": 1 }));
    assert_eq!(experts_on_host.weights, untied.weights - Bytes(90_000));
    assert_eq!(experts_on_host.host, untied.host + Bytes(90_000));
    assert_eq!(planned(json!({ "model": imported(0), "quant": "Q8_0" })).quant, Some(Quant::Q8_0));
}

#[test]
fn a_link_carries_a_large_files_layers() {
    let mut config = imported(21_000);
    let sizes = |base: u64| (0..126).map(|layer| base + layer * layer % 7 * 1_234_567).collect();
    config["num_hidden_layers"] = 126.into();
    config["headroom"]["file"]["layers"] = sizes(3_456_789_012);
    config["headroom"]["file"]["experts"] = sizes(3_141_592_653);
    let (state, _) = link::decode(&pair("config", &config.to_string()));
    let written = link::encode(&state);
    assert!(written.len() < 2000, "{}", written.len());
    let stored = link::decode(&written).0.scenario.model.architecture().stored.clone();
    assert_eq!(stored, state.scenario.model.architecture().stored);
    assert_eq!(stored.unwrap().gguf.unwrap().layers.len(), 126);
}

#[test]
fn what_leaves_the_gpu_arrives_on_the_host() {
    let held = |ngl: u64, cpu_moe: u64| {
        let row =
            json!({ "model": "qwen3-30b-a3b", "quant": "Q4_K_M", "ngl": ngl, "cpu_moe": cpu_moe });
        let plan = planned(row);
        plan.weights + plan.kv_cache + plan.host
    };
    for (ngl, cpu_moe) in [(0, 0), (1, 0), (20, 10), (20, 40), (49, 48), (999, 999)] {
        assert_eq!(held(ngl, cpu_moe), held(49, 0), "{ngl} {cpu_moe}");
    }
}

#[test]
fn impossible_settings_name_their_cause() {
    assert_refused(json!({ "model": "qwen3-8b", "kv": "q8_0", "flash": false }), "flash attention");
    let odd = json!({ "model_type": "llama", "hidden_size": 800, "intermediate_size": 512,
        "num_hidden_layers": 2, "num_attention_heads": 10, "vocab_size": 1000 });
    assert_refused(json!({ "model": odd, "kv": "q4_0" }), "head width");
    assert_refused(json!({ "model": "qwen3-8b", "slots": 257 }), "256 slots");
    assert_refused(json!({ "model": "t5-small" }), "encoder");
    assert_refused(json!({ "model": "opt-66b" }), "cannot run");
}

#[test]
fn assumptions_are_noticed() {
    assert_eq!(notices(&json!({ "model": "qwen3-8b", "quant": "Q4_K_M", "seq": 1000 })), [""; 0]);
    assert_noticed(json!({ "model": "qwen3-8b" }), "BF16");
    assert_noticed(json!({ "model": "llama-2-7b", "seq": 8192 }), "beyond the model's 4,096");
    assert_noticed(json!({ "model": "qwen3-8b", "slots": 4 }), "each has 1,024");
    assert_noticed(json!({ "model": "mistral-7b-v0.1" }), "ignores this model's sliding window");
    assert_noticed(json!({ "model": "qwen3-8b", "release": "b7772" }), "rules of b9222");
    assert_noticed(json!({ "model": "qwen3-8b", "gpus": 64 }), "only 16");
    assert_noticed(json!({ "model": "qwen3-8b", "gpu": "apple-m3-16gb" }), "same RAM");
}

#[test]
fn releases_and_macs_are_named_as_people_name_them() {
    assert_eq!(Release::parse("B9222"), Some(Settings::DEFAULT.release));
    assert_eq!(Release::parse("7772").unwrap().to_string(), "b7772");
    assert_eq!(Release::parse("0.19.0"), None);
    let mac = Card::find("apple-m3-max-64gb").unwrap();
    assert_eq!([mac.counted(1), mac.counted(2)], ["one M3 Max", "2 M3 Max Macs"]);
}

#[test]
fn any_scenario_is_planned_or_refused_and_grows_with_layers_and_context() {
    let (mut rng, mut planned) = (Rng::with_seed(4), 0);
    for mut text in random::links(4, 600) {
        for (key, most) in [("layers", 10), ("hidden", 24), ("mlp", 24), ("vocab", 24)] {
            if rng.u8(..6) == 0 {
                text += &format!("&{key}={}", (1u64 << rng.u32(1..=most)) - rng.u64(..2));
            }
        }
        let scenario = link::decode(&text).0.scenario;
        let model = scenario.model.architecture();
        let work = Workload {
            model,
            weights: &weights::list(model),
            card: &scenario.card,
            gpus: scenario.gpus,
            precision: scenario.precision,
            seq: scenario.seq,
            batch: 1,
        };
        let mut count = |most: u32| u64::MAX >> rng.u32(64 - most..64);
        let (ubatch, ngl, slots, cpu_moe) = (count(64), count(11), count(8), count(12) - 1);
        let settings = Settings {
            release: if rng.bool() { Release::MEASURED } else { Release::LEAN },
            quant: rng.choice(Quant::ALL).copied().filter(|_| rng.u8(..4) > 0),
            kv: *rng.choice(CacheType::ALL).unwrap(),
            flash: rng.u8(..4) > 0,
            ngl: rng.bool().then_some(ngl),
            unified: rng.bool(),
            ubatch,
            slots,
            cpu_moe,
        };
        let file = llama_cpp::file(&work, &settings);
        let Ok(plan) = llama_cpp::plan_with(&file, &work, &settings) else { continue };
        planned += 1;
        assert_eq!(plan.total, plan.lines.iter().map(|line| line.entry().bytes).sum(), "{text}");
        assert!(plan.weights + plan.kv_cache + plan.compute <= plan.total, "{text}");
        assert!(llama_cpp::notices(&work, &settings, &plan).iter().all(|it| it.ends_with('.')));

        let total = |seq, ngl| {
            let (work, settings) = (Workload { seq, ..work }, Settings { ngl, ..settings });
            llama_cpp::plan_with(&file, &work, &settings).unwrap().total
        };
        let longer = (work.seq * 2).min(1 << 24);
        assert!(total(longer, settings.ngl) >= plan.total, "{text} {settings:?}");
        for ngl in 0..=model.layers.count().min(130) {
            let [fewer, more] = [ngl, ngl + 1].map(|ngl| total(work.seq, Some(ngl)));
            assert!(fewer <= more || work.gpus > 1, "{ngl} {text} {settings:?}");
        }
    }
    assert!(planned > 400, "{planned}");
}
