//! A model's weights are those that its forward pass meets, so their names and shapes are
//! written once.

use super::{Call, Job, Kernel, Packing, Pass, Purpose};
use crate::hardware::Generation;
use crate::model::{Architecture, Role};
use crate::units::Dtype;

/// Tied weights count once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub total: u64,
    /// Without vision and audio towers.
    pub text: u64,
    /// Without the experts that a token does not use, either.
    pub active: u64,
}

pub fn count(model: &Architecture) -> Counts {
    let job = Job {
        model,
        batch: 1,
        seq: 1,
        kernel: Kernel::Sdpa,
        generation: Generation::Hopper,
        packing: Packing::None,
    };
    let call = Call { job, dtype: Dtype::Bf16, autocast: None, purpose: Purpose::Prefill };
    let mut counts = Counts::default();
    let mut add = |pass: Pass, copies: u64, (used, experts): (u64, u64)| {
        for weight in pass.parameters.iter().map(|parameter| parameter.weight) {
            let total = weight.elements().saturating_mul(copies);
            let text = if weight.role == Role::Tower { 0 } else { total };
            let active = if weight.role == Role::Experts {
                (text / experts).saturating_mul(used)
            } else {
                text
            };
            counts.total = counts.total.saturating_add(total);
            counts.text = counts.text.saturating_add(text);
            counts.active = counts.active.saturating_add(active);
        }
    };
    add(Pass::root(&call, false), 1, (1, 1));
    for (kind, layer) in model.layers.kinds().iter().enumerate() {
        let share = layer.experts().map_or((1, 1), |experts| (experts.per_token, experts.count));
        add(Pass::layer(&call, layer, false), model.layers.count_of(kind), share);
    }
    counts
}
