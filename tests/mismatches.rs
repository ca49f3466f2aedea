//! A slider moves one setting and leaves the rest, so the page often holds a job that is refused. Its
//! cards go on planning, pricing and exporting that job.

mod common;

use common::{fits, random};
use fastrand::Rng;
use headroom::cost::Offer;
use headroom::export::{self, check};
use headroom::hardware::Card;
use headroom::link::decode;
use headroom::scenario::estimate;
use headroom::{diagnose, plan};

const ERROR: &str = "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of \
    79.15 GiB of which 1.00 GiB is free.";

#[test]
fn too_few_gpus_for_one_copy_still_get_layouts() {
    let scenario = decode("gpus=12&tp=8&pp=2&framework=torchtitan&batch=8").0.scenario;
    assert!(estimate(&scenario).unwrap_err().contains("does not divide 12 GPUs"));
    let found = plan::layouts(&scenario);
    assert!(!found.is_empty() && found.iter().all(|it| it.scenario.gpus == 12));
}

#[test]
fn whatever_is_offered_for_a_mismatched_job_fits() {
    let (mut rng, mut refused) = (Rng::with_seed(4), 0);
    let reading = diagnose::read(ERROR).unwrap();
    for link in random::training_links(4, 45).chain(random::links(4, 30)) {
        let mut state = decode(&link).0;
        let scenario = &mut state.scenario;
        scenario.gpus = rng.u64(1..=24);
        if rng.bool() {
            (scenario.seq, scenario.batch) = (rng.u64(1..9000), rng.u64(1..8));
        }
        let scenario = &state.scenario;
        let context = format!("{link} as {}, {}, {}", scenario.gpus, scenario.seq, scenario.batch);
        refused += usize::from(estimate(scenario).is_err());

        let mut offered: Vec<_> = plan::fixes(scenario).into_iter().map(|it| it.scenario).collect();
        if scenario.is_training() {
            offered.extend(plan::layouts(scenario).into_iter().map(|it| it.scenario));
        }
        let card = *rng.choice(Card::all().collect::<Vec<_>>()).unwrap();
        offered.extend(Offer::on(card, scenario, plan::fewest_gpus).map(|it| it.scenario));
        assert!(offered.iter().all(fits), "{context}");

        // These may refuse it too, but must return.
        _ = (export::setups(scenario, "model"), check::script(scenario, None));
        _ = (export::source::usual(scenario), diagnose::diagnose(&reading, &state));
    }
    assert!(refused > 10, "{refused}");
}
