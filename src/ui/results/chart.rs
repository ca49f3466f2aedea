//! A chart with its legend, its tooltip, and its table for screen readers.

use leptos::html::Canvas;
use leptos::prelude::*;

use super::canvas;
use crate::answer::Answer;
use crate::chart::{Chart, Point, Series, Xy};
use crate::link::State;
use crate::ui::app::{App, derived};
use crate::units::Bytes;

pub fn chart(
    app: App,
    id: &'static str,
    title: &'static str,
    data: fn(&Answer, &State) -> Option<Chart>,
) -> AnyView {
    let chart = derived(move || app.answered(data));
    let is_shown = Memo::new(move |_| chart.read().is_some());
    let element = NodeRef::<Canvas>::new();
    let size = Memo::new(move |_| {
        app.resized.track();
        is_shown.track();
        element.get().map(|element| canvas::measure(&element)).unwrap_or_default()
    });
    let places = StoredValue::new(Vec::<Xy>::new());
    Effect::new(move |_| {
        let (size, dark) = (size.get(), app.is_dark.get());
        places.set_value(canvas::draw(&element.get()?, size, chart.read().as_ref()?, dark)?);
        Some(())
    });

    // The point under the pointer, and how far across the chart that is, in per cent.
    let pointed = RwSignal::new(None::<(usize, i32)>);
    let point_at = move |event: web_sys::PointerEvent| {
        let at = (event.offset_x(), event.offset_y());
        let index = chart
            .read_untracked()
            .as_ref()
            .and_then(|chart| chart.point_near(&places.read_value(), at));
        let width = event_target::<web_sys::Element>(&event).client_width().max(1);
        pointed.set(index.map(|index| (index, at.0 * 100 / width)));
    };
    let tooltip = move || {
        let (index, across) = pointed.get()?;
        let chart = chart.read();
        let chart = chart.as_ref()?;
        Some(tooltip(chart, chart.points.get(index)?, across))
    };
    let series = Memo::new(move |_| {
        chart.read().as_ref().map(|chart| chart.series.clone()).unwrap_or_default()
    });
    let table = move || {
        app.settled.track();
        chart.read_untracked().as_ref().map(|chart| table(chart, title))
    };
    view! {
        <figure class="chart" id=id class:empty=move || !is_shown.get()>
            <canvas node_ref=element role="img" aria-label=title on:pointermove=point_at on:pointerleave=move |_| pointed.set(None)></canvas>
            {tooltip}
            <figcaption class="legend">{move || series.get().into_iter().map(swatch).collect::<Vec<_>>()}</figcaption>
            <div class="visually-hidden">{table}</div>
        </figure>
    }
    .into_any()
}

/// A label behind its colour.
pub fn swatch(series: Series) -> impl IntoView {
    view! { <span class="key"><i style:background-color=series.colour.css()></i>{series.label}</span> }
}

fn tooltip(chart: &Chart, point: &Point, across: i32) -> impl IntoView + use<> {
    let line = |(&series, size): (&Series, &Option<Bytes>)| {
        let size = size.filter(|&size| size > Bytes::ZERO)?;
        Some(view! { {swatch(series)}<span>{chart.unit.show(size)}</span> })
    };
    let lines: Vec<_> = chart.series.iter().zip(&point.values).filter_map(line).collect();
    let total = if chart.is_stacked() {
        [": ", &chart.unit.show(point.total())].concat()
    } else {
        String::new()
    };
    // On the far side of the pointer, so that it hides nothing that is pointed at.
    let side = if across < 50 { "tooltip right" } else { "tooltip" };
    view! { <div class=side aria-hidden="true"><strong>{point.label.clone() + &total}</strong>{lines}</div> }
}

fn table(chart: &Chart, title: &'static str) -> impl IntoView + use<> {
    let row = |point: &Point| {
        let cell = |size: &Option<Bytes>| view! { <td>{size.map_or("none".to_owned(), |size| chart.unit.show(size))}</td> };
        view! { <tr><th scope="row">{point.label.clone()}</th>{point.values.iter().map(cell).collect::<Vec<_>>()}</tr> }
    };
    let heads: Vec<_> =
        chart.series.iter().map(|series| view! { <th scope="col">{series.label}</th> }).collect();
    view! {
        <table>
            <caption>{title}</caption>
            <tr><td></td>{heads}</tr>
            {chart.points.iter().map(row).collect::<Vec<_>>()}
        </table>
    }
}
