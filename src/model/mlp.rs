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
    /// Stored inputs first, as GPT-2's `Conv1D` is.
    pub transposed: bool,
}

/// MLPs, stacked, of which a router picks a few for each token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Experts {
    pub count: u64,
    pub per_token: u64,
    /// One expert. Its gate is always fused.
    pub each: Dense,
    pub routing: Routing,
    /// An MLP that every token also passes through.
    pub shared: Option<Dense>,
    /// A learned scalar weighs the shared MLP for each token.
    pub shared_gate: bool,
    /// The shared MLP and the experts each have norms of their own.
    pub own_norms: bool,
    /// The width that the experts work in, where tokens are projected to it and back.
    pub latent: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    /// The weights are cast back to the model's type.
    Narrow,
    /// They stay in fp32, and so do the results that they multiply.
    Fp32Weights,
    /// The router's own product runs in fp32 as well.
    Fp32,
    /// Every token is sent through every expert, most with a weight of zero.
    Everywhere,
}

/// Activations differ only in what they keep for the backward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// One kernel that keeps its input: SiLU, GELU.
    Kernel,
    /// One kernel that keeps its output.
    Relu,
    SquaredRelu,
    /// The tanh form of GELU, written out in Python: `gelu_new`.
    SpelledOutGelu,
    /// SwiGLU with both halves clamped, written out in Python.
    ClampedGlu,
}

impl Dense {
    /// Llama's, with no width yet.
    pub const GATED: Self = Self {
        width: 1,
        activation: Activation::Kernel,
        gated: true,
        fused: false,
        bias: false,
        transposed: false,
    };
    pub const FUSED: Self = Self { fused: true, ..Self::GATED };
    pub const UNGATED: Self = Self { gated: false, ..Self::GATED };
}

impl Experts {
    /// With no size yet.
    pub const PLAIN: Self = Self {
        count: 1,
        per_token: 1,
        each: Dense::FUSED,
        routing: Routing::Narrow,
        shared: None,
        shared_gate: false,
        own_norms: false,
        latent: None,
    };
}
