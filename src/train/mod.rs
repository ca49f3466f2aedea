//! One training step: forward, backward, update.

mod deepspeed;
mod extras;
mod fsdp;
mod fsdp1;
mod limits;
mod optimizer;
mod placement;
mod recipe;
mod replicated;
mod zero1;

use std::sync::Arc;

pub use optimizer::Optimizer;
pub use placement::{Placement, Scheme};
pub use recipe::{Framework, FsdpVersion, Objective, Offload, Recipe, Trainer, Tuning};

use self::placement::Placed;
use crate::forward::{Ends, Job, Parameter, Part, Recording, Recordings};
use crate::ledger::{Block, Ledger};
use crate::model::Layer;
use crate::parallel::{Layout, Pipeline, PipelineStage, Strategy};
use crate::precision::Precision;

/// The step of one GPU in a pipeline stage. Without a pipeline there is one stage.
#[derive(Clone, Debug)]
pub struct Step {
    pub ledger: Ledger,
    /// What that GPU keeps in the host's memory, if anything.
    pub host: Option<Ledger>,
    pub stage: PipelineStage,
}

/// A job, with each kind of its layers run once.
pub struct Training<'a> {
    placement: Placement<'a>,
    recordings: Option<&'a Recordings>,
    pipeline: Pipeline,
    kinds: Vec<Kind>,
    /// For each kind: on the GPU, and on the host.
    blocks: [Vec<Arc<Block>>; 2],
    /// The kind of each layer.
    order: Vec<usize>,
}

/// What remains to be known of a layer's pass once it is a block.
struct Kind {
    layer: Layer,
    input_needs_grad: bool,
    learns: bool,
    keeps_input: bool,
    parameters: Vec<Parameter>,
}

/// All the parameters of one GPU's part of the model.
struct Census<'a> {
    root: &'a [Parameter],
    kinds: &'a [Kind],
    order: &'a [usize],
}

impl<'a> Training<'a> {
    /// The error is a sentence. `recordings` are worth keeping if the job is to be laid out again.
    pub fn new(
        job: Job<'a>,
        precision: Precision,
        recipe: &Recipe,
        layout: Layout,
        recordings: Option<&'a Recordings>,
    ) -> Result<Self, String> {
        let pipeline = recipe.pipeline(job.batch);
        limits::check(&job, layout.degrees(), &pipeline)?;
        let placement = Placement::new(job, precision, recipe, layout);
        let mut training = Self {
            placement,
            recordings,
            pipeline,
            kinds: Vec::new(),
            blocks: Default::default(),
            order: Vec::new(),
        };

        let layers = &job.model.layers;
        let usual: Vec<_> = layers.kinds().iter().map(|layer| training.run(layer, true)).collect();
        if !training.kinds.iter().any(|kind| kind.learns) {
            return Err(
                "This model has none of the layers that LoRA is to adapt. Choose other targets."
                    .to_owned(),
            );
        }
        training.order = layers.order().iter().map(|&kind| usual[kind]).collect();
        if !training.placement.call.first_input_needs_grad() {
            // Up to the first adapter, no layer's input needs a gradient.
            for (index, &kind) in layers.order().iter().enumerate() {
                let kind = training.run(&layers.kinds()[kind], false);
                training.order[index] = kind;
                if training.kinds[kind].learns {
                    break;
                }
            }
        }
        Ok(training)
    }

    pub fn fullest(&self) -> Step {
        self.steps(false)
            .into_iter()
            .rev()
            .max_by_key(|step| step.ledger.peak_bytes())
            .expect("a stage")
    }

    pub fn every_stage(&self) -> Vec<Step> {
        self.steps(true)
    }

    /// A stage with the layers of an earlier one holds no more, so it is needed only to be shown.
    fn steps(&self, all: bool) -> Vec<Step> {
        let mut roots: Vec<(Ends, [Option<Arc<Block>>; 2])> = Vec::new();
        let (mut steps, mut previous) = (Vec::new(), None);
        for index in 0..self.pipeline.stages {
            let stage = self.pipeline.stage(index, self.order.len() as u64);
            let ends = Ends { embedding: index == 0, head: index + 1 == self.pipeline.stages };
            let runs = stage.layers.clone().map(|run| &self.order[run]);
            if previous.replace((ends, runs)) == Some((ends, runs)) && !all {
                continue;
            }
            let order = runs.concat();
            if roots.last().is_none_or(|root| root.0 != ends) {
                roots.push((ends, self.root(ends, &order)));
            }
            let [gpu, host] = [0, 1].map(|side| {
                let root = roots[roots.len() - 1].1[side].clone()?;
                Some(Ledger::of_step(root, &self.blocks[side], order.clone(), stage.in_flight))
            });
            steps.extend(gpu.map(|ledger| Step { ledger, host, stage }));
        }
        steps
    }

