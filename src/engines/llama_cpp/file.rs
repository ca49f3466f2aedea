//! The tensors of a GGUF, summed as llama.cpp places them.

use super::mix::{self, FLOAT, HALF, MXFP4, Mix};
use super::widths::Widths;
use super::{Quant, Settings};
use crate::engines::Workload;
use crate::ledger::Axis;
use crate::model::quant::{Format, Stored};
use crate::model::{Layer, Mixer, Qkv, Role, Weight};
use crate::precision::Precision;
use crate::units::Bytes;

/// All that depends only on the model, the precision and [`Settings::quant`].
#[derive(Clone, Debug)]
pub struct File {
    /// None where the tensors are an imported file's own.
    pub quant: Option<Quant>,
    pub bytes: Bytes,
    /// Embeddings, which stay on the host.
    pub(super) input: Bytes,
    /// The output matrix, or a copy of a tied embedding, and the final norm.
    pub(super) output: Bytes,
    /// How much of `output` is that copy.
    pub(super) copy: Bytes,
    pub(super) output_type: &'static str,
    /// The largest tensor of any layer.
    pub(super) largest: Bytes,
    /// Running totals of the layers' routed experts and of their other weights, from zero.
    pub(super) before: Vec<[Bytes; 2]>,
    pub(super) widths: Widths,
}

struct Sizer<'a> {
    mix: Mix,
    /// An imported file, whose average size stands in for the mix.
    stored: Option<&'a Stored>,
    largest: Bytes,
}

pub fn file(work: &Workload, settings: &Settings) -> File {
    let Workload { model, weights, .. } = *work;
    let stored = model.stored.as_ref();
    let stored = stored.filter(|stored| settings.quant.is_none() && stored.gguf.is_some());
    let quant = settings.quant.unwrap_or(match work.precision {
        Precision::Int4 => Quant::Q4_K_M,
        Precision::Int8 | Precision::Fp8 => Quant::Q8_0,
        Precision::Fp16 | Precision::AmpFp16 => Quant::F16,
        Precision::Fp32 => Quant::F32,
        _ => Quant::BF16,
    });
    let mut sizer = Sizer { mix: Mix::new(quant, model), stored, largest: Bytes::ZERO };

    let (mut input, mut output, mut copy) = (Bytes::ZERO, Bytes::ZERO, Bytes::ZERO);
    let mut parameters = Bytes::ZERO;
    for weight in &weights.root {
        let (mix, row) = (&sizer.mix, weight.shape.last());
        // Weights that are known only by their number are taken for matrices.
        let is_lump = row.axis == Axis::Parameters;
        let id = match (weight.role, weight.name.module) {
            (Role::Tower, _) => continue,
            _ if is_lump => mix.usual(),
            (Role::Vector, _) | (_, "embed_positions") => FLOAT,
            (_, "per_layer_model_projection") if !mix.is_float() => HALF,
            (Role::Output, _) => mix.output(),
            (Role::Embedding, _) if model.head.tied => mix.output(),
            _ => mix.usual(),
        };
        let bytes = sizer.size(id, if is_lump { 256 } else { row.size }, weight.elements());
        *(if weight.role == Role::Embedding { &mut input } else { &mut output }) += bytes;
        if model.head.tied && weight.name.module == "embed_tokens" {
            copy = bytes;
        }
        parameters += Bytes(weight.elements());
    }
    // conversion/llama.py stores that scaling as a tensor.
    if model.scales_each_frequency {
        let attention = model.layers.kinds().iter().find_map(Layer::attention);
        output += Bytes(attention.map_or(0, |attention| attention.head_dim / 2)) * 4;
    }
    sizer.largest = Bytes::ZERO;

    let (kinds, order) = (model.layers.kinds(), model.layers.order());
    let has_values = |kind: usize| match kinds[kind].mixer {
        Some(Mixer::Attention(attention)) => {
            !matches!(attention.qkv, Qkv::KeysAsValues | Qkv::QueriesOnly)
        }
        mixer => matches!(mixer, Some(Mixer::DeltaNet(_))),
    };
    let all_values = order.iter().filter(|&&kind| has_values(kind)).count() as u64;
    let (mut values, mut downs, is_sparse) = (0, 0, model.experts().is_some());
    let (mut sum, mut known) = ([Bytes::ZERO; 2], Vec::new());
    let mut before = vec![sum];
    for &kind in order {
        let types =
            [sizer.mix.value(values, all_values), sizer.mix.down(downs, order.len() as u64)];
        values += u64::from(has_values(kind));
        downs += u64::from(is_sparse || kinds[kind].mlp.is_some());
        let at = known.iter().position(|(key, _)| *key == (kind, types)).unwrap_or_else(|| {
            known.push(((kind, types), sizer.layer(&kinds[kind], &weights.kinds[kind], types)));
            known.len() - 1
        });
        let [experts, others, elements] = known[at].1;
        sum = [sum[0] + experts, sum[1] + others];
        parameters += elements;
        before.push(sum);
    }
    let mut bytes = input + output + sum[0] + sum[1];

    // An edited model is no longer the one in the file.
    let unedited = stored.filter(|stored| stored.parameters == parameters.0);
    if let Some((all, gguf)) = unedited.and_then(|own| Some((own.bytes, own.gguf.as_ref()?))) {
        sum = [Bytes::ZERO; 2];
        for (index, &[experts, others]) in gguf.layers.iter().enumerate() {
            sum = [sum[0] + experts, sum[1] + others];
            // Further layers predict extra tokens, and are not loaded.
            if let Some(total) = before.get_mut(index + 1) {
                *total = sum;
            }
        }
        (bytes, input) = (all, gguf.embedding + gguf.other_embeddings);
        output = all - input - sum[0] - sum[1];
        copy = if gguf.output == Bytes::ZERO { gguf.embedding } else { Bytes::ZERO };
    }
    let output_type = mix::format(mix::fitted(sizer.mix.output(), model.hidden)).0;
    File {
        quant: stored.is_none().then_some(quant),
        bytes,
        input,
        output: output + copy,
        copy,
        output_type: if stored.is_some() { "As in the file" } else { output_type },
        largest: sizer.largest,
        before,
        widths: Widths::of(model),
    }
}

