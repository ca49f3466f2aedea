//! Text in, a model out. Nothing here fetches.

mod config;
mod families;
mod keys;
pub mod presets;

use std::sync::Arc;

pub use config::read_config;

use crate::model::{Architecture, typical};
use crate::units::count;

/// A model and where it came from. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Model(Arc<Described>);

#[derive(Debug, PartialEq)]
struct Described {
    origin: Origin,
    name: String,
    architecture: Architecture,
    parameters: u64,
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
    fn new(origin: Origin, name: String, architecture: Architecture) -> Self {
        let parameters = architecture.parameters();
        Self(Arc::new(Described { origin, name, architecture, parameters }))
    }

    /// `parameters` must lie within [`typical::PARAMETERS`].
    pub fn typical(parameters: u64) -> Self {
        let name = format!("A typical {} model", count::short(parameters));
        Self::new(Origin::Typical, name, typical::architecture(parameters))
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn architecture(&self) -> &Architecture {
        &self.0.architecture
    }

    pub fn parameters(&self) -> u64 {
        self.0.parameters
    }
}
