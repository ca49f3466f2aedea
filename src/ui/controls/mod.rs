//! Which controls there are, and when each is shown. Each sets one key of the link.

mod engine;
pub mod fields;
mod model;
mod slider;
mod training;

pub use self::model::accept_drops;
pub use self::slider::FITTING;

use self::fields::{
    choice, field, number, option_elements, options_of, segmented, select, text_box,
};
use super::app::App;
use super::element::{El, el, text};
use super::parts;
use crate::choice::Choice;
use crate::hardware::{CUSTOM, Card, GROUPS, Source};
use crate::link::{Key, Method, Theme};
use crate::model::{Size, Sparsity};
use crate::scenario::{Engine, Mode, Scenario};
use crate::units::{Unit, count};

pub fn mode(app: App) -> El {
    segmented(app.undisturbed(), "mode", "Mode", options_of::<Mode>())
}

pub fn method(app: App) -> El {
    segmented(app.undisturbed(), "method", "Charts show", options_of::<Method>())
}

pub fn display(app: App) -> [El; 2] {
    let app = app.undisturbed();
    [
        segmented(app, "units", "Units", options_of::<Unit>()),
        segmented(app, "theme", "Theme", options_of::<Theme>()),
    ]
}

pub fn sliders(app: App) -> [El; 5] {
    [&slider::PARAMETERS, &slider::PRECISION, &slider::GPUS, &slider::SEQ, &slider::BATCH]
        .map(|scale| slider::slider(app, scale))
}

pub fn panel(app: App) -> El {
    let [parameters, precision, gpus, seq, batch] = sliders(app);
    let (model, app) = (model::button(app.undisturbed_but_by("params")), app.undisturbed());
    el("section.controls.card")
        .attr("aria-label", "Settings")
        .children([engine::picker(app), model, parameters, precision, gpu(app)])
        .child(only_if(app, |s| s.card.source == Source::Given, number(app, "vram", "Usable GiB")))
        .children([gpus, seq, only_if(app, |s| !s.uses(Engine::LlamaCpp), batch)])
        .child(parts::folds().fill(app.unpaced(), el("div.folds")))
}

pub fn folds(app: App) -> Vec<El> {
    let all = el("div");
    let app = app.paced_by_folds(&all);
    vec![all.children([engine::flags(app), shape(app)]).children(training::folds(app))]
}

fn only_if(app: App, applies: fn(&Scenario) -> bool, control: El) -> El {
    control.shown_if(move || applies(&app.state().scenario))
}

/// The shape editor. An emptied box goes back to the model's own size.
fn shape(app: App) -> El {
    let summary = move || {
        let counts = app.state().scenario.model.counts();
        let mut text = count::grouped(counts.total) + " parameters";
        let parts =
            [(counts.text, counts.total, " for text"), (counts.active, counts.text, " active")];
        for (part, whole, label) in parts {
            if part < whole {
                text.extend([", ", &count::short(part), label]);
            }
        }
        text
    };
    let size = |&size: &Size| {
        let value = move || app.state().scenario.model.architecture().size(size);
        let shown = Box::new(move || value().map(count::grouped).unwrap_or_default());
        field(size.id(), size.label())
            .children(text_box(app, size.id(), shown))
            .shown_if(move || value().is_some())
    };
    let keys = &["layers", "hidden", "heads", "kv_heads", "mlp", "vocab", "experts", "sparsity"];
    fold(app, "Shape and pruning", keys)
        .child(el("p.note").live_text(summary))
        .children(Size::ALL.iter().map(size))
        .child(choice(app, "sparsity", "Sparsity", options_of::<Sparsity>()))
        .child(text("p.note", "Fewer layers or a narrower MLP save memory. Zeroing weights in a dense format saves nothing."))
}

fn gpu(app: App) -> El {
    let group = |(name, cards): (&str, &[Card])| {
        let options = option_elements(cards.iter().map(|card| (card.id, card.name)).collect());
        el("optgroup").attr("label", name).children(options)
    };
    select(
        app,
        "gpu",
        "GPU",
        GROUPS.into_iter().chain([("Other", &[CUSTOM][..])]).map(group).collect(),
    )
}

/// It says so while any of `keys` is off its default.
fn fold(app: App, title: &str, keys: &'static [&'static str]) -> El {
    let is_changed = move || {
        keys.iter().filter_map(|name| Key::named(name)).any(|key| !key.is_default(&app.state()))
    };
    el("details")
        .child(text("summary", title).child(text("span.badge", "changed").shown_if(is_changed)))
}
