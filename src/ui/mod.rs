//! The page. This is the only code that names leptos, web-sys or plotters-canvas.

mod app;
mod browser;
mod controls;
mod element;
pub mod importer;
mod page;
mod results;
mod share;

use leptos::prelude::{document, mount_to_body};

pub use self::browser::part::Page;

pub fn mount() {
    mount_to_body(|| {
        let page = page::page(app::App::start());
        _ = document().body().map(|body| body.append_child(page.dom()));
    });
}
