//! The engines as a user reaches them: from a link to a report, an answer and a ladder.

mod common;

use common::{figures, fixture, pair, rows};
use headroom::answer::Answer;
use headroom::choice::Choice;
use headroom::link::decode;
use headroom::report::Report;
use headroom::scenario::{Verdict, ladder};
use headroom::units::{Bytes, Unit};
use headroom::{figures as charts, link};
use serde_json::Value;

const VLLM: &str = "mode=serve&engine=vllm";
const LLAMA_CPP: &str = "mode=serve&engine=llama.cpp";

/// A fixture's keys are those of a link.
fn link_of(engine: &str, row: &Value) -> String {
    let as_pair = |(key, value): (&String, &Value)| match value {
        Value::Object(_) if key == "model" => Some(pair("config", &value.to_string())),
        _ if key == "flash" => (value == false).then(|| "attention=eager".to_owned()),
        _ => link::Key::named(key).map(|_| pair(key, value.to_string().trim_matches('"'))),
    };
    let pairs = row.as_object().unwrap().iter().filter_map(as_pair);
    pairs.fold(engine.to_owned(), |link, pair| link + "&" + &pair)
}

#[test]
fn links_give_the_bytes_that_llama_cpp_printed() {
    for row in rows(&fixture("llama-cpp/measured.jsonl")) {
        let report = figures(&link_of(LLAMA_CPP, &row));
        assert_eq!(row["cache"], report.kv_cache_bytes, "{row}");
        assert_eq!(row["file"], report.llama_cpp.unwrap().file_bytes, "{row}");
    }
}

#[test]
fn no_start_of_vllm_that_succeeded_is_too_big_and_none_that_failed_fits() {
    let shapes = rows(&fixture("vllm/shapes.jsonl"));
    for mut row in rows(&fixture("vllm/logs.jsonl")) {
        if let Some(shape) = shapes.iter().find(|shape| shape["id"] == row["model"]) {
            row["model"] = shape["keys"].clone();
        }
        let report = figures(&link_of(VLLM, &row));
        assert_ne!(
            report.verdict,
            if row["started"] == true { "too-big" } else { "fits" },
            "{row}"
        );
        if let Some(logged) = row["available_kv_gib"].as_f64() {
            let estimated = common::vllm::gib(Bytes(report.vllm.unwrap().available_kv_bytes));
            assert!((estimated - logged).abs() < 1.5, "{estimated}: {row}");
        }
    }
}

#[test]
fn a_batch_beyond_vllms_concurrency_does_not_fit() {
    let link = format!("{VLLM}&release=0.19.0&seq=32k");
    let most = figures(&link).vllm.unwrap().max_concurrency as u64;
    let with = |batch: u64| figures(&format!("{link}&batch={batch}"));
    assert!(with(most).total_bytes <= with(most).capacity_bytes);
    assert!(with(most + 1).total_bytes > with(most).capacity_bytes);
    assert_eq!([with(most - 1).verdict, with(most + 2).verdict], ["fits", "too-big"]);
}

#[test]
fn vllm_reserves_the_same_whatever_the_requests_need() {
    let totals = |batch: u64| {
        let answer = Answer::new(&decode(&format!("{VLLM}&batch={batch}")).0.scenario).unwrap();
        let bars = charts::bars(&answer, link::Method::Detailed, Unit::Gib);
        [bars.points[0].total(), bars.points[1].total()]
    };
    let ([few, reserved], [many, still_reserved]) = (totals(1), totals(64));
    assert!(few < many && many < reserved);
    assert_eq!(reserved, still_reserved);
}

#[test]
fn the_ladder_and_the_largest_ngl_are_at_the_limit() {
    let link = format!("{LLAMA_CPP}&model=qwen3-32b&gpu=rtx-4090");
    let fits = |keys: String| figures(&format!("{link}&{keys}")).verdict == "fits";
    let rungs = ladder(&decode(&link).0.scenario);
    assert!(rungs[0].context.is_none() && rungs[4].context.is_some());
    for rung in rungs {
        let at = |seq: u64| fits(format!("quant={}&seq={seq}", rung.quant.id()));
        assert_eq!(at(4096), rung.verdict == Verdict::Fits);
        let longest = rung.context.unwrap_or(0);
        assert!(longest == 0 || at(longest));
        assert!(longest == 40_960 || !at(longest + 256), "{rung:?}");
    }
    let ngl = figures(&link).llama_cpp.unwrap().largest_ngl.unwrap();
    assert!(fits(format!("ngl={ngl}")) && !fits(format!("ngl={}", ngl + 1)));
}

#[test]
fn impossible_settings_name_their_cause() {
    for (engine, keys, cause) in [
        (LLAMA_CPP, "kv=q8_0&attention=eager", "needs flash attention"),
        (LLAMA_CPP, "model=llama-2-7b&seq=8k", "beyond the model's 4,096"),
        (LLAMA_CPP, "quant=awq", "Ignored `quant=awq`"),
        (LLAMA_CPP, "release=latest", "such as b9222"),
        (VLLM, "model=llama-2-7b&seq=8k", "beyond the model's 4,096"),
        (VLLM, "gpus=3", "nearest valid tp is 2 or 4"),
        (VLLM, "gpu=t4&quant=mxfp4", "needs an Ampere card"),
        (VLLM, "utilization=90", "use 0.001 to 1"),
        ("mode=serve", "quant=awq", "under transformers"),
    ] {
        let report = Report::of_link(&format!("{engine}&{keys}"));
        let said = report.error.unwrap_or_default() + &report.notices.concat();
        assert!(said.contains(cause), "{keys}: {said}");
    }
}

#[test]
fn flags_are_read_as_the_engines_spell_them() {
    for (engine, typed, clean) in [
        (VLLM, "tp=4&pp=2", "tp=4&pp=2&gpus=8"),
        (
            VLLM,
            "utilization=85%25&kv=float16&release=v0.19",
            "utilization=0.85&kv=f16&release=0.19.0",
        ),
        (
            LLAMA_CPP,
            "quant=q4_k_m&ngl=-1&ubatch=2k&release=9000",
            "quant=Q4_K_M&ubatch=2048&release=b9000",
        ),
    ] {
        assert_eq!(
            decode(&format!("{engine}&{typed}")),
            (decode(&format!("{engine}&{clean}")).0, Vec::new())
        );
    }
}

#[test]
fn leaving_layers_on_the_cpu_makes_room_on_a_pc_but_not_on_a_mac() {
    let link = format!("{LLAMA_CPP}&model=llama-3.1-405b&ngl=1");
    assert_eq!(figures(&format!("{link}&gpu=rtx-4090")).verdict, "fits");
    let on_a_mac = figures(&format!("{link}&gpu=apple-m3-ultra-512gb"));
    assert_eq!((on_a_mac.verdict, on_a_mac.llama_cpp.unwrap().largest_ngl), ("too-big", None));
}
