//! Mixers that keep a state of fixed size, however long the sequence. Each begins with a short
//! convolution over `kernel` tokens.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mamba {
    pub inner: u64,
    pub state: u64,
    pub kernel: u64,
    pub step_rank: u64,
    pub conv_bias: bool,
    pub bias: bool,
    /// The time step and the two state matrices each have a norm.
    pub norms: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mamba2 {
    pub heads: u64,
    pub head_dim: u64,
    pub state: u64,
    pub groups: u64,
    pub kernel: u64,
    /// Tokens that the scan takes at once.
    pub chunk: u64,
    pub conv_bias: bool,
    pub bias: bool,
}

/// Linear attention by the gated delta rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeltaNet {
    pub key_heads: u64,
    pub value_heads: u64,
    pub key_dim: u64,
    pub value_dim: u64,
    pub kernel: u64,
    /// Queries, keys, values and the output gate come from one matrix.
    pub fused: bool,
    /// The decay is learned for each channel, by a low-rank layer, rather than for each head.
    pub channel_decay: bool,
}

/// A gated convolution, with no other state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShortConv {
    pub kernel: u64,
    pub bias: bool,
}
