//! The changes after which a job fits, ranked by what they cost.

use super::levers::{Harm, Step, levers};
use super::sequence_step;
use crate::cost::tokens_a_second;
use crate::scenario::{Estimate, Scenario, estimate};
use crate::units::Bytes;

/// Combinations of up to so many levers are all tried. A larger one is pruned until none is spare.
const TRIED_TOGETHER: usize = 3;
const COMBINATIONS_OFFERED: usize = 2;
/// In a combination, more GPUs count only for as long as doubling them saves a twentieth.
const WORTHWHILE_PERCENT: u64 = 95;

const LEAN_SEQUENCE: u64 = 512;
/// Large servers have 2 TiB for eight GPUs. A fix that needs more is none.
const MOST_RAM_A_GPU: Bytes = Bytes::mib(256 << 10);

#[derive(Clone, Debug)]
pub struct Fix {
    /// One, or several that are needed together.
    pub changes: Vec<String>,
    pub scenario: Scenario,
    pub total: Bytes,
    /// On each GPU. A larger card saves nothing.
    pub saved: Bytes,
    /// Tokens a second, as a multiple of what they would be if the job fitted as it is.
    pub speed: Option<f64>,
    /// What it costs beyond speed, in sentences.
    pub costs: Vec<&'static str>,
    /// The RAM that it needs on each node, where that is clearly more than before.
    pub host: Option<Bytes>,
    harm: Harm,
}

struct Search<'a> {
    scenario: &'a Scenario,
    before: Estimate,
    /// The steps of each that help.
    levers: Vec<Vec<Step>>,
}

/// Each lever that is enough alone, at its mildest step, and the fewest that are enough together.
pub fn fixes(scenario: &Scenario) -> Vec<Fix> {
    let Ok(before) = estimate(scenario) else { return Vec::new() };
    if before.fits() {
        return Vec::new();
    }
    let mut search = Search { scenario, before, levers: Vec::new() };
    let mut fixes = Vec::new();
    for steps in levers(scenario) {
        fixes.extend(search.try_alone(steps));
    }
    // What can be spared differs from person to person, so each kind of price gets its turn.
    for price in [Harm::Slight, Harm::Quality, Harm::Hardware] {
        if !fixes.iter().any(|fix| fix.price() == price) {
            fixes.extend(
                search
                    .only(&|harm| harm <= Harm::Slight || harm == price)
                    .combinations(Some(price)),
            );
        }
    }
    if fixes.is_empty() {
        fixes = search.combinations(None);
    }
    fixes.sort_by(|a, b| a.burden().total_cmp(&b.burden()));
    fixes
}

