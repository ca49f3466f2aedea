//! llama.cpp's own figures beside the estimate. docs/accuracy.md says where they come from.

use headroom::choice::Choice;
use headroom::engines::Workload;
use headroom::engines::llama_cpp::{self, CacheType, Plan, Quant, Release, Settings};
use headroom::forward::weights;
use headroom::hardware::Card;
use headroom::import::{self, Model, presets};
use headroom::precision::Precision;
use serde_json::Value;

use super::{fixture, rows};

pub const TRACES: [(&str, &str); 2] =
    [("measured.jsonl", "b9222, 12 models"), ("held-out.jsonl", "b9222, 14 other models")];

pub struct Case {
    pub row: Value,
    pub plan: Plan,
}

/// Of the sizes of errors, in percent.
pub struct Spread {
    pub count: usize,
    pub median: f64,
    pub p90: f64,
    pub worst: f64,
}

pub fn cases(file: &str) -> Vec<Case> {
    let case = |row: Value| {
        let plan = plan(&row).unwrap_or_else(|fault| panic!("{row}: {fault}"));
        Case { row, plan }
    };
    rows(&fixture("llama-cpp").join(file)).into_iter().map(case).collect()
}

pub fn plan(row: &Value) -> Result<Plan, String> {
    with_row(row, llama_cpp::plan)
}

/// A row's `model` is a preset's id, or the keys of a configuration.
pub fn with_row<T>(row: &Value, run: impl FnOnce(&Workload, &Settings) -> T) -> T {
    let model: Model = match &row["model"] {
        Value::String(id) => presets::find(id).unwrap(),
        keys => import::read_config(&keys.to_string()).unwrap(),
    };
    let count = |key: &str, usual: u64| row[key].as_u64().unwrap_or(usual);
    let usual = Settings::DEFAULT;
    let settings = Settings {
        release: row["release"].as_str().map_or(usual.release, |id| Release::parse(id).unwrap()),
        quant: row["quant"].as_str().map(|id| Quant::from_id(id).unwrap()),
        kv: row["kv"].as_str().map_or(usual.kv, |id| CacheType::from_id(id).unwrap()),
        flash: row["flash"].as_bool().unwrap_or(usual.flash),
        ubatch: count("ubatch", usual.ubatch),
        ngl: row["ngl"].as_u64(),
        slots: count("slots", usual.slots),
        unified: row["unified"].as_bool().unwrap_or(usual.unified),
        cpu_moe: count("cpu_moe", usual.cpu_moe),
    };
    let work = Workload {
        model: model.architecture(),
        weights: &weights::list(model.architecture()),
        card: &Card::find(row["gpu"].as_str().unwrap_or("rtx-4090")).unwrap(),
        gpus: count("gpus", 1),
        precision: Precision::Bf16,
        seq: count("seq", 4096),
        batch: 1,
    };
    run(&work, &settings)
}

impl Case {
    /// In percent. None where the row lacks the figure, or its file has a publisher's own mix.
    pub fn error(&self, part: &str) -> Option<f64> {
        let estimate = match part {
            "weights" if self.row["own_mix"] == true => return None,
            "weights" => self.plan.weights,
            "file" => self.plan.file_bytes,
            "cache" => self.plan.kv_cache,
            _ => self.plan.compute,
        };
        let logged = self.row["mib"][part].as_f64().map(|mib| mib * 1_048_576.0);
        Some(100.0 * (estimate.0 as f64 / self.row[part].as_f64().or(logged)? - 1.0))
    }
}

impl Spread {
    pub fn of(cases: &[Case], part: &str) -> Self {
        let errors = cases.iter().filter_map(|case| case.error(part));
        let [median, p90, worst] = super::quantiles(errors.clone());
        Self { count: errors.count(), median, p90, worst }
    }
}

/// The id, the part and the error of each logged figure that is more than 10% off.
pub fn outliers(logs: &[Case]) -> Vec<(&str, &'static str, f64)> {
    let mut outliers = Vec::new();
    for log in logs {
        for part in ["weights", "cache", "compute"] {
            let error = log.error(part).filter(|error| error.abs() > 10.0);
            outliers.extend(error.map(|error| (log.row["id"].as_str().unwrap(), part, error)));
        }
    }
    outliers
}

pub fn print_accuracy() {
    println!("\n| llama.cpp | Figure | Cases | Median | 90th percentile | Worst |");
    println!("| --- | --- | --- | --- | --- | --- |");
    let print = |title: &str, cases: &[Case], parts: &[&str]| {
        for part in parts {
            let Spread { count, median, p90, worst } = Spread::of(cases, part);
            println!("| {title} | {part} | {count} | {median:.2}% | {p90:.2}% | {worst:.2}% |");
        }
    };
    for (file, title) in TRACES {
        print(title, &cases(file), &["file", "cache", "compute"]);
    }
    print("b9222, further mixes", &cases("mixes.jsonl"), &["file"]);
    let logs = cases("logs.jsonl");
    print("Public logs", &logs, &["weights", "cache", "compute"]);
    println!("\n| Log | Figure | Error |\n| --- | --- | --- |");
    for (id, part, error) in outliers(&logs) {
        println!("| {id} | {part} | {error:+.0}% |");
    }
}
