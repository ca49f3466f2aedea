//! The list under the search box. Focus stays in the box, which points at the active row.

use std::cell::{Cell, RefCell};

use web_sys::{Element, HtmlElement};

use crate::hub::Place;
use crate::import::presets::Preset;
use crate::ui::element::{El, el, text};

#[derive(Clone)]
pub enum Pick {
    Preset(&'static str),
    Fetch(Place),
}

pub struct Row {
    pub label: String,
    pub detail: String,
    pub pick: Pick,
}

impl Row {
    pub fn preset(preset: Preset, detail: &str) -> Self {
        Self {
            label: preset.name.to_owned(),
            detail: detail.to_owned(),
            pick: Pick::Preset(preset.id),
        }
    }
}

pub struct Options {
    pub search: El,
    pub list: El,
    rows: RefCell<Vec<(El, Pick)>>,
    active: Cell<usize>,
}

impl Options {
    pub fn new() -> Self {
        let search = el("input")
            .attr("id", "picker-search")
            .attr("type", "text")
            .attr("role", "combobox")
            .attr("aria-controls", "picker-options")
            .attr("aria-autocomplete", "list")
            .attr("autocomplete", "off")
            .attr("autocapitalize", "off")
            .attr("spellcheck", "false")
            .attr("placeholder", "llama 8b, or Qwen/Qwen3-8B");
        let list = el("ul")
            .attr("id", "picker-options")
            .attr("role", "listbox")
            .attr("aria-label", "Matches")
            .attr("tabindex", "-1");
        Self { search, list, rows: RefCell::default(), active: Cell::new(0) }
    }

    pub fn show(&self, rows: Vec<Row>, active: usize) {
        let element = |(index, row): (usize, Row)| {
            let option = el("li").attr("role", "option").attr("id", &format!("pick-{index}"));
            (option.children([text("span", &row.label), text("span.note", &row.detail)]), row.pick)
        };
        let rows: Vec<_> = rows.into_iter().enumerate().map(element).collect();
        self.list.set_children(rows.iter().map(|(option, _)| option.clone()).collect());
        self.search.set_attr("aria-expanded", Some(if rows.is_empty() { "false" } else { "true" }));
        self.rows.replace(rows);
        self.activate(active);
    }

    pub fn focus(&self) {
        _ = self.search.dom::<HtmlElement>().focus();
    }

    pub fn step(&self, by: isize) {
        let last = self.rows.borrow().len().saturating_sub(1);
        self.activate(self.active.get().saturating_add_signed(by).min(last));
    }

    pub fn active(&self) -> Option<Pick> {
        self.rows.borrow().get(self.active.get()).map(|(_, pick)| pick.clone())
    }

    pub fn under(&self, target: &Element) -> Option<Pick> {
        let rows = self.rows.borrow();
        let row = rows.iter().find(|(option, _)| option.dom::<Element>().contains(Some(target)));
        row.map(|(_, pick)| pick.clone())
    }

    fn activate(&self, index: usize) {
        let rows = self.rows.borrow();
        if let Some((option, _)) = rows.get(self.active.replace(index)) {
            option.set_attr("aria-selected", None);
        }
        let option = rows.get(index).map(|(option, _)| option);
        let id = option.map(|option| option.dom::<Element>().id());
        self.search.set_attr("aria-activedescendant", id.as_deref());
        if let Some(option) = option {
            option.set_attr("aria-selected", Some("true"));
            // `scrollIntoView` would scroll the page of whoever frames this one, too.
            let (option, list) = (option.dom::<HtmlElement>(), self.list.dom::<Element>());
            let middle = option.offset_top() + (option.offset_height() - list.client_height()) / 2;
            list.set_scroll_top(middle);
        }
    }
}
