//! A pinned scenario beside the current one.

use std::sync::Arc;

use leptos::prelude::*;

use crate::chart::Series;
use crate::choice::Choice;
use crate::explain;
use crate::link::{self, State};
use crate::scenario::{Estimate, estimate};
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};
use crate::ui::results::chart::swatch;

/// Its state, and its estimate or the cause of there being none.
type Pinned = (State, Result<Estimate, String>);

pub fn card(app: App) -> El {
    let link = Memo::new(move |_| app.state().pin.clone());
    let open = move |_: Option<&_>| {
        let state = link::decode(&link.get()?).0;
        let estimate = estimate(&state.scenario);
        Some(Arc::new((state, estimate)))
    };
    let pinned = Memo::new_with_compare(open, |_, _| true);
    let is_pinned = move || link.read().is_some();
    let pin = el("button")
        .live_text(move || {
            if is_pinned() { "Pin this instead" } else { "Pin this scenario" }.to_owned()
        })
        .on("click", move |_| app.replace(pinning(&app.state(), &app.state())));
    let swap = text("button", "Swap").shown_if(is_pinned).on("click", move |_| {
        let (now, Some(pinned)) = (app.state(), pinned.get_untracked()) else { return };
        let swapped = State { scenario: pinned.0.scenario.clone(), ..State::clone(&now) };
        app.replace(pinning(&swapped, &now));
    });
    let unpin =
        text("button", "Unpin").shown_if(is_pinned).on("click", move |_| _ = app.set("pin", ""));
    let hint =
        text("p.note", "Pin this scenario, then change anything, and see where the memory goes.");
    el("section.card")
        .attr("id", "pin")
        .child(text("h2", "Side by side"))
        .child(hint.shown_if(move || !is_pinned()))
        .child(el("div").live_children(move || {
            pinned.get().map(|pinned| table(app, &pinned)).into_iter().collect()
        }))
        .child(el("div.buttons").children([pin, swap, unpin]))
}

fn pinning(shown: &State, pinned: &State) -> State {
    let pin = link::shortest(&State { pin: None, ..pinned.clone() });
    State { pin: Some(pin), ..shown.clone() }
}

fn table(app: App, (pinned, outcome): &Pinned) -> El {
    let (state, answer) = (app.state(), app.answer());
    let (before, after) = match (outcome, &*answer) {
        (Ok(before), Ok(answer)) => (before, &answer.estimate),
        (Err(cause), _) | (_, Err(cause)) => return text("p", &["No estimate: ", cause].concat()),
    };
    let row = |name: El, cells: &[String]| {
        el("tr")
            .child(name.attr("scope", "row"))
            .children(cells.iter().map(|cell| text("td", cell)))
    };
    let settings = explain::differing_settings(pinned, &state);
    let settings = settings
        .into_iter()
        .map(|[name, before, after]| row(text("th", &name), &[before, after, String::new()]));
    let sizes =
        explain::differing_sizes(before, after, state.unit).into_iter().map(|(category, cells)| {
            match category {
                Some(category) => {
                    row(el("th").child(swatch(Series::of_category(category))), &cells)
                }
                None => row(text("th", "Total"), &cells).attr("class", "total"),
            }
        });
    let verdicts = [before.verdict().label(), after.verdict().label(), ""].map(str::to_owned);
    el("table.difference")
        .child(heads(&["", "Pinned", "Now", state.unit.label()]))
        .children(settings)
        .children(sizes)
        .child(row(text("th", "Verdict"), &verdicts))
}
