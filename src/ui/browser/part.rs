//! Parts of the app that are binaries of their own, so that the first result does not wait for
//! them. boot.js fetches each on first use and calls the `run` that it exports.

use js_sys::Function;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = runPart)]
    fn run_part(name: &str, get: JsValue, set: JsValue, request: &JsValue);
}

/// The page's side: `get` and `set` take a key of the link.
pub fn run(
    name: &str,
    get: Box<dyn Fn(String) -> String>,
    set: Box<dyn Fn(String, String) -> Option<String>>,
    request: &JsValue,
) {
    run_part(name, Closure::wrap(get).into_js_value(), Closure::wrap(set).into_js_value(), request);
}

/// The part's side. It shares no memory with the page, only the text of the link's keys.
pub struct Page {
    pub get: Function,
    pub set: Function,
}

impl Page {
    pub fn value(&self, key: &str) -> String {
        let value = self.get.call1(&JsValue::NULL, &key.into());
        value.ok().and_then(|value| value.as_string()).unwrap_or_default()
    }

    /// On an error, which names the cause, nothing changes.
    pub fn set(&self, key: &str, text: &str) -> Result<(), String> {
        let cause = self.set.call2(&JsValue::NULL, &key.into(), &text.into());
        cause.map_err(|_| "the page has stopped")?.as_string().map_or(Ok(()), Err)
    }
}
