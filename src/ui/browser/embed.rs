//! Messages to and from the page that frames this one. See docs/links.md.

use js_sys::{JSON, Object, Reflect};
use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, Window};

use super::{listen, screen};

/// The parent window, the only one that is heard or spoken to.
#[derive(Clone)]
pub struct Host(Window);

impl Host {
    pub fn find() -> Option<Self> {
        window().parent().ok().flatten().filter(|parent| *parent != window()).map(Self)
    }

    pub fn on_set(&self, open: impl Fn(&str) + 'static) {
        let parent = self.0.clone();
        listen(&window(), "message", move |event| {
            let event: MessageEvent = event.unchecked_into();
            let text = |field: &str| Reflect::get(&event.data(), &field.into()).ok()?.as_string();
            let is_from_parent = event.source().is_some_and(|source| Object::is(&source, &parent));
            if is_from_parent && text("type").as_deref() == Some("headroom:set") {
                open(&text("link").unwrap_or_default());
            }
        });
    }

    pub fn send_report(&self, json: &str) {
        self.send("headroom:report", "report", &JSON::parse(json).unwrap_or_default());
    }

    pub fn report_height(&self) {
        let (host, mut last) = (self.clone(), None);
        screen::on_page_resize(move |height| {
            if last.replace(height) != Some(height) {
                host.send("headroom:height", "height", &height.into());
            }
        });
    }

    fn send(&self, kind: &str, field: &str, value: &JsValue) {
        let message = Object::new();
        _ = Reflect::set(&message, &"type".into(), &kind.into());
        _ = Reflect::set(&message, &field.into(), value);
        // Any site may frame the page, and a report holds nothing that its host did not give.
        _ = self.0.post_message(&message, "*");
    }
}
