//! What fits, and what to change.

mod layouts;
mod limits;
mod pin;
mod recommendation;

use std::sync::Arc;

use leptos::prelude::*;

pub use self::recommendation::recommendation;

use super::chart::chart;
use crate::choice::Choice;
use crate::figures;
use crate::link::State;
use crate::ui::app::App;
use crate::ui::element::{El, effect, el, text};

pub fn cards(app: App) -> Vec<El> {
    vec![limits::card(app), pin::card(app), stages(app), host(app), layouts::card(app)]
}

fn stages(app: App) -> El {
    el("section.card.wide")
        .shown_if(move || app.answered(|answer, _| answer.estimate.stage.is_some()))
        .child(text("h2", "Pipeline stages"))
        .child(text("p.note", "One GPU of each stage, with the micro-batches that it holds at once. The verdict is for the fullest."))
        .child(chart(app, "stages", "Memory on a GPU, by pipeline stage", |answer, state| figures::stages(answer, state.unit)))
}

fn host(app: App) -> El {
    let rows = move || {
        app.answered(|answer, state| {
            let Some(host) = &answer.estimate.host else { return Vec::new() };
            let parts = host.breakdown(host.peak_moment());
            let parts = parts.parts().map(|(category, bytes)| (category.label(), bytes));
            let rows = parts.chain([
                ("For each GPU", host.peak_bytes()),
                ("On each node", answer.estimate.host_bytes()),
            ]);
            rows.map(|(label, bytes)| [label.to_owned(), state.unit.show(bytes)]).collect()
        })
    };
    el("section.card")
        .attr("id", "host")
        .shown_if(move || app.answered(|answer, _| answer.estimate.host.is_some()))
        .child(text("h2", "In the host's RAM"))
        .child(el("dl.formulas").live_terms(Box::new(rows)))
        .child(text(
            "p.note",
            "A node is taken to have up to eight GPUs. Its RAM is not part of the verdict.",
        ))
}

/// Fills `place` by a search that is too long for a drag. While one lasts, the old result is inert.
fn fill_between_drags(app: App, place: El, search: fn(App) -> Vec<El>) -> El {
    let state_now = move || app.current.read_untracked().state.clone();
    let at_rest = RwSignal::new(state_now());
    effect(move || {
        app.settled.track();
        at_rest.set(state_now());
    });
    let to_search = move |last: Option<&Arc<State>>| {
        let (state, cause) = (app.state(), app.current.read_untracked().cause);
        match last {
            Some(last) if cause.is_slider() && !Arc::ptr_eq(&state, &at_rest.read()) => {
                last.clone()
            }
            _ => state,
        }
    };
    let searched =
        Memo::new_with_compare(to_search, |a, b| a.map(Arc::as_ptr) != b.map(Arc::as_ptr));
    place
        .live_attr("inert", move || (!Arc::ptr_eq(&searched.get(), &app.state())).then(String::new))
        .live_children(move || {
            searched.track();
            untrack(|| search(app))
        })
}
