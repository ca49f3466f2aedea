//! The page. This is the only code that names leptos, web-sys or plotters-canvas.

mod app;
mod browser;
mod compact;
mod controls;
mod copy;
mod dialog;
mod element;
mod framed;
mod history;
mod importer;
mod page;
mod parts;
mod results;
mod share;

use leptos::prelude::{Owner, document, mount_to_body};
use leptos::task::spawn_local;

use self::app::App;

pub fn mount() {
    mount_to_body(|| {
        let (app, owner) = (App::start(), Owner::current().unwrap_or_default());
        spawn_local(async move {
            if let Some(half) = parts::estimator(app).load(app).await {
                app.install(half);
            }
            owner.with(|| show(app));
        });
    });
}

fn show(app: App) {
    let page = page::page(app);
    // It takes the place of the answer that boot.js may have put up.
    _ = document().query_selector(".ready").map(|ready| ready.map(|ready| ready.remove()));
    _ = document().body().map(|body| body.append_child(page.dom()));
    element::effect(move || {
        if !app.undisturbed().state().scenario.has_estimator() {
            parts::estimator(app).then(app, move |half| app.install(half));
        }
    });
    let host = browser::embed::Host::find();
    history::keep(app, host.is_some());
    if let Some(host) = host {
        framed::serve(app, host);
    }
}
