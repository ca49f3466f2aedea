//! The view for frames: the verdict, and the chart and sliders that the link asks for.

use leptos::prelude::*;

use super::app::{App, flag};
use super::browser::address;
use super::element::{El, el, text};
use super::{controls, parts, results};
use crate::choice::Choice;
use crate::link::{self, Display, Figure, Slider, State};
use crate::scenario::Engine;

pub fn view(app: App) -> El {
    let whole_page = move || {
        let state = State::clone(&app.state());
        let state = State { embed: false, display: Display::VERSION_1, ..state };
        Some(address::url(&link::encode(&state)))
    };
    let steady = app.undisturbed();
    let [has_bars, has_none] = [Figure::Bars, Figure::None]
        .map(|figure| flag(move || steady.state().display.chart == figure));
    let chart = move || match (has_bars.get(), has_none.get()) {
        (true, _) => vec![untrack(|| results::bars(app))],
        (_, true) => Vec::new(),
        _ => vec![parts::other_chart().fill(app, el("div.other-chart"))],
    };
    let slider =
        |(&name, slider): (&Slider, El)| slider.shown_if(move || has(&steady.state(), name));
    let sliders = Slider::ALL.iter().zip(controls::sliders(app)).map(slider);
    let heading = el("div.heading")
        .attr("id", "heading")
        .child(el("h1").live_text(move || app.state().scenario.model.name()))
        .child(el("p").live_text(move || settings(app)));
    // Its landmarks join those of its host, and of any other frames there.
    let verdict = results::verdict(app);
    verdict.set_attr("aria-label", None);
    el("main.compact")
        .attr("aria-labelledby", "heading")
        .child(heading)
        .child(verdict.child(el("div").live_children(chart)))
        .child(el("div.sliders").children(sliders))
        .child(parts::notices().fill(app, el("div")))
        .child(text("a", "Open in Headroom").attr("target", "_blank").live_attr("href", whole_page))
}

fn applies(state: &State, slider: Slider) -> bool {
    slider != Slider::Batch || !state.scenario.uses(Engine::LlamaCpp)
}

fn has(state: &State, slider: Slider) -> bool {
    applies(state, slider) && state.display.sliders.has(slider)
}

/// What the answer rests on that neither the verdict nor a slider shows.
fn settings(app: App) -> String {
    let state = app.state();
    let scenario = &state.scenario;
    let mut words = vec![match scenario.engine() {
        Some(engine) => ["Served by ", engine.label()].concat(),
        None => [scenario.recipe.tuning.label(), " training"].concat(),
    }];
    let quant = Some(app.value("quant")).filter(|quant| !["", "auto"].contains(&&**quant));
    let precision =
        (!has(&state, Slider::Precision)).then(|| scenario.precision.label().to_owned());
    words.extend(quant.or(precision));
    for (slider, label) in [(Slider::Seq, "sequence "), (Slider::Batch, "batch ")] {
        if applies(&state, slider) && !has(&state, slider) {
            words.push([label, &app.value(slider.id())].concat());
        }
    }
    words.join(" · ")
}
