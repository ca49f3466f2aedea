//! transformers' forward passes, written against a tape. Training and serving both run them.
//! They follow transformers 5.17 and peft 0.22, and match on kinds of layer, never on a family.

mod attention;
mod kernels;
mod layer;
mod linear;
mod lora;
mod mlp;
mod norm;
mod root;

pub use kernels::Kernel;
pub use lora::{Lora, Targets};

use std::ops::Deref;

use crate::hardware::Generation;
use crate::ledger::{Axis, Category, Dim, Form, Shape, Tensor};
use crate::model::quant::Quant;
use crate::model::{Architecture, Role, Weight};
use crate::torch::{Tape, Var};
use crate::units::Dtype;

/// What is run, and on what.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub model: &'a Architecture,
    pub batch: u64,
    pub seq: u64,
    pub kernel: Kernel,
    pub generation: Generation,
}

/// How the model is loaded and called.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub job: Job<'a>,
    /// Of the unquantised weights as the forward pass sees them, and so of the residual stream.
    pub dtype: Dtype,
    pub autocast: Option<Dtype>,
    pub quant: Option<Quant>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Fills the KV cache, and makes logits for the last token only.
    Prefill,
    Train {
        lora: Option<Lora>,
        checkpointing: bool,
    },
}

/// One block's pass, and the parameters that it met.
pub struct Pass<'a> {
    pub call: &'a Call<'a>,
    pub tape: Tape,
    pub parameters: Vec<Parameter>,
    /// Whether a layer keeps its input for the backward pass.
    pub keeps_input: bool,
}

/// A weight in the form that the forward pass reads. Its row on the tape holds no memory: where
/// the weight lives is the business of whoever runs the pass.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub weight: Weight,
    pub dtype: Dtype,
    pub quant: Option<Quant>,
    pub trainable: bool,
    pub var: Var,
}

impl<'a> Deref for Call<'a> {
    type Target = Job<'a>;
    fn deref(&self) -> &Job<'a> {
        &self.job
    }
}

impl Call<'_> {
    fn tokens(&self) -> Dim {
        Axis::Tokens.of(self.batch.saturating_mul(self.seq))
    }

    /// The shape of the residual stream.
    fn stream(&self) -> Shape {
        Shape::new(&[self.tokens(), self.model.width()])
    }

    fn is_training(&self) -> bool {
        self.purpose != Purpose::Prefill
    }

    fn lora(&self) -> Option<Lora> {
        match self.purpose {
            Purpose::Train { lora, .. } => lora,
            Purpose::Prefill => None,
        }
    }

    fn is_checkpointing(&self) -> bool {
        matches!(self.purpose, Purpose::Train { checkpointing: true, .. })
    }

    /// With a frozen embedding it needs none, unless checkpointing asks for one.
    pub fn first_input_needs_grad(&self) -> bool {
        self.is_training() && (self.lora().is_none() || self.is_checkpointing())
    }
}

impl<'a> Pass<'a> {
    fn new(call: &'a Call<'a>) -> Self {
        Self {
            call,
            tape: Tape::new(call.autocast),
            parameters: Vec::with_capacity(32),
            keeps_input: false,
        }
    }

    fn parameter(&mut self, weight: Weight) -> Var {
        let lora = self.call.lora();
        let quant = self.call.quant.filter(|quant| quant.converts(weight.role));
        let (dtype, trainable) = match (lora, weight.role) {
            (Some(lora), Role::Adapter) => (lora.dtype, true),
            _ => {
                let dtype = quant.map_or(self.call.dtype, Quant::dtype);
                (dtype, self.call.is_training() && lora.is_none())
            }
        };
        let tensor = Tensor::resident(weight.name, Category::Gradients, weight.shape, dtype);
        let var = self.tape.leaf(tensor.times(0), trainable);
        self.parameters.push(Parameter { weight, dtype, quant, trainable, var });
        var
    }

    fn dropout_if(&mut self, enabled: bool, x: Var) -> Var {
        if enabled && self.call.is_training() { self.tape.dropout(x) } else { x }
    }
}

impl Parameter {
    /// The whole weight, resident in the given type.
    pub fn tensor(&self, dtype: Dtype) -> Tensor {
        Tensor::resident(self.weight.name, Category::Weights, self.weight.shape, dtype)
    }

    pub fn scales(&self) -> Option<Tensor> {
        let (name, shape) =
            (self.weight.name.as_form(Form::Scales), self.quant?.scales(&self.weight));
        Some(Tensor::resident(name, Category::Weights, shape, Dtype::F32))
    }
}
