//! What the ledger shows: lines with a name, a size and the formula behind it.

use std::ops::{Index, IndexMut};

use super::{Axis, Category, Tensor};
use crate::choice::Choice;
use crate::units::{Bytes, count};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub category: Category,
    pub bytes: Bytes,
    pub formula: String,
    /// Where an allowance comes from. Plain arithmetic has none.
    pub source: Option<&'static str>,
}

/// Memory that is no tensor of the model, taken from other people's measurements.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub name: &'static str,
    pub bytes: Bytes,
    pub basis: &'static str,
    pub source: &'static str,
}

/// Bytes by category.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Breakdown([Bytes; Category::ALL.len()]);

impl Entry {
    /// The line for a tensor that each of so many layers holds.
    pub(super) fn of_tensor(tensor: &Tensor, layers: u64) -> Self {
        let mut formula = String::new();
        for (count, noun) in [(layers, " layers × "), (tensor.copies.into(), " tensors × ")] {
            if count > 1 {
                formula.extend([&count::grouped(count), noun]);
            }
        }
        formula += &tensor.shape.to_string();
        if tensor.shape.last().axis != Axis::Bytes {
            formula.extend([" × ", &tensor.dtype.per_element(), " (", tensor.dtype.name(), ")"]);
        }
        Self {
            name: tensor.name.text(),
            category: tensor.category,
            bytes: tensor.bytes() * layers,
            formula,
            source: None,
        }
    }
}

impl From<&Allowance> for Entry {
    fn from(allowance: &Allowance) -> Self {
        Self {
            name: allowance.name.to_owned(),
            category: Category::Overhead,
            bytes: allowance.bytes,
            formula: ["Allowance: ", allowance.basis].concat(),
            source: Some(allowance.source),
        }
    }
}

impl Breakdown {
    pub fn total(&self) -> Bytes {
        self.0.iter().copied().sum()
    }

    /// The categories that hold anything, in stacking order.
    pub fn parts(&self) -> impl Iterator<Item = (Category, Bytes)> + '_ {
        let parts = Category::ALL.iter().map(|&category| (category, self[category]));
        parts.filter(|(_, bytes)| *bytes > Bytes::ZERO)
    }

    pub fn add(&mut self, other: &Self, times: u64) {
        for (mine, theirs) in self.0.iter_mut().zip(other.0) {
            if theirs > Bytes::ZERO {
                *mine += theirs * times;
            }
        }
    }
}

impl FromIterator<(Category, Bytes)> for Breakdown {
    fn from_iter<I: IntoIterator<Item = (Category, Bytes)>>(parts: I) -> Self {
        let mut breakdown = Self::default();
        parts.into_iter().for_each(|(category, bytes)| breakdown[category] += bytes);
        breakdown
    }
}

impl Index<Category> for Breakdown {
    type Output = Bytes;
    fn index(&self, category: Category) -> &Bytes {
        &self.0[category as usize]
    }
}

impl IndexMut<Category> for Breakdown {
    fn index_mut(&mut self, category: Category) -> &mut Bytes {
        &mut self.0[category as usize]
    }
}
