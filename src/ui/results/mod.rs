//! The answer, from the verdict down to every tensor.

mod backend;
mod canvas;
mod chart;
pub mod check;
pub mod costs;
pub mod diagnosis;
mod engine;
mod planning;
mod prose;
pub mod run;
mod tabs;
mod tensors;

use leptos::prelude::*;

use self::chart::chart;
use self::tabs::{Tab, tabs};
use super::app::{App, flag};
use super::element::{El, el, text};
use super::parts;
use crate::choice::Choice;
use crate::link::{Figure, Method};
use crate::scenario::{self, Scenario};
use crate::{explain, figures};

/// With the bars under it, this is what stays in view on a phone.
pub fn verdict(app: App) -> El {
    let headline = move || match &*app.answer() {
        Ok(answer) => explain::headline(answer, app.state().unit),
        Err(cause) => ("No estimate".to_owned(), cause.clone()),
    };
    let verdict = move || {
        app.answer().as_ref().as_ref().map_or("error", |answer| answer.estimate.verdict().id())
    };
    let spoken = move || {
        app.settled.track();
        let (lead, rest) = untrack(headline);
        [&lead, ": ", &rest].concat()
    };
    let comparison = move || {
        app.answered(|answer, state| {
            let charts =
                if state.method == Method::Rule { " The charts show the rule." } else { "" };
            explain::comparison(answer, state.unit) + charts
        })
    };
    let sentence = el("h2")
        .attr("id", "verdict")
        .child(el("strong").live_text(move || headline().0))
        .text(": ")
        .child(el("span").live_text(move || headline().1));
    el("section.summary.card")
        .attr("aria-label", "Verdict")
        .live_attr("data-verdict", move || Some(verdict().to_owned()))
        .child(sentence)
        .child(el("p.visually-hidden").attr("role", "status").live_text(spoken))
        .child(el("p.comparison").live_text(comparison))
}

pub fn bars(app: App) -> El {
    chart(app, "bars", "Memory on a GPU at its peak, by category", |answer, state| {
        Some(figures::bars(answer, state.method, state.unit))
    })
}

fn scaling(app: App) -> El {
    chart(app, "scaling", "Memory on a GPU, by number of GPUs", |answer, state| {
        Some(figures::scaling(answer, state.method, state.unit))
    })
}

/// An engine has no course of its own, so there an embed shows the bars.
fn course(app: App) -> El {
    chart(app, "timeline", "Memory over time, by category", |answer, state| {
        let bars = || Some(figures::bars(answer, state.method, state.unit));
        figures::timeline(answer, state.unit).or_else(|| state.embed.then(bars)?)
    })
}

/// For an embed that asks for a chart other than the bars.
pub fn other_chart(app: App) -> Vec<El> {
    let is_scaling = flag(move || app.state().display.chart == Figure::Scaling);
    let chosen = move || match is_scaling.get() {
        true => vec![text("p.note", "Memory on each GPU, against GPU count"), scaling(app)],
        false => vec![course(app)],
    };
    vec![el("div").live_children(chosen)]
}

pub fn notices(app: App) -> Vec<El> {
    let notices = Memo::new(move |_| {
        let mut notices = app.link_notices();
        notices.extend(
            app.answered(|answer, _| scenario::notices(&answer.scenario, &answer.estimate)),
        );
        notices
    });
    let items = move || notices.read().iter().map(|notice| text("li", notice)).collect();
    vec![el("ul.notices").attr("aria-label", "Notices").live_children(items)]
}

const TABS: &[Tab] = &[
    Tab {
        id: "fits",
        title: |_| "What fits",
        fill: |app, grid| grid.children(planning::cards(app)).children(engine::alternatives(app)),
    },
    Tab {
        id: "step",
        title: course_title,
        fill: |app, grid| {
            let log = engine::log(app).attr("class", "card wide");
            grid.children([timeline(app), log]).children(prose::background(app))
        },
    },
    Tab {
        id: "tensors",
        title: |_| "Every tensor",
        fill: |app, grid| grid.child(tensors::table(app)),
    },
    Tab { id: "cost", title: |_| "Cost", fill: |app, grid| parts::costs().fill(app, grid) },
    Tab { id: "run", title: |_| "Run it", fill: |app, grid| parts::run().fill(app, grid) },
    Tab { id: "check", title: |_| "Check it", fill: |app, grid| parts::check().fill(app, grid) },
    Tab {
        id: "error",
        title: |_| "Paste an error",
        fill: |app, grid| parts::diagnosis().fill(app, grid),
    },
];

/// All that is below the summary.
pub fn details(app: App) -> Vec<El> {
    let scaling = el("section.card")
        .child(text("h2", "Against GPU count"))
        .child(text("p.note", "Memory on each GPU, on logarithmic scales."))
        .child(scaling(app));
    let cards =
        el("div.cards").children([planning::recommendation(app), scaling, prose::rule(app)]);
    vec![el("div").shown_if(move || app.answer().is_ok()).children([cards, tabs(app, TABS)])]
}

fn course_title(scenario: &Scenario) -> &'static str {
    match scenario {
        _ if scenario.is_training() => "Over one step",
        _ if scenario.is_planned() => "At start-up",
        _ => "Over the prefill",
    }
}

fn timeline(app: App) -> El {
    el("section.card.wide")
        .shown_if(move || !app.state().scenario.is_planned())
        .child(el("h2").live_text(move || course_title(&app.state().scenario).to_owned()))
        .child(el("p.note").live_text(move || app.answered(|answer, _| explain::peak(answer))))
        .child(course(app))
}
