//! The whole page, or the compact view where the link asks for that.

use leptos::prelude::*;

use super::app::{App, flag};
use super::browser::download;
use super::element::{El, el, text};
use super::{compact, controls, parts, results};

const MANUAL: [(&str, &str); 3] = [
    ("Guide", "docs/guide.html"),
    ("Method", "docs/method.html"),
    ("Accuracy", "docs/accuracy.html"),
];

pub fn page(app: App) -> El {
    controls::accept_drops(app);
    let is_compact = flag(move || app.undisturbed().state().embed);
    let is_part_missing = flag(move || app.is_part_missing.get());
    let failure = move || {
        let cause =
            "Part of the page could not be loaded. Check the connection, or reload the page.";
        is_part_missing.get().then(|| text("p.failure", cause).attr("role", "alert"))
    };
    let view = move || vec![if is_compact.get() { compact::view(app) } else { whole(app) }];
    el("div")
        .child(el("div.banner").live_children(move || failure().into_iter().collect()))
        .child(el("div").live_children(view))
}

fn whole(app: App) -> El {
    let masthead = el("header.masthead")
        .child(text("h1", "Headroom"))
        .child(text("p.tagline", "Will it fit on your GPUs?"))
        .child(controls::mode(app))
        .child(parts::share().fill(app, el("div.actions")));
    let main = el("main.layout").children([
        results::verdict(app).child(results::bars(app)),
        controls::panel(app),
        el("div.details")
            .child(parts::notices().fill(app, el("div")))
            .child(parts::details().fill(app, el("div"))),
    ]);
    let manual = MANUAL.map(|(title, page)| text("a", title).attr("href", page));
    let footer = el("footer")
        .children(controls::display(app))
        .child(el("nav").attr("aria-label", "More").children(manual).child(report(app)))
        .child(text(
            "p",
            "Everything is worked out in your browser. Only a Hub model that you ask for is fetched.",
        ));
    el("div.page").children([masthead, main, footer])
}

fn report(app: App) -> El {
    text("a", "Download JSON").attr("href", "#").on("click", move |event| {
        event.prevent_default();
        let current = app.current.get();
        parts::report().then(app, move |report| download::text("headroom.json", &report(&current)));
    })
}
