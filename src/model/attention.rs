/// Multi-head attention, with grouped queries where there are fewer KV heads than heads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attention {
    pub heads: u64,
    pub kv_heads: u64,
    pub head_dim: u64,
    /// How many tokens back it sees, if not all: a sliding window or a chunk.
    pub window: Option<u64>,
    pub qkv: Qkv,
    pub qkv_bias: bool,
    pub output_bias: bool,
    pub qk_norm: QkNorm,
    /// How much of each head is rotated. Zero where positions come another way.
    pub rotary_dim: u64,
    /// The rotated part is joined to the rest, even to an empty one, which leaves it head-major.
    pub rotary_joins: bool,
    /// Where it rotates in fp32, how many tensors the size of the queries that takes at once.
    pub fp32_rotary_terms: u32,
    /// SDPA is given a mask even for plain causal attention.
    pub always_masked: bool,
    /// The query projection is twice as wide, and its other half gates the output.
    pub output_gate: bool,
    /// Each head has a learned score that stands for no token.
    pub sinks: bool,
    /// A bias for each head and pair of positions is added to the scores.
    pub position_bias: bool,
    /// Keys and values are copied to every head before they are cached.
    pub caches_every_head: bool,
    /// False in an encoder.
    pub caches: bool,
    pub indexer: Option<Indexer>,
    pub softcap: bool,
    pub fp32_softmax: bool,
    /// Its keys and values are put where later layers can read them.
    pub shares_kv: bool,
    /// Its raw scores outlive the softmax, and its probabilities the next layer.
    pub holds_scores: bool,
    pub dropout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qkv {
    Separate,
    Fused,
    /// Fused, and like the output projection stored inputs first.
    FusedTransposed,
    /// The values are the keys before their norm and rotation.
    KeysAsValues,
    /// Keys and values are an earlier layer's.
    QueriesOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QkNorm {
    None,
    /// Head by head, with one scale for all heads.
    Head,
    /// The same, and the values too, without a scale.
    HeadAndValues,
    /// Head by head, with no scale.
    Bare,
    /// With a scale for every element.
    Whole,
}

/// Scores every pair of tokens cheaply, so that attention need only see the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indexer {
    pub heads: u64,
    pub head_dim: u64,
}

/// Multi-head latent attention: keys and values are unpacked from one narrow vector a token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latent {
    pub heads: u64,
    pub query_rank: Option<u64>,
    pub kv_rank: u64,
    /// The parts of a query or key that are not, and are, rotated.
    pub plain_dim: u64,
    pub rotary_dim: u64,
    pub value_dim: u64,
    pub bias: bool,
    /// Masked by an indexer's choice, and in transformers cached unpacked.
    pub is_sparse: bool,
    /// None in a sparse layer that reuses an earlier layer's choice.
    pub indexer: Option<Indexer>,
}

/// A short window, and beyond it one summary for every few tokens. One head serves as both key
/// and value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compressed {
    pub heads: u64,
    pub head_dim: u64,
    pub query_rank: u64,
    pub output_groups: u64,
    pub output_rank: u64,
    pub window: u64,
    /// Tokens to a summary. None where there is only the window.
    pub rate: Option<u64>,
    /// Where there is one, neighbouring summaries overlap.
    pub indexer: Option<Indexer>,
}

impl Attention {
    /// Llama's, with no size yet. The others differ in a field or two.
    pub const PLAIN: Self = Self {
        heads: 1,
        kv_heads: 1,
        head_dim: 1,
        window: None,
        qkv: Qkv::Separate,
        qkv_bias: false,
        output_bias: false,
        qk_norm: QkNorm::None,
        rotary_dim: 0,
        rotary_joins: false,
        fp32_rotary_terms: 0,
        always_masked: false,
        output_gate: false,
        sinks: false,
        position_bias: false,
        holds_scores: false,
        shares_kv: false,
        caches_every_head: false,
        caches: true,
        indexer: None,
        softcap: false,
        fp32_softmax: true,
        dropout: false,
    };
}
