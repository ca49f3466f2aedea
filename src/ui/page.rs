//! The two layouts: the whole page, and the compact view for frames.

use leptos::prelude::*;

use super::app::{App, flag};
use super::browser::address;
use super::element::{El, el, text};
use super::{controls, results, share};
use crate::link::{self, State};

pub fn page(app: App) -> El {
    controls::accept_drops(app);
    let is_compact = flag(move || app.state().embed);
    el("div").live_children(move || vec![if is_compact.get() { compact(app) } else { whole(app) }])
}

fn whole(app: App) -> El {
    let masthead = el("header.masthead")
        .child(text("h1", "Headroom"))
        .child(text("p.tagline", "Will it fit on your GPUs?"))
        .child(controls::mode(app))
        .child(share::buttons(app));
    let main = el("main.layout").children([
        results::summary(app),
        controls::panel(app),
        results::details(app),
    ]);
    let footer = el("footer").children(controls::display(app)).child(text(
        "p",
        "Everything is worked out in your browser. Only a Hub model that you ask for is fetched.",
    ));
    el("div.page").children([masthead, main, footer])
}

fn compact(app: App) -> El {
    let whole_page = move || {
        Some(address::url(&link::encode(&State { embed: false, ..State::clone(&app.state()) })))
    };
    el("main.compact")
        .child(el("h1").live_text(move || app.state().scenario.model.name()))
        .child(results::summary(app))
        .child(results::notices(app))
        .child(el("div.sliders").children(controls::sliders(app)))
        .child(text("a", "Open in Headroom").attr("target", "_blank").live_attr("href", whole_page))
}
