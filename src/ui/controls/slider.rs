//! Sliders. Each moves between round stops; its text box takes any value in between.

use std::iter::successors;

use leptos::prelude::*;
use web_sys::HtmlElement;

use super::fields::{field, text_box};
use crate::choice::Choice;
use crate::import::typical;
use crate::precision::Precision;
use crate::scenario::Scenario;
use crate::ui::app::App;
use crate::ui::element::{El, effect, el};
use crate::units::count;

thread_local! {
    /// By key: the values from which and up to which the job fits. The planner sets them once loaded.
    pub static FITTING: ArcRwSignal<Vec<(&'static str, [u64; 2])>> = ArcRwSignal::default();
}

pub struct Scale {
    key: &'static str,
    label: &'static str,
    /// Given whether the scenario is training.
    stops: fn(bool) -> Vec<u64>,
    value: fn(&Scenario) -> u64,
    /// For the link.
    write: fn(u64) -> String,
    show: fn(u64) -> String,
    is_typed: bool,
}

pub const PARAMETERS: Scale = Scale {
    key: "params",
    label: "Parameters",
    stops: |_| typical::round_sizes(),
    value: |scenario| scenario.model.parameters(),
    show: count::short,
    ..GPUS
};

pub const PRECISION: Scale = Scale {
    key: "precision",
    label: "Precision",
    stops: |training| {
        let applies = |precision: &&Precision| training || !precision.has_master_weights();
        Precision::ALL.iter().filter(applies).map(|&precision| precision as u64).collect()
    },
    value: |scenario| scenario.precision as u64,
    write: |index| Precision::ALL[index as usize].id().to_owned(),
    show: |index| Precision::ALL[index as usize].label().to_owned(),
    is_typed: false,
};

pub const GPUS: Scale = Scale {
    key: "gpus",
    label: "GPU count",
    stops: |_| doublings(1, 64, 131_072),
    value: |scenario| scenario.gpus,
    write: |count| count.to_string(),
    show: count::grouped,
    is_typed: true,
};

pub const SEQ: Scale = Scale {
    key: "seq",
    label: "Sequence",
    stops: |_| doublings(128, 1 << 17, 1 << 20),
    value: |scenario| scenario.seq,
    ..GPUS
};

pub const BATCH: Scale = Scale {
    key: "batch",
    label: "Batch",
    stops: |_| doublings(1, 128, 1024),
    value: |scenario| scenario.batch,
    ..GPUS
};

/// Powers of two, with a stop between each pair up to `fine_until`.
fn doublings(first: u64, fine_until: u64, last: u64) -> Vec<u64> {
    let next = |&stop: &u64| match stop {
        2.. if stop < fine_until && stop.is_power_of_two() => Some(stop * 3 / 2),
        _ => Some((stop + 1).next_power_of_two()),
    };
    successors(Some(first), next).take_while(|&stop| stop <= last).collect()
}

pub fn slider(app: App, scale: &'static Scale) -> El {
    let app = app.undisturbed_but_by(scale.key);
    let stops = move || (scale.stops)(app.state().scenario.is_training());
    let value = move || (scale.value)(&app.state().scenario);
    let shown = move || (scale.show)(value());
    let range = el("input")
        .attr("type", "range")
        .attr("aria-label", scale.label)
        .live_attr("aria-valuetext", move || Some(shown()));
    // In one effect, since a value beyond the old maximum would be clamped.
    let (placed, read, mut stop_count) = (range.clone(), range.clone(), 0);
    effect(move || {
        let (stops, value) = (stops(), value());
        if std::mem::replace(&mut stop_count, stops.len()) != stops.len() {
            placed.set_attr("max", Some(&(stops.len() - 1).to_string()));
        }
        let nearest = (0..stops.len()).min_by_key(|&index| stops[index].abs_diff(value));
        placed.set_value(&nearest.unwrap_or(0).to_string());
    });
    let slide = move |_| {
        let stop = read.value().parse().ok().and_then(|index: usize| stops().get(index).copied());
        stop.map(|stop| app.set(scale.key, &(scale.write)(stop)));
    };
    let row = field(scale.key, scale.label)
        .attr("class", "field slider")
        .child(el("div.track").children([range.on("input", slide), fitting_mark(scale, stops)]));
    match scale.is_typed {
        true => row.children(text_box(app, scale.key, Box::new(shown))),
        false => {
            row.child(el("output").attr("id", scale.key).attr("aria-live", "off").live_text(shown))
        }
    }
}

/// A line under the stretch of the track in which the job fits.
fn fitting_mark(scale: &'static Scale, stops: impl Fn() -> Vec<u64> + 'static) -> El {
    let mark = el("i.fitting");
    let placed = mark.clone();
    effect(move || {
        let fitting =
            FITTING.with(|all| all.read().iter().find(|row| row.0 == scale.key).map(|row| row.1));
        placed.set_attr("hidden", fitting.is_none().then_some(""));
        let stops = untrack(&stops);
        for (name, value) in ["--from", "--to"].into_iter().zip(fitting.into_iter().flatten()) {
            let above = stops.partition_point(|&stop| stop < value).clamp(1, stops.len() - 1);
            let (low, high) = (stops[above - 1], stops[above]);
            let between = 1000 * (value.clamp(low, high) - low) / (high - low);
            let thousandths = (1000 * (above as u64 - 1) + between) / (stops.len() as u64 - 1);
            _ = placed.dom::<HtmlElement>().style().set_property(name, &thousandths.to_string());
        }
    });
    mark
}
