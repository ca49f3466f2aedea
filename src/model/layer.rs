use super::quant::Formats;
use super::{Attention, Compressed, DeltaNet, Experts, Latent, Mamba, Mamba2, Mlp, ShortConv};

/// A stack of layers, with each kind stored once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layers {
    kinds: Vec<Layer>,
    order: Vec<usize>,
}

/// Up to three branches off the residual stream, in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    pub mixer: Option<Mixer>,
    /// Attention to an encoder's output.
    pub cross: Option<Attention>,
    pub mlp: Option<Mlp>,
    pub wiring: Wiring,
    /// On each branch, before it joins the residual stream.
    pub dropout: bool,
    /// The first branch's result stays referenced until the layer returns.
    pub keeps_branch: bool,
    /// Only images pass through it.
    pub is_idle: bool,
    /// Scalars and gates that are too small to be named.
    pub small_parameters: u64,
    pub formats: Formats,
}

/// What carries information from token to token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mixer {
    Attention(Attention),
    Latent(Latent),
    Compressed(Compressed),
    Mamba(Mamba),
    Mamba2(Mamba2),
    DeltaNet(DeltaNet),
    ShortConv(ShortConv),
}

/// Where a layer's norms stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wiring {
    /// Before each branch.
    PreNorm,
    /// After each branch.
    PostNorm,
    /// Before and after each branch.
    Sandwich,
    /// After each branch has joined the stream.
    PostResidual,
    /// Before each branch, and all read the layer's input.
    Parallel,
    /// One norm, which all branches read.
    SharedNorm,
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

    pub fn count_of(&self, kind: usize) -> u64 {
        self.order.iter().filter(|&&other| other == kind).count() as u64
    }

    pub fn get(&self, index: usize) -> Layer {
        self.kinds[self.order[index]]
    }

    pub fn push(&mut self, layer: Layer) {
        let known = self.kinds.iter().position(|kind| *kind == layer);
        self.order.push(known.unwrap_or(self.kinds.len()));
        self.kinds.extend(known.is_none().then_some(layer));
    }

    /// Changes each layer, given its index.
    pub fn change(&mut self, change: &dyn Fn(u64, &mut Layer)) {
        let old = std::mem::take(self);
        for index in 0..old.order.len() {
            let mut layer = old.get(index);
            change(index as u64, &mut layer);
            self.push(layer);
        }
    }

    pub fn repeated(layer: Layer, count: u64) -> Self {
        Self { kinds: vec![layer], order: vec![0; count as usize] }
    }
}

impl Layer {
    /// Wired as Llama's, with no branch yet.
    pub const EMPTY: Self = Self {
        mixer: None,
        cross: None,
        mlp: None,
        wiring: Wiring::PreNorm,
        dropout: false,
        keeps_branch: false,
        is_idle: false,
        small_parameters: 0,
        formats: Formats::NONE,
    };

    pub fn attention(&self) -> Option<&Attention> {
        match &self.mixer {
            Some(Mixer::Attention(attention)) => Some(attention),
            _ => None,
        }
    }

    pub fn experts(&self) -> Option<Experts> {
        match self.mlp {
            Some(Mlp::Experts(experts)) => Some(experts),
            _ => None,
        }
    }

    /// Whether keys, values or an indexer's choice pass between it and other layers.
    pub fn shares_results(&self) -> bool {
        matches!(
            self.mixer,
            Some(
                Mixer::Attention(Attention { shares_kv: true, .. })
                    | Mixer::Latent(super::Latent { is_sparse: true, .. })
            )
        )
    }

    /// Whether it keeps a state of fixed size in place of keys and values, and scans over it.
    pub fn is_recurrent(&self) -> bool {
        matches!(self.mixer, Some(Mixer::Mamba(_) | Mixer::Mamba2(_) | Mixer::DeltaNet(_)))
    }
}
