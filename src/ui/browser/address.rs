use leptos::prelude::window;
use wasm_bindgen::JsValue;

use super::listen;

pub fn read() -> String {
    let location = window().location();
    ["/".to_owned(), location.search().unwrap_or_default(), location.hash().unwrap_or_default()]
        .concat()
}

/// Adds no entry to the history.
pub fn write(link: &str) {
    let replace = |history: web_sys::History| {
        history.replace_state_with_url(&JsValue::NULL, "", Some(&url(link)))
    };
    _ = window().history().and_then(replace);
}

/// The address that opens a link on this site.
pub fn url(link: &str) -> String {
    let here = window().location().href().unwrap_or_default();
    [here.split(['?', '#']).next().unwrap_or_default(), "#", link].concat()
}

/// Editing the fragment does not reload the page.
pub fn on_change(run: impl Fn() + 'static) {
    listen(&window(), "hashchange", move |_| run());
}
