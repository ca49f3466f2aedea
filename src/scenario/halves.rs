//! The two halves of the estimator, of which a scenario needs one. The release site fetches each as
//! a file of its own and then installs it. In any other build both are simply there.

use std::sync::OnceLock;

use super::estimate::{Known, under_engine, under_pytorch};
use super::ladder::scan_ngl;
use super::{Estimate, Scenario};

/// Only through these does the first file reach a half.
pub(super) struct Half {
    pub estimate: fn(&Scenario, Known) -> Result<Estimate, String>,
    pub largest_ngl: fn(&Scenario) -> Option<u64>,
}

static PYTORCH: OnceLock<Half> = OnceLock::new();
static ENGINES: OnceLock<Half> = OnceLock::new();

/// Training, and serving under transformers.
pub fn install_pytorch() {
    _ = PYTORCH.set(Half { estimate: under_pytorch, largest_ngl: |_| None });
}

/// vLLM and llama.cpp.
pub fn install_engines() {
    _ = ENGINES.set(Half { estimate: under_engine, largest_ngl: scan_ngl });
}

impl Scenario {
    pub fn has_estimator(&self) -> bool {
        self.half().is_some()
    }

    pub(super) fn half(&self) -> Option<&'static Half> {
        let half = if self.is_planned() { &ENGINES } else { &PYTORCH };
        if !cfg!(feature = "split") && half.get().is_none() {
            install_pytorch();
            install_engines();
        }
        half.get()
    }
}
