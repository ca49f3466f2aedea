//! Passes that have been run before. Another strategy or number of GPUs mostly leaves them as they are.

use std::sync::Mutex;

use super::{Call, Ends, Parameter, Pass, Setup};
use crate::model::Layer;
use crate::torch::{Tape, Var};
use crate::units::Dtype;

/// For the calls of one job only, since it does not tell jobs apart.
#[derive(Default)]
pub struct Recordings(Mutex<Vec<(Key, Recording)>>);

/// What a pass leaves for those who place its tensors.
#[derive(Clone)]
pub struct Recording {
    pub tape: Tape,
    pub parameters: Vec<Parameter>,
    /// A layer's. The root has none.
    pub input: Option<Var>,
    pub keeps_input: bool,
}

/// The arguments of [`Pass::layer`] or of [`Pass::root`].
#[derive(Clone, Copy, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a box would be allocated for every estimate")]
pub enum Part {
    Layer { layer: Layer, input_needs_grad: bool },
    Root { ends: Ends, first_layer_keeps_input: bool },
}

type Key = (Dtype, Option<Dtype>, Setup, Part);

impl Recordings {
    pub fn of(&self, call: &Call, part: Part) -> Recording {
        let key = (call.dtype, call.autocast, call.setup, part);
        let Ok(mut known) = self.0.lock() else { return Recording::new(call, part) };
        let index = known.iter().position(|row| row.0 == key).unwrap_or_else(|| {
            known.push((key, Recording::new(call, part)));
            known.len() - 1
        });
        known[index].1.clone()
    }
}

impl Recording {
    pub fn new(call: &Call, part: Part) -> Self {
        let Pass { tape, parameters, input, keeps_input, .. } = match part {
            Part::Layer { layer, input_needs_grad } => Pass::layer(call, &layer, input_needs_grad),
            Part::Root { ends, first_layer_keeps_input } => {
                Pass::root(call, ends, first_layer_keeps_input)
            }
        };
        Self { tape, parameters, input, keeps_input }
    }

    /// Whether any of its parameters is trained.
    pub fn learns(&self) -> bool {
        self.parameters.iter().any(|parameter| self.tape.grad(parameter.var).is_some())
    }
}
