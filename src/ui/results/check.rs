//! The script that measures a scenario, and its output beside the prediction.

use std::sync::Arc;

use leptos::prelude::*;
use web_sys::HtmlInputElement;

use super::run::blocks;
use crate::choice::Choice;
use crate::export::Setup;
use crate::export::check::{self, Measure, Reading, Row};
use crate::scenario::{Engine, Scenario};
use crate::train::Framework;
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};
use crate::units::Unit;

type Script = Memo<Arc<Result<Setup, String>>>;

pub fn cards(app: App) -> Vec<El> {
    let loads = RwSignal::new(false);
    let make = move |_: Option<&_>| {
        let source = loads.get().then(blocks::source);
        Arc::new(check::script(&app.state().scenario, source.as_deref()))
    };
    let script = Memo::new_with_compare(make, |_, _| true);
    vec![instructions(app, script, loads), comparison(app, script)]
}

fn instructions(app: App, script: Script, loads: RwSignal<bool>) -> El {
    let caps = RwSignal::new(false);
    let body = el("div").live_children(move || match &*script.get() {
        Ok(script) => vec![blocks::notes(script), steps(script, caps.get())],
        Err(cause) => vec![text("p", cause)],
    });
    let about = "This script runs the job. It needs no download, since random weights take the \
                 same memory. With no GPU it runs on the CPU.";
    el("section.card.wide.export")
        .attr("id", "check")
        .child(text("h2", "Measure it on your own GPU"))
        .child(text("p.note", about))
        .child(switch("Cap my card's memory at the size of the chosen GPU", caps))
        .child(switch("Load the real weights", loads))
        .child(
            blocks::source_field(app, "check-source", under_transformers)
                .shown_if(move || loads.get()),
        )
        .child(body)
}

fn under_transformers(scenario: &Scenario) -> Scenario {
    scenario.with(|s| {
        (s.serving.engine, s.recipe.framework) = (Engine::Transformers, Framework::PyTorch)
    })
}

fn switch(label: &str, is_on: RwSignal<bool>) -> El {
    let input = el("input").attr("type", "checkbox");
    let read = input.clone();
    let input = input.on("change", move |_| is_on.set(read.dom::<HtmlInputElement>().checked()));
    el("label.check").child(input).text(label)
}

fn steps(script: &Setup, caps: bool) -> El {
    let [alone, together] = check::commands(&script.scenario, caps);
    let runs = match script.scenario.gpus {
        1 => vec![blocks::command("Run", &alone)],
        gpus => vec![
            blocks::command(&format!("Run on one GPU, as the first of {gpus}"), &alone),
            blocks::command("Or run on all of them", &together),
        ],
    };
    el("ol.steps")
        .child(blocks::command("Install", &script.install))
        .children(script.files.iter().map(|file| blocks::file(file, false)))
        .children(runs)
}

fn comparison(app: App, script: Script) -> El {
    let pasted = RwSignal::new(String::new());
    let area =
        el("textarea").attr("id", "check-output").attr("rows", "4").attr("spellcheck", "false");
    let read = area.clone();
    let area = area.on("input", move |_| pasted.set(read.value()));
    let result = el("div").attr("role", "status").live_children(move || {
        let (pasted, script) = (pasted.read(), script.get());
        let Ok(script) = &*script else { return Vec::new() };
        match (!pasted.trim().is_empty()).then(|| check::read(&pasted)) {
            None => table(&check::expected(script), app.state().unit),
            Some(Ok(reading)) => {
                let remarks = reading.remarks(script).into_iter().map(|it| text("p", it));
                table(&reading, app.state().unit).into_iter().chain(remarks).collect()
            }
            Some(Err(cause)) => vec![text("p.refusal", cause)],
        }
    });
    el("section.card.wide.export")
        .attr("id", "measured")
        .child(text("h2", "Measured beside predicted"))
        .child(
            text("label.note", "Paste the script's output. It stays in this page.")
                .attr("for", "check-output"),
        )
        .children([area, result])
}

fn table(reading: &Reading, unit: Unit) -> Vec<El> {
    let row = |row: &Row| {
        let meaning = match row.measure {
            Measure::Allocated => "The peak of live tensors",
            Measure::Reserved => "With the free blocks that PyTorch keeps",
            Measure::Driver => "With the CUDA context and NCCL",
        };
        let name =
            text("th", row.measure.label()).attr("scope", "row").child(text("span.note", meaning));
        let measured = row.measured.map(|measured| unit.show_scaled(measured));
        let cells = [measured, Some(unit.show_scaled(row.predicted)), row.error()];
        el("tr").child(name).children(cells.map(|cell| text("td", cell.as_deref().unwrap_or("–"))))
    };
    let heads = heads(&["Memory", "Measured", "Predicted", "Off by"]);
    vec![el("table").child(heads).children(reading.rows.iter().map(row))]
}
