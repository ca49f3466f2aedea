//! Plain controls, each bound to one key of the link.

use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::choice::Choice;
use crate::ui::app::App;
use crate::ui::element::{El, effect, el, text};

/// Values in a link, and their labels.
pub type Options = Vec<(&'static str, &'static str)>;

pub fn options_of<T: Choice>() -> Options {
    T::ALL.iter().map(|choice| (choice.id(), choice.label())).collect()
}

pub fn option_elements(options: Options) -> Vec<El> {
    options.into_iter().map(|(id, label)| text("option", label).attr("value", id)).collect()
}

/// A row with a label for the control whose id is `key`.
pub fn field(key: &str, label: &str) -> El {
    el("div.field").child(text("label", label).attr("for", key))
}

pub fn choice(app: App, key: &'static str, label: &str, options: Options) -> El {
    select(app, key, label, option_elements(options))
}

pub fn select(app: App, key: &'static str, label: &str, options: Vec<El>) -> El {
    let list = el("select").attr("id", key).children(options).live_value(move || app.value(key));
    field(key, label).child(list.clone().on("change", move |_| _ = app.set(key, &list.value())))
}

pub fn number(app: App, key: &'static str, label: &str) -> El {
    field(key, label).children(text_box(app, key, Box::new(move || app.value(key))))
}

/// The box and the place for its message. Refused text stays, with the cause, until it is put
/// right or something else changes.
pub fn text_box(app: App, key: &'static str, shown: Box<dyn Fn() -> String>) -> [El; 2] {
    let message_id = [key, "-refusal"].concat();
    let message = el("p.refusal").attr("id", &message_id).attr("role", "alert");
    let input =
        el("input").attr("id", key).attr("type", "text").attr("aria-describedby", &message_id);
    let input = input.attr("autocomplete", "off").attr("spellcheck", "false");
    let parts = [input.clone(), message];
    // Refused text goes with any change, also one that this box would otherwise sit out.
    let refused_at = RwSignal::new(None);
    let number = move || app.current.read().number;
    let tell = |[input, message]: &[El; 2], cause: Option<String>| {
        input.set_attr("aria-invalid", cause.as_ref().map(|_| "true"));
        message.set_children(
            cause.iter().map(|cause| text("span", &format!("Not changed: {cause}."))).collect(),
        );
    };
    let (on_state, on_change) = (parts.clone(), parts.clone());
    effect(move || {
        let value = shown();
        match refused_at.get() {
            Some(at) if at == number() => return,
            Some(_) => {
                tell(&on_state, None);
                refused_at.update_untracked(|at| *at = None);
            }
            None => {}
        }
        on_state[0].set_value(&value);
    });
    input.on("change", move |_| {
        if let Err(cause) = app.set(key, &on_change[0].value()) {
            tell(&on_change, Some(cause));
            refused_at.set(Some(number()));
        }
    });
    parts
}

pub fn checkbox(app: App, key: &'static str, label: &str) -> El {
    let input = el("input").attr("id", key).attr("type", "checkbox");
    let (shown, read) = (input.clone(), input.clone());
    effect(move || shown.dom::<HtmlInputElement>().set_checked(app.value(key) == "true"));
    let set = move |_| _ = app.set(key, &read.dom::<HtmlInputElement>().checked().to_string());
    el("label.check").child(input.on("change", set)).text(label)
}

pub fn segmented(app: App, key: &'static str, label: &str, options: Options) -> El {
    let button = |(id, label): (&'static str, &str)| {
        text("button", label)
            .live_attr("aria-pressed", move || Some((app.value(key) == id).to_string()))
            .on("click", move |_| _ = app.set(key, id))
    };
    let group = el("div.segmented").attr("id", key).attr("role", "group").attr("aria-label", label);
    group.children(options.into_iter().map(button))
}
