//! The one result of an estimate: named tensors and when they live. Totals, charts and tables
//! are views of it, so they cannot disagree.

mod block;
mod entry;
mod moment;
mod shape;
mod tensor;

pub use block::Block;
pub use entry::{Allowance, Breakdown, Entry};
pub use moment::Moment;
pub use shape::{Axis, Dim, Shape};
pub use tensor::{At, Category, Form, Name, Stage, Tensor};

use crate::units::Bytes;

/// The tensors of one GPU over one step.
#[derive(Clone, Debug)]
pub struct Ledger {
    /// Each kind of layer once, and last the root.
    blocks: Vec<Block>,
    /// The block of each layer.
    layers: Vec<usize>,
    training: bool,
    peak: (Moment, Bytes),
}

impl Ledger {
    pub fn new(root: Block, mut kinds: Vec<Block>, layers: Vec<usize>, training: bool) -> Self {
        kinds.push(root);
        let peak = (Moment::Start, Bytes::ZERO);
        let mut ledger = Self { blocks: kinds, layers, training, peak };
        ledger.peak = ledger.find_peak();
        ledger
    }

    pub fn peak_moment(&self) -> Moment {
        self.peak.0
    }

    pub fn peak_bytes(&self) -> Bytes {
        self.peak.1
    }

    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    pub fn is_training(&self) -> bool {
        self.training
    }

    pub fn breakdown(&self, moment: Moment) -> Breakdown {
        let mut breakdown = Breakdown::default();
        for (block, stage, count) in self.census(moment) {
            breakdown.add(&self.block_breakdown(block, stage), count);
        }
        breakdown
    }

    /// The step from start to end, through the layers asked for. Each pass of a layer appears
    /// once, at its fullest.
    pub fn timeline(&self, shows_layer: impl Fn(usize) -> bool) -> Vec<(Moment, Breakdown)> {
        let mut known = vec![[None; Stage::COUNT]; self.blocks.len()];
        let mut timeline: Vec<(Moment, Breakdown)> = Vec::new();
        let mut moments = Moment::all(self.layers.len(), self.training);
        moments.retain(|moment| moment.layer().is_none_or(&shows_layer));
        for moment in moments {
            let mut breakdown = Breakdown::default();
            for (block, stage, count) in self.census(moment) {
                let known = &mut known[block][stage as usize];
                breakdown
                    .add(known.get_or_insert_with(|| self.block_breakdown(block, stage)), count);
            }
            match (timeline.last_mut(), moment) {
                (Some(last), Moment::Forward(_) | Moment::Backward(_) | Moment::Reduce(_)) => {
                    if breakdown.total() > last.1.total() {
                        *last = (moment, breakdown);
                    }
                }
                _ => timeline.push((moment, breakdown)),
            }
        }
        timeline
    }

    /// Everything live at the moment. Tensors that several layers hold alike share a line.
    pub fn entries(&self, moment: Moment) -> Vec<Entry> {
        let mut lines: Vec<(&Tensor, u64)> = Vec::new();
        for (block, stage, count) in self.census(moment) {
            let earlier = lines.len();
            for tensor in self.blocks[block].live(stage) {
                let key = |t: &Tensor| (t.shape, t.dtype, t.copies, t.category, t.name);
                let alike = |(other, _): &&mut (&Tensor, u64)| key(other) == key(tensor);
                match lines[..earlier].iter_mut().find(alike) {
                    Some((_, layers)) => *layers += count,
                    None => lines.push((tensor, count)),
                }
            }
        }
        lines.iter().map(|(tensor, layers)| Entry::of_tensor(tensor, *layers)).collect()
    }

    fn block_breakdown(&self, block: usize, stage: Stage) -> Breakdown {
        self.blocks[block].live(stage).map(|tensor| (tensor.category, tensor.bytes())).collect()
    }

    /// How many of which block are at which stage.
    fn census(&self, moment: Moment) -> Vec<(usize, Stage, u64)> {
        let stages = moment.stages(self.layers.len());
        let mut census = vec![(self.blocks.len() - 1, stages.root, 1)];
        for (layer, &block) in self.layers.iter().enumerate() {
            let stage = stages.layers[(layer + 2).saturating_sub(stages.pivot).min(4)];
            match census.iter_mut().rev().find(|row| (row.0, row.1) == (block, stage)) {
                Some(row) => row.2 += 1,
                None => census.push((block, stage, 1)),
            }
        }
        census
    }

    /// The first fullest moment, in one pass: running sums stand in for a census of each.
    fn find_peak(&self) -> (Moment, Bytes) {
        let count = self.layers.len();
        let root = &self.blocks[self.blocks.len() - 1];
        let held = |layer: usize, stage| {
            self.layers.get(layer).map_or(Bytes::ZERO, |&block| self.blocks[block].bytes(stage))
        };
        let mut sums: [Vec<Bytes>; Stage::COUNT] = Default::default();
        let mut held_by = |from: usize, to: usize, stage: Stage| {
            let sums = &mut sums[stage as usize];
            if sums.is_empty() {
                sums.resize(count + 1, Bytes::ZERO);
                (0..count).for_each(|layer| sums[layer + 1] = sums[layer] + held(layer, stage));
            }
            sums[to] - sums[from.min(to)]
        };
        let mut peak = (Moment::Start, Bytes::ZERO);
        for moment in Moment::all(count, self.training) {
            let stages = moment.stages(count);
            let ([before, previous, own, next, after], pivot) = (stages.layers, stages.pivot);
            let bytes = root.bytes(stages.root)
                + held_by(0, pivot.saturating_sub(1), before)
                + held(pivot.wrapping_sub(1), previous)
                + held(pivot, own)
                + held(pivot + 1, next)
                + held_by(pivot + 2, count, after);
            if bytes > peak.1 {
                peak = (moment, bytes);
            }
        }
        peak
    }
}
