//! The planner's promises, checked by the estimator.

mod common;

use common::{figures, fits, random};
use headroom::import::{Model, typical};
use headroom::link::decode;
use headroom::plan;
use headroom::scenario::{BATCH, GPUS, SEQ, Scenario, Verdict, estimate};

fn scenarios(seed: u64, count: usize) -> impl Iterator<Item = (String, Scenario)> {
    let links = random::links(seed, count).chain(random::training_links(seed, count));
    links.map(|link| (link.clone(), decode(&link).0.scenario))
}

#[test]
fn each_limit_fits_and_one_step_beyond_does_not() {
    let (sizes, mut found) = (typical::round_sizes(), 0);
    for (link, scenario) in scenarios(1, 200) {
        let mut check = |limit: Option<u64>, beyond: Option<u64>, set: fn(&mut Scenario, u64)| {
            let fits_at = |value| fits(&scenario.with(|s| set(s, value)));
            assert!(limit.is_none_or(fits_at) && !beyond.is_some_and(fits_at), "{link}: {limit:?}");
            found += u32::from(limit.is_some());
        };
        let batch = plan::largest_batch(&scenario);
        check(batch, Some(batch.unwrap_or(0) + 1).filter(|it| BATCH.contains(it)), |s, batch| {
            s.batch = batch
        });
        let seq = plan::longest_sequence(&scenario);
        let longer = seq.unwrap_or(0) + plan::sequence_step(&scenario);
        check(seq, Some(longer).filter(|it| SEQ.contains(it)), |s, seq| s.seq = seq);
        let size = plan::largest_model(&scenario);
        let larger = sizes.iter().copied().find(|&other| Some(other) > size);
        check(size, larger, |s, size| s.model = Model::typical(size));
    }
    assert!(found > 500, "{found}");
}

#[test]
fn shapes_that_cannot_be_cut_do_not_hide_a_larger_model() {
    let largest = plan::largest_model(&decode("mode=serve&engine=vllm&gpus=8&batch=50").0.scenario);
    assert!(largest > Some(100_000_000_000), "{largest:?}");
}

#[test]
fn a_job_that_fits_is_within_its_limits() {
    for (link, scenario) in scenarios(2, 200).filter(|(_, scenario)| fits(scenario)) {
        assert!(plan::largest_batch(&scenario) >= Some(scenario.batch), "{link}");
        assert!(plan::longest_sequence(&scenario) >= Some(scenario.seq), "{link}");
        assert!(
            plan::fewest_gpus_as_laid_out(&scenario).is_some_and(|gpus| gpus <= scenario.gpus),
            "{link}"
        );
    }
}

#[test]
fn no_fewer_gpus_than_the_fewest_fit() {
    let mut beyond_a_node = 0;
    let large =
        ["llama-3.1-70b", "llama-3.1-405b", "mixtral-8x22b", "qwen3-235b-a22b"].map(|model| {
            let link = format!("model={model}&checkpointing=true&seq=2048");
            (link.clone(), decode(&link).0.scenario)
        });
    for (link, scenario) in scenarios(3, 100).chain(large) {
        let fewest = plan::fewest_gpus(&scenario);
        let searched = 1..=fewest.unwrap_or(40).min(*GPUS.end()).min(400);
        let first = searched.into_iter().find(|&gpus| fits(&scenario.on(gpus)));
        assert_eq!(first, fewest.filter(|&gpus| gpus <= 400), "{link}");
        beyond_a_node += u32::from(fewest > Some(8));
    }
    assert!(beyond_a_node > 10, "{beyond_a_node}");
}

#[test]
fn more_gpus_can_need_more() {
    let total =
        |gpus| figures(&format!("model=mixtral-8x7b&checkpointing=true&strategy=fsdp&gpus={gpus}"));
    assert_eq!(
        (total(8).verdict, total(64).verdict, total(64).plan.min_gpus),
        ("fits", "too-big", Some(8))
    );
}

#[test]
fn each_fix_gives_the_memory_that_it_promised() {
    let (mut single, mut combined) = (0, 0);
    for (link, scenario) in scenarios(4, 70) {
        for fix in plan::fixes(&scenario) {
            let (before, after) = (estimate(&scenario).unwrap(), estimate(&fix.scenario).unwrap());
            let promised = (Verdict::Fits, fix.total, fix.saved);
            assert_eq!(
                (after.verdict(), after.total(), before.total() - after.total()),
                promised,
                "{link}"
            );
            *(if fix.changes.len() == 1 { &mut single } else { &mut combined }) += 1;
        }
    }
    assert!(single > 50 && combined > 20, "{single}, {combined}");
}

#[test]
fn fixes_that_leave_the_result_alone_come_first() {
    let labels = |link| -> Vec<_> {
        plan::fixes(&decode(link).0.scenario).iter().map(plan::Fix::label).collect()
    };
    let fixes = labels("batch=4");
    assert_eq!(fixes[0], "A batch of 1, accumulated 4 times");
    let place = |label| fixes.iter().position(|other| other == label).unwrap();
    assert!(place("Checkpointing") < place("Sequences of 2,048"), "{fixes:?}");
    assert!(labels("gpus=1&gpu=rtx-4090&batch=4").iter().any(|label| label.contains("QLoRA")));
    assert!(!labels("model=llama-3.1-70b").concat().contains("8-bit"));
    assert!(
        labels("model=llama-3.1-70b&gpus=12&fsdp_version=1&checkpointing=true&seq=16k")
            .concat()
            .contains("8-bit")
    );
    assert_eq!(labels(""), [""; 0]);
}

#[test]
fn layouts_fit_use_the_whole_cluster_and_keep_the_update() {
    for link in [
        "model=llama-3.1-405b&gpus=16384&seq=8k",
        "model=deepseek-v3&gpus=2048&batch=8",
        "gpus=12&batch=2",
    ] {
        let scenario = decode(link).0.scenario;
        let found = plan::layouts(&scenario);
        assert!(found.len() >= 3, "{link}");
        for candidate in &found {
            let laid_out = &candidate.scenario;
            assert!(
                fits(laid_out) && estimate(laid_out).unwrap().total() == candidate.total,
                "{link}"
            );
            let sequences = candidate.layout.dp() * laid_out.batch * laid_out.recipe.accumulate;
            assert_eq!(
                (laid_out.gpus, sequences),
                (scenario.gpus, scenario.gpus * scenario.batch),
                "{link}"
            );
        }
        let speed = |index: usize| found[index].timing.unwrap().tokens_a_second();
        assert!((1..found.len()).all(|index| speed(index) <= 1.011 * speed(index - 1)), "{link}");
    }
}
