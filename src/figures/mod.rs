//! The data of the page's charts.

mod sweeps;

pub use sweeps::{by_context, by_users, scaling};

use crate::answer::Answer;
use crate::chart::{Chart, Kind, Point, Series};
use crate::choice::Choice;
use crate::ledger::{Breakdown, Category, Moment};
use crate::link::Method;
use crate::scenario::{Estimate, Planned, estimate, pipeline_stages};
use crate::units::{Bytes, Unit, count};

/// Layers shown in each pass of the timeline. Between them, memory changes evenly.
const TIMELINE_LAYERS: usize = 12;
const MOST_STAGES_SHOWN: usize = 32;

/// The strategies; what vLLM needs beside what it reserves; or these GPUs beside the fewest.
pub fn bars(answer: &Answer, method: Method, unit: Unit) -> Chart {
    let scenario = &answer.scenario;
    if scenario.is_training() && !scenario.can_shard() {
        let only = (count::plural(scenario.gpus, "GPU"), shown(&answer.estimate, method));
        return stacked(Kind::Bars, vec![only], 0, answer, unit);
    }
    let mut rows: Vec<_> = answer
        .strategies
        .iter()
        .map(|(strategy, other)| (scenario.label_of(*strategy).to_owned(), shown(other, method)))
        .collect();
    if let (Some(Planned::Vllm(plan)), Method::Detailed) = (&answer.estimate.planned, method) {
        let needed = answer.estimate.breakdown();
        let mut reserved = needed;
        reserved[Category::KvCache] = plan.kv_needed.min(plan.available_kv);
        reserved[Category::SpareCache] = plan.available_kv - plan.kv_needed;
        reserved[Category::Margin] = Bytes::ZERO;
        rows.push(("Needs".to_owned(), needed));
        rows.extend(plan.starts.then(|| ("Reserves".to_owned(), reserved)));
    } else if !scenario.is_training() {
        rows.push((count::plural(scenario.gpus, "GPU"), shown(&answer.estimate, method)));
        let fewest = answer.fewest_gpus.filter(|&gpus| gpus != scenario.gpus);
        if let Some((gpus, Ok(other))) = fewest.map(|gpus| (gpus, estimate(&scenario.on(gpus)))) {
            rows.push((count::plural(gpus, "GPU"), shown(&other, method)));
        }
    }
    let own = answer.strategies.iter().position(|row| Some(row.0) == answer.estimate.strategy());
    stacked(Kind::Bars, rows, own.unwrap_or(0), answer, unit)
}

/// One GPU of each pipeline stage, or of so many as the chart has room for. None without a pipeline.
pub fn stages(answer: &Answer, unit: Unit) -> Option<Chart> {
    let fullest = answer.estimate.stage.as_ref()?.index;
    let all = pipeline_stages(&answer.scenario, &answer.estimate);
    let (last, stride) = (all.len() as u64 - 1, all.len().div_ceil(MOST_STAGES_SHOWN) as u64);
    let (mut rows, mut marked) = (Vec::new(), 0);
    for (estimate, stage) in
        all.iter().filter_map(|estimate| Some((estimate, estimate.stage.as_ref()?)))
    {
        if stage.index == fullest {
            marked = rows.len();
        } else if stage.index % stride != 0 && stage.index != last {
            continue;
        }
        rows.push((
            format!("{}: {} in flight", stage.index + 1, stage.in_flight),
            estimate.breakdown(),
        ));
    }
    Some(stacked(Kind::Bars, rows, marked, answer, unit))
}

/// Memory over one step, or over the prefill. None where there is only the rule.
pub fn timeline(answer: &Answer, unit: Unit) -> Option<Chart> {
    let ledger = answer.estimate.ledger.as_ref()?;
    let (layers, peak, training) =
        (ledger.layer_count(), ledger.peak_moment(), ledger.is_training());
    let stride = layers.div_ceil(TIMELINE_LAYERS).max(1);
    let mut moments = ledger.timeline(|layer| {
        layer % stride == 0 || layer + 1 == layers || peak.layer() == Some(layer)
    });
    for (_, breakdown) in &mut moments {
        breakdown[Category::Overhead] += answer.estimate.overhead();
    }
    let marked = moments.iter().position(|row| row.0 == peak).unwrap_or(0);
    let label = |moment: Moment| {
        let mut text = moment.text(training).split_off("the ".len());
        text[..1].make_ascii_uppercase();
        text
    };
    let rows = moments.iter().map(|&(moment, breakdown)| (label(moment), breakdown)).collect();
    let mut chart = stacked(Kind::Area, rows, marked, answer, unit);
    let loss = moments.iter().position(|row| row.0 == Moment::Head)?;
    let last = moments.len() - 1;
    let ticks: &[_] = match training {
        true => &[
            (loss / 2, "forward"),
            (loss, "loss"),
            ((loss + last) / 2, "backward"),
            (last, "update"),
        ],
        false => &[(0, "start"), (loss / 2, "layer by layer"), (last, "logits")],
    };
    for &(index, tick) in ticks {
        chart.points[index].tick = tick.to_owned();
    }
    Some(chart)
}

fn shown(estimate: &Estimate, method: Method) -> Breakdown {
    match method {
        Method::Detailed => estimate.breakdown(),
        Method::Rule => estimate.rule.breakdown(),
    }
}

fn stacked(
    kind: Kind,
    rows: Vec<(String, Breakdown)>,
    marked: usize,
    answer: &Answer,
    unit: Unit,
) -> Chart {
    let is_used = |&category: &Category| rows.iter().any(|row| row.1[category] > Bytes::ZERO);
    let categories: Vec<_> = Category::ALL.iter().copied().filter(is_used).collect();
    let point = |(index, (label, breakdown)): (usize, (String, Breakdown))| Point {
        label,
        tick: String::new(),
        position: index as f64,
        values: categories.iter().map(|&category| Some(breakdown[category])).collect(),
    };
    Chart {
        kind,
        series: categories.iter().map(|&category| Series::of_category(category)).collect(),
        points: rows.into_iter().enumerate().map(point).collect(),
        marked,
        capacity: answer.estimate.capacity,
        unit,
    }
}
