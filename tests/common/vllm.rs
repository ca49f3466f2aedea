//! Start-up logs that other people published, beside the plan for each.

use headroom::choice::Choice;
use headroom::engines::Workload;
use headroom::engines::vllm::{self, Kv, Plan, Quant, Release, Settings};
use headroom::forward::weights;
use headroom::hardware::Card;
use headroom::import::{Model, presets, read_config};
use headroom::precision::Precision;
use headroom::units::Bytes;
use serde_json::Value;

use super::{fixture, rows};

/// No rule for weights or activations was worked out from these models' rows.
const HELD_OUT: [&str; 8] = [
    "gemma-2-9b",
    "gemma-2-27b",
    "granite-3.1-2b",
    "granite-vision-3.3-2b",
    "llama-3.3-70b",
    "phi-2",
    "phi-4",
    "qwen3-8b",
];

type Set = (&'static str, fn(&Value) -> bool);

pub const SETS: [Set; 4] = [
    ("Grade A", |row| row["grade"] == "A"),
    ("Grade A, held-out models", |row| HELD_OUT.iter().any(|id| row["model"] == *id)),
    ("Grade A, not 0.19.0", |row| row["grade"] == "A" && row["release"] != "0.19.0"),
    ("Grade B", |row| row["grade"] == "B"),
];

/// A workload that owns its parts.
#[derive(Clone, Debug)]
pub struct Job {
    pub model: Model,
    pub card: Card,
    pub gpus: u64,
    pub precision: Precision,
    pub seq: u64,
    pub batch: u64,
    pub settings: Settings,
}

pub struct Case {
    pub logged: Value,
    pub plan: Plan,
}

/// The median, the 90th percentile and the worst of the sizes of some errors.
pub struct Spread {
    pub median: f64,
    pub p90: f64,
    pub worst: f64,
}

impl Job {
    /// The plan and its notices.
    pub fn run(&self) -> Result<(Plan, Vec<String>), String> {
        let Self { gpus, precision, seq, batch, ref card, ref settings, .. } = *self;
        let model = self.model.architecture();
        let work =
            Workload { model, weights: &weights::list(model), card, gpus, precision, seq, batch };
        let plan = vllm::plan(&work, settings)?;
        let notices = vllm::notices(&work, settings, &plan);
        Ok((plan, notices))
    }
}

pub fn cases() -> Vec<Case> {
    let shapes = rows(&fixture("vllm/shapes.jsonl"));
    let case = |row: Value| {
        let (text, count) = (|key: &str| row[key].as_str(), |key: &str| row[key].as_u64());
        let model = match shapes.iter().find(|shape| shape["id"] == row["model"]) {
            Some(shape) => read_config(&shape["keys"].to_string()).unwrap(),
            None => presets::find(text("model").unwrap()).unwrap(),
        };
        let job = Job {
            model,
            card: Card::find(text("gpu").unwrap()).unwrap(),
            gpus: count("gpus").unwrap(),
            precision: Precision::from_id(text("precision").unwrap()).unwrap(),
            seq: count("seq").unwrap(),
            batch: 1,
            settings: Settings {
                release: Release::parse(text("release").unwrap()).unwrap(),
                utilization: row["utilization"].as_f64().map(|share| (share * 1e3).round() as u64),
                max_seqs: count("max_seqs"),
                max_tokens: count("max_tokens"),
                tp: count("tp"),
                pp: count("pp").unwrap(),
                quant: text("quant").map(|id| Quant::from_id(id).unwrap()),
                kv: Kv::from_id(text("kv").unwrap()).unwrap(),
                ..Settings::DEFAULT
            },
        };
        let (plan, _) = job.run().unwrap_or_else(|cause| panic!("{}: {cause}", row["id"]));
        Case { logged: row, plan }
    };
    rows(&fixture("vllm/logs.jsonl")).into_iter().map(case).collect()
}

pub fn gib(size: Bytes) -> f64 {
    size.0 as f64 / f64::from(1 << 30)
}

impl Case {
    pub fn figure(&self, key: &str) -> f64 {
        self.logged[key].as_f64().unwrap()
    }

    /// In per cent.
    pub fn weights_error(&self) -> f64 {
        100.0 * (gib(self.plan.weights) / self.figure("weights_gib") - 1.0)
    }

    /// In GiB.
    pub fn available_error(&self) -> f64 {
        gib(self.plan.available_kv) - self.figure("available_kv_gib")
    }

    /// In per cent.
    pub fn concurrency_error(&self) -> f64 {
        100.0 * (self.plan.max_concurrency / self.figure("max_concurrency") - 1.0)
    }
}

impl Spread {
    pub fn of(cases: &[Case], (_, is_in): Set, error: fn(&Case) -> f64) -> Self {
        let set = cases.iter().filter(|case| is_in(&case.logged));
        let [median, p90, worst] = super::quantiles(set.map(error));
        Self { median, p90, worst }
    }
}

/// In Markdown. Each cell has the median, the 90th percentile and the worst.
pub fn table() -> String {
    let cases = cases();
    let mut table = "| vLLM logs | Cases | Weights, % | Available KV, GiB | Concurrency, % |\n\
        | --- | --- | --- | --- | --- |"
        .to_owned();
    for set @ (title, is_in) in SETS {
        let count = cases.iter().filter(|case| is_in(&case.logged)).count();
        table += &format!("\n| {title} | {count} |");
        for error in [Case::weights_error, Case::available_error, Case::concurrency_error] {
            let Spread { median, p90, worst } = Spread::of(&cases, set, error);
            table += &format!(" {median:.2} / {p90:.2} / {worst:.2} |");
        }
    }
    table
}
