//! FSDP2, with each layer and the root as a group: shards at rest, whole weights while in use
//! (torch 2.11, distributed/fsdp/_fully_shard). ZeRO-2 and HSDP are settings of it.

use super::Placement;
use crate::forward::{Parameter, Pass};
use crate::ledger::Stage::*;
use crate::ledger::{At, Axis, Category, Form, Name, Tensor};
use crate::parallel::Strategy;

/// In `Reduce`, the gradients are first packed, then freed as their shard arrives.
const PACKING: At = Reduce.at(0);
const SCATTERING: At = Reduce.at(1);

pub(super) fn layer(pass: Pass, placement: &Placement) -> Vec<Tensor> {
    let (mut tensors, parameters) = sharded(pass, placement);
    let (gathered, buffer) = gathered(&parameters, placement);
    // The buffer is freed only once the next group's has been unpacked.
    tensors.extend(buffer.map(|buffer| buffer.living(Gather.start(), JustRan.end())));
    if placement.layout.strategy() == Strategy::Zero2 {
        tensors.extend(gathered.map(|weight| weight.living(Gather.start(), Backward.end())));
    } else {
        for weight in gathered {
            tensors.push(weight.living(Gather.start(), Forward.end()));
            tensors.push(weight.living(Regather.start(), Backward.end()));
        }
        tensors.extend(buffer.map(|buffer| buffer.living(Prefetched.start(), Regather.end())));
    }
    tensors
}

/// The root stays gathered from the start of the forward pass to the end of the backward pass.
pub(super) fn root(pass: Pass, placement: &Placement) -> Vec<Tensor> {
    let (mut tensors, parameters) = sharded(pass, placement);
    let (weights, buffer) = gathered(&parameters, placement);
    tensors.extend(weights.map(|weight| weight.living(Forward.start(), Backward.end())));
    tensors.extend(buffer.map(|buffer| buffer.living(Forward.start(), JustRan.end())));
    tensors
}

/// The pass's own tensors, the shards, and the reduce-scatter of the gradients.
fn sharded(pass: Pass, placement: &Placement) -> (Vec<Tensor>, Vec<Parameter>) {
    let Pass { mut tape, parameters, .. } = pass;
    let (mut last_gradient, mut learned) = (None, Vec::with_capacity(parameters.len()));
    for parameter in &parameters {
        if let Some(gradient) = tape.grad(parameter.var) {
            tape.keep(gradient, PACKING);
            tape.tensor_mut(gradient).category = Category::Buffers;
            last_gradient = Some(gradient);
            learned.push(parameter);
        }
    }
    // A loop variable of `foreach_reduce` still refers to it.
    last_gradient.into_iter().for_each(|gradient| tape.keep(gradient, SCATTERING));

    let shards = placement.layout.shards();
    let at_rest =
        |parameter: &Parameter| parameter.tensor(placement.master.unwrap_or(parameter.dtype));
    let mut tensors = tape.into_tensors();
    for parameter in &parameters {
        let shard = with_rows(at_rest(parameter), |rows| rows.div_ceil(shards));
        tensors.push(shard);
        parameter.add_companions(&mut tensors);
        if learned.iter().any(|other| other.var == parameter.var) {
            let (name, category) = (shard.name.as_form(Form::Gradient), Category::Gradients);
            tensors.push(Tensor { name, category, born: SCATTERING, ..shard });
            placement.optimizer.add_tensors(&shard, &mut tensors);
        }
    }
    let gradients = learned.iter().map(|parameter| padded(at_rest(parameter), shards));
    let input =
        Tensor::flat(Name::new("FSDP", "reduce-scatter input"), Category::Buffers, gradients);
    tensors.extend(input.map(|input| input.living(PACKING, JustReduced.end())));
    (tensors, parameters)
}

/// The whole weights, and the flat buffer that they arrive in.
fn gathered<'a>(
    parameters: &'a [Parameter],
    placement: &Placement,
) -> (impl Iterator<Item = Tensor> + use<'a>, Option<Tensor>) {
    let shards = placement.layout.shards();
    // A tower's layers are groups of their own, which text never gathers.
    let used = parameters.iter().filter(|parameter| !parameter.is_own_group);
    let weights = used.map(move |parameter| {
        let weight = padded(parameter.tensor(parameter.dtype), shards);
        Tensor { name: weight.name.as_form(Form::Gathered), category: Category::Buffers, ..weight }
    });
    let buffer =
        Tensor::flat(Name::new("FSDP", "all-gather buffer"), Category::Buffers, weights.clone());
    (weights, buffer.filter(|_| shards > 1))
}

/// Shards are cut along the first dimension, which is padded until they are equal.
fn padded(tensor: Tensor, shards: u64) -> Tensor {
    with_rows(tensor, |rows| rows.next_multiple_of(shards))
}

fn with_rows(tensor: Tensor, rows: impl Fn(u64) -> u64) -> Tensor {
    let first = tensor.shape.dim(0);
    let size = rows(first.size);
    let axis = if size == first.size { first.axis } else { Axis::Rows };
    Tensor { shape: tensor.shape.with(0, axis.of(size)), ..tensor }
}
