//! Plain controls, each bound to one key of the link.

use leptos::prelude::*;

use crate::choice::Choice;
use crate::ui::app::App;

/// Values in a link, and their labels.
pub type Options = Vec<(&'static str, &'static str)>;

pub fn options_of<T: Choice>() -> Options {
    T::ALL.iter().map(|choice| (choice.id(), choice.label())).collect()
}

pub fn choice<T: Choice>(app: App, key: &'static str, label: &'static str) -> AnyView {
    select(app, key, label, vec![("", options_of::<T>())], None)
}

/// A group with no name is not set apart. `other` names a value that is not on the list.
pub fn select(
    app: App,
    key: &'static str,
    label: &'static str,
    groups: Vec<(&'static str, Options)>,
    other: Option<Signal<String>>,
) -> AnyView {
    let value = Memo::new(move |_| app.value(key));
    let option =
        |(id, label): (&'static str, &'static str)| view! { <option value=id>{label}</option> };
    let group = |(name, options): (&'static str, Options)| {
        let options: Vec<_> = options.into_iter().map(option).collect();
        if name.is_empty() {
            options.into_any()
        } else {
            view! { <optgroup label=name>{options}</optgroup> }.into_any()
        }
    };
    let field = NodeRef::<leptos::html::Select>::new();
    // Only once the options are there can one be selected.
    Effect::new(move |_| field.get().map(|field| field.set_value(&value.get())));
    view! {
        <div class="field">
            <label for=key>{label}</label>
            <select id=key node_ref=field on:change=move |event| _ = app.set(key, &event_target_value(&event))>
                {other.map(|name| view! { <option value="" hidden>{name}</option> })}
                {groups.into_iter().map(group).collect::<Vec<_>>()}
            </select>
        </div>
    }
    .into_any()
}

pub fn number(app: App, key: &'static str, label: &'static str) -> AnyView {
    view! {
        <div class="field">
            <label for=key>{label}</label>
            {text_box(app, key, Memo::new(move |_| app.value(key)))}
        </div>
    }
    .into_any()
}

/// Refused text stays in the box, with the cause, until it is put right or the value changes.
pub fn text_box(app: App, key: &'static str, shown: Memo<String>) -> AnyView {
    let refusal = RwSignal::new(String::new());
    Effect::new(move || {
        shown.track();
        refusal.set(String::new());
    });
    let commit = move |event: web_sys::Event| {
        let cause = app.set(key, &event_target_value(&event)).err();
        refusal.set(cause.map(|cause| format!("Not changed: {cause}.")).unwrap_or_default());
    };
    let message = [key, "-refusal"].concat();
    view! {
        <input id=key type="text" autocomplete="off" spellcheck="false" prop:value=shown on:change=commit
            aria-describedby=message.clone()
            aria-invalid=move || if refusal.read().is_empty() { "false" } else { "true" } />
        <p class="refusal" id=message role="alert">{refusal}</p>
    }
    .into_any()
}

pub fn checkbox(app: App, key: &'static str, label: &'static str) -> AnyView {
    let set =
        move |event: web_sys::Event| _ = app.set(key, &event_target_checked(&event).to_string());
    view! {
        <label class="check">
            <input id=key type="checkbox" prop:checked=move || app.value(key) == "true" on:change=set />
            {label}
        </label>
    }
    .into_any()
}

pub fn segmented(app: App, key: &'static str, label: &'static str, options: Options) -> AnyView {
    let value = Memo::new(move |_| app.value(key));
    let button = move |(id, label): (&'static str, &'static str)| {
        let pressed = move || if *value.read() == *id { "true" } else { "false" };
        view! { <button type="button" aria-pressed=pressed on:click=move |_| _ = app.set(key, id)>{label}</button> }
    };
    view! {
        <div class="segmented" id=key role="group" aria-label=label>
            {options.into_iter().map(button).collect::<Vec<_>>()}
        </div>
    }
    .into_any()
}
