//! transformers' forward passes, written against a tape. Training and serving both run them.
//! They follow transformers 5.17 and peft 0.22, and match on kinds of layer, never on a family.

mod attention;
mod cache;
mod compressed;
mod delta_net;
mod experts;
mod kernels;
mod latent;
mod layer;
mod linear;
mod lora;
mod loss;
mod mamba;
mod mlp;
mod norm;
mod recordings;
mod root;
mod setup;
mod shared;
mod split;
pub mod weights;

use std::ops::Deref;

pub use kernels::Kernel;
pub use lora::{Lora, Targets};
pub use recordings::{Part, Recording, Recordings};
pub use root::Ends;
pub use setup::{Checkpointing, Loss, RELEASE, Setup};

use crate::hardware::Generation;
use crate::ledger::{Axis, Category, Dim, Name, Shape, Stage, Tensor};
use crate::model::quant::{Format, Formats};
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
    pub packing: Packing,
}

/// Which weights are held in a packed format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    None,
    /// Those that transformers converts to this format as it loads them.
    OnLoading(Format),
    /// Those that the checkpoint holds so.
    AsStored,
}

/// How the model is loaded and called.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub job: Job<'a>,
    /// Of the unpacked weights as the forward pass sees them, and so of the residual stream.
    pub dtype: Dtype,
    pub autocast: Option<Dtype>,
    /// Otherwise it is a prefill, which fills the KV cache and makes logits for the last token only.
    pub is_training: bool,
    pub setup: Setup,
}

/// One block's pass, and the parameters that it met.
pub struct Pass<'a> {
    pub call: &'a Call<'a>,
    pub tape: Tape,
    pub parameters: Vec<Parameter>,
    /// A layer's. The root has none.
    pub input: Option<Var>,
    /// Whether a layer keeps its input for the backward pass.
    pub keeps_input: bool,
    formats: Formats,
}

/// A weight in the form that the forward pass reads. Its row on the tape holds no memory: where
/// the weight lives is the business of whoever runs the pass.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub weight: Weight,
    pub dtype: Dtype,
    pub format: Option<Format>,
    /// It may still get no gradient, if the loss does not depend on it.
    pub trainable: bool,
    /// FSDP wraps it apart from the block that it is listed with.
    pub is_own_group: bool,
    /// It is used after the last layer.
    pub is_in_head: bool,
    pub var: Var,
}

impl Job<'_> {
    /// The format of its largest packed weights.
    pub fn format(&self) -> Option<Format> {
        match self.packing {
            Packing::None => None,
            Packing::OnLoading(format) => Some(format),
            Packing::AsStored => self.model.any_format(),
        }
    }
}

impl<'a> Deref for Call<'a> {
    type Target = Job<'a>;
    fn deref(&self) -> &Job<'a> {
        &self.job
    }
}

impl<'a> Call<'a> {
    pub fn prefill(job: Job<'a>, dtype: Dtype) -> Self {
        Self { job, dtype, autocast: None, is_training: false, setup: Setup::PLAIN }
    }

    fn tokens(&self) -> Dim {
        Axis::Tokens.of(self.batch.saturating_mul(self.seq))
    }

    fn per_token(&self, dims: &[Dim]) -> Shape {
        dims.iter().fold(Shape::new(&[self.tokens()]), |shape, &dim| shape.and(dim))
    }

    /// The shape of the residual stream.
    pub fn stream(&self) -> Shape {
        let tokens =
            Axis::Tokens.of(self.tokens().size.div_ceil(self.setup.degrees.stream_parts()));
        match self.model.streams {
            1 => Shape::new(&[tokens, self.model.width()]),
            streams => Shape::new(&[tokens, Axis::Streams.of(streams), self.model.width()]),
        }
    }

    fn has_gradients(&self) -> bool {
        self.is_training && !self.setup.is_frozen
    }

    fn is_checkpointing(&self) -> bool {
        self.setup.checkpointing != Checkpointing::None
    }

    /// With a frozen embedding it needs none, unless checkpointing asks for one.
    pub fn first_input_needs_grad(&self) -> bool {
        self.has_gradients() && (self.setup.lora.is_none() || self.is_checkpointing())
    }
}

impl<'a> Pass<'a> {
    fn new(call: &'a Call<'a>, stored: &Formats) -> Self {
        let mut formats = match call.packing {
            Packing::None => Formats::NONE,
            Packing::OnLoading(format) => Formats::on_loading(format),
            Packing::AsStored => *stored,
        };
        if call.setup.loops_over_experts(call.model) && call.packing != Packing::AsStored {
            formats.set(Role::Experts, formats.of(Role::Up));
        }
        let (mut tape, parameters) = (Tape::new(call.autocast), Vec::with_capacity(32));
        tape.saves_every_input = call.setup.saves_every_input;
        Self { call, tape, parameters, input: None, keeps_input: false, formats }
    }

    fn parameter(&mut self, weight: Weight) -> Var {
        let (lora, format) = (self.call.setup.lora, self.formats.of(weight.role));
        let (dtype, trainable) = match (lora, weight.role) {
            (Some(lora), Role::Adapter) => (lora.dtype, self.call.has_gradients()),
            _ => (
                format.map_or(self.call.dtype, |format| format.dtype),
                self.call.has_gradients() && lora.is_none(),
            ),
        };
        let tensor = Tensor::resident(weight.name, Category::Gradients, weight.shape, dtype);
        let var = self.tape.leaf(tensor.times(0), trainable);
        self.parameters.push(Parameter {
            weight,
            dtype,
            format,
            trainable,
            is_own_group: false,
            is_in_head: self.tape.now().stage == Stage::Head,
            var,
        });
        var
    }

    /// A parameter of the current module that is no matrix.
    fn vector(&mut self, part: &'static str, dims: &[Dim]) -> Var {
        let name = Name::new(self.tape.module, part);
        self.parameter(Weight { name, shape: Shape::new(dims), role: Role::Vector })
    }

    /// Gives `x` a small parameter whose use allocates nothing worth a line: a bias, a scale.
    fn with_vector(&mut self, x: Var, part: &'static str, dims: &[Dim]) -> Var {
        let vector = self.vector(part, dims);
        self.tape.in_place_with(x, vector)
    }

    fn dropout_if(&mut self, enabled: bool, x: Var) -> Var {
        if enabled && self.call.is_training { self.tape.dropout(x) } else { x }
    }

    fn hold(&mut self, vars: &[Var]) {
        vars.iter().for_each(|&var| self.tape.hold(var));
    }
}

impl Parameter {
    /// The whole weight, resident in the given type.
    pub fn tensor(&self, dtype: Dtype) -> Tensor {
        Tensor::resident(self.weight.name, Category::Weights, self.weight.shape, dtype)
    }

    /// Adds its format's scales and the like.
    pub fn add_companions(&self, tensors: &mut Vec<Tensor>) {
        let Some(format) = self.format else { return };
        for (part, shape, dtype) in format.companions(&self.weight) {
            tensors.push(Tensor::resident(
                Name::new(self.weight.name.module, part),
                Category::Weights,
                shape,
                dtype,
            ));
        }
    }
}
