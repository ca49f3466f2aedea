//! One GPU, DDP and ZeRO-1: every GPU holds every weight and every gradient.

use super::Placement;
use crate::forward::{Parameter, Pass};
use crate::ledger::{Category, Name, Stage, Tensor};
use crate::parallel::Strategy;

pub(super) fn tensors(pass: Pass, placement: &Placement) -> Vec<Tensor> {
    let Pass { mut tape, parameters, .. } = pass;
    for gradient in parameters.iter().map(|parameter| parameter.var) {
        if let Some(gradient) = tape.grad(gradient) {
            tape.keep(gradient, Stage::Update.start());
        }
    }
    let mut tensors = tape.into_tensors();
    for parameter in &parameters {
        let weight = parameter.tensor(parameter.dtype);
        tensors.push(weight);
        tensors.extend(parameter.scales());
        if parameter.trainable && placement.layout.strategy() != Strategy::Zero1 {
            placement.optimizer.add_tensors(&weight, &mut tensors);
        }
    }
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
