//! One training step under PyTorch, transformers and peft: forward, backward, update.

mod fsdp;
mod optimizer;
mod replicated;

pub use optimizer::Optimizer;

use crate::choice::choices;
use crate::forward::{Call, Job, Lora, Pass, Purpose, Targets};
use crate::ledger::{Block, Ledger};
use crate::model::quant;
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

    let layers = &job.model.layers;
    let mut order = layers.order().to_vec();
    let mut passes: Vec<_> =
        layers.kinds().iter().map(|kind| Pass::layer(&call, kind, true)).collect();
    if !passes.iter().any(Pass::learns) {
        return Err(
            "This model has none of the layers that LoRA is to adapt. Choose other targets.",
        );
    }
    if !call.first_input_needs_grad() {
        // Up to the first adapter, no layer's input needs a gradient.
        let mut variants = vec![None; passes.len()];
        for kind in &mut order {
            *kind = *variants[*kind].get_or_insert_with(|| {
                passes.push(Pass::layer(&call, &layers.kinds()[*kind], false));
                passes.len() - 1
            });
            if passes[*kind].learns() {
                break;
            }
        }
    }
    let root = Pass::root(&call, passes[order[0]].keeps_input);

    let root = if layout.is_fully_sharded() {
        fsdp::root(root, &placement)
    } else {
        let partition = (layout.strategy() == Strategy::Zero1)
            .then(|| optimizer::partitioned(&root, &passes, &order, &placement));
        let mut tensors = replicated::tensors(root, &placement);
        tensors.extend(partition.into_iter().flatten());
        tensors
    };
    let layer = if layout.is_fully_sharded() { fsdp::layer } else { replicated::tensors };
    let kinds = passes.into_iter().map(|pass| Block::new(layer(pass, &placement))).collect();
    Ok(Ledger::new(Block::new(root), kinds, order, true))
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
