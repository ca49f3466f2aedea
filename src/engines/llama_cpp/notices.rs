//! What a plan assumed or replaced.

use super::widths::Widths;
use super::{CELL_PADDING, Plan, Quant, Release, Settings, gpus_used};
use crate::choice::Choice;
use crate::engines::Workload;
use crate::hardware::Generation;
use crate::model::Layer;
use crate::units::count::grouped;

pub fn notices(work: &Workload, settings: &Settings, plan: &Plan) -> Vec<String> {
    let (model, mut notices) = (work.model, Vec::new());
    let mut say = |applies: bool, words: &[&str]| notices.extend(applies.then(|| words.concat()));
    let (widths, has_experts) = (Widths::of(model), model.experts().is_some());

    let is_lean = settings.release >= Release::LEAN;
    let rules = if is_lean { "servers since June 2026, from source." } else { "b9222." };
    say(settings.release != Release::MEASURED, &["This build is given the rules of ", rules]);
    if let Some(quant) = plan.quant {
        let is_suggested = settings.quant.is_none();
        say(is_suggested, &["The GGUF is taken to be ", quant.id(), ", after the precision."]);
        say(
            !is_suggested && model.is_quantised(),
            &["The weights are quantised afresh, from 16 bits."],
        );
        say(quant == Quant::MXFP4_MOE && !has_experts, &["With no experts, MXFP4_MOE is Q8_0."]);
    }
    let longest = model.context.unwrap_or(u64::MAX);
    say(
        plan.slot_context.min(work.seq) > longest,
        &[
            "The context is beyond the model's ",
            &grouped(longest),
            " tokens: llama-server allocates it all, but caps each slot there.",
        ],
    );
    say(
        plan.slot_context < work.seq.next_multiple_of(CELL_PADDING),
        &["The slots share the context: each has ", &grouped(plan.slot_context), " tokens."],
    );
    say(settings.ubatch > work.seq, &["The micro-batch is cut to the context."]);
    let has_window = |layer: &Layer| layer.attention().is_some_and(|it| it.window.is_some());
    say(
        widths.window.is_none() && model.layers.kinds().iter().any(has_window),
        &["llama.cpp ignores this model's sliding window."],
    );
    say(settings.cpu_moe > 0 && !has_experts, &["This model has no experts to keep on the CPU."]);
    let gpus = gpus_used(work);
    say(gpus < work.gpus, &["llama.cpp can use only ", &grouped(gpus), " of these GPUs."]);
    say(
        work.card.generation == Generation::Apple,
        &["Host memory is the same RAM, so layers left on the CPU count too."],
    );
    say(widths.is_unmeasured, &["For layers of this kind the compute buffer is less certain."]);
    notices
}
