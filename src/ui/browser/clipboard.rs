use leptos::prelude::window;
use leptos::task::spawn_local;

/// Tells `done` whether the browser allowed it.
pub fn copy(text: &str, done: impl FnOnce(bool) + 'static) {
    let clipboard = window().navigator().clipboard();
    // Outside a secure context there is none.
    if clipboard.is_undefined() {
        return done(false);
    }
    let writing = clipboard.write_text(text);
    spawn_local(async move { done(writing.await.is_ok()) });
}
