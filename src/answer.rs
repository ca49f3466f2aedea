//! All that the page says about a scenario: its estimate, and the alternatives beside it.

use crate::parallel::{GPUS_A_NODE, Layout, Strategy};
use crate::plan;
use crate::scenario::{Engine, Estimate, Scenario, Variants, largest_ngl};

pub struct Answer {
    pub scenario: Scenario,
    pub estimate: Estimate,
    pub variants: Variants,
    /// Training: every strategy that applies, from the one that shards least.
    pub strategies: Vec<(Strategy, Estimate)>,
    /// Serving: the fewest GPUs that hold it.
    pub fewest_gpus: Option<u64>,
    /// llama.cpp: the most layers that the GPUs hold.
    pub largest_ngl: Option<u64>,
}

impl Answer {
    pub fn new(scenario: &Scenario) -> Result<Self, String> {
        let variants = Variants::of(scenario);
        let own = variants.estimate(scenario.gpus, scenario.strategy)?;
        let strategies =
            own.layout.map(|layout| strategies(&variants, &own, layout)).unwrap_or_default();
        Ok(Self {
            scenario: scenario.clone(),
            fewest_gpus: (!scenario.is_training())
                .then(|| plan::fewest_serving_gpus(scenario))
                .flatten(),
            largest_ngl: scenario.uses(Engine::LlamaCpp).then(|| largest_ngl(scenario)).flatten(),
            estimate: own,
            variants,
            strategies,
        })
    }

    /// DDP, FSDP and the scenario's own.
    pub fn main_strategies(&self) -> impl Iterator<Item = &(Strategy, Estimate)> {
        self.strategies.iter().filter(|row| is_main(row.0, &self.estimate))
    }

    /// Whether the job fits as it is, under some strategy.
    pub fn fits_somehow(&self) -> bool {
        self.estimate.fits() || self.strategies.iter().any(|(_, other)| other.fits())
    }
}

fn is_main(strategy: Strategy, own: &Estimate) -> bool {
    matches!(strategy, Strategy::Ddp | Strategy::Fsdp) || Some(strategy) == own.strategy()
}

/// With nothing to shard they are all alike, and within one node HSDP is FSDP.
fn strategies(variants: &Variants, own: &Estimate, layout: Layout) -> Vec<(Strategy, Estimate)> {
    use Strategy::*;
    let applies = |&strategy: &Strategy| {
        is_main(strategy, own) || layout.dp() > if strategy == Hsdp { GPUS_A_NODE } else { 1 }
    };
    let estimated = |strategy| match strategy == layout.strategy() {
        true => Some((strategy, own.clone())),
        false => Some((strategy, variants.estimate(layout.gpus(), Some(strategy)).ok()?)),
    };
    [Ddp, Zero1, Zero2, Hsdp, Fsdp].into_iter().filter(applies).filter_map(estimated).collect()
}
