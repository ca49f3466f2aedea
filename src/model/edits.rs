//! The shape editor: changes to any model's sizes, and pruning.

use super::{Architecture, Attention, Compressed, Experts, Latent, Layer, Layers, Mixer, Mlp};
use crate::choice::{Choice, choices};

choices! {
    /// The ids are keys of a link.
    Size {
        Layers = "layers", "Layers";
        Hidden = "hidden", "Width";
        Heads = "heads", "Heads";
        KvHeads = "kv_heads", "KV heads";
        /// Of each expert, where there are experts.
        Mlp = "mlp", "MLP width";
        Vocab = "vocab", "Vocabulary";
        Experts = "experts", "Experts";
    }
}

choices! {
    Sparsity {
        Dense = "none", "None";
        /// Zeros anywhere, which no format of PyTorch's leaves out.
        Unstructured = "unstructured", "Unstructured";
        TwoOfFour = "2:4", "2:4";
    }
}

/// The sizes that were changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Edits([Option<u64>; Size::ALL.len()]);

impl Edits {
    pub fn of(&self, size: Size) -> Option<u64> {
        self.0[size as usize]
    }

    pub fn with(mut self, size: Size, value: Option<u64>) -> Self {
        self.0[size as usize] = value;
        self
    }
}

impl Architecture {
    /// None where the model has no such size. Where layers differ, it is that of the first.
    pub fn size(&self, size: Size) -> Option<u64> {
        let has_experts = self.experts().is_some();
        match size {
            Size::Layers => Some(self.layers.count()),
            Size::Hidden => Some(self.hidden),
            Size::Vocab => Some(self.vocab),
            _ => self
                .layers
                .kinds()
                .iter()
                .find_map(|&(mut layer)| layer.size(size, has_experts).copied()),
        }
    }

    /// Heads keep their width. Fewer layers are the first ones; more repeat the last pattern.
    pub fn edited(&self, edits: &Edits) -> Self {
        let (mut model, has_experts) = (self.clone(), self.experts().is_some());
        model.hidden = edits.of(Size::Hidden).unwrap_or(self.hidden);
        model.vocab = edits.of(Size::Vocab).unwrap_or(self.vocab);
        model.layers = Layers::default();
        let mut order = self.layers.order().to_vec();
        let period = period(&order);
        for index in 0..edits.of(Size::Layers).map_or(order.len(), |count| count as usize) {
            if index == order.len() {
                order.push(order[index - period]);
            }
            let mut layer = self.layers.kinds()[order[index]];
            for &size in Size::ALL {
                if let Some((field, value)) = layer.size(size, has_experts).zip(edits.of(size)) {
                    *field = value;
                }
            }
            model.layers.push(layer);
        }
        model
    }

    /// Why no such model can be built, if none can.
    pub fn fault(&self) -> Option<&'static str> {
        self.layers.kinds().iter().find_map(|layer| {
            if layer.attention().is_some_and(|attention| attention.heads % attention.kv_heads != 0)
            {
                return Some("the KV heads do not divide the heads");
            }
            let picks_too_many =
                layer.experts().is_some_and(|experts| experts.per_token > experts.count);
            picks_too_many.then_some("each token is to use more experts than there are")
        })
    }
}

impl Layer {
    fn size(&mut self, size: Size, has_experts: bool) -> Option<&mut u64> {
        match size {
            Size::Heads | Size::KvHeads => match (size, self.mixer.as_mut()?) {
                (Size::KvHeads, Mixer::Attention(attention)) => Some(&mut attention.kv_heads),
                (
                    Size::Heads,
                    Mixer::Attention(Attention { heads, .. })
                    | Mixer::Latent(Latent { heads, .. })
                    | Mixer::Compressed(Compressed { heads, .. }),
                ) => Some(heads),
                _ => None,
            },
            Size::Mlp | Size::Experts => match self.mlp.as_mut()? {
                Mlp::Dense(dense) => {
                    (size == Size::Mlp && !has_experts).then_some(&mut dense.width)
                }
                Mlp::Experts(Experts { each, count, .. }) => {
                    Some(if size == Size::Mlp { &mut each.width } else { count })
                }
            },
            Size::Layers | Size::Hidden | Size::Vocab => None,
        }
    }
}

/// The shortest pattern that the second half of the stack repeats.
fn period(order: &[usize]) -> usize {
    let repeats = |&period: &usize| {
        (period.max(order.len() / 2)..order.len()).all(|at| order[at] == order[at - period])
    };
    (1..=order.len() / 2).find(repeats).unwrap_or(order.len())
}
