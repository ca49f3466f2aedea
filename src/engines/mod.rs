//! Serving engines that plan their memory ahead. Each gives lines for the fullest GPU, not a
//! timeline.

pub mod llama_cpp;
pub mod vllm;

use crate::forward::weights::Weights;
use crate::hardware::Card;
use crate::ledger::{Category, Entry};
use crate::model::Architecture;
use crate::precision::Precision;
use crate::units::{Bytes, count};

/// What is served, and on what.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub model: &'a Architecture,
    pub weights: &'a Weights,
    pub card: &'a Card,
    pub gpus: u64,
    pub precision: Precision,
    pub seq: u64,
    /// Sequences at once.
    pub batch: u64,
}

/// An entry whose formula is not yet put into words, since most estimates are never shown.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub name: &'static str,
    pub category: Category,
    pub bytes: Bytes,
    /// Each `{}` stands for the next of `figures`.
    formula: &'static str,
    figures: [u64; 6],
    /// Where an allowance comes from. Plain arithmetic has none.
    source: Option<&'static str>,
}

impl Line {
    pub fn new(
        name: &'static str,
        category: Category,
        bytes: Bytes,
        formula: &'static str,
        given: &[u64],
    ) -> Self {
        let figures = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        Self { name, category, bytes, formula, figures, source: None }
    }

    pub fn allowance(self, source: &'static str) -> Self {
        Self { source: Some(source), ..self }
    }

    pub fn entry(&self) -> Entry {
        let mut words = self.formula.split("{}");
        let mut formula = [
            if self.source.is_some() { "Allowance: " } else { "" },
            words.next().unwrap_or_default(),
        ]
        .concat();
        for (figure, words) in self.figures.into_iter().zip(words) {
            formula.extend([&count::grouped(figure), words]);
        }
        let Self { name, category, bytes, source, .. } = *self;
        Entry { name: name.to_owned(), category, bytes, formula, source }
    }
}

/// A plan's lines as they are gathered. Empty ones are left out.
struct Lines(Vec<Line>);

impl Lines {
    fn add(
        &mut self,
        name: &'static str,
        category: Category,
        bytes: Bytes,
        formula: &'static str,
        figures: &[u64],
    ) {
        if bytes > Bytes::ZERO {
            self.0.push(Line::new(name, category, bytes, formula, figures));
        }
    }

    fn allow(
        &mut self,
        name: &'static str,
        bytes: Bytes,
        basis: &'static str,
        source: &'static str,
    ) -> Bytes {
        if bytes > Bytes::ZERO {
            self.0.push(Line::new(name, Category::Overhead, bytes, basis, &[]).allowance(source));
        }
        bytes
    }

    fn sum(&self) -> Bytes {
        self.0.iter().map(|line| line.bytes).sum()
    }
}
