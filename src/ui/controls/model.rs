//! The model's name, and the two things that call up the importer: a click on it, and a drop.

use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use web_sys::DragEvent;

use super::fields::field;
use crate::ui::app::App;
use crate::ui::browser::listen;
use crate::ui::element::{El, el};
use crate::ui::parts;

pub fn button(app: App) -> El {
    let name =
        el("span").attr("id", "model-name").live_text(move || app.state().scenario.model.name());
    let button = el("button.picker-button")
        .attr("id", "model")
        .attr("aria-haspopup", "dialog")
        .attr("aria-describedby", "model-name")
        // Fetched while the pointer is still on its way to the click.
        .on("pointerenter", move |_| parts::importer().then(app, |_| ()))
        .on("click", move |_| run_importer(app, None));
    field("model", "Model").child(button.child(name))
}

pub fn accept_drops(app: App) {
    for name in ["dragover", "drop"] {
        listen(&window(), name, move |event| {
            let event: DragEvent = event.unchecked_into();
            let dragged = event.data_transfer();
            let Some(dragged) = dragged.filter(|it| it.types().includes(&"Files".into(), 0)) else {
                return;
            };
            event.prevent_default();
            if let ("drop", Some(files)) = (name, dragged.files()) {
                // The list itself may be emptied when the event ends.
                run_importer(app, Some(js_sys::Array::from(&files)));
            }
        });
    }
}

fn run_importer(app: App, files: Option<js_sys::Array>) {
    parts::importer().then(app, move |run| run(app.unpaced(), files));
}
