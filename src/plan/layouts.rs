//! The best ways to lay a training job out over a cluster, under torchtitan.

use super::fitting;
use crate::cost::{self, Timing};
use crate::forward::Checkpointing;
use crate::parallel::{Degrees, GPUS_A_NODE, Layout, Strategy};
use crate::scenario::{ACCUMULATE, Scenario};
use crate::train::Framework;
use crate::units::Bytes;

const OFFERED: usize = 4;
const MOST_STAGES: u64 = 64;
const MOST_CONTEXT_PARTS: u64 = 64;
/// Below so many tokens on each GPU, cutting the context is all communication.
const LEAST_CONTEXT: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub scenario: Scenario,
    pub layout: Layout,
    pub total: Bytes,
    /// None on a custom card.
    pub timing: Option<Timing>,
}

/// Those that fit, fastest first, each with the least checkpointing that it needs. All keep the
/// sequences of one update, and so do the same work.
pub fn layouts(scenario: &Scenario) -> Vec<Candidate> {
    // The present layout may need more GPUs than there are.
    let copies = (scenario.gpus / scenario.gpus_a_copy()).max(1);
    let sequences = copies * scenario.batch * scenario.recipe.accumulate;
    let best = |degrees: Degrees| {
        let each = sequences.div_ceil(scenario.gpus / degrees.gpus());
        let batch = scenario.batch.min(each);
        let accumulate = Some(each.div_ceil(batch)).filter(|steps| ACCUMULATE.contains(steps))?;
        let laid_out = scenario.with(|s| {
            (s.recipe.framework, s.recipe.degrees) = (Framework::Torchtitan, degrees);
            (s.batch, s.recipe.accumulate, s.shard) = (batch, accumulate, None);
        });
        let pipeline = laid_out.recipe.pipeline(batch);
        let strategies: &[_] = match scenario.gpus / degrees.gpus() {
            _ if pipeline.micro_batches < pipeline.stages => &[],
            1 => &[Strategy::Fsdp],
            ..=GPUS_A_NODE => &[Strategy::Ddp, Strategy::Fsdp],
            _ => &[Strategy::Ddp, Strategy::Hsdp, Strategy::Fsdp],
        };
        strategies
            .iter()
            .filter_map(|&strategy| least_checkpointed(&laid_out, strategy))
            .min_by(Candidate::compare)
    };
    let mut found: Vec<_> = all_degrees(scenario).into_iter().filter_map(best).collect();
    found.sort_by(Candidate::compare);
    found.truncate(OFFERED);
    found
}

/// From the plainest. Tensor parallelism stays within a node.
fn all_degrees(scenario: &Scenario) -> Vec<Degrees> {
    let (model, mut all) = (scenario.model.architecture(), Vec::new());
    let divisors = |whole: u64, most: u64| {
        (1..=most.min(whole)).filter(move |&part| whole.is_multiple_of(part))
    };
    let experts = model.experts().map_or(1, |experts| experts.count);
    let contexts = (scenario.seq / LEAST_CONTEXT).clamp(1, MOST_CONTEXT_PARTS);
    for tp in divisors(scenario.gpus, GPUS_A_NODE).filter(|tp| tp.is_power_of_two()) {
        for pp in divisors(scenario.gpus / tp, MOST_STAGES.min(model.layers.count())) {
            for cp in divisors(scenario.gpus / tp / pp, contexts).filter(|cp| cp.is_power_of_two())
            {
                // Experts within a node, and spread as far as they go.
                let spread = |most| {
                    divisors(experts, most).rfind(|&ep| (scenario.gpus / pp).is_multiple_of(ep))
                };
                let mut spreads: Vec<_> =
                    [1, GPUS_A_NODE, experts].into_iter().filter_map(spread).collect();
                spreads.dedup();
                all.extend(spreads.into_iter().map(|ep| Degrees {
                    tp,
                    pp,
                    cp,
                    ep,
                    sequence_parallel: true,
                }));
            }
        }
    }
    all
}

fn least_checkpointed(laid_out: &Scenario, strategy: Strategy) -> Option<Candidate> {
    let candidate = |checkpointing| {
        let scenario = laid_out
            .with(|s| (s.strategy, s.recipe.checkpointing) = (Some(strategy), checkpointing));
        let estimate = fitting(&scenario)?;
        let timing = cost::speed(&scenario, &estimate).map(|speed| *speed.step());
        Some(Candidate { layout: estimate.layout?, total: estimate.total(), timing, scenario })
    };
    let full = candidate(Checkpointing::Full)?;
    let selective = candidate(Checkpointing::Selective);
    Some(selective.map_or(full, |selective| candidate(Checkpointing::None).unwrap_or(selective)))
}

impl Candidate {
    /// The faster first. Within a hundredth they are taken as equal, so that the plainer stays first.
    fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let slowness =
            |it: &Self| it.timing.map(|timing| (-100.0 * timing.tokens_a_second().ln()) as i64);
        slowness(self).cmp(&slowness(other))
    }
}
