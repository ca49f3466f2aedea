//! The page. This is the only code that names leptos, web-sys or plotters-canvas.

mod app;
mod browser;
mod controls;
mod page;
mod results;
mod share;

pub fn mount() {
    leptos::mount::mount_to_body(|| page::page(app::App::start()));
}
