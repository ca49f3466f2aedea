//! What an estimate assumes or replaces, in sentences.

use super::{Estimate, Scenario};
use crate::choice::Choice;
use crate::forward::Kernel;
use crate::hardware::Generation;
use crate::import::Origin;
use crate::model::{Experts, Mlp, Role};
use crate::precision::Precision;
use crate::units::count::{grouped, plural};

type Check = fn(&Scenario, &Estimate) -> Option<String>;

pub fn notices(scenario: &Scenario, estimate: &Estimate) -> Vec<String> {
    let checks: [Check; 8] = [
        untrainable,
        typical_shape,
        beyond_context,
        other_precision,
        other_kernel,
        unquantised_experts,
        padded_experts,
        rocm,
    ];
    checks.iter().filter_map(|check| check(scenario, estimate)).collect()
}

fn untrainable(scenario: &Scenario, estimate: &Estimate) -> Option<String> {
    estimate.ledger.is_none().then(|| match scenario.precision {
        Precision::Fp8 => {
            "FP8 training is not modelled, so these figures are the rule of thumb alone. \
                           It keeps 16-bit or 32-bit weights, so BF16 or Mixed is much nearer."
                .to_owned()
        }
        precision => format!(
            "{} weights cannot be trained in full, so these figures are the rule of thumb alone. \
             Train LoRA adapters on the quantised base instead.",
            precision.label()
        ),
    })
}

fn typical_shape(scenario: &Scenario, _: &Estimate) -> Option<String> {
    let model = scenario.model.architecture();
    (*scenario.model.origin() == Origin::Typical).then(|| {
        format!(
            "Only the size is known, so a typical shape like Llama's is assumed: {} of width {} and a \
             vocabulary of {}.",
            plural(model.layers.count(), "layer"),
            grouped(model.hidden),
            grouped(model.vocab)
        )
    })
}

fn beyond_context(scenario: &Scenario, _: &Estimate) -> Option<String> {
    let model = scenario.model.architecture();
    let context = model.context.filter(|&context| scenario.seq > context)?;
    let outcome = match model.embedding.positions {
        Some(_) => "It has no positions beyond that, so it would stop with an error.",
        None => "The memory is counted all the same.",
    };
    Some(format!(
        "This model is built for sequences of up to {} tokens. {outcome}",
        grouped(context)
    ))
}

fn other_precision(scenario: &Scenario, estimate: &Estimate) -> Option<String> {
    let (asked, loaded) = (scenario.precision, scenario.loaded_precision());
    match estimate.layout {
        Some(layout) => (loaded == Precision::Mixed && !layout.is_fully_sharded()).then(|| {
            "With nothing sharded, mixed precision is counted as fp32 weights under bf16 autocast.".to_owned()
        }),
        None if asked == loaded => None,
        None if asked == Precision::Fp8 => {
            Some("This card has no FP8, so transformers unpacks the weights to BF16.".to_owned())
        }
        None => Some(format!("{} is for training, so {} is counted.", asked.label(), loaded.label())),
    }
}

fn other_kernel(scenario: &Scenario, _: &Estimate) -> Option<String> {
    (scenario.kernel == Kernel::Flash && scenario.usable_kernel() != Kernel::Flash).then(|| {
        "FlashAttention needs 16-bit arithmetic and a card from Ampere on, so SDPA is counted."
            .to_owned()
    })
}

fn unquantised_experts(scenario: &Scenario, estimate: &Estimate) -> Option<String> {
    estimate.ledger.as_ref().and(experts(scenario))?;
    let quant = scenario.loaded_precision().quant()?;
    (!quant.converts(Role::Experts)).then(|| {
        "bitsandbytes does not quantise transformers' stacked experts, which are most of this model.".to_owned()
    })
}

fn padded_experts(scenario: &Scenario, estimate: &Estimate) -> Option<String> {
    let layout = estimate.layout.filter(|layout| layout.is_fully_sharded())?;
    let count = experts(scenario)?.count;
    let padded = count.next_multiple_of(layout.shards());
    (padded > count).then(|| {
        format!(
            "FSDP cuts stacked experts by expert, so it pads {} to {}. HSDP with a group size that \
             divides {0} avoids that.",
            grouped(count),
            grouped(padded)
        )
    })
}

fn rocm(scenario: &Scenario, _: &Estimate) -> Option<String> {
    (scenario.card.generation == Generation::Amd)
        .then(|| "The kernels and allowances are CUDA's; none was checked under ROCm.".to_owned())
}

fn experts(scenario: &Scenario) -> Option<Experts> {
    scenario.model.architecture().layers.kinds().iter().find_map(|layer| match layer.mlp {
        Mlp::Experts(experts) => Some(experts),
        Mlp::Dense(_) => None,
    })
}
