use super::{Evidence, Mode, Planned, Scenario, Verdict};
use crate::engines::Line;
use crate::forward::Recordings;
use crate::hardware::overhead;
use crate::ledger::{Allowance, Breakdown, Category, Entry, Ledger, Moment};
use crate::parallel::{GPUS_A_NODE, Layout, PipelineStage, Strategy};
use crate::rule::Rule;
use crate::serve;
use crate::train::{Step, Training};
use crate::units::Bytes;

/// The memory of the fullest GPU.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// None under an engine that plans its memory, and where only the rule has a figure.
    pub ledger: Option<Ledger>,
    /// What this GPU keeps in the host's memory while training, if anything.
    pub host: Option<Ledger>,
    /// This GPU's place, where there is a pipeline.
    pub stage: Option<PipelineStage>,
    pub planned: Option<Planned>,
    pub allowances: Vec<Allowance>,
    pub rule: Rule,
    /// None when serving.
    pub layout: Option<Layout>,
    pub capacity: Bytes,
    pub evidence: Evidence,
    is_approximate: bool,
}

/// The passes of the same job in other layouts, where they are kept.
pub(super) type Known<'a> = Option<&'a Recordings>;

/// The error is a sentence that names the cause.
pub fn estimate(scenario: &Scenario) -> Result<Estimate, String> {
    estimate_with(scenario, None)
}

pub(super) fn estimate_with(scenario: &Scenario, known: Known) -> Result<Estimate, String> {
    if let Some(fault) = scenario.model.architecture().fault() {
        return Err(format!("No model has this shape: {fault}."));
    }
    let estimate =
        (scenario.half().ok_or("Its code has not arrived yet.")?.estimate)(scenario, known)?;
    if estimate.total() >= Bytes::LIMIT {
        return Err(
            "This needs petabytes on each GPU, more than can be counted exactly. Lower the \
                    sequence length or the batch."
                .to_owned(),
        );
    }
    Ok(estimate)
}

pub(super) fn under_pytorch(scenario: &Scenario, known: Known) -> Result<Estimate, String> {
    match (scenario.mode, scenario.strategy) {
        (Mode::Serve, _) => {
            let dtype = scenario.loaded_precision().compute();
            Ok(serving(scenario, Some(serve::ledger(scenario.job(), dtype, scenario.gpus))))
        }
        (Mode::Train, Some(strategy)) => training(scenario, strategy, known),
        (Mode::Train, None) => recommended(scenario, known),
    }
}

pub(super) fn under_engine(scenario: &Scenario, _: Known) -> Result<Estimate, String> {
    Ok(Estimate { planned: Planned::of(scenario)?, ..serving(scenario, None) })
}

/// DDP is simpler and communicates less, so FSDP is chosen only where it is needed and helps.
fn recommended(scenario: &Scenario, known: Known) -> Result<Estimate, String> {
    if !scenario.may_replicate() {
        return training(scenario, Strategy::Fsdp, known);
    }
    let ddp = training(scenario, Strategy::Ddp, known);
    if !scenario.can_shard() || ddp.as_ref().is_ok_and(|ddp| ddp.verdict_by_size() == Verdict::Fits)
    {
        return ddp;
    }
    let fsdp = training(scenario, Strategy::Fsdp, known)?;
    Ok(ddp.ok().filter(|ddp| ddp.total() <= fsdp.total()).unwrap_or(fsdp))
}

fn training(scenario: &Scenario, strategy: Strategy, known: Known) -> Result<Estimate, String> {
    in_layout(scenario, layout(scenario, strategy)?, known)
}

/// A bound below the estimate of a training job, which does not rise with the number of GPUs.
pub fn without_padding(scenario: &Scenario, strategy: Strategy) -> Option<Estimate> {
    in_layout(scenario, layout(scenario, strategy).ok()?.without_padding(), None).ok()
}

fn layout(scenario: &Scenario, strategy: Strategy) -> Result<Layout, String> {
    Layout::new(strategy, scenario.gpus, scenario.shard, scenario.recipe.as_run().degrees)
}

fn in_layout(scenario: &Scenario, layout: Layout, known: Known) -> Result<Estimate, String> {
    let (precision, recipe) = (scenario.loaded_precision(), &scenario.recipe);
    let step = match recipe.can_train(precision) {
        true => Some(Training::new(scenario.job(), precision, recipe, layout, known)?.fullest()),
        false => None,
    };
    Ok(Estimate::of_step(scenario, layout, step))
}

/// One GPU of each stage. Empty where there is no pipeline.
pub fn pipeline_stages(scenario: &Scenario, fullest: &Estimate) -> Vec<Estimate> {
    let Some(layout) = fullest.layout.filter(|_| fullest.stage.is_some()) else {
        return Vec::new();
    };
    let training =
        Training::new(scenario.job(), scenario.loaded_precision(), &scenario.recipe, layout, None);
    let steps = training.map(|training| training.every_stage()).unwrap_or_default();
    steps.into_iter().map(|step| Estimate::of_step(scenario, layout, Some(step))).collect()
}

fn serving(scenario: &Scenario, ledger: Option<Ledger>) -> Estimate {
    let asked = match scenario.precision {
        precision if precision.has_master_weights() => precision.compute(),
        precision => precision.storage(),
    };
    let rule = Rule::serving(scenario.model.parameters(), asked, scenario.gpus);
    Estimate::new(scenario, ledger, rule, None)
}

impl Estimate {
    fn of_step(scenario: &Scenario, layout: Layout, step: Option<Step>) -> Self {
        let parameters = scenario.model.parameters();
        let rule = Rule::training(parameters, scenario.loaded_precision().storage(), layout);
        let Some(Step { ledger, host, stage }) = step else {
            return Self::new(scenario, None, rule, Some(layout));
        };
        let stage = (layout.degrees().pp > 1).then_some(stage);
        Self { host, stage, ..Self::new(scenario, Some(ledger), rule, Some(layout)) }
    }

