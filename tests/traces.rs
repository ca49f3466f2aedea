//! The estimator against traces of PyTorch, transformers and peft.

mod common;

use common::traced::{Case, Errors, SETS, cases};
use headroom::link::decode;

#[test]
fn peaks_match_the_traces() {
    for (file, _) in SETS {
        let cases = cases(file);
        let Errors { median, p90, worst, lowest } = Errors::of(&cases);
        let is_off = |case: &&Case| case.peak_error().abs() > 1.5;
        let outliers: Vec<_> =
            cases.iter().filter(is_off).map(|case| (&case.id, case.peak_error())).collect();
        assert!(
            median <= 0.5 && p90 <= 1.5 && worst <= 5.0 && lowest >= -3.0,
            "{file}: median {median}, 90th percentile {p90}, worst {worst}, lowest {lowest}: {outliers:?}"
        );
    }
}

#[test]
fn weights_states_and_caches_match_the_traces() {
    for case in SETS.iter().flat_map(|(file, _)| cases(file)) {
        let traced = |field: &str| case.traced[field].as_u64().unwrap_or(0);
        // The allocator rounds each tensor up to 512 bytes. A layer has at most 32 weights, and
        // each has a gradient, two states and a step count.
        let layers = decode(&case.link).0.scenario.model.architecture().layers.count();
        let rounding = 512 * 5 * 32 * layers;
        let check = |what: &str, estimated: u64, traced: u64| {
            assert!(
                (estimated..estimated + rounding).contains(&traced),
                "{}: {what} {estimated}, traced {traced}",
                case.id
            );
        };
        let states =
            traced("weights_bytes") + traced("gradients_bytes") + traced("optimizer_bytes");
        check("weights", case.estimated.weights_bytes, traced("weights_bytes"));
        check("states", case.estimated.states_bytes, states);
        assert_eq!(case.estimated.kv_cache_bytes, traced("kv_cache_visible_bytes"), "{}", case.id);
    }
}

#[test]
fn parameter_counts_match_the_traces() {
    let is_whole =
        |case: &Case| !case.link.contains("tuning=lora") && !case.link.contains("precision=int4");
    for case in SETS.iter().flat_map(|(file, _)| cases(file)).filter(is_whole) {
        assert_eq!(case.estimated.parameters, case.traced["parameters"], "{}", case.id);
    }
}
