//! The model picker and the readers of model files, which the page loads on first use.

/// `files` is an array of dropped files, or undefined to open the picker.
#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn run(get: js_sys::Function, set: js_sys::Function, files: Option<js_sys::Array>) {
    console_error_panic_hook::set_once();
    headroom::ui::importer::run(headroom::ui::Page { get, set }, files);
}

fn main() {}
