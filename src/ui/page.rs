//! The two layouts: the whole page, and the compact view for frames.

use leptos::prelude::*;

use super::app::App;
use super::browser::address;
use super::{controls, results, share};
use crate::link::{self, State};

pub fn page(app: App) -> impl IntoView {
    let is_compact = Memo::new(move |_| app.state(|state| state.embed));
    move || if is_compact.get() { compact(app) } else { whole(app) }
}

fn whole(app: App) -> AnyView {
    view! {
        <div class="page">
            <header class="masthead">
                <h1>"Headroom"</h1>
                <p class="tagline">"Will it fit on your GPUs?"</p>
                {controls::mode(app)}
                {share::buttons(app)}
            </header>
            <main class="layout">
                {results::summary(app)}
                {controls::panel(app)}
                {results::details(app)}
            </main>
            <footer>
                {controls::display(app)}
                <p>"Everything is worked out in your browser. Nothing is sent anywhere."</p>
            </footer>
        </div>
    }
    .into_any()
}

fn compact(app: App) -> AnyView {
    let whole_page = move || {
        app.state(|state| address::url(&link::encode(&State { embed: false, ..state.clone() })))
    };
    view! {
        <main class="compact">
            <h1>{move || app.state(|state| state.scenario.model.name().to_owned())}</h1>
            {results::summary(app)}
            {results::notices(app)}
            <div class="sliders">{controls::sliders(app)}</div>
            <a href=whole_page target="_blank" rel="noopener">"Open in Headroom"</a>
        </main>
    }
    .into_any()
}
