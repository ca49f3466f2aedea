//! Named weight tensors, and the two modules that nearly all of them belong to.

use crate::ledger::{Dim, Name, Shape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weight {
    pub name: Name,
    /// As stored. FSDP cuts along the first dimension.
    pub shape: Shape,
    pub role: Role,
}

/// What a weight is for, which decides whether LoRA adapts it and a quantiser converts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Embedding,
    Output,
    /// A norm's scale or a bias.
    Vector,
    Query,
    Key,
    Value,
    FusedQkv,
    AttentionOutput,
    Mlp,
    Router,
    /// One matrix for each expert, stacked.
    Experts,
    Adapter,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Linear {
    pub name: &'static str,
    pub inputs: Dim,
    pub outputs: Dim,
    pub role: Role,
    pub bias: bool,
    /// Stored inputs first, as GPT-2's `Conv1D` is.
    pub transposed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Norm {
    pub name: &'static str,
    pub width: Dim,
    pub kind: NormKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormKind {
    /// Normalises in fp32 and scales in the model's type.
    Rms,
    /// Scales in fp32 too.
    RmsFp32,
    /// PyTorch's fused `LayerNorm`, with a bias.
    Layer,
}

impl Weight {
    pub fn new(module: &'static str, shape: Shape, role: Role) -> Self {
        Self { name: Name::new(module, ""), shape, role }
    }

    fn bias(module: &'static str, width: Dim) -> Self {
        Self { name: Name::new(module, "bias"), shape: Shape::new(&[width]), role: Role::Vector }
    }

    pub fn elements(&self) -> u64 {
        self.shape.elements()
    }
}

impl Role {
    /// Whether transformers holds it in an `nn.Linear` of a layer.
    pub fn is_linear(self) -> bool {
        use Role::*;
        matches!(self, Query | Key | Value | FusedQkv | AttentionOutput | Mlp)
    }
}

impl Linear {
    pub fn new(name: &'static str, inputs: Dim, outputs: Dim, role: Role) -> Self {
        Self { name, inputs, outputs, role, bias: false, transposed: false }
    }

    pub fn matrix(&self) -> Weight {
        let (rows, columns) = (self.outputs, self.inputs);
        let dims = if self.transposed { [columns, rows] } else { [rows, columns] };
        Weight::new(self.name, Shape::new(&dims), self.role)
    }

    pub fn bias(&self) -> Option<Weight> {
        self.bias.then(|| Weight::bias(self.name, self.outputs))
    }

    pub fn weights(&self) -> impl Iterator<Item = Weight> + use<> {
        [self.matrix()].into_iter().chain(self.bias())
    }
}

impl Norm {
    pub fn scale(&self) -> Weight {
        Weight::new(self.name, Shape::new(&[self.width]), Role::Vector)
    }

    pub fn bias(&self) -> Option<Weight> {
        (self.kind == NormKind::Layer).then(|| Weight::bias(self.name, self.width))
    }

    pub fn weights(&self) -> impl Iterator<Item = Weight> + use<> {
        [self.scale()].into_iter().chain(self.bias())
    }
}
