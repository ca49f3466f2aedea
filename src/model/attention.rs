use super::{Linear, Norm, NormKind, Role, Weight};
use crate::ledger::{Axis, Dim};

/// Multi-head attention, with grouped queries where there are fewer KV heads than heads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attention {
    pub heads: u64,
    pub kv_heads: u64,
    pub head_dim: u64,
    /// How many tokens back it sees, if not all.
    pub window: Option<u64>,
    pub qkv: Qkv,
    pub qkv_bias: bool,
    pub output_bias: bool,
    /// Queries and keys are normalised head by head.
    pub qk_norm: bool,
    /// How much of each head is rotated. Zero where positions are learned.
    pub rotary_dim: u64,
    /// The rotated part is joined to the rest, even to an empty one, which leaves it head-major.
    pub rotary_joins: bool,
    pub softcap: bool,
    pub fp32_softmax: bool,
    pub dropout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qkv {
    Separate,
    Fused,
    /// Fused, and like the output projection stored inputs first.
    FusedTransposed,
}

impl Attention {
    /// Llama's attention, from which the others differ in a field or two.
    pub fn new(heads: u64, kv_heads: u64, head_dim: u64) -> Self {
        Self {
            heads,
            kv_heads,
            head_dim,
            window: None,
            qkv: Qkv::Separate,
            qkv_bias: false,
            output_bias: false,
            qk_norm: false,
            rotary_dim: head_dim,
            rotary_joins: false,
            softcap: false,
            fp32_softmax: true,
            dropout: false,
        }
    }

    pub fn query_width(&self) -> Dim {
        Axis::Query.of(self.heads * self.head_dim)
    }

    pub fn kv_width(&self) -> Dim {
        Axis::KeyValue.of(self.kv_heads * self.head_dim)
    }

    pub fn separate_projections(&self, hidden: Dim) -> [Linear; 3] {
        [
            self.linear("q_proj", hidden, self.query_width(), Role::Query),
            self.linear("k_proj", hidden, self.kv_width(), Role::Key),
            self.linear("v_proj", hidden, self.kv_width(), Role::Value),
        ]
    }

    pub fn fused_projection(&self, hidden: Dim) -> Option<Linear> {
        let width = Axis::Fused.of(self.query_width().size + 2 * self.kv_width().size);
        (self.qkv != Qkv::Separate).then(|| self.linear("qkv_proj", hidden, width, Role::FusedQkv))
    }

    pub fn output_projection(&self, hidden: Dim) -> Linear {
        let linear = self.linear("o_proj", self.query_width(), hidden, Role::AttentionOutput);
        Linear { bias: self.output_bias, ..linear }
    }

    pub fn head_norms(&self, kind: NormKind) -> Option<[Norm; 2]> {
        let width = Axis::HeadDim.of(self.head_dim);
        self.qk_norm.then(|| ["q_norm", "k_norm"].map(|name| Norm { name, width, kind }))
    }

    pub(super) fn weights(&self, hidden: Dim, norm: NormKind, into: &mut Vec<Weight>) {
        match self.fused_projection(hidden) {
            Some(fused) => into.extend(fused.weights()),
            None => into.extend(self.separate_projections(hidden).iter().flat_map(Linear::weights)),
        }
        into.extend(self.head_norms(norm).iter().flatten().flat_map(Norm::weights));
        into.extend(self.output_projection(hidden).weights());
    }

    fn linear(&self, name: &'static str, inputs: Dim, outputs: Dim, role: Role) -> Linear {
        let transposed = self.qkv == Qkv::FusedTransposed;
        Linear { name, inputs, outputs, role, bias: self.qkv_bias, transposed }
    }
}