impl Sizer<'_> {
    fn size(&mut self, id: u8, row: u64, elements: u64) -> Bytes {
        let (_, block, block_bytes) = mix::format(mix::fitted(id, row));
        let typed = Bytes(elements / block) * block_bytes;
        let bytes = self.stored.map_or(typed, |stored| stored.bytes_of(elements));
        self.largest = self.largest.max(bytes);
        bytes
    }

    /// The bytes of its routed experts and of the rest, and its parameters.
    fn layer(&mut self, layer: &Layer, weights: &[Weight], [value, down]: [u8; 2]) -> [Bytes; 3] {
        let mut sums = [Bytes::ZERO; 3];
        let (usual, stacked) = (self.mix.usual(), self.mix.quant.base());
        let attention = layer.attention();
        let is_transposed = attention.is_some_and(|it| it.qkv == Qkv::FusedTransposed);
        // conversion/gpt_oss.py repacks such experts, whatever type is asked of it.
        let keeps_mxfp4 = self.mix.is_float()
            && layer
                .formats
                .of(Role::Experts)
                .is_some_and(|format| format.label == Format::MXFP4.label);
        for weight in weights {
            let (name, shape, elements) = (weight.name.module, weight.shape, weight.elements());
            let row = if is_transposed { shape.dim(0) } else { shape.last() }.size;
            let id = match weight.role {
                Role::Vector | Role::Router => FLOAT,
                _ if elements == row => FLOAT,
                Role::Experts if keeps_mxfp4 || stacked == MXFP4 => MXFP4,
                _ if name.ends_with("down_proj") => down,
                Role::Value | Role::FusedQkv => value,
                Role::Key if attention.is_some() => self.mix.key(),
                Role::AttentionOutput => self.mix.attention_output(),
                _ if name.starts_with("in_proj_qkv") => value,
                _ => usual,
            };
            // The converter cuts some fused matrices in two.
            let bytes = match (layer.mixer, name) {
                (Some(Mixer::Latent(latent)), "kv_b_proj") => {
                    let keys = elements / (latent.plain_dim + latent.value_dim) * latent.plain_dim;
                    self.size(stacked, latent.plain_dim, keys)
                        + self.size(stacked, row, elements - keys)
                }
                (Some(Mixer::DeltaNet(net)), "in_proj_qkvz") => {
                    let gate = row.saturating_mul(net.value_heads * net.value_dim);
                    self.size(id, row, elements - gate) + self.size(usual, row, gate)
                }
                (_, "experts.gate_up_proj") => self.size(id, row, elements / 2) * 2,
                _ => self.size(id, row, elements),
            };
            sums[usize::from(!name.starts_with("experts."))] += bytes;
            sums[2] += Bytes(elements);
        }
        sums
    }
}
