//! Which controls there are, and when each is shown. Each sets one key of the link.

mod fields;
mod slider;

use leptos::prelude::*;

use self::fields::{Options, checkbox, choice, number, options_of, segmented, select};
use super::app::App;
use crate::forward::{Kernel, Targets};
use crate::hardware::{CUSTOM, GROUPS, Source};
use crate::import::{Origin, presets};
use crate::link::{Key, Method, Theme};
use crate::parallel::Strategy;
use crate::scenario::{Mode, Scenario};
use crate::train::{Optimizer, Tuning};
use crate::units::Unit;

pub fn mode(app: App) -> AnyView {
    segmented(app, "mode", "Mode", options_of::<Mode>())
}

pub fn method(app: App) -> AnyView {
    segmented(app, "method", "Charts show", options_of::<Method>())
}

pub fn display(app: App) -> Vec<AnyView> {
    vec![
        segmented(app, "units", "Units", options_of::<Unit>()),
        segmented(app, "theme", "Theme", options_of::<Theme>()),
    ]
}

pub fn sliders(app: App) -> Vec<AnyView> {
    let scales =
        [&slider::PARAMETERS, &slider::PRECISION, &slider::GPUS, &slider::SEQ, &slider::BATCH];
    scales.map(|scale| slider::slider(app, scale)).into()
}

pub fn panel(app: App) -> AnyView {
    let training = |scenario: &Scenario| scenario.is_training();
    let adapting = |scenario: &Scenario| scenario.recipe.tuning != Tuning::Full;
    let mut strategies = vec![("auto", "DDP if it fits, else FSDP")];
    strategies.extend(options_of::<Strategy>());

    let mut controls = sliders(app);
    controls.insert(0, model(app));
    controls.insert(3, gpu(app));
    controls.insert(
        4,
        only_if(app, |s| s.card.source == Source::Given, number(app, "vram", "Usable GiB")),
    );
    let tuning = vec![
        choice::<Tuning>(app, "tuning", "Tuning"),
        only_if(app, adapting, number(app, "rank", "LoRA rank")),
        only_if(app, adapting, choice::<Targets>(app, "targets", "LoRA targets")),
        choice::<Optimizer>(app, "optimizer", "Optimizer"),
    ];
    let savers = vec![
        only_if(app, training, checkbox(app, "checkpointing", "Activation checkpointing")),
        choice::<Kernel>(app, "attention", "Attention"),
    ];
    let parallelism = vec![
        select(app, "strategy", "Strategy", vec![("", strategies)], None),
        only_if(app, |s| s.strategy == Some(Strategy::Hsdp), number(app, "shard", "Shard group")),
    ];
    controls.extend([
        only_if(app, training, fold(app, "Fine-tuning", &["tuning", "optimizer"], tuning)),
        fold(app, "Memory savers", &["checkpointing", "attention"], savers),
        only_if(
            app,
            |s| s.is_training() && s.gpus > 1,
            fold(app, "Parallelism", &["strategy"], parallelism),
        ),
    ]);
    view! { <section class="controls card" aria-label="Settings">{controls}</section> }.into_any()
}

fn model(app: App) -> AnyView {
    let presets: Options = presets::all().map(|preset| (preset.id, preset.name)).collect();
    let other = Signal::derive(move || {
        app.state(|state| match state.scenario.model.origin() {
            Origin::Preset(_) => String::new(),
            _ => state.scenario.model.name().to_owned(),
        })
    });
    select(app, "model", "Model", vec![("", presets)], Some(other))
}

fn gpu(app: App) -> AnyView {
    let listed = GROUPS.into_iter().chain([("Other", &[CUSTOM][..])]);
    let groups = listed
        .map(|(group, cards)| (group, cards.iter().map(|card| (card.id, card.name)).collect()));
    select(app, "gpu", "GPU", groups.collect(), None)
}

fn only_if(app: App, applies: fn(&Scenario) -> bool, control: AnyView) -> AnyView {
    view! { <div hidden=move || !app.state(|state| applies(&state.scenario))>{control}</div> }
        .into_any()
}

/// It says so while any of `keys` is off its default.
fn fold(
    app: App,
    title: &'static str,
    keys: &'static [&'static str],
    controls: Vec<AnyView>,
) -> AnyView {
    let is_default = move || {
        let mut keys = keys.iter().filter_map(|name| Key::named(name));
        app.state(|state| keys.all(|key| key.is_default(state)))
    };
    view! {
        <details>
            <summary>{title} <span class="badge" hidden=is_default>"changed"</span></summary>
            {controls}
        </details>
    }
    .into_any()
}
