//! Share and Embed. Each shows its text as well as copying it, since a browser may refuse to copy.

use leptos::prelude::*;

use super::app::App;
use super::browser::{address, clipboard};
use crate::link::{self, State};

#[derive(Clone, Copy, PartialEq)]
enum Offer {
    Link,
    Snippet,
}

pub fn buttons(app: App) -> AnyView {
    let offer = RwSignal::new(None);
    let status = RwSignal::new("");
    let button = move |label: &'static str, kind: Offer| {
        let open = move |_| {
            offer.set(Some(kind));
            let tell =
                move |copied| status.set(if copied { "Copied." } else { "Copy it from here." });
            clipboard::copy(&untrack(|| text(app, kind)), tell);
        };
        view! { <button type="button" on:click=open>{label}</button> }
    };
    // What was copied no longer describes the page.
    Effect::new(move || {
        app.answer.track();
        offer.set(None);
    });
    let select_all =
        |event: web_sys::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
    view! {
        <div class="actions">
            {button("Share", Offer::Link)}
            {button("Embed", Offer::Snippet)}
            <div class="offer card" hidden=move || offer.get().is_none()>
                <label for="offer" role="status">
                    {move || offer.get().map(|kind| match kind {
                        Offer::Link => ["A link to this scenario. ", status.get()].concat(),
                        Offer::Snippet => ["HTML for your page. ", status.get()].concat(),
                    })}
                </label>
                <input id="offer" readonly on:focus=select_all
                    prop:value=move || offer.get().map(|kind| text(app, kind)).unwrap_or_default() />
                <button type="button" on:click=move |_| offer.set(None)>"Close"</button>
            </div>
        </div>
    }
    .into_any()
}

fn text(app: App, kind: Offer) -> String {
    let state = app.state(|state| State { embed: kind == Offer::Snippet, ..state.clone() });
    let url = address::url(&link::encode(&state));
    match kind {
        Offer::Link => url,
        Offer::Snippet => format!(
            r#"<iframe src="{}" title="Headroom: GPU memory" width="100%" height="560" sandbox="allow-scripts allow-popups" loading="lazy"></iframe>"#,
            url.replace('&', "&amp;")
        ),
    }
}