    fn new(
        scenario: &Scenario,
        ledger: Option<Ledger>,
        rule: Rule,
        layout: Option<Layout>,
    ) -> Self {
        let uses_nccl = layout.is_some_and(|layout| layout.gpus() > 1);
        let allow = |ledger: &Ledger| {
            overhead::allowances(scenario.card.generation, ledger.peak_bytes(), uses_nccl)
        };
        let allowances = ledger.as_ref().map(allow).unwrap_or_default();
        Self {
            ledger,
            host: None,
            stage: None,
            evidence: Evidence::of(scenario, layout),
            planned: None,
            allowances,
            rule,
            layout,
            capacity: scenario.card.usable,
            is_approximate: scenario.is_approximate(),
        }
    }

    pub fn strategy(&self) -> Option<Strategy> {
        self.layout.map(|layout| layout.strategy())
    }

    /// Whether the job cannot be run as asked, so that only the rule has a figure.
    pub fn is_rule_only(&self) -> bool {
        self.ledger.is_none() && self.planned.is_none()
    }

    /// What `max_memory_allocated` measures.
    pub fn tensor_peak(&self) -> Bytes {
        let without_ledger = || {
            let all = self.tensors_at(Moment::Start);
            all.total() - all[Category::Overhead] - all[Category::Margin]
        };
        self.ledger.as_ref().map_or_else(without_ledger, Ledger::peak_bytes)
    }

    /// Beyond the ledger. An engine's allowances are among its lines.
    pub fn overhead(&self) -> Bytes {
        self.allowances.iter().map(|allowance| allowance.bytes).sum()
    }

    pub fn total(&self) -> Bytes {
        match &self.planned {
            Some(planned) => planned.breakdown().total(),
            None => self.tensor_peak() + self.overhead(),
        }
    }

    /// A rule of thumb alone is never grounds for "fits".
    pub fn verdict(&self) -> Verdict {
        let best = if self.is_rule_only() { Verdict::Tight } else { Verdict::Fits };
        self.verdict_by_size().max(best)
    }

    pub fn fits(&self) -> bool {
        self.verdict() == Verdict::Fits
    }

    /// The bytes that are left with the doubt allowed for: negative unless it fits. None for the rule alone.
    pub fn spare(&self) -> Option<f64> {
        let most = self.total() + self.band()[1];
        (!self.is_rule_only()).then_some(self.capacity.0 as f64 - most.0 as f64)
    }

    /// How much less, and how much more, than the total the job may really need.
    pub fn band(&self) -> [Bytes; 2] {
        let doubt = match (&self.planned, &self.ledger) {
            (Some(planned), _) => return [planned.doubt(self.is_approximate); 2],
            (_, Some(ledger)) if self.is_approximate => {
                Verdict::doubt_of(ledger.peak_bytes() - self.weights(), true)
            }
            _ => Bytes::ZERO,
        };
        self.evidence.band().map(|percent| doubt + self.total().percent(percent))
    }

    fn verdict_by_size(&self) -> Verdict {
        Verdict::within(self.total(), self.band(), self.capacity)
    }

    /// At the peak, allowances included.
    pub fn breakdown(&self) -> Breakdown {
        let mut breakdown =
            self.tensors_at(self.ledger.as_ref().map_or(Moment::Start, Ledger::peak_moment));
        breakdown[Category::Overhead] += self.overhead();
        breakdown
    }

    /// Live at the peak, by category and then from the largest. They sum to the total.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = match (&self.ledger, &self.planned) {
            (Some(ledger), _) => ledger.entries(ledger.peak_moment()),
            (_, Some(planned)) => planned.lines().iter().map(Line::entry).collect(),
            _ => self.rule.entries(),
        };
        entries.extend(self.allowances.iter().map(Entry::from));
        entries.sort_unstable_by_key(|entry| (entry.category as u8, !entry.bytes.0));
        entries
    }

    pub fn weights(&self) -> Bytes {
        self.tensors_at(Moment::Start)[Category::Weights]
    }

    pub fn kv_cache(&self) -> Bytes {
        self.tensors_at(Moment::Head)[Category::KvCache]
    }

    /// Weights, gradients and optimizer state, as the ZeRO paper counts them.
    pub fn states(&self) -> Bytes {
        let (reduced, tensors) =
            (self.tensors_at(Moment::RootReduce), self.tensors_at(Moment::Update));
        let gradients = reduced[Category::Gradients].max(tensors[Category::Gradients]);
        tensors[Category::Weights] + gradients + tensors[Category::Optimizer]
    }

    /// What the job keeps in the memory of one node, for all its GPUs.
    pub fn host_bytes(&self) -> Bytes {
        let gpus = self.layout.map_or(1, |layout| layout.gpus().min(GPUS_A_NODE));
        match (&self.host, &self.planned) {
            (Some(host), _) => host.peak_bytes() * gpus,
            (_, Some(Planned::LlamaCpp(plan))) => plan.host,
            _ => Bytes::ZERO,
        }
    }

    /// One allocation of each tensor of the whole step, or else the lines of the plan.
    pub fn allocations(&self) -> Vec<Entry> {
        self.ledger.as_ref().map_or_else(|| self.entries(), Ledger::allocations)
    }

    fn tensors_at(&self, moment: Moment) -> Breakdown {
        match (&self.ledger, &self.planned) {
            (Some(ledger), _) => ledger.breakdown(moment),
            (_, Some(planned)) => planned.breakdown(),
            _ => self.rule.breakdown(),
        }
    }
}
