//! One training step under PyTorch, transformers and peft: forward, backward, update.

mod fsdp;
mod optimizer;
mod replicated;

pub use optimizer::Optimizer;

use crate::choice::choices;
use crate::forward::{Call, Job, Lora, Parameter, Pass, Purpose, Targets};
use crate::ledger::{Block, Ledger};
use crate::model::{Layer, quant};
use crate::parallel::{Layout, Strategy};
use crate::precision::Precision;
use crate::units::Dtype;

choices! {
    Tuning {
        Full = "full", "Full";
        Lora = "lora", "LoRA";
        /// LoRA on a 4-bit base, whatever the precision says.
        Qlora = "qlora", "QLoRA";
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    pub optimizer: Optimizer,
    pub tuning: Tuning,
    pub rank: u64,
    pub targets: Targets,
    pub checkpointing: bool,
}

/// What decides where a block's weights, gradients and optimizer state live.
struct Placement {
    layout: Layout,
    optimizer: Optimizer,
    /// The type of the shards, where it is not the type that the forward pass reads.
    master: Option<Dtype>,
}

/// What remains to be known of a layer's pass once it is a block.
struct Run {
    layer: Layer,
    input_needs_grad: bool,
    learns: bool,
    keeps_input: bool,
    /// Only for ZeRO-1.
    parameters: Vec<Parameter>,
}

impl Recipe {
    /// Quantised weights have no gradient, so only adapters beside them can be trained.
    pub fn can_train(&self, precision: Precision) -> bool {
        precision.format().is_none() || (self.tuning != Tuning::Full && precision != Precision::Fp8)
    }
}

/// The error is a sentence.
pub fn ledger(
    job: Job,
    precision: Precision,
    recipe: &Recipe,
    layout: Layout,
) -> Result<Ledger, &'static str> {
    // Without shards to cast as they are gathered, mixed precision is autocast.
    let casts_shards = precision == Precision::Mixed && layout.is_fully_sharded();
    let call = call(job, precision, recipe, casts_shards);
    let master = casts_shards.then_some(Dtype::F32);
    let placement = Placement { layout, optimizer: recipe.optimizer, master };

    let is_zero1 = layout.strategy() == Strategy::Zero1;
    let place = if layout.is_fully_sharded() { fsdp::layer } else { replicated::tensors };
    let mut blocks = Vec::new();
    let mut runs: Vec<Run> = Vec::new();
    // One tape at a time, so that each reuses the last one's memory.
    let mut run = |runs: &mut Vec<Run>, layer: &Layer, input_needs_grad| {
        let layer = call.as_trained(layer);
        let is_same = |run: &Run| run.input_needs_grad == input_needs_grad && run.layer == layer;
        runs.iter().position(is_same).unwrap_or_else(|| {
            let pass = Pass::layer(&call, &layer, input_needs_grad);
            let parameters = if is_zero1 { pass.parameters.clone() } else { Vec::new() };
            runs.push(Run {
                layer,
                input_needs_grad,
                learns: pass.learns(),
                keeps_input: pass.keeps_input,
                parameters,
            });
            blocks.push(Block::new(place(pass, &placement)));
            blocks.len() - 1
        })
    };

    let layers = &job.model.layers;
    let usual: Vec<_> = layers.kinds().iter().map(|layer| run(&mut runs, layer, true)).collect();
    if !runs.iter().any(|run| run.learns) {
        return Err(
            "This model has none of the layers that LoRA is to adapt. Choose other targets.",
        );
    }
    let mut order: Vec<_> = layers.order().iter().map(|&kind| usual[kind]).collect();
    if !call.first_input_needs_grad() {
        // Up to the first adapter, no layer's input needs a gradient.
        for (block, &kind) in order.iter_mut().zip(layers.order()) {
            *block = run(&mut runs, &layers.kinds()[kind], false);
            if runs[*block].learns {
                break;
            }
        }
    }

    let root = Pass::root(&call, runs[order[0]].keeps_input);
    let root = if layout.is_fully_sharded() {
        fsdp::root(root, &placement)
    } else {
        let partition = is_zero1.then(|| optimizer::partitioned(&root, &runs, &order, &placement));
        let mut tensors = replicated::tensors(root, &placement);
        tensors.extend(partition.into_iter().flatten());
        tensors
    };
    Ok(Ledger::new(Block::new(root), blocks, order, true))
}

fn call<'a>(job: Job<'a>, precision: Precision, recipe: &Recipe, casts_shards: bool) -> Call<'a> {
    let compute = precision.compute();
    // peft's `prepare_model_for_kbit_training` raises what bitsandbytes left alone to fp32.
    let is_raised = job.format().is_some_and(|format| format.kernel != quant::Kernel::Unpack);
    let autocasts = is_raised || (precision.has_master_weights() && !casts_shards);
    let lora = (recipe.tuning != Tuning::Full).then_some(Lora {
        rank: recipe.rank,
        targets: recipe.targets,
        dtype: if casts_shards { compute } else { Dtype::F32 },
    });
    Call {
        job,
        dtype: if autocasts { Dtype::F32 } else { compute },
        autocast: autocasts.then_some(compute),
        purpose: Purpose::Train { lora, checkpointing: recipe.checkpointing },
    }
}