impl Search<'_> {
    /// Keeps a lever that only helps for the combinations. A step that saves on weights may cost in
    /// activations, so it is also tried on a job that has few.
    fn try_alone(&mut self, steps: Vec<Step>) -> Option<Fix> {
        if let Some(fix) = steps.iter().find_map(|step| self.fix(&[step])) {
            return Some(fix);
        }
        let lean = self
            .scenario
            .with(|s| (s.batch, s.seq) = (1, LEAN_SEQUENCE.next_multiple_of(sequence_step(s))));
        let helps = [self.scenario, &lean].map(|scenario| helpful(scenario, &steps));
        let kept = steps
            .into_iter()
            .enumerate()
            .filter(|(index, _)| helps.iter().any(|helps| helps[*index]));
        let kept: Vec<_> = kept.map(|(_, step)| step).collect();
        self.levers.extend((!kept.is_empty()).then_some(kept));
        None
    }

    fn only(&self, is_allowed: &dyn Fn(Harm) -> bool) -> Self {
        let allowed = |steps: &Vec<Step>| {
            steps.iter().filter(|step| is_allowed(step.harm)).cloned().collect()
        };
        let levers =
            self.levers.iter().map(allowed).filter(|steps: &Vec<Step>| !steps.is_empty()).collect();
        Self { levers, before: self.before.clone(), ..*self }
    }

    /// Those of the fewest levers, among those at the price.
    fn combinations(&self, price: Option<Harm>) -> Vec<Fix> {
        let has_price = |fix: &Fix| price.is_none_or(|price| fix.price() == price);
        let all: Vec<_> = (0..self.levers.len()).collect();
        let mut set = self.roomiest(&all);
        if !self.is_enough(&set) {
            return Vec::new();
        }
        let mut sets: Vec<_> = all.iter().map(|&lever| vec![lever]).collect();
        let mut enough: Vec<Vec<usize>> = Vec::new();
        for _ in 1..TRIED_TOGETHER {
            let longer = |set: &Vec<usize>| {
                let later = set[set.len() - 1] + 1..all.len();
                later.map(|lever| [&set[..], &[lever]].concat()).collect::<Vec<_>>()
            };
            sets = sets.iter().flat_map(longer).collect();
            // One that is enough is not made longer, so no lever of a later one is spare.
            sets.retain(|set| {
                !enough.iter().any(|shorter| shorter.iter().all(|lever| set.contains(lever)))
            });
            let known = enough.len();
            enough.extend(sets.iter().filter(|set| self.is_enough(set)).cloned());
            let mut fixes: Vec<_> = enough[known..]
                .iter()
                .filter_map(|set| self.mildest(set))
                .filter(has_price)
                .collect();
            if !fixes.is_empty() {
                fixes.sort_by(|a, b| a.burden().total_cmp(&b.burden()));
                fixes.truncate(COMBINATIONS_OFFERED);
                return fixes;
            }
        }
        // The most harmful are the first to be let go.
        let mut order = set.clone();
        order.sort_by_key(|&lever| self.furthest(&[lever])[0].harm);
        for lever in order.into_iter().rev() {
            let without = toggled(&set, lever);
            if self.is_enough(&without) {
                set = without;
            }
        }
        self.mildest(&set).into_iter().filter(has_price).collect()
    }

    /// All the levers but those that get in the way of the rest, as offloading can of QLoRA.
    fn roomiest(&self, all: &[usize]) -> Vec<usize> {
        let shortfall = |set: &[usize]| {
            self.runnable(&self.furthest(set)).map_or(f64::INFINITY, |after| shortfall(&after))
        };
        let (mut set, mut least) = (Vec::new(), f64::INFINITY);
        for &lever in all.iter().rev().chain(all) {
            let other = toggled(&set, lever);
            let missing = shortfall(&other);
            if missing < least {
                (set, least) = (other, missing);
            }
        }
        set
    }

    fn furthest(&self, set: &[usize]) -> Vec<&Step> {
        set.iter().filter_map(|&lever| self.levers[lever].last()).collect()
    }

    fn is_enough(&self, set: &[usize]) -> bool {
        self.fitting(&self.furthest(set)).is_some()
    }

    /// Takes each lever back as far as the others allow, from the last.
    fn mildest(&self, set: &[usize]) -> Option<Fix> {
        let mut steps = self.furthest(set);
        for (place, &lever) in set.iter().enumerate().rev() {
            for step in &self.levers[lever] {
                steps[place] = step;
                if self.fitting(&steps).is_some() {
                    break;
                }
            }
        }
        self.fix(&steps)
    }

    fn fitting(&self, steps: &[&Step]) -> Option<Estimate> {
        self.runnable(steps).filter(Estimate::fits)
    }

    /// None where the steps need too much RAM, or stop the optimizer from running.
    fn runnable(&self, steps: &[&Step]) -> Option<Estimate> {
        let scenario = self.with(steps);
        let after = estimate(&scenario).ok()?;
        let has_the_ram =
            after.host.as_ref().is_none_or(|host| host.peak_bytes() <= MOST_RAM_A_GPU);
        let is_blocked = scenario.optimizer_obstacle(&after).is_some()
            && self.scenario.optimizer_obstacle(&self.before).is_none();
        (has_the_ram && !is_blocked).then_some(after)
    }

    fn with(&self, steps: &[&Step]) -> Scenario {
        self.scenario.with(|s| steps.iter().for_each(|step| (step.apply)(s)))
    }

    fn fix(&self, steps: &[&Step]) -> Option<Fix> {
        let (scenario, after) = (self.with(steps), self.fitting(steps)?);
        let speeds =
            tokens_a_second(&scenario, &after).zip(tokens_a_second(self.scenario, &self.before));
        let harm = steps.iter().map(|step| step.harm).max()?;
        let harmful = steps.iter().filter(|step| step.harm > Harm::None || harm == Harm::None);
        let mut costs: Vec<_> = harmful.map(|step| step.cost).collect();
        costs.dedup();
        Some(Fix {
            changes: steps.iter().map(|step| step.label.clone()).collect(),
            total: after.total(),
            saved: self.before.total() - after.total(),
            speed: speeds.map(|(after, before)| after / before),
            costs,
            host: Some(after.host_bytes())
                .filter(|&host| host > self.before.host_bytes() + Bytes::mib(1024)),
            harm,
            scenario,
        })
    }
}

/// Whether each step comes nearer to fitting than all before it.
fn helpful(scenario: &Scenario, steps: &[Step]) -> Vec<bool> {
    let Ok(mut best) = estimate(scenario) else { return vec![false; steps.len()] };
    let helps = |step: &Step| {
        let Ok(after) = estimate(&scenario.with(|s| (step.apply)(s))) else { return false };
        let is_more_gpus = after.capacity == best.capacity && step.harm == Harm::Hardware;
        let is_worthwhile =
            !is_more_gpus || after.total() <= best.total().percent(WORTHWHILE_PERCENT);
        let helps = is_worthwhile && shortfall(&after) < shortfall(&best);
        if helps {
            best = after;
        }
        helps
    };
    steps.iter().map(helps).collect()
}

/// With the lever if it was without, and else without.
fn toggled(set: &[usize], lever: usize) -> Vec<usize> {
    let mut toggled = set.to_vec();
    match set.binary_search(&lever) {
        Ok(place) => _ = toggled.remove(place),
        Err(place) => toggled.insert(place, lever),
    }
    toggled
}

/// A job that cannot be run at all is the furthest from fitting.
fn shortfall(estimate: &Estimate) -> f64 {
    estimate.spare().map_or(f64::INFINITY, |spare| -spare)
}

impl Fix {
    pub fn label(&self) -> String {
        self.changes.join(" + ")
    }

    fn price(&self) -> Harm {
        self.harm.max(Harm::Slight)
    }

    /// What it is ranked by: each degree of harm, and the need for more RAM, weighs as much as
    /// losing a third of the speed.
    fn burden(&self) -> f64 {
        let degrees = self.harm as u8 + u8::from(self.host.is_some());
        f64::from(degrees) / 3.0 + self.speed.map_or(0.0, |speed| (1.0 - speed).max(0.0))
    }
}
