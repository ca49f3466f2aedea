//! The model's name, and the two things that call up the importer: a click on it, and a drop.

use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use web_sys::DragEvent;

use super::fields::field;
use crate::ui::app::App;
use crate::ui::browser::{listen, part};
use crate::ui::element::{El, el};

pub fn button(app: App) -> El {
    let name =
        el("span").attr("id", "model-name").live_text(move || app.state().scenario.model.name());
    let button = el("button.picker-button")
        .attr("id", "model")
        .attr("aria-haspopup", "dialog")
        .attr("aria-describedby", "model-name")
        .on("click", move |_| run_importer(app, &JsValue::UNDEFINED));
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
                run_importer(app, &js_sys::Array::from(&files));
            }
        });
    }
}

fn run_importer(app: App, files: &JsValue) {
    let get = Box::new(move |key: String| app.value(&key));
    let set = Box::new(move |key: String, text: String| app.set(&key, &text).err());
    part::run("importer", get, set, files);
}
