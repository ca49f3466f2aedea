//! Charts that vary one setting and hold the rest.

use std::cell::OnceCell;
use std::iter::successors;

use crate::answer::Answer;
use crate::chart::{Chart, Kind, Point, Series};
use crate::engines::llama_cpp::MOST_SLOTS;
use crate::link::Method;
use crate::parallel::Strategy;
use crate::scenario::{BATCH, Engine, Estimate, GPUS, Planned, SEQ, Scenario, estimate};
use crate::units::{Bytes, Unit, count};

/// Powers of two from `least` to `most`, and the scenario's `own` value.
struct Sweep {
    least: u64,
    own: u64,
    most: u64,
    noun: &'static str,
}

/// Memory on a GPU against the number of GPUs.
pub fn scaling(answer: &Answer, method: Method, unit: Unit) -> Chart {
    let scenario = &answer.scenario;
    let most =
        (scenario.gpus * 4).clamp(if scenario.is_training() { 128 } else { 16 }, *GPUS.end());
    let mut strategies: Vec<_> = answer.main_strategies().map(|row| Some(row.0)).collect();
    strategies.resize(strategies.len().max(1), None);
    let shown = |estimate: &Estimate| match method {
        Method::Rule => estimate.rule.bytes(),
        Method::Detailed => estimate.total(),
    };
    // Further replicas change nothing on a GPU, so DDP is estimated once for all of them.
    let replicated = OnceCell::new();
    let value = |gpus, strategy| {
        let is_known = |row: &&(_, _)| gpus == scenario.gpus && Some(row.0) == strategy;
        let total = || match answer.strategies.iter().find(is_known) {
            Some((_, known)) => Some(shown(known)),
            None => answer.variants.estimate(gpus, strategy).as_ref().ok().map(shown),
        };
        let is_replicated = strategy == Some(Strategy::Ddp) && gpus > scenario.gpus_a_copy();
        if is_replicated { *replicated.get_or_init(total) } else { total() }
    };
    let values = |gpus| strategies.iter().map(|&strategy| value(gpus, strategy)).collect();
    let series = |&strategy: &Option<Strategy>| {
        let series = Series::of_strategy(strategy);
        Series { label: strategy.map_or(series.label, |it| scenario.label_of(it)), ..series }
    };
    let series = strategies.iter().map(series).collect();
    Sweep { least: scenario.gpus_a_copy(), own: scenario.gpus, most, noun: "GPU" }
        .chart(answer, unit, series, &values)
}

/// None but for vLLM and llama.cpp.
pub fn by_context(answer: &Answer, unit: Unit) -> Option<Chart> {
    let scenario = &answer.scenario;
    let most = scenario.model.architecture().context.unwrap_or(1 << 17).min(*SEQ.end());
    let sweep = Sweep { least: 512, own: scenario.seq, most, noun: "token" };
    sweep.of_engine(answer, unit, |s, seq| s.seq = seq)
}

/// Each user has the context that one has now. None but for vLLM and llama.cpp.
pub fn by_users(answer: &Answer, unit: Unit) -> Option<Chart> {
    let (own, limit) = match answer.scenario.uses(Engine::LlamaCpp) {
        true => (answer.scenario.serving.llama_cpp.slots, MOST_SLOTS),
        false => (answer.scenario.batch, *BATCH.end()),
    };
    let sweep = Sweep { least: 1, own, most: (own * 4).clamp(128, limit), noun: "user" };
    sweep.of_engine(answer, unit, |s, users| {
        if s.uses(Engine::LlamaCpp) {
            s.seq = (s.seq * users).div_ceil(s.serving.llama_cpp.slots);
            s.serving.llama_cpp.slots = users;
        } else {
            s.batch = users;
        }
    })
}

impl Sweep {
    fn of_engine(&self, answer: &Answer, unit: Unit, set: fn(&mut Scenario, u64)) -> Option<Chart> {
        let mut series = vec![Series::of_strategy(None)];
        // A host that holds little would only stretch the scale.
        if let Planned::LlamaCpp(plan) = answer.estimate.planned.as_ref()?
            && plan.host > plan.total.percent(20)
        {
            series.push(Series::HOST);
        }
        let count = series.len();
        let values = |value| {
            let estimate = estimate(&answer.scenario.with(|s| set(s, value))).ok();
            let host = match estimate.as_ref().and_then(|estimate| estimate.planned.as_ref()) {
                Some(Planned::LlamaCpp(plan)) => Some(plan.host),
                _ => None,
            };
            [estimate.map(|estimate| estimate.total()), host][..count].to_vec()
        };
        Some(self.chart(answer, unit, series, &values))
    }

    fn chart(
        &self,
        answer: &Answer,
        unit: Unit,
        series: Vec<Series>,
        values: &dyn Fn(u64) -> Vec<Option<Bytes>>,
    ) -> Chart {
        let factor = if self.most / self.least > 512 { 4 } else { 2 };
        let powers = successors(Some(self.least), |count| Some(count * factor));
        let mut counts: Vec<_> = powers.take_while(|&count| count <= self.most).collect();
        let marked = counts.partition_point(|&count| count < self.own);
        if counts.get(marked) != Some(&self.own) {
            counts.insert(marked, self.own);
        }
        let point = |&count: &u64| Point {
            label: count::plural(count, self.noun),
            tick: if count.is_multiple_of(1024) {
                format!("{}k", count / 1024)
            } else {
                count.to_string()
            },
            position: (count as f64 / counts[0] as f64).log2(),
            values: values(count),
        };
        let points = counts.iter().map(point).collect();
        Chart {
            kind: Kind::Lines,
            series,
            points,
            marked,
            capacity: answer.estimate.capacity,
            unit,
        }
    }
}
