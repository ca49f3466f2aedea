//! The limit of each slider: in a card, and marked on the slider itself.

use std::time::Duration;

use leptos::prelude::*;

use crate::plan;
use crate::scenario::{Engine, GPUS, Scenario};
use crate::ui::app::App;
use crate::ui::controls::FITTING;
use crate::ui::element::{El, effect, el, text};
use crate::units::count;

/// The limits take half of an input's estimates, and nobody reads them at every frame of a drag.
const PAUSE_IN_A_DRAG: Duration = Duration::from_millis(80);

struct Limit {
    key: &'static str,
    label: &'static str,
    find: fn(&Scenario) -> Option<u64>,
    /// Gives one scenario another's value of the thing limited, on which the limit does not depend.
    take: fn(&mut Scenario, &Scenario),
    show: fn(u64) -> String,
}

const LIMITS: [Limit; 4] = [
    Limit {
        key: "batch",
        label: "Largest batch",
        find: plan::largest_batch,
        take: |to, from| to.batch = from.batch,
        show: count::grouped,
    },
    Limit {
        key: "seq",
        label: "Longest sequence",
        find: plan::longest_sequence,
        take: |to, from| to.seq = from.seq,
        show: count::grouped,
    },
    Limit {
        key: "gpus",
        label: "Fewest GPUs",
        find: plan::fewest_gpus_as_laid_out,
        take: |to, from| to.gpus = from.gpus,
        show: count::grouped,
    },
    Limit {
        key: "params",
        label: "Largest typical model",
        find: plan::largest_model,
        take: |to, from| to.model = from.model.clone(),
        show: count::short,
    },
];

pub fn card(app: App) -> El {
    let due = when_due(app);
    let found: [Memo<_>; 4] = LIMITS.each_ref().map(|limit| {
        Memo::new(move |last: Option<&Option<(Scenario, Option<u64>)>>| {
            due.track();
            let answer = untrack(|| app.unpaced().answer());
            let scenario = &answer.as_ref().as_ref().ok()?.scenario;
            let still_holds =
                |(old, _): &&(Scenario, _)| *old == scenario.with(|s| (limit.take)(s, old));
            let kept = last.and_then(Option::as_ref).filter(still_holds).cloned();
            Some(kept.unwrap_or_else(|| (scenario.clone(), (limit.find)(scenario))))
        })
    });
    let found = Memo::new(move |_| found.map(|found| found.read().as_ref()?.1));
    effect(move || {
        let stretch = |(limit, value): (&Limit, Option<u64>)| {
            Some((limit.key, if limit.key == "gpus" { [value?, *GPUS.end()] } else { [0, value?] }))
        };
        FITTING.with(|fitting| {
            fitting.set(LIMITS.iter().zip(found.get()).filter_map(stretch).collect())
        });
    });
    let row = |(index, limit): (usize, &'static Limit)| {
        let value = move || found.get()[index];
        let take = el("button")
            .live_text(move || value().map_or("none".to_owned(), limit.show))
            .live_attr("disabled", move || value().is_none().then(String::new))
            .on("click", move |_| _ = value().map(|value| app.set(limit.key, &value.to_string())));
        el("div")
            .attr("data-limit", limit.key)
            .shown_if(move || limit.key != "batch" || !app.state().scenario.uses(Engine::LlamaCpp))
            .children([text("dt", limit.label), el("dd").child(take)])
    };
    el("section.card")
        .attr("id", "limits")
        .child(text("h2", "The most that fits"))
        .child(el("dl.limits").children(LIMITS.iter().enumerate().map(row)))
        .child(text("p.note", "Each with all else unchanged. Click one to take it. On a slider, a green line marks what fits."))
}

/// Fires after every edit, but only now and then while a slider moves.
fn when_due(app: App) -> Trigger {
    let (due, is_waiting) = (Trigger::new(), StoredValue::new(false));
    effect(move || {
        if !app.current.read().cause.is_slider() {
            due.notify();
        } else if !is_waiting.get_value() {
            is_waiting.set_value(true);
            let fire = move || {
                is_waiting.try_set_value(false);
                due.notify();
            };
            set_timeout(fire, PAUSE_IN_A_DRAG);
        }
    });
    due
}
