//! What an optimizer keeps between steps, and what it needs during one.

use super::{Placement, Run};
use crate::choice::choices;
use crate::forward::Pass;
use crate::ledger::{Axis, Category, Form, Name, Shape, Stage, Tensor};

choices! {
    Optimizer {
        AdamW = "adamw", "AdamW, fused";
        AdamWForeach = "adamw-foreach", "AdamW, foreach";
        Sgd = "sgd", "SGD, no momentum";
    }
}

impl Optimizer {
    /// Its tensors for one weight, or for one shard of it. They have the weight's type.
    pub(super) fn add_tensors(self, weight: &Tensor, tensors: &mut Vec<Tensor>) {
        let (states, temporaries) = match self {
            Self::AdamW => (2, 0),
            Self::AdamWForeach => (2, 1),
            Self::Sgd => (0, 0),
        };
        let like = |form, category| Tensor { name: weight.name.as_form(form), category, ..*weight };
        if states > 0 {
            tensors.push(like(Form::OptimizerState, Category::Optimizer).times(states));
        }
        if temporaries > 0 {
            let update = Stage::Update.start();
            tensors.push(
                like(Form::Scratch, Category::Buffers).times(temporaries).living(update, update),
            );
        }
    }
}

/// ZeRO-1: the optimizer's tensors on the fullest rank of a `ZeroRedundancyOptimizer`.
pub(super) fn partitioned(
    root: &Pass,
    kinds: &[Run],
    order: &[usize],
    placement: &Placement,
) -> Vec<Tensor> {
    let layers = |kind| order.iter().filter(|&&other| other == kind).count() as u64;
    let blocks = kinds.iter().enumerate().map(|(kind, run)| (&run.parameters, layers(kind)));
    let (mut sizes, mut dtype) = (Vec::new(), root.call.dtype);
    for (parameters, count) in blocks.chain([(&root.parameters, 1)]) {
        for parameter in parameters.iter().filter(|parameter| parameter.trainable) {
            dtype = parameter.dtype;
            add_sorted(&mut sizes, parameter.weight.elements(), count);
        }
    }
    let shape = Shape::new(&[Axis::Parameters.of(fullest_rank(&sizes, placement.layout.shards()))]);
    let owned = Tensor::resident(Name::new("ZeRO-1", "partition"), Category::Weights, shape, dtype);
    let mut tensors = Vec::new();
    placement.optimizer.add_tensors(&owned, &mut tensors);
    tensors
}

/// Whole tensors go, largest first, each to the rank that has least
/// (torch 2.11, distributed/optim/zero_redundancy_optimizer.py, `_partition_parameters`).
fn fullest_rank(sizes: &[(u64, u64)], ranks: u64) -> u64 {
    let mut loads = vec![(0, ranks)];
    for &(size, mut left) in sizes.iter().rev() {
        while left > 0 {
            let (load, ranks) = loads.remove(0);
            let served = ranks.min(left);
            add_sorted(&mut loads, load, ranks - served);
            add_sorted(&mut loads, size.saturating_add(load), served);
            left -= served;
        }
    }
    loads.last().map_or(0, |&(load, _)| load)
}

/// Adds to a tally of `(value, how many)` that is kept in rising order.
fn add_sorted(tally: &mut Vec<(u64, u64)>, value: u64, count: u64) {
    match tally.binary_search_by_key(&value, |row| row.0) {
        Ok(index) => tally[index].1 += count,
        Err(index) if count > 0 => tally.insert(index, (value, count)),
        Err(_) => {}
    }
}
