//! Two scenarios side by side.

use std::cmp::Ordering;

use crate::choice::Choice;
use crate::ledger::Category;
use crate::link::{Key, State};
use crate::scenario::Estimate;
use crate::units::{Bytes, Unit};

/// The settings in which they differ: a name, and its value in each.
pub fn differing_settings(pinned: &State, current: &State) -> Vec<[String; 3]> {
    // Only the scenarios are compared, so the rest of the state is made alike.
    let pinned = State { scenario: pinned.scenario.clone(), ..current.clone() };
    let [pinned_model, model] = [&pinned, current].map(|state| state.scenario.model.name());
    let mut rows = vec![["model".to_owned(), pinned_model, model]];
    for key in Key::ALL.iter().filter(|key| !key.names_model()) {
        let [before, after] =
            [&pinned, current].map(|state| key.get(state).unwrap_or("–".to_owned()));
        rows.push([key.name.to_owned(), before, after]);
    }
    rows.retain(|[_, before, after]| before != after);
    rows
}

/// For each category that either has at its peak, and last for the total: both sizes, and the change.
pub fn differing_sizes(
    pinned: &Estimate,
    current: &Estimate,
    unit: Unit,
) -> Vec<(Option<Category>, [String; 3])> {
    let (before, after) = (pinned.breakdown(), current.breakdown());
    let parts =
        Category::ALL.iter().map(|&category| (Some(category), before[category], after[category]));
    let rows = parts.filter(|row| row.1 + row.2 > Bytes::ZERO).chain([(
        None,
        before.total(),
        after.total(),
    )]);
    let change = |before: Bytes, after: Bytes| match after.cmp(&before) {
        Ordering::Less => ["−", &unit.number(before - after)].concat(),
        Ordering::Equal => "0".to_owned(),
        Ordering::Greater => ["+", &unit.number(after - before)].concat(),
    };
    rows.map(|(category, before, after)| {
        (category, [unit.number(before), unit.number(after), change(before, after)])
    })
    .collect()
}
