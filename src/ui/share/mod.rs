//! Share and Embed.

mod embedder;

use std::cell::OnceCell;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, HtmlInputElement, KeyboardEvent};

use super::app::App;
use super::browser::{address, clipboard};
use super::element::{El, el, text};
use crate::link;

pub fn buttons(app: App) -> Vec<El> {
    let dialog = OnceCell::new();
    let embed = text("button", "Embed")
        .attr("aria-haspopup", "dialog")
        .on("click", move |_| dialog.get_or_init(|| embedder::Embedder::new(app)).open());
    share(app).into_iter().chain([embed]).collect()
}

/// It shows the link as well as copying it, since a browser may refuse to copy.
fn share(app: App) -> [El; 2] {
    let status = text("label", "The link").attr("for", "offer").attr("aria-live", "polite");
    let field = el("input").attr("id", "offer").attr("readonly", "");
    let (button, close) = (text("button", "Share"), text("button", "Close"));
    let offer = el("div.offer.card").children([status.clone(), field.clone(), close.clone()]);

    // After any change, what was copied no longer describes the page.
    let copied = RwSignal::new(None);
    let offer =
        offer.shown_if(move || copied.get().is_some_and(|it| it == app.current.read().number));

    let shown = offer.clone();
    let button = button.on("click", move |_| {
        field.set_value(&address::url(&link::shortest(&app.state())));
        copied.set(Some(app.current.read().number));
        // At once, since what is hidden cannot take the focus.
        shown.set_attr("hidden", None);
        _ = field.dom::<HtmlElement>().focus();
        field.dom::<HtmlInputElement>().select();
        let status = status.clone();
        clipboard::copy(&field.value(), move |is_copied| {
            status.set_text(if is_copied {
                "The link is copied."
            } else {
                "Copy the link from here:"
            });
        });
    });
    let opener = button.clone();
    let dismiss = move || {
        copied.set(None);
        _ = opener.dom::<HtmlElement>().focus();
    };
    let on_escape = dismiss.clone();
    close.on("click", move |_| dismiss());
    let offer = offer.on("keydown", move |event| {
        if event.unchecked_ref::<KeyboardEvent>().key() == "Escape" {
            on_escape();
        }
    });
    [button, offer]
}
