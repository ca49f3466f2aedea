use super::{Mode, Planned, Scenario, Verdict};
use crate::engines::Line;
use crate::hardware::overhead;
use crate::ledger::{Allowance, Breakdown, Category, Entry, Ledger, Moment};
use crate::parallel::{Layout, Strategy};
use crate::rule::Rule;
use crate::units::Bytes;
use crate::{serve, train};

/// The memory of the fullest GPU.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// None under an engine that plans its memory, and where only the rule has a figure.
    pub ledger: Option<Ledger>,
    pub planned: Option<Planned>,
    pub allowances: Vec<Allowance>,
    pub rule: Rule,
    /// None when serving.
    pub layout: Option<Layout>,
    pub capacity: Bytes,
    is_approximate: bool,
}

/// The error is a sentence that names the cause.
pub fn estimate(scenario: &Scenario) -> Result<Estimate, String> {
    if let Some(fault) = scenario.model.architecture().fault() {
        return Err(format!("No model has this shape: {fault}."));
    }
    let estimate = match (scenario.mode, scenario.strategy) {
        (Mode::Serve, _) => serving(scenario)?,
        (Mode::Train, Some(strategy)) => training(scenario, strategy)?,
        (Mode::Train, None) => recommended(scenario)?,
    };
    if estimate.total() >= Bytes::LIMIT {
        return Err(
            "This needs petabytes on each GPU, more than can be counted exactly. Lower the \
                    sequence length or the batch."
                .to_owned(),
        );
    }
    Ok(estimate)
}

/// DDP is simpler and communicates less, so FSDP is chosen only where it is needed and helps.
fn recommended(scenario: &Scenario) -> Result<Estimate, String> {
    let ddp = training(scenario, Strategy::Ddp)?;
    if scenario.gpus == 1 || ddp.verdict_by_size() == Verdict::Fits {
        return Ok(ddp);
    }
    let fsdp = training(scenario, Strategy::Fsdp)?;
    Ok(if fsdp.total() < ddp.total() { fsdp } else { ddp })
}

fn training(scenario: &Scenario, strategy: Strategy) -> Result<Estimate, String> {
    let layout = Layout::new(strategy, scenario.gpus, scenario.shard)?;
    let (precision, recipe) = (scenario.loaded_precision(), &scenario.recipe);
    let ledger = recipe
        .can_train(precision)
        .then(|| train::ledger(scenario.job(), precision, recipe, layout))
        .transpose()?;
    let rule = Rule::training(scenario.model.parameters(), precision.storage(), layout);
    Ok(Estimate::new(scenario, ledger, rule, Some(layout)))
}

fn serving(scenario: &Scenario) -> Result<Estimate, String> {
    let planned = Planned::of(scenario)?;
    let ledger = planned.is_none().then(|| {
        serve::ledger(scenario.job(), scenario.loaded_precision().compute(), scenario.gpus)
    });
    let asked = match scenario.precision {
        precision if precision.has_master_weights() => precision.compute(),
        precision => precision.storage(),
    };
    let rule = Rule::serving(scenario.model.parameters(), asked, scenario.gpus);
    Ok(Estimate { planned, ..Estimate::new(scenario, ledger, rule, None) })
}

impl Estimate {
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

    fn verdict_by_size(&self) -> Verdict {
        let doubt = match (&self.planned, &self.ledger) {
            (Some(planned), _) => return planned.verdict(self.capacity, self.is_approximate),
            (_, Some(ledger)) if self.is_approximate => {
                Verdict::doubt_of(ledger.peak_bytes() - self.weights(), true)
            }
            _ => Bytes::ZERO,
        };
        Verdict::of(self.total(), doubt, self.capacity)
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
        let tensors = self.tensors_at(Moment::Update);
        tensors[Category::Weights] + tensors[Category::Gradients] + tensors[Category::Optimizer]
    }

    fn tensors_at(&self, moment: Moment) -> Breakdown {
        match (&self.ledger, &self.planned) {
            (Some(ledger), _) => ledger.breakdown(moment),
            (_, Some(planned)) => planned.breakdown(),
            _ => self.rule.breakdown(),
        }
    }
}
