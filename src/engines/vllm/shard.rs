//! What one tensor-parallel rank holds of a layer, and what the layer needs while it runs.

use super::server::{MXFP4, Server};
use crate::hardware::Generation;
use crate::model::quant::{Format, Formats};
use crate::model::{Layer, Mixer, Role, Weight};
use crate::units::Bytes;

#[derive(Clone, Copy, Default)]
pub struct Shard {
    pub mixer: Bytes,
    pub mlp: Bytes,
    pub experts: Bytes,
    /// The results of its wider branch, for a full step.
    pub working: Bytes,
    /// Scratch that all layers share, and that is never freed.
    pub workspace: Bytes,
    /// Columns of the table of sines and cosines that it reads.
    pub rotary_dim: u64,
}

impl Server<'_> {
    pub fn shard(&self, layer: &Layer, weights: &[Weight]) -> Shard {
        let (tp, hidden, mut shard) = (self.tp, self.work.model.hidden, Shard::default());
        let (mut mixer_elements, mut mlp_elements) = (Bytes::ZERO, Bytes::ZERO);
        for weight in weights {
            let (whole, elements) = (self.whole(weight, &layer.formats), Bytes(weight.elements()));
            // layers/linear.py, 0.19.0: a KV head is copied where there are more ranks than heads.
            let (held, of) = match (weight.role, layer.mixer) {
                (Role::Experts, _) => {
                    shard.experts += whole;
                    continue;
                }
                (Role::Gate | Role::Up | Role::Down | Role::SharedExpert, _) => {
                    shard.mlp += whole.share(1, tp);
                    mlp_elements += elements;
                    continue;
                }
                (Role::Router, _) => {
                    shard.mlp += whole;
                    continue;
                }
                (Role::Key | Role::Value, Some(Mixer::Attention(a))) => (1, tp.min(a.kv_heads)),
                (Role::FusedQkv, Some(Mixer::Attention(a))) => {
                    (a.heads / tp + 2 * a.kv_heads.div_ceil(tp), a.heads + 2 * a.kv_heads)
                }
                // Projections down to a latent vector are whole on every rank.
                (Role::Key | Role::Minor | Role::Vector, _)
                | (Role::Value, Some(Mixer::Compressed(_))) => (1, 1),
                _ => (1, tp),
            };
            shard.mixer += whole.share(held, of);
            mixer_elements += elements.share(held, of);
        }
        let mut mixing = self.for_each_token(mixer_elements.0 / hidden);
        match layer.mixer {
            Some(Mixer::Attention(attention)) => shard.rotary_dim = attention.rotary_dim,
            Some(Mixer::Latent(latent)) => {
                // layers/attention/mla_attention.py, 0.19.0: profiling unpacks a chunk of context.
                let rows = (8 * self.work.seq).max(self.max_seqs.min(1024) * 64).min(65_536);
                let width = Bytes(latent.plain_dim + latent.value_dim) * (latent.heads / tp);
                mixing += width * rows * self.element;
                shard.rotary_dim = latent.rotary_dim;
                // v1/attention/backends/mla/indexer.py, 0.19.0: keys of 40 contexts, gathered.
                let key = latent.indexer.map_or(0, |indexer| indexer.head_dim + 4);
                shard.workspace = Bytes(key) * 40 * self.work.seq;
            }
            _ => {}
        }
        shard.working = mixing.max(self.for_each_token(mlp_elements.0 / hidden / tp));
        self.split_experts(layer, &mut shard);
        shard
    }

    fn split_experts(&self, layer: &Layer, shard: &mut Shard) {
        let Some(experts) = layer.experts() else { return };
        let (whole_width, outer) =
            (experts.each.width, experts.latent.unwrap_or(self.work.model.hidden));
        let width = if self.ep > 1 { whole_width } else { whole_width.div_ceil(self.tp) };
        let format = self.format_of(Role::Experts, &layer.formats);
        let is_mxfp4 = format.is_some_and(|format| format.label == MXFP4);
        // layers/fused_moe/oracle/mxfp4.py, 0.19.0
        let (width_step, outer_step) = match self.work.card.generation {
            _ if !is_mxfp4 => (1, 1),
            Generation::Blackwell | Generation::Amd => (256, 256),
            _ => (128, 256),
        };
        shard.experts = (shard.experts.share(experts.count.div_ceil(self.ep), experts.count))
            .share(width.next_multiple_of(width_step), whole_width)
            .share(outer.next_multiple_of(outer_step), outer);
        // layers/fused_moe/fused_moe.py, `workspace_shapes`, 0.19.0
        let up = if experts.each.gated { 2 * width } else { width };
        let scratch = self.for_each_token(width.max(outer) + up.max(outer)) * experts.per_token;
        // Measured: Hopper's MXFP4 kernels, and all kernels of 0.10, free it after each layer.
        if self.release.since(13) && !(is_mxfp4 && self.work.card.generation == Generation::Hopper)
        {
            shard.workspace = shard.workspace.max(scratch);
        } else {
            shard.working = shard.working.max(scratch);
        }
    }

    /// Before it is split, with its scales.
    pub fn whole(&self, weight: &Weight, formats: &Formats) -> Bytes {
        let elements = weight.elements();
        match (self.work.model.stored.as_ref(), self.format_of(weight.role, formats)) {
            (Some(stored), _) => stored.bytes_of(elements),
            (_, None) => Bytes(elements) * self.element,
            (_, Some(format)) => {
                format.companions(weight).fold(format.dtype.size(elements), |sum, part| {
                    sum + part.2.size(part.1.elements())
                })
            }
        }
    }

    fn format_of(&self, role: Role, formats: &Formats) -> Option<Format> {
        let Some(format) = self.format else { return formats.of(role) };
        let is_for_experts = format.label == MXFP4 && self.work.model.experts().is_some();
        let is_large = role.is_linear() && role != Role::Minor;
        (role == Role::Experts || is_large && !is_for_experts).then_some(format)
    }
}
