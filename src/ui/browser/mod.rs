//! Every call to the browser that can be refused. In a sandboxed frame many are, so none of these
//! treats a refusal as an error.

pub mod address;
pub mod clipboard;
pub mod embed;
pub mod screen;

use wasm_bindgen::prelude::*;

/// A callback that lasts as long as the page.
fn callback(run: impl FnMut(JsValue) + 'static) -> js_sys::Function {
    Closure::<dyn FnMut(JsValue)>::new(run).into_js_value().unchecked_into()
}

fn listen(target: &web_sys::EventTarget, event: &str, run: impl FnMut(JsValue) + 'static) {
    _ = target.add_event_listener_with_callback(event, &callback(run));
}
