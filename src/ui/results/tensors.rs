//! The table of everything that is live at the peak.

use super::chart::swatch;
use crate::answer::Answer;
use crate::chart::Series;
use crate::ledger::Entry;
use crate::link::State;
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};

pub fn table(app: App) -> El {
    let note = "Each line is worked out from the shape, unless it says that it is an allowance.";
    el("section.card.wide.tensors")
        .child(text("h2", "Every tensor at the peak"))
        .child(text("p.note", note))
        .child(el("table").live_children(move || app.answered(sections)))
}

fn sections(answer: &Answer, state: &State) -> Vec<El> {
    let (estimate, unit, source) = (&answer.estimate, state.unit, answer.scenario.card.source);
    let row = |name: El, formula: El, size: String| {
        el("tr").child(name.attr("scope", "row")).child(formula).child(text("td", &size))
    };
    let line = |entry: &Entry| {
        let source =
            entry.source.map(|source| [". Source: ", source, "."].concat()).unwrap_or_default();
        row(
            text("th", &entry.name),
            text("td", &entry.formula).text(&source),
            unit.show_scaled(entry.bytes),
        )
    };
    let group = |entries: &[Entry]| {
        let name = el("th").child(swatch(Series::of_category(entries[0].category)));
        let sum = unit.show_scaled(entries.iter().map(|entry| entry.bytes).sum());
        el("tbody")
            .child(row(name, el("td"), sum).attr("class", "group"))
            .children(entries.iter().map(line))
    };

    let mut sections = vec![el("thead").child(heads(&["Tensor", "Formula", "Size"]))];
    sections.extend(estimate.entries().chunk_by(|a, b| a.category == b.category).map(group));
    let credit = text("a", &source.text()).attr("rel", "noreferrer");
    credit.set_attr("href", source.url().as_deref());
    sections.push(
        el("tfoot").child(row(text("th", "Total"), el("td"), unit.show(estimate.total()))).child(
            row(text("th", "Capacity"), el("td").child(credit), unit.show(estimate.capacity)),
        ),
    );
    sections
}
