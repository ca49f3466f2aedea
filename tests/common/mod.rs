//! Helpers that the tests, the accuracy report and the benchmark share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod llama_cpp;
pub mod measured;
pub mod random;
pub mod traced;
pub mod vllm;

use std::fs;
use std::path::{Path, PathBuf};

use headroom::report::{Figures, Report};
use headroom::scenario::{Scenario, Verdict, estimate};
use serde_json::Value;

pub fn fits(scenario: &Scenario) -> bool {
    estimate(scenario).is_ok_and(|estimate| estimate.verdict() == Verdict::Fits)
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// A file or folder of other people's data, which is not in this repository.
pub fn reference(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("HEADROOM_REFERENCE");
    if folder.is_none() {
        eprintln!("skipped: HEADROOM_REFERENCE is not set");
    }
    folder.map(|folder| Path::new(&folder).join(path))
}

pub fn rows(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn pair(key: &str, value: &str) -> String {
    form_urlencoded::Serializer::new(String::new()).append_pair(key, value).finish()
}

#[track_caller]
pub fn figures(link: &str) -> Figures {
    let report = Report::of_link(link);
    assert!(
        !report.notices.iter().any(|notice| notice.starts_with("Ignored")),
        "{:?}",
        report.notices
    );
    report.figures.unwrap_or_else(|| panic!("{link}: {:?}", report.error))
}

/// The median, the 90th percentile and the largest of the errors' sizes.
pub fn quantiles(errors: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sizes: Vec<_> = errors.map(f64::abs).collect();
    sizes.sort_by(f64::total_cmp);
    [50, 90, 100].map(|percent| sizes[(sizes.len() * percent).div_ceil(100) - 1])
}
