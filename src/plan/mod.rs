//! What fits, and what to change. There is no formula here: only calls to the estimator.

mod fixes;
mod gpus;
mod layouts;
mod levers;
mod limits;
mod solve;

pub use fixes::{Fix, fixes};
pub use gpus::{fewest_gpus, fewest_gpus_as_laid_out, fewest_serving_gpus};
pub use layouts::{Candidate, layouts};
pub use limits::{largest_batch, largest_model, longest_sequence, sequence_step};

use crate::scenario::{Estimate, Scenario, estimate};

fn fitting(scenario: &Scenario) -> Option<Estimate> {
    estimate(scenario).ok().filter(Estimate::fits)
}
