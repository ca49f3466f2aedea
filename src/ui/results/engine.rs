//! The cards that only vLLM and llama.cpp have.

use super::chart::chart;
use crate::choice::Choice;
use crate::scenario::{self, Engine, Rung, Scenario};
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};
use crate::units::count;
use crate::{explain, figures};

fn card(app: App, id: &str, title: &str, applies: fn(&Scenario) -> bool) -> El {
    el("section.card")
        .attr("id", id)
        .shown_if(move || applies(&app.state().scenario))
        .child(text("h2", title))
}

pub fn log(app: App) -> El {
    let facts = move || {
        let lines = app.answered(|answer, state| explain::engine_facts(answer, state.unit));
        lines.into_iter().map(|(label, figure)| [label.to_owned(), figure]).collect()
    };
    let note = move || match app.state().scenario.uses(Engine::Vllm) {
        true => {
            "vLLM fills its budget with cache as it starts, so nvidia-smi shows the card nearly full at any load."
        }
        false => "Buffers are those of the fullest GPU. Ollama and LM Studio run the same code.",
    };
    card(app, "engine-log", "What its log will say", Scenario::is_planned)
        .child(el("dl.formulas").live_terms(Box::new(facts)))
        .child(el("p.note").live_text(move || note().to_owned()))
}

pub fn alternatives(app: App) -> [El; 3] {
    let table = el("table.ladder");
    let paced = app.paced_by(&table);
    [
        card(app, "ladder", "Quantisations", |s| s.uses(Engine::LlamaCpp))
            .attr("class", "card wide")
            .child(table.live_children(move || ladder(paced))),
        card(app, "by-context", "Against context", Scenario::is_planned).child(chart(
            app,
            "context",
            "Memory, by context length",
            |answer, state| figures::by_context(answer, state.unit),
        )),
        card(app, "by-users", "Against concurrent users", Scenario::is_planned).child(chart(
            app,
            "users",
            "Memory, by users who each fill the context",
            |answer, state| figures::by_users(answer, state.unit),
        )),
    ]
}

fn ladder(app: App) -> Vec<El> {
    if !app.state().scenario.uses(Engine::LlamaCpp) {
        return Vec::new();
    }
    let unit = app.state().unit;
    let row = |Rung { quant, file_bytes, verdict, context }| {
        let choose =
            text("button", quant.id()).on("click", move |_| _ = app.set("quant", quant.id()));
        el("tr").attr("data-verdict", verdict.id()).children([
            el("th").attr("scope", "row").child(choose),
            text("td", &unit.show(file_bytes)),
            el("td").child(text("strong", verdict.label())),
            text("td", &context.map_or("none".to_owned(), count::grouped)),
        ])
    };
    let mut rows = vec![heads(&["Mix", "File", "At this context", "Longest context"])];
    rows.extend(app.answered(|answer, _| scenario::ladder(&answer.scenario)).into_iter().map(row));
    rows
}
