//! One GPU, DDP and ZeRO-1: every GPU holds every weight and every gradient.

use super::Placement;
use crate::forward::{Parameter, Pass};
use crate::ledger::{Category, Name, Stage, Tensor};
use crate::parallel::Strategy;

pub(super) fn tensors(pass: Pass, placement: &Placement) -> Vec<Tensor> {
    let Pass { mut tape, parameters, .. } = pass;
    let mut states = Vec::with_capacity(2 * parameters.len());
    for parameter in &parameters {
        let weight = parameter.tensor(parameter.dtype);
        states.push(weight);
        parameter.add_companions(&mut states);
        if let Some(gradient) = tape.grad(parameter.var) {
            tape.keep(gradient, Stage::Update.start());
            if placement.layout.strategy() != Strategy::Zero1 {
                placement.optimizer.add_tensors(&weight, &mut states);
            }
        }
    }
    let mut tensors = tape.into_tensors();
    tensors.append(&mut states);
    if placement.layout.gpus() > 1 {
        tensors.extend(buckets(&parameters));
    }
    tensors
}

/// DDP copies the gradients into flat buckets, which it keeps between steps.
fn buckets(parameters: &[Parameter]) -> Option<Tensor> {
    let trainable = parameters.iter().filter(|parameter| parameter.trainable);
    let gradients = trainable.map(|parameter| parameter.tensor(parameter.dtype));
    Tensor::flat(Name::new("DDP", "gradient buckets"), Category::Buffers, gradients)
}
