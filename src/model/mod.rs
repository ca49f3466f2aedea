//! The shape of a model, whatever its family: an embedding, layers and an output layer.

mod attention;
mod mlp;
pub mod quant;
pub mod typical;
mod weights;

pub use attention::{Attention, Qkv};
pub use mlp::{Activation, Dense, Experts, Mlp};
pub use weights::{Linear, Norm, NormKind, Role, Weight};

use crate::ledger::{Axis, Dim, Name, Shape};

#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    pub hidden: u64,
    pub vocab: u64,
    pub embedding: Embedding,
    pub norm: NormKind,
    /// The output layer is the embedding matrix.
    pub tied: bool,
    pub logit_softcap: bool,
    pub layers: Layers,
    /// The longest sequence that the model was built for.
    pub context: Option<u64>,
    /// Parameters that belong to no named tensor: what a typical shape lacks of the count asked.
    pub remainder: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Embedding {
    /// Rows of a learned table of positions.
    pub positions: Option<u64>,
    /// Multiplied by a constant after the lookup.
    pub scaled: bool,
    pub dropout: bool,
    /// Windowed and full layers each have their own rotary tables, and a mask even if unused.
    pub tables_per_kind: bool,
}

/// A stack of layers, with each kind stored once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layers {
    kinds: Vec<Layer>,
    order: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    pub attention: Attention,
    pub mlp: Mlp,
    pub wiring: Wiring,
    /// On each branch, before it joins the residual stream.
    pub dropout: bool,
    /// The branches' results stay referenced until the layer returns.
    pub keeps_branches: bool,
}

/// Where a layer's norms stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wiring {
    /// Before attention and before the MLP.
    PreNorm,
    /// Before and after each.
    Sandwich,
    /// Before each, and both read the layer's input.
    Parallel,
}

impl Architecture {
    pub fn width(&self) -> Dim {
        Axis::Hidden.of(self.hidden)
    }

    pub fn norm(&self, name: &'static str) -> Norm {
        Norm { name, width: self.width(), kind: self.norm }
    }

    pub fn token_table(&self) -> Weight {
        let shape = Shape::new(&[Axis::Vocab.of(self.vocab), self.width()]);
        Weight::new("embed_tokens", shape, Role::Embedding)
    }

    pub fn position_table(&self) -> Option<Weight> {
        let shape = Shape::new(&[Axis::Positions.of(self.embedding.positions?), self.width()]);
        Some(Weight::new("embed_positions", shape, Role::Embedding))
    }

    pub fn final_norm(&self) -> Norm {
        self.norm("final norm")
    }

    /// None where the embedding serves as the output layer.
    pub fn output_matrix(&self) -> Option<Weight> {
        let name = Name::new("lm_head", "");
        (!self.tied).then(|| Weight { name, role: Role::Output, ..self.token_table() })
    }

    pub fn remainder_weight(&self) -> Option<Weight> {
        let shape = Shape::new(&[Axis::Parameters.of(self.remainder)]);
        (self.remainder > 0).then(|| Weight::new("remaining parameters", shape, Role::Vector))
    }

    /// The weights outside the layers.
    pub fn root_weights(&self) -> Vec<Weight> {
        let mut weights = vec![self.token_table()];
        weights.extend(self.position_table());
        weights.extend(self.final_norm().weights());
        weights.extend(self.output_matrix());
        weights.extend(self.remainder_weight());
        weights
    }

    pub fn layer_weights(&self, layer: &Layer) -> Vec<Weight> {
        let mut weights = Vec::with_capacity(20);
        for name in layer.wiring.norm_names() {
            weights.extend(self.norm(name).weights());
        }
        layer.attention.weights(self.width(), self.norm, &mut weights);
        layer.mlp.weights(self.width(), &mut weights);
        weights
    }

    /// Tied weights count once.
    pub fn parameters(&self) -> u64 {
        let count = |weights: Vec<Weight>| {
            weights.iter().map(Weight::elements).fold(0, u64::saturating_add)
        };
        let layers = self
            .layers
            .counted()
            .map(|(layer, n)| count(self.layer_weights(layer)).saturating_mul(n));
        layers.fold(count(self.root_weights()), u64::saturating_add)
    }
}

impl Layers {
    pub fn kinds(&self) -> &[Layer] {
        &self.kinds
    }

    /// The kind of each layer, first to last.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    pub fn count(&self) -> u64 {
        self.order.len() as u64
    }

    /// Each kind, and how many layers are of it.
    pub fn counted(&self) -> impl Iterator<Item = (&Layer, u64)> {
        let count = |kind| self.order.iter().filter(|&&other| other == kind).count() as u64;
        self.kinds.iter().enumerate().map(move |(kind, layer)| (layer, count(kind)))
    }
}

impl FromIterator<Layer> for Layers {
    fn from_iter<I: IntoIterator<Item = Layer>>(layers: I) -> Self {
        let mut stack = Self::default();
        for layer in layers {
            let known = stack.kinds.iter().position(|kind| *kind == layer);
            stack.order.push(known.unwrap_or(stack.kinds.len()));
            stack.kinds.extend(known.is_none().then_some(layer));
        }
        stack
    }
}

impl Layer {
    /// Llama's layer, from which most others differ in a field or two.
    pub fn new(attention: Attention, mlp: Mlp) -> Self {
        Self { attention, mlp, wiring: Wiring::PreNorm, dropout: false, keeps_branches: false }
    }
}

impl Wiring {
    /// In the order in which they run.
    pub fn norm_names(self) -> &'static [&'static str] {
        match self {
            Self::PreNorm | Self::Parallel => &["input_layernorm", "post_attention_layernorm"],
            Self::Sandwich => &[
                "input_layernorm",
                "post_attention_layernorm",
                "pre_feedforward_layernorm",
                "post_feedforward_layernorm",
            ],
        }
    }
}
