//! Elements whose text and attributes follow leptos signals.
//!
//! leptos' `view!` compiles a renderer for each shape of view, which costs over a fifth of the
//! page's download. Here every closure is boxed at the door, so each function is compiled once.

use leptos::prelude::{Effect, document};
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event};

use super::browser::listen;

#[derive(Clone)]
pub struct El(Element);

/// `section.card.wide` is a `section` with two classes.
pub fn el(tag_and_classes: &str) -> El {
    let (tag, classes) = tag_and_classes.split_once('.').unwrap_or((tag_and_classes, ""));
    let element = El(document().create_element(tag).unwrap_throw());
    if classes.is_empty() { element } else { element.attr("class", &classes.replace('.', " ")) }
}

/// An element that holds only text, which is never read as HTML.
pub fn text(tag_and_classes: &str, text: &str) -> El {
    el(tag_and_classes).text(text)
}

/// A table's row of column heads. A column without a label has none.
pub fn heads(labels: &[&str]) -> El {
    el("tr").children(labels.iter().map(|label| match label.is_empty() {
        true => el("td"),
        false => text("th", label).attr("scope", "col"),
    }))
}

/// Runs once the page is built, and again whenever a signal that it read changes.
pub fn effect(run: impl FnMut() + 'static) {
    fn boxed(run: Box<dyn FnMut()>) {
        Effect::new(run);
    }
    boxed(Box::new(run));
}

impl El {
    pub fn dom<T: JsCast>(&self) -> &T {
        self.0.unchecked_ref()
    }

    pub fn attr(self, name: &str, value: &str) -> Self {
        self.set_attr(name, Some(value));
        self
    }

    pub fn set_attr(&self, name: &str, value: Option<&str>) {
        _ = match value {
            Some(value) => self.0.set_attribute(name, value),
            None => self.0.remove_attribute(name),
        };
    }

    pub fn text(self, text: &str) -> Self {
        _ = self.0.append_with_str_1(text);
        self
    }

    pub fn set_text(&self, text: &str) {
        self.0.set_text_content(Some(text));
    }

    pub fn child(self, child: Self) -> Self {
        _ = self.0.append_child(&child.0);
        self
    }

    pub fn children(self, children: impl IntoIterator<Item = Self>) -> Self {
        children.into_iter().fold(self, Self::child)
    }

    pub fn on(self, event: &str, mut run: impl FnMut(Event) + 'static) -> Self {
        listen(&self.0, event, move |event| run(event.unchecked_into()));
        self
    }

    /// The text changes within its node. A new node would have the styles worked out again.
    pub fn live_text(self, text: impl Fn() -> String + 'static) -> Self {
        self.text("").follow(Box::new(move || Some(text())), "", |element, _, text| {
            element.0.first_child().inspect(|node| node.set_node_value(text));
        })
    }

    pub fn live_attr(
        self,
        name: &'static str,
        value: impl Fn() -> Option<String> + 'static,
    ) -> Self {
        self.follow(Box::new(value), name, Self::set_attr)
    }

    /// What a form control holds. `value` may read signals that its result does not depend on.
    pub fn live_value(self, value: impl Fn() -> String + 'static) -> Self {
        let element = self.clone();
        effect(move || element.set_value(&value()));
        self
    }

    pub fn set_value(&self, value: &str) {
        if self.value() != value {
            _ = js_sys::Reflect::set(&self.0, &"value".into(), &value.into());
        }
    }

    pub fn value(&self) -> String {
        let value = js_sys::Reflect::get(&self.0, &"value".into());
        value.ok().and_then(|value| value.as_string()).unwrap_or_default()
    }

    pub fn shown_if(self, is_shown: impl Fn() -> bool + 'static) -> Self {
        self.live_attr("hidden", move || (!is_shown()).then(String::new))
    }

    /// Whether it, or anything around it, matches.
    pub fn is_in(&self, selector: &str) -> bool {
        self.0.closest(selector).is_ok_and(|found| found.is_some())
    }

    pub fn holds(&self, selector: &str) -> bool {
        self.0.query_selector(selector).is_ok_and(|found| found.is_some())
    }

    /// Its children are made anew each time, and their effects end with them.
    pub fn live_children(self, children: impl Fn() -> Vec<Self> + 'static) -> Self {
        let element = self.clone();
        effect(move || element.set_children(children()));
        self
    }

    /// The terms of a `dl`, and their values. Only those that have changed are touched.
    pub fn live_terms(self, terms: Box<dyn Fn() -> Vec<[String; 2]>>) -> Self {
        let (list, mut shown) = (self.clone(), Vec::<(Self, String)>::new());
        effect(move || {
            let texts = terms().into_flattened();
            if texts.len() != shown.len() {
                let tags = ["dt", "dd"].iter().cycle().take(texts.len());
                shown = tags.map(|tag| (el(tag), String::new())).collect();
                list.set_children(shown.iter().map(|cell| cell.0.clone()).collect());
            }
            for ((cell, old), new) in shown.iter_mut().zip(texts) {
                if *old != new {
                    cell.set_text(&new);
                    *old = new;
                }
            }
        });
        self
    }

    pub fn set_children(&self, children: Vec<Self>) {
        self.0.set_text_content(None);
        self.clone().children(children);
    }

    /// Touches the element only when the value has changed.
    fn follow(
        self,
        value: Box<dyn Fn() -> Option<String>>,
        name: &'static str,
        set: fn(&Self, &str, Option<&str>),
    ) -> Self {
        let (element, mut last) = (self.clone(), None);
        effect(move || {
            let value = value();
            if value != last {
                set(&element, name, value.as_deref());
                last = value;
            }
        });
        self
    }
}
