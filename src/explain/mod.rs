//! An answer in words.

mod difference;
mod engine;
mod evidence;
mod plan;
mod rule;

pub use difference::{differing_settings, differing_sizes};
pub use engine::engine_facts;
pub use evidence::evidence;
pub use plan::{fix_cost, layout_name, layout_reason};
pub use rule::{rule_formulas, rule_gap};

use crate::answer::Answer;
use crate::choice::Choice;
use crate::parallel::Strategy;
use crate::scenario::Verdict;
use crate::units::Unit;

/// The verdict, and the rest of its sentence: `Fits with FSDP`, `34.2 of 79.2 GiB on each of 8 H100s`.
pub fn headline(answer: &Answer, unit: Unit) -> (String, String) {
    let Answer { scenario, estimate, .. } = answer;
    let cards = scenario.card.counted(scenario.gpus);
    let place = match (scenario.gpus, scenario.is_training()) {
        (1, _) => "on",
        (_, true) if estimate.stage.is_none() => "on each of",
        _ => "on the fullest of",
    };
    let figures = format!(
        "{} of {} {place} {cards}",
        unit.number(estimate.total()),
        unit.show(estimate.capacity)
    );
    let verdict = estimate.verdict().label();
    match estimate.strategy().filter(|_| scenario.can_shard()) {
        _ if estimate.is_rule_only() => {
            let lead = format!("No estimate for {} training", scenario.precision.label());
            (lead, format!("the rule of thumb says {figures}"))
        }
        Some(strategy) => (format!("{verdict} with {}", scenario.label_of(strategy)), figures),
        None => (verdict.to_owned(), figures),
    }
}

/// The other figures that a reader would ask for next.
pub fn comparison(answer: &Answer, unit: Unit) -> String {
    let Answer { scenario, estimate, .. } = answer;
    let rule = unit.show(estimate.rule.bytes());
    if !scenario.is_training() {
        let fewest = match answer.fewest_gpus {
            Some(gpus) => format!("The fewest that hold it: {}.", scenario.card.counted(gpus)),
            None => "No number of these cards holds it.".to_owned(),
        };
        let outcome = engine::outcome(answer, unit);
        return format!("{outcome}{fewest} The 1.2× rule of thumb says {rule}.");
    }
    let mut text = String::new();
    for (strategy, other) in answer.main_strategies() {
        if Some(*strategy) != estimate.strategy() && scenario.can_shard() {
            text +=
                &format!("{} needs {}. ", scenario.label_of(*strategy), unit.show(other.total()));
        }
    }
    if estimate.host.is_some() {
        text +=
            &format!("It also takes {} of RAM on each node. ", unit.show(estimate.host_bytes()));
    }
    match estimate.ledger {
        Some(_) => format!("{text}The 6× rule of thumb says {rule}."),
        None => text + "Quantised weights have no gradients.",
    }
}

/// What to do, or else what is wrong.
pub fn recommendation(answer: &Answer) -> String {
    let Answer { scenario, estimate, .. } = answer;
    let fitting =
        answer.main_strategies().chain(&answer.strategies).find(|(_, other)| other.fits());
    let problem = match (fitting.map(|row| row.0), estimate.verdict()) {
        (Some(_), _) if scenario.gpus == 1 => {
            return "Train on this one GPU. It needs neither DDP nor FSDP.".to_owned();
        }
        (Some(_), _) if scenario.is_training() && !scenario.can_shard() => {
            return "Train it in this layout.".to_owned();
        }
        (Some(Strategy::Ddp), _) => {
            return "Use DDP. It fits, and it is simpler and communicates less than FSDP."
                .to_owned();
        }
        (Some(strategy), _) => {
            return format!(
                "Use {}. DDP, which keeps a whole copy on every GPU, leaves no safe room.",
                scenario.label_of(strategy)
            );
        }
        (None, Verdict::Fits) => {
            return match answer.fewest_gpus.filter(|&gpus| gpus < scenario.gpus) {
                Some(gpus) => {
                    format!("Serve it as it is, or on as few as {}.", scenario.card.counted(gpus))
                }
                None => "Serve it as it is.".to_owned(),
            };
        }
        _ if estimate.is_rule_only() => "It cannot be trained this way.",
        (None, Verdict::Tight) => "It is too near the limit to be sure.",
        _ if scenario.is_training() && scenario.gpus > 1 => "No strategy alone is enough.",
        _ => "It does not fit as it is.",
    };
    problem.to_owned()
}

pub fn peak(answer: &Answer) -> String {
    match &answer.estimate.ledger {
        Some(ledger) => {
            format!("The peak comes at {}.", ledger.peak_moment().text(ledger.is_training()))
        }
        None => "The rule of thumb has no timeline.".to_owned(),
    }
}
