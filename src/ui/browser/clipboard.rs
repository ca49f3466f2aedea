use leptos::prelude::window;
use wasm_bindgen::prelude::*;

/// Tells `done` whether the browser allowed it.
pub fn copy(text: &str, done: impl Fn(bool) + Copy + 'static) {
    let clipboard = window().navigator().clipboard();
    // Outside a secure context there is none.
    if clipboard.is_undefined() {
        return done(false);
    }
    let outcome = |copied| Closure::<dyn FnMut(JsValue)>::new(move |_| done(copied));
    let (copied, refused) = (outcome(true), outcome(false));
    _ = clipboard.write_text(text).then2(&copied, &refused);
    copied.forget();
    refused.forget();
}
