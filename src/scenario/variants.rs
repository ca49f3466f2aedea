//! One job on other numbers of GPUs and under other strategies.

use super::estimate::estimate_with;
use super::{Estimate, Scenario};
use crate::forward::Recordings;
use crate::parallel::Strategy;

/// Gives what [`super::estimate`] would, but runs each pass of the job only once.
pub struct Variants {
    scenario: Scenario,
    recordings: Recordings,
}

impl Variants {
    pub fn of(scenario: &Scenario) -> Self {
        Self { scenario: scenario.clone(), recordings: Recordings::default() }
    }

    pub fn estimate(&self, gpus: u64, strategy: Option<Strategy>) -> Result<Estimate, String> {
        estimate_with(&Scenario { strategy, ..self.scenario.on(gpus) }, Some(&self.recordings))
    }
}
