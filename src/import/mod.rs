//! Text in, a model out. Nothing here fetches.

mod config;
mod decoder;
mod families;
mod header_facts;
mod keys;
mod modules;
mod parts;
pub mod presets;
mod quantization;
mod towers;
pub mod typical;
mod wrong_file;

use std::sync::Arc;

pub use config::{MAX_KEPT_BYTES, read_config};
pub use keys::{MAX_LAYERS, MAX_SIZE};

use crate::forward::weights::{self, Counts, Weights};
use crate::model::{Architecture, Edits};
use crate::units::count;

/// A model, where it came from, and how it has been edited. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    source: Arc<Source>,
    edits: Edits,
    architecture: Arc<Architecture>,
    weights: Arc<Weights>,
    counts: Counts,
}

#[derive(Debug, PartialEq)]
struct Source {
    origin: Origin,
    name: String,
    architecture: Arc<Architecture>,
    parameters: u64,
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Preset(&'static str),
    /// Known only by its size.
    Typical,
    /// The keys of its `config.json` that matter here, as JSON.
    Config(String),
}

impl Model {
    fn new(origin: Origin, name: String, architecture: Architecture, notes: Vec<String>) -> Self {
        let weights = Arc::new(weights::list(&architecture));
        let (counts, architecture) =
            (weights::tally(&architecture, &weights), Arc::new(architecture));
        let source = Source {
            origin,
            name,
            architecture: architecture.clone(),
            parameters: counts.total,
            notes,
        };
        Self { source: Arc::new(source), edits: Edits::default(), architecture, weights, counts }
    }

    /// `parameters` must lie within [`typical::PARAMETERS`].
    pub fn typical(parameters: u64) -> Self {
        let name = format!("A typical {} model", count::short(parameters));
        Self::new(Origin::Typical, name, typical::architecture(parameters), Vec::new())
    }

    /// The edits replace any earlier ones.
    pub fn edited(&self, edits: Edits) -> Self {
        let architecture = Arc::new(self.source.architecture.edited(&edits));
        let weights = Arc::new(weights::list(&architecture));
        let counts = weights::tally(&architecture, &weights);
        Self { source: self.source.clone(), edits, architecture, weights, counts }
    }

    pub fn origin(&self) -> &Origin {
        &self.source.origin
    }

    pub fn name(&self) -> String {
        [self.source.name.as_str(), if self.edits == Edits::default() { "" } else { ", edited" }]
            .concat()
    }

    /// What was assumed in reading it.
    pub fn notes(&self) -> &[String] {
        &self.source.notes
    }

    pub fn edits(&self) -> Edits {
        self.edits
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn unedited(&self) -> &Architecture {
        &self.source.architecture
    }

    pub fn unedited_parameters(&self) -> u64 {
        self.source.parameters
    }

    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn parameters(&self) -> u64 {
        self.counts.total
    }
}
