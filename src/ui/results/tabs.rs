//! Tabs. A panel is built when it is first opened, and then keeps what was typed into it.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use crate::scenario::Scenario;
use crate::ui::app::{App, flag};
use crate::ui::element::{El, el};

pub struct Tab {
    pub id: &'static str,
    pub title: fn(&Scenario) -> &'static str,
    /// Puts cards into the grid that it is given.
    pub fill: fn(App, El) -> El,
}

/// The first is open.
pub fn tabs(app: App, tabs: &'static [Tab]) -> El {
    let open = RwSignal::new(0);
    let button = |(index, tab): (usize, &'static Tab)| {
        el("button")
            .attr("role", "tab")
            .attr("id", &["tab-", tab.id].concat())
            .attr("aria-controls", &["panel-", tab.id].concat())
            .live_text(move || (tab.title)(&app.undisturbed().state().scenario).to_owned())
            .live_attr("aria-selected", move || Some((open.get() == index).to_string()))
            .live_attr("tabindex", move || (open.get() != index).then(|| "-1".to_owned()))
            .on("click", move |_| open.set(index))
    };
    let buttons: Vec<_> = tabs.iter().enumerate().map(button).collect();
    let list = el("div.tabs").attr("role", "tablist").attr("aria-label", "Details");
    let list = list.children(buttons.clone()).on("keydown", move |event| {
        if let Some(index) = moved_to(event.unchecked_ref(), open.get(), buttons.len()) {
            event.prevent_default();
            open.set(index);
            _ = buttons[index].dom::<HtmlElement>().focus();
        }
    });
    let panel = |(index, tab): (usize, &'static Tab)| {
        let opened = StoredValue::new(false);
        let was_opened = flag(move || {
            opened.update_value(|opened| *opened |= open.get() == index);
            opened.get_value()
        });
        let panel = el("div")
            .attr("role", "tabpanel")
            .attr("id", &["panel-", tab.id].concat())
            .attr("aria-labelledby", &["tab-", tab.id].concat())
            .attr("tabindex", "0")
            .shown_if(move || open.get() == index);
        let app = app.paced_by(&panel);
        let grid = move || untrack(|| (tab.fill)(app, el("div.cards")));
        panel.live_children(move || was_opened.get().then(grid).into_iter().collect())
    };
    el("div").child(list).children(tabs.iter().enumerate().map(panel))
}

fn moved_to(event: &KeyboardEvent, open: usize, count: usize) -> Option<usize> {
    match event.key().as_str() {
        // With Alt or Command, the arrows are Back and Forward.
        _ if event.alt_key() || event.meta_key() => None,
        "ArrowRight" => Some((open + 1) % count),
        "ArrowLeft" => Some((open + count - 1) % count),
        "Home" => Some(0),
        "End" => Some(count - 1),
        _ => None,
    }
}
