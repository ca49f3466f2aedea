//! What must be true of training, whatever the settings; and how invalid layouts are refused.

mod common;

use common::{figures, random};
use headroom::choice::Choice;
use headroom::forward::Checkpointing;
use headroom::ledger::{Category, Ledger, Moment};
use headroom::link::{decode, encode};
use headroom::parallel::{Degrees, Strategy};
use headroom::report::Report;
use headroom::scenario::{Estimate, Scenario, Variants, estimate, pipeline_stages};
use headroom::train::{Framework, Offload};
use headroom::units::Bytes;

/// Those of the random jobs that have an estimate.
fn jobs(seed: u64) -> Vec<(String, Scenario, Estimate)> {
    let job = |link: String| {
        let scenario = decode(&link).0.scenario;
        let estimate = estimate(&scenario).ok().filter(|estimate| estimate.ledger.is_some())?;
        Some((link, scenario, estimate))
    };
    let jobs: Vec<_> = random::training_links(seed, 400).filter_map(job).collect();
    assert!(jobs.len() > 250, "{}", jobs.len());
    jobs
}

#[test]
fn more_checkpointing_never_saves_more_activations() {
    for (link, scenario, _) in jobs(1) {
        // A pipeline's fullest stage can change, so each is compared with itself.
        let saved = |checkpointing| -> Vec<_> {
            let changed = scenario.with(|s| s.recipe.checkpointing = checkpointing);
            let fullest = estimate(&changed).unwrap();
            let stages = pipeline_stages(&changed, &fullest);
            let all = if stages.is_empty() { vec![fullest] } else { stages };
            let saved = |stage: &Estimate| {
                stage.ledger.iter().chain(&stage.host).map(Ledger::saved_activations).sum::<Bytes>()
            };
            all.iter().map(saved).collect()
        };
        let [none, selective, full] =
            [Checkpointing::None, Checkpointing::Selective, Checkpointing::Full].map(saved);
        for ((none, selective), full) in none.iter().zip(selective).zip(full) {
            assert!(
                full <= selective && selective <= *none,
                "{link}: {none:?}, {selective:?}, {full:?}"
            );
        }
    }
}

#[test]
fn sharing_passes_between_layouts_changes_no_tensor() {
    for (link, scenario, _) in jobs(7).into_iter().take(120) {
        let variants = Variants::of(&scenario);
        for gpus in [1, 2, 16].map(|copies| copies * scenario.gpus_a_copy()) {
            for strategy in Strategy::ALL.iter().copied().map(Some).chain([None]) {
                let alone = estimate(&scenario.on(gpus).with(|s| s.strategy = strategy));
                let [alone, shared] = [alone, variants.estimate(gpus, strategy)]
                    .map(|outcome| outcome.map(|it| format!("{:?}", it.entries())));
                assert_eq!(alone, shared, "{link} on {gpus} under {strategy:?}");
            }
        }
    }
}

#[test]
fn shards_add_up_to_at_least_the_whole() {
    for (link, scenario, fullest) in jobs(2) {
        let weights = |estimate: &Estimate| {
            let on_host =
                estimate.host.as_ref().map(|host| host.breakdown(Moment::Start)[Category::Weights]);
            estimate.weights() + on_host.unwrap_or_default()
        };
        let alone =
            scenario.with(|s| (s.gpus, s.recipe.degrees, s.shard) = (1, Degrees::NONE, None));
        // On one GPU nothing is raised to fp32 for FSDP's sake, and FSDP1 would raise nothing at all.
        let whole = weights(&estimate(&alone.with(|s| s.recipe.upcast = false)).unwrap());
        let layout = fullest.layout.unwrap();
        let stages = pipeline_stages(&scenario, &fullest);
        let one_of_each: Bytes =
            if stages.is_empty() { weights(&fullest) } else { stages.iter().map(weights).sum() };
        let sharers = layout.shards() * layout.degrees().tp;
        let is_narrower = scenario.recipe.adapts() && layout.is_fully_sharded();
        assert!(
            one_of_each * sharers >= whole || is_narrower && one_of_each * (2 * sharers) >= whole,
            "{link}"
        );
    }
}

#[test]
fn one_gpu_needs_no_communication_buffer() {
    for (link, scenario, _) in jobs(3) {
        let alone = scenario.with(|s| {
            (s.gpus, s.recipe.degrees, s.shard, s.recipe.offload) =
                (1, Degrees::NONE, None, Offload::None);
        });
        // DeepSpeed fills its bucket even with no one to send it to.
        if alone.recipe.framework == Framework::DeepSpeed {
            continue;
        }
        let alone = estimate(&alone).unwrap();
        for entry in alone.allocations().iter().chain(&alone.entries()) {
            let sends = ["NCCL", "bucket", "all-gather", "reduce-scatter", "receive", "in transit"];
            assert!(!sends.iter().any(|word| entry.name.contains(word)), "{link}: {}", entry.name);
        }
    }
}

