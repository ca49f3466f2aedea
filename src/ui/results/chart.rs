//! A chart with its legend, its tooltip, and its table for screen readers.

use std::cell::RefCell;
use std::rc::Rc;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, MouseEvent};

use super::canvas::{self, Size};
use crate::answer::Answer;
use crate::chart::{Chart, Point, Series, Xy};
use crate::link::State;
use crate::ui::app::App;
use crate::ui::browser::screen;
use crate::ui::browser::timer::Debounce;
use crate::ui::element::{El, effect, el, heads, text};
use crate::units::Bytes;

struct Figure {
    picture: El,
    legend: El,
    tip: El,
    chart: Option<Chart>,
    /// Where its points are on the canvas.
    places: Vec<Xy>,
    size: Size,
    has_tip: bool,
}

type Data = fn(&Answer, &State) -> Option<Chart>;

/// It follows a drag only while it is in view.
pub fn chart(app: App, id: &str, title: &'static str, data: Data) -> El {
    let frame = el("figure.chart").attr("id", id);
    let app = app.paced_by(&frame);
    let picture = el("canvas").attr("role", "img").attr("aria-label", title);
    let (legend, tip) = (el("figcaption.legend"), el("div").attr("aria-hidden", "true"));
    let figure = Rc::new(RefCell::new(Figure {
        picture: picture.clone(),
        legend: legend.clone(),
        tip: tip.clone(),
        chart: None,
        places: Vec::new(),
        size: Size::default(),
        has_tip: false,
    }));
    let [resized, changed, pointed, left, read] = [(); 5].map(|()| figure.clone());
    let fit = move || resized.borrow_mut().fit(app.is_dark.get_untracked());
    screen::on_resize(picture.dom(), fit.clone());
    effect(move || {
        app.resized.track();
        fit();
    });
    let spoken = el("div.visually-hidden");
    let written = spoken.clone();
    let pause = Debounce::new(move || {
        written.set_children(read.borrow().chart.iter().map(|it| table(it, title)).collect());
    });
    effect(move || {
        changed.borrow_mut().show(app.answered(data), app.is_dark.get());
        pause.restart();
    });
    let picture = picture
        .on("pointermove", move |event| pointed.borrow_mut().point_at(Some(event.unchecked_ref())))
        .on("pointerleave", move |_| left.borrow_mut().point_at(None));
    frame.children([picture, tip, spoken, legend])
}

impl Figure {
    fn show(&mut self, chart: Option<Chart>, dark: bool) {
        let series = |chart: &Option<Chart>| chart.as_ref().map(|chart| chart.series.clone());
        if series(&chart) != series(&self.chart) {
            self.legend.set_children(series(&chart).into_iter().flatten().map(swatch).collect());
        }
        let rows = |chart: &Option<Chart>| chart.as_ref().map(Chart::rows);
        // While it was hidden it had no size.
        if chart.is_some() && (rows(&chart) != rows(&self.chart) || self.size.css.0 == 0) {
            self.make_room(chart.as_ref().map_or(0, Chart::rows));
            self.size = canvas::measure(self.picture.dom());
        }
        self.chart = chart;
        self.point_at(None);
        self.draw(dark);
    }

    /// The style sheet chooses between the two heights.
    fn make_room(&self, rows: usize) {
        let style = self.picture.dom::<HtmlElement>().style();
        for (name, is_cramped) in [("--height", false), ("--cramped-height", true)] {
            let height = (rows > 0).then(|| format!("{}px", Chart::bars_height(rows, is_cramped)));
            _ = style.set_property(name, &height.unwrap_or_default());
        }
    }

    fn fit(&mut self, dark: bool) {
        // Measuring forces a layout, which the first drawing will do anyway.
        if self.chart.is_none() {
            return;
        }
        let size = canvas::measure(self.picture.dom());
        if std::mem::replace(&mut self.size, size) != size {
            self.draw(dark);
        }
    }

    fn draw(&mut self, dark: bool) {
        self.places = canvas::draw(self.picture.dom(), self.size, self.chart.as_ref(), dark)
            .unwrap_or_default();
    }

    fn point_at(&mut self, pointer: Option<&MouseEvent>) {
        let tip = pointer.and_then(|pointer| tooltip(self, pointer));
        if std::mem::replace(&mut self.has_tip, tip.is_some()) || self.has_tip {
            self.tip.set_children(tip.into_iter().collect());
        }
    }
}

/// A label behind its colour.
pub fn swatch(series: Series) -> El {
    let colour = el("i");
    _ = colour.dom::<HtmlElement>().style().set_property("background-color", &series.colour.css());
    el("span.key").child(colour).text(series.label)
}

fn tooltip(figure: &Figure, pointer: &MouseEvent) -> Option<El> {
    let (chart, at) = (figure.chart.as_ref()?, (pointer.offset_x(), pointer.offset_y()));
    let point = &chart.points[chart.point_near(&figure.places, at)?];
    let total = if chart.is_stacked() {
        [": ", &chart.unit.show(point.total())].concat()
    } else {
        String::new()
    };
    // On the far side of the pointer, so that it hides nothing that is pointed at.
    let mut tip =
        el(if at.0 * 2 < figure.size.css.0 { "div.tooltip.right" } else { "div.tooltip" });
    tip = tip.child(text("strong", &point.label).text(&total));
    for (&series, size) in chart.series.iter().zip(&point.values) {
        if let Some(size) = size.filter(|&size| size > Bytes::ZERO) {
            tip = tip.child(swatch(series)).child(text("span", &chart.unit.show(size)));
        }
    }
    Some(tip)
}

fn table(chart: &Chart, title: &str) -> El {
    let row = |point: &Point| {
        let cell = |size: &Option<Bytes>| {
            text("td", &size.map_or("none".to_owned(), |size| chart.unit.show(size)))
        };
        el("tr")
            .child(text("th", &point.label).attr("scope", "row"))
            .children(point.values.iter().map(cell))
    };
    let labels = chart.series.iter().map(|series| series.label);
    let labels: Vec<_> = [""].into_iter().chain(labels).collect();
    el("table")
        .child(text("caption", title))
        .child(heads(&labels))
        .children(chart.points.iter().map(row))
}
