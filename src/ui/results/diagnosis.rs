//! What a pasted error means. The text stays in its box: only its figures are kept.

use leptos::prelude::*;

use crate::choice::Choice;
use crate::diagnose::{self, Change, Diagnosis, Reading, Remedy, Row};
use crate::ledger::Entry;
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};

/// Many tensors share a shape.
const NAMES_SHOWN: usize = 3;

pub fn cards(app: App) -> Vec<El> {
    let reading = RwSignal::new(None::<Result<Reading, &str>>);
    let area = el("textarea")
        .attr("id", "pasted")
        .attr("rows", "5")
        .attr("spellcheck", "false")
        .attr("autocomplete", "off")
        .attr("aria-describedby", "pasted-note")
        .attr("placeholder", "CUDA out of memory. Tried to allocate …");
    let area = area.clone().on("input", move |_| {
        let pasted = area.value();
        reading.set((!pasted.trim().is_empty()).then(|| diagnose::read(&pasted)));
    });
    let (lead, details) = (el("div.cause").attr("role", "status"), el("div"));
    let told = lead.clone();
    let details = details.live_children(move || {
        let diagnosed = |reading: &Reading| diagnose::diagnose(reading, &app.state());
        let (sentences, rest) = match reading.read().as_ref().map(|it| it.as_ref().map(diagnosed)) {
            None => Default::default(),
            Some(Err(cause)) => (vec![text("p", cause)], Vec::new()),
            Some(Ok(found)) => {
                let sentences = vec![text("h3", found.cause.label()), text("p", &found.summary)];
                (sentences, findings(app, found))
            }
        };
        // A screen reader would say the same cause again on every move of a slider.
        let said = |element: &El| element.dom::<web_sys::Node>().text_content().unwrap_or_default();
        if sentences.iter().map(said).collect::<String>() != said(&told) {
            told.set_children(sentences);
        }
        rest
    });
    let note = "From PyTorch, vLLM or llama.cpp. It never leaves this page, and is in no link.";
    let card = el("section.card.wide").attr("id", "diagnosis").children([
        el("h2")
            .child(text("label", "Out-of-memory message or start-up log").attr("for", "pasted")),
        text("p.note", note).attr("id", "pasted-note"),
        area,
        lead,
        details,
    ]);
    vec![card]
}

fn findings(app: App, found: Diagnosis) -> Vec<El> {
    let mut evidence = Vec::new();
    if !found.rows.is_empty() {
        evidence.extend([text("h3", "The figures"), figures(&found.rows)]);
    }
    if !found.tensors.is_empty() {
        evidence.extend([text("h3", "Tensors of that size"), tensors(&found.tensors)]);
    }
    evidence.extend(found.notes.iter().map(|note| text("p.note", note)));
    if let Some(change) = found.adoption {
        let label = text("span.note", &change.label);
        evidence
            .push(el("p.adopt").children([button(app, "Set the page to match", change), label]));
    }
    let has_trial = found.remedies.iter().any(|remedy| remedy.change.is_some());
    let remedies: Vec<_> = found.remedies.into_iter().map(|it| remedy(app, it)).collect();
    let mut advice = match remedies.is_empty() {
        true => Vec::new(),
        false => vec![text("h3", "What to do"), el("ol.remedies").children(remedies)],
    };
    let hint = "“Try” changes this page's scenario, which then needs the size shown.";
    advice.extend(has_trial.then(|| text("p.note", hint)));
    let columns = [advice, evidence].into_iter().filter(|column| !column.is_empty());
    vec![el("div.columns").children(columns.map(|column| el("div").children(column)))]
}

fn figures(rows: &[Row]) -> El {
    let is_compared = rows.iter().any(|row| row.predicted.is_some());
    let line = |row: &Row| {
        let predicted = is_compared.then(|| text("td", row.predicted.as_deref().unwrap_or("–")));
        let label = text("th", row.label).attr("scope", "row");
        el("tr").children([label, text("td", &row.pasted)]).children(predicted)
    };
    let head = is_compared.then(|| heads(&["Figure", "Pasted", "Predicted"]));
    el("table.figures").children(head).children(rows.iter().map(line))
}

fn tensors(entries: &[Entry]) -> El {
    let mut shapes: Vec<(&str, Vec<&str>)> = Vec::new();
    for Entry { name, formula, .. } in entries {
        match shapes.iter_mut().find(|(known, _)| known == formula) {
            Some((_, names)) => names.push(name),
            None => shapes.push((formula, vec![name])),
        }
    }
    let line = |(formula, names): &(&str, Vec<&str>)| {
        let shown = names[..names.len().min(NAMES_SHOWN)].join("; ");
        let more = names.len().checked_sub(NAMES_SHOWN).filter(|&more| more > 0);
        let more = more.map(|more| format!("; and {more} more")).unwrap_or_default();
        text("li", &shown).text(&more).child(text("span.note", formula))
    };
    el("ul.matches").children(shapes.iter().map(line))
}

fn remedy(app: App, Remedy { text: advice, code, change }: Remedy) -> El {
    let trial = change.map(|change| {
        let total = change.label.clone();
        let name = format!("Try {total}: {advice}");
        button(app, "Try ", change).child(text("span.note", &total)).attr("aria-label", &name)
    });
    el("li")
        .child(text("span", &advice))
        .children(trial)
        .children(code.map(|code| text("code", &code)))
}

fn button(app: App, label: &str, change: Change) -> El {
    text("button", label).on("click", move |_| app.replace(change.state.clone()))
}
