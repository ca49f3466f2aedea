use crate::ledger::{Name, Shape};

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
    Query,
    Key,
    Value,
    FusedQkv,
    AttentionOutput,
    /// The way into a state-space, linear-attention or convolution block.
    MixerInput,
    MixerOutput,
    Gate,
    Up,
    Down,
    SharedExpert,
    /// A narrow linear layer: a gate, an indexer, a time step.
    Minor,
    /// One matrix for each expert, stacked.
    Experts,
    Router,
    Embedding,
    Output,
    /// A vision or audio model, with its projector.
    Tower,
    /// Anything that is no matrix: a norm's scale, a bias, a convolution's kernel.
    Vector,
    Adapter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormKind {
    /// Normalises in fp32 and scales in the model's type.
    Rms,
    /// Scales in fp32 too.
    RmsFp32,
    /// LayerNorm without a bias, written out in fp32.
    Centred,
    /// PyTorch's fused `LayerNorm`, with a bias.
    Layer,
}

impl Weight {
    pub fn new(module: &'static str, shape: Shape, role: Role) -> Self {
        Self { name: Name::new(module, ""), shape, role }
    }

    pub fn elements(&self) -> u64 {
        self.shape.elements()
    }
}

impl Role {
    pub const COUNT: usize = Self::Adapter as usize + 1;

    /// Whether transformers holds it in an `nn.Linear` of a layer.
    pub fn is_linear(self) -> bool {
        self as u8 <= Self::Minor as u8
    }
}
