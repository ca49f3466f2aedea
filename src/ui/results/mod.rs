//! The answer, from the verdict down to every tensor.

mod canvas;
mod chart;
mod prose;
mod tensors;

use leptos::prelude::*;

use self::chart::chart;
use super::app::App;
use super::controls;
use crate::choice::Choice;
use crate::link::Method;
use crate::{explain, figures, scenario};

/// The verdict and the bars: what stays in view on a phone.
pub fn summary(app: App) -> AnyView {
    let headline = Memo::new(move |_| {
        app.state(|state| match &*app.answer.read() {
            Ok(answer) => explain::headline(answer, state.unit),
            Err(cause) => ("No estimate".to_owned(), cause.clone()),
        })
    });
    let verdict =
        move || app.answer.read().as_ref().map_or("error", |answer| answer.estimate.verdict().id());
    let spoken = move || {
        app.settled.track();
        headline.with_untracked(|(lead, rest)| format!("{lead}: {rest}"))
    };
    let caption = move || match app.state(|state| state.method) {
        Method::Detailed => "",
        Method::Rule => "The charts show the rule of thumb.",
    };
    view! {
        <section class="summary card" data-verdict=verdict aria-label="Verdict">
            <h2 id="verdict"><strong>{move || headline.get().0}</strong>": "{move || headline.get().1}</h2>
            <p class="visually-hidden" role="status">{spoken}</p>
            <p class="comparison">
                {move || app.answered(|answer, state| explain::comparison(answer, state.unit))}" "{caption}
            </p>
            {chart(app, "bars", "Memory on a GPU, by category", |answer, state| Some(figures::bars(answer, state.method, state.unit)))}
        </section>
    }
    .into_any()
}

pub fn notices(app: App) -> AnyView {
    let items = move || {
        let mut notices = app.link_notices();
        notices.extend(
            app.answered(|answer, _| scenario::notices(&answer.scenario, &answer.estimate)),
        );
        notices.into_iter().map(|notice| view! { <li>{notice}</li> }).collect::<Vec<_>>()
    };
    view! { <ul class="notices" aria-label="Notices">{items}</ul> }.into_any()
}

pub fn details(app: App) -> AnyView {
    let is_training = move || app.state(|state| state.scenario.is_training());
    let peak = move || {
        app.answered(|answer, _| match &answer.estimate.ledger {
            Some(ledger) => {
                format!("The peak comes at {}.", ledger.peak_moment().text(ledger.is_training()))
            }
            None => "The rule of thumb knows nothing of time.".to_owned(),
        })
    };
    view! {
        <div class="details">
            {notices(app)}
            <div class="cards" hidden=move || app.answer.read().is_err()>
                {prose::recommendation(app)}
                <section class="card">
                    <h2>"Against GPU count"</h2>
                    <p class="note">"Memory on each GPU, on logarithmic scales."</p>
                    {chart(app, "scaling", "Memory on a GPU, by number of GPUs", |answer, state| Some(figures::scaling(answer, state.method, state.unit)))}
                </section>
                <section class="card">
                    <h2>{move || if is_training() { "Over one step" } else { "Over the prefill" }}</h2>
                    <p class="note">{peak}</p>
                    {chart(app, "timeline", "Memory over time, by category", |answer, state| figures::timeline(answer, state.unit))}
                </section>
                {prose::rule(app, controls::method(app))}
                {prose::background(app)}
                {tensors::table(app)}
            </div>
        </div>
    }
    .into_any()
}
