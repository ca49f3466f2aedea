//! What a recipe can add to any scheme: offloaded activations, DPO's reference model, a
//! pipeline's buffers.

use super::placement::{Placed, Placement};
use super::{Objective, place};
use crate::forward::{Call, Ends, Part, Recording, Setup};
use crate::ledger::Stage::*;
use crate::ledger::{Block, Category, Form, Name, Tensor};
use crate::model::Layer;
use crate::parallel::Pipeline;
use crate::units::Bytes;

impl Placed {
    /// A layer's saved tensors leave while the next layer runs, and return while that one runs backward.
    pub(super) fn offload_activations(&mut self) {
        let mut returned = Vec::new();
        for tensor in self.gpu.iter_mut().filter(|tensor| tensor.is_saved()) {
            self.host.push(*tensor);
            returned.push(Tensor { born: Prefetched.start(), ..*tensor });
            tensor.last = JustRan.end();
        }
        self.gpu.append(&mut returned);
    }

    /// Under LoRA the reference model is the base, with its adapters off.
    pub(super) fn add_reference_weights(&mut self, placement: &Placement) {
        if placement.recipe.objective == Objective::Dpo && !placement.recipe.adapts() {
            for tensors in [&mut self.gpu, &mut self.host] {
                let weights = tensors.iter().filter(|tensor| tensor.category == Category::Weights);
                let copies: Vec<_> =
                    weights.map(|it| it.twin(Form::Reference, it.category)).collect();
                tensors.extend(copies);
            }
        }
    }
}

/// The most that the reference model's pass holds. TRL 1.21 runs it after the policy's, with all
/// that the policy saved still live.
pub(super) fn reference_pass(layers: &[Layer], ends: Ends, placement: &Placement) -> Vec<Tensor> {
    let setup = Setup { is_frozen: true, lora: None, ..placement.call.setup };
    let call = Call { setup, ..placement.call };
    let working = |part: Part, stages: &[_]| -> Vec<Tensor> {
        let mut tensors = place(Recording::new(&call, part), placement).0.gpu;
        tensors.retain(|tensor| tensor.category != Category::Weights);
        let block = Block::new(tensors);
        let stage =
            stages.iter().copied().max_by_key(|&stage| block.bytes(stage)).unwrap_or(Forward);
        block.live(stage).copied().collect()
    };
    let root = Part::Root { ends, first_layer_keeps_input: false };
    let size = |tensors: &Vec<Tensor>| tensors.iter().map(Tensor::bytes).sum::<Bytes>();
    let in_layers = layers.iter().map(|layer| {
        working(Part::Layer { layer: *layer, input_needs_grad: false }, &[Gather, Forward])
    });
    let mut in_layer = in_layers.max_by_key(size).unwrap_or_default();
    in_layer.extend(working(root, &[Waiting]));
    let fullest = std::cmp::max_by_key(in_layer, working(root, &[Head]), size);
    fullest
        .iter()
        .map(|it| it.twin(Form::Reference, it.category).living(Saved.at(1), Saved.at(1)))
        .collect()
}

/// A stage keeps a buffer to receive each micro-batch's input and one for its gradient (torch 2.11,
/// distributed/pipelining/stage.py).
pub(super) fn receive_buffers(pipeline: &Pipeline, ends: Ends, call: &Call) -> Tensor {
    let each = 2 * pipeline.runs_a_stage() - u64::from(ends.embedding) - u64::from(ends.head);
    let copies = u32::try_from(each * pipeline.micro_batches).unwrap_or(u32::MAX);
    let name = Name::new("pipeline", "receive buffers");
    Tensor::resident(name, Category::Buffers, call.stream(), call.dtype).times(copies)
}