    /// The layer's kind. One tape is made at a time, so that each reuses the last one's memory.
    fn run(&mut self, layer: &Layer, input_needs_grad: bool) -> usize {
        let placement = &self.placement;
        let layer = placement.call.as_trained(layer);
        let is_same =
            |kind: &Kind| kind.input_needs_grad == input_needs_grad && kind.layer == layer;
        if let Some(known) = self.kinds.iter().position(is_same) {
            return known;
        }
        let pass = self.pass(Part::Layer { layer, input_needs_grad });
        let (learns, keeps_input) = (pass.learns(), pass.keeps_input);
        let (mut placed, parameters) = place(pass, placement);
        placed.add_reference_weights(placement);
        if placement.recipe.offload_activations {
            placed.offload_activations();
        }
        self.blocks[0].push(Arc::new(Block::new(placed.gpu)));
        self.blocks[1].extend(placement.uses_host().then(|| Arc::new(Block::new(placed.host))));
        self.kinds.push(Kind { layer, input_needs_grad, learns, keeps_input, parameters });
        self.kinds.len() - 1
    }

    fn pass(&self, part: Part) -> Recording {
        let call = &self.placement.call;
        self.recordings.map_or_else(|| Recording::new(call, part), |known| known.of(call, part))
    }

    fn root(&self, ends: Ends, order: &[usize]) -> [Option<Arc<Block>>; 2] {
        let placement = &self.placement;
        let first_layer_keeps_input =
            order.first().is_some_and(|&kind| self.kinds[kind].keeps_input);
        let (mut placed, parameters) =
            place(self.pass(Part::Root { ends, first_layer_keeps_input }), placement);
        placed.add_reference_weights(placement);
        let census = Census { root: &parameters, kinds: &self.kinds, order };
        match placement.scheme {
            Scheme::DeepSpeed => deepspeed::add_partitions(&census, placement, &mut placed),
            scheme => {
                if scheme == Scheme::Replicated && placement.layout.strategy() == Strategy::Zero1 {
                    zero1::add_partition(&census, placement, &mut placed);
                }
                let mut weights =
                    census.trainable().map(|(it, _)| (placement.at_rest(it), it.weight.role));
                placement.add_scratch(&mut weights, &mut placed);
            }
        }
        if placement.recipe.objective == Objective::Dpo {
            let layers: Vec<_> = self.kinds.iter().map(|kind| kind.layer).collect();
            placed.gpu.extend(extras::reference_pass(&layers, ends, placement));
        }
        if self.pipeline.stages > 1 {
            placed.gpu.push(extras::receive_buffers(&self.pipeline, ends, &placement.call));
        }
        [Some(placed.gpu), placement.uses_host().then_some(placed.host)]
            .map(|side| side.map(Block::new).map(Arc::new))
    }
}

/// A pass's tensors with its weights, gradients and optimizer state; and its parameters.
fn place(pass: Recording, placement: &Placement) -> (Placed, Vec<Parameter>) {
    let Recording { tape, parameters, input, .. } = pass;
    let placed = match (placement.scheme, input) {
        (Scheme::Replicated, _) => replicated::place(tape, &parameters, placement),
        (Scheme::Fsdp1, _) => fsdp1::place(tape, &parameters, input, placement),
        (Scheme::Fsdp2, Some(_)) => fsdp::layer(tape, &parameters, placement),
        (Scheme::Fsdp2, None) => fsdp::root(tape, &parameters, placement),
        (Scheme::DeepSpeed, _) => deepspeed::place(tape, &parameters, input.is_some(), placement),
    };
    (placed, parameters)
}

impl Census<'_> {
    /// With the number of layers that have each.
    fn trainable(&self) -> impl Iterator<Item = (&Parameter, u64)> {
        let layers = |kind| self.order.iter().filter(|&&other| other == kind).count() as u64;
        let kinds = self
            .kinds
            .iter()
            .enumerate()
            .map(move |(index, kind)| (&kind.parameters[..], layers(index)));
        let blocks = kinds.chain([(self.root, 1)]).filter(|block| block.1 > 0);
        blocks.flat_map(|(parameters, count)| {
            parameters.iter().filter(|it| it.trainable).map(move |it| (it, count))
        })
    }
}
