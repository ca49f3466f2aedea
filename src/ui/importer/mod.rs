//! The dialog in which a model is picked or imported. Only the `importer` binary holds it.

mod dialog;
mod inputs;
mod job;
mod options;
mod sources;

use std::cell::OnceCell;
use std::rc::Rc;

use self::dialog::Dialog;
use super::Page;

thread_local! {
    static DIALOG: OnceCell<Rc<Dialog>> = const { OnceCell::new() };
}

pub fn run(page: Page, files: Option<js_sys::Array>) {
    let dialog = DIALOG.with(|dialog| dialog.get_or_init(|| inputs::build(page)).clone());
    dialog.open();
    if let Some(files) = files {
        dialog.read_files(&files);
    }
}