#[test]
fn further_replicas_change_nothing() {
    for (link, scenario, _) in jobs(6) {
        let total = |copies| {
            let replicated = scenario
                .on(copies * scenario.gpus_a_copy())
                .with(|s| s.strategy = Some(Strategy::Ddp));
            estimate(&replicated).ok().map(|estimate| estimate.total())
        };
        assert_eq!(total(2), total(96), "{link}");
    }
}

#[test]
fn the_verdict_is_for_the_fullest_stage() {
    let mut pipelines = 0;
    for (link, scenario, fullest) in jobs(4) {
        let stages = pipeline_stages(&scenario, &fullest);
        if let Some(most) = stages.iter().map(Estimate::total).max() {
            let layers: usize =
                stages.iter().map(|it| it.stage.as_ref().unwrap().layer_count()).sum();
            assert_eq!(
                (most, layers as u64),
                (fullest.total(), scenario.model.architecture().layers.count()),
                "{link}"
            );
            pipelines += 1;
        }
    }
    assert!(pipelines > 20);
}

#[test]
fn a_pipeline_is_cut_and_filled_as_torchtitan_does_it() {
    let stages = |settings: &str| -> Vec<_> {
        let report = figures(&format!("model=llama-3.1-8b&gpus=4&pp=4&{settings}"));
        report.stages.iter().map(|stage| (stage.layers, stage.in_flight)).collect()
    };
    assert_eq!(stages("batch=8"), [(8, 4), (9, 3), (8, 2), (7, 1)]);
    assert_eq!(stages("batch=2"), [(8, 2), (9, 2), (8, 2), (7, 1)]);
    assert_eq!(
        stages("batch=4&micro_batch=2&accumulate=3&schedule=gpipe"),
        [(8, 6), (9, 6), (8, 6), (7, 6)]
    );
    assert_eq!(stages("batch=16&schedule=interleaved"), [(8, 6), (9, 5), (8, 4), (7, 3)]);
}

#[test]
fn an_invalid_layout_is_refused_with_the_nearest_valid_ones() {
    for (link, cause) in [
        (
            "gpus=8&tp=3",
            "is 3, which does not divide 8 GPUs. The nearest valid tp is 2 or 4. Or use 6 or 9 GPUs.",
        ),
        ("gpus=24&tp=4&pp=4", "The nearest valid pp is 3 or 6. Or use 16 or 32 GPUs."),
        (
            "gpus=16&tp=16",
            "tp 16 does not divide this model's 8 KV heads. The nearest valid tp is 8.",
        ),
        ("gpus=64&pp=64", "pp 64 is too many stages for 32 layers. The nearest valid pp is 34."),
        ("gpus=8&ep=2", "ep 2 needs a model with experts."),
        ("model=mixtral-8x7b&gpus=48&ep=6", "8 experts. The nearest valid ep is 4 or 8."),
        ("model=mixtral-8x7b&gpus=6&ep=4", "The nearest valid ep is 3 or 6."),
        ("gpus=8&cp=8&seq=1000", "The nearest valid sequence is 1,008."),
    ] {
        let error = Report::of_link(link).error.unwrap_or_default();
        assert!(error.contains(cause), "{link}: {error}");
    }
}

#[test]
fn offloading_moves_states_to_the_host_and_loses_none() {
    for framework in ["pytorch", "deepspeed", "torchtitan"] {
        let link = format!("framework={framework}&precision=mixed&strategy=fsdp&gpus=16");
        let (kept, moved) = (figures(&link), figures(&format!("{link}&offload=all")));
        assert_eq!((kept.host_bytes, moved.states_bytes), (0, 0), "{link}");
        assert!(
            moved.host_bytes >= 8 * kept.states_bytes && moved.total_bytes < kept.total_bytes,
            "{link}"
        );
    }
}

#[test]
fn dpo_has_a_reference_model_unless_it_trains_adapters() {
    for (tuning, copies) in [("full", 2), ("lora", 1)] {
        let weights = |objective| {
            figures(&format!("gpus=1&tuning={tuning}&objective={objective}")).weights_bytes
        };
        assert_eq!(weights("dpo"), copies * weights("sft"));
    }
}

#[test]
fn every_setting_survives_its_link() {
    for link in random::training_links(5, 300) {
        let (state, notices) = decode(&link);
        assert_eq!((decode(&encode(&state)), notices), ((state, vec![]), vec![]), "{link}");
    }
}

#[test]
fn a_cut_model_implies_torchtitan_unless_the_link_says_otherwise() {
    let scenario = |link| decode(link).0.scenario;
    assert_eq!(scenario("tp=2").recipe.framework, Framework::Torchtitan);
    assert_eq!(scenario("framework=deepspeed&strategy=zero3").strategy, Some(Strategy::Fsdp));
    assert!(Report::of_link("framework=pytorch&tp=2").notices[0].contains("do nothing here"));
}
