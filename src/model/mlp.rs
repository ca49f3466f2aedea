use super::{Linear, Role, Weight};
use crate::ledger::{Axis, Dim, Shape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mlp {
    Dense(Dense),
    Experts(Experts),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dense {
    pub width: u64,
    pub activation: Activation,
    pub gated: bool,
    /// The gate and the up projection are one matrix.
    pub fused: bool,
    pub bias: bool,
    pub transposed: bool,
}

/// Gated MLPs, stacked, of which a router picks a few for each token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Experts {
    pub count: u64,
    pub per_token: u64,
    pub width: u64,
    /// The routing weights stay in fp32, and so do the results that they multiply.
    pub fp32_routing: bool,
}

/// Activations differ only in what they keep for the backward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// One kernel that keeps its input: SiLU, GELU.
    Kernel,
    /// One kernel that keeps its output.
    Relu,
    /// The tanh form of GELU, written out in Python: `gelu_new`.
    SpelledOutGelu,
}

impl Mlp {
    pub(super) fn weights(&self, hidden: Dim, into: &mut Vec<Weight>) {
        match self {
            Self::Dense(dense) => {
                let linears =
                    [dense.gate(hidden), Some(dense.up(hidden)), Some(dense.down(hidden))];
                into.extend(linears.iter().flatten().flat_map(Linear::weights));
            }
            Self::Experts(experts) => {
                into.extend(experts.router(hidden).weights());
                into.extend([experts.gate_up(hidden), experts.down(hidden)]);
            }
        }
    }
}

impl Dense {
    /// Llama's MLP.
    pub fn gated(width: u64) -> Self {
        let activation = Activation::Kernel;
        Self { width, activation, gated: true, fused: false, bias: false, transposed: false }
    }

    pub fn inner(&self) -> Dim {
        Axis::Mlp.of(self.width)
    }

    pub fn gate(&self, hidden: Dim) -> Option<Linear> {
        (self.gated && !self.fused).then(|| self.linear("gate_proj", hidden, self.inner()))
    }

    pub fn up(&self, hidden: Dim) -> Linear {
        match self.fused {
            true => self.linear("gate_up_proj", hidden, Axis::Fused.of(2 * self.width)),
            false => self.linear("up_proj", hidden, self.inner()),
        }
    }

    pub fn down(&self, hidden: Dim) -> Linear {
        self.linear("down_proj", self.inner(), hidden)
    }

    fn linear(&self, name: &'static str, inputs: Dim, outputs: Dim) -> Linear {
        let Self { bias, transposed, .. } = *self;
        Linear { name, inputs, outputs, role: Role::Mlp, bias, transposed }
    }
}

impl Experts {
    pub fn router(&self, hidden: Dim) -> Linear {
        Linear::new("router", hidden, Axis::Experts.of(self.count), Role::Router)
    }

    pub fn gate_up(&self, hidden: Dim) -> Weight {
        self.stacked("experts.gate_up_proj", Axis::Fused.of(2 * self.width), hidden)
    }

    pub fn down(&self, hidden: Dim) -> Weight {
        self.stacked("experts.down_proj", hidden, Axis::Mlp.of(self.width))
    }

    fn stacked(&self, name: &'static str, outputs: Dim, inputs: Dim) -> Weight {
        let shape = Shape::new(&[Axis::Experts.of(self.count), outputs, inputs]);
        Weight::new(name, shape, Role::Experts)
    }
}
