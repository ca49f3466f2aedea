#[cfg(target_arch = "wasm32")]
fn main() {
    console_error_panic_hook::set_once();
    headroom::ui::mount();
}

#[cfg(not(target_arch = "wasm32"))]
fn main() {
    eprintln!("Headroom runs in a browser. Start it with `cargo xtask serve`.");
}
