//! An engine's plan, in the terms of its own log.

use crate::answer::Answer;
use crate::engines::vllm;
use crate::scenario::Planned;
use crate::units::Unit;
use crate::units::count::{self, grouped};

/// A label and a figure for each line.
pub fn engine_facts(answer: &Answer, unit: Unit) -> Vec<(&'static str, String)> {
    let or_none = |count: Option<u64>, noun| {
        count.map_or("none".to_owned(), |count| count::plural(count, noun))
    };
    match &answer.estimate.planned {
        Some(Planned::Vllm(plan)) => vec![
            ("Starts", if plan.starts { "yes" } else { "no" }.to_owned()),
            ("Budget", unit.show(plan.budget)),
            ("Model weights", unit.show(plan.weights)),
            ("Available KV cache memory", unit.show(plan.available_kv)),
            ("GPU KV cache size", count::plural(plan.kv_tokens, "token")),
            ("Maximum concurrency", concurrency(plan) + "×"),
            ("Longest context", or_none(plan.longest_context, "token")),
        ],
        Some(Planned::LlamaCpp(plan)) => vec![
            ("File size", unit.show_scaled(plan.file_bytes)),
            ("Model buffer", unit.show_scaled(plan.weights)),
            ("KV buffer", unit.show_scaled(plan.kv_cache)),
            ("Compute buffer", unit.show_scaled(plan.compute)),
            ("Host RAM", unit.show_scaled(plan.host)),
            ("Context of a slot", count::plural(plan.slot_context, "token")),
            ("Largest -ngl that fits", or_none(answer.largest_ngl, "layer")),
        ],
        None => Vec::new(),
    }
}

/// What a reader asks next of an engine.
pub(super) fn outcome(answer: &Answer, unit: Unit) -> String {
    match &answer.estimate.planned {
        Some(Planned::Vllm(plan)) if plan.starts => [
            "vLLM starts, with ",
            &unit.show(plan.available_kv),
            " of KV cache: ",
            &concurrency(plan),
            " requests of ",
            &grouped(answer.scenario.seq),
            " tokens at once. ",
        ]
        .concat(),
        Some(Planned::Vllm(_)) => "vLLM does not start. ".to_owned(),
        Some(Planned::LlamaCpp(plan)) => {
            ["It also takes ", &unit.show(plan.host), " of host RAM. "].concat()
        }
        None => String::new(),
    }
}

fn concurrency(plan: &vllm::Plan) -> String {
    count::ratio((plan.max_concurrency * 100.0) as u64, 100, 2)
}
