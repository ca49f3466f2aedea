//! How long this job takes, and what it costs.

use leptos::prelude::*;

use super::{Budget, labelled, text_box};
use crate::answer::Answer;
use crate::choice::Choice;
use crate::cost::prices::{self, Price};
use crate::cost::{self, Part, Speed, words};
use crate::scenario::Verdict;
use crate::ui::app::App;
use crate::ui::element::{El, el, heads, text};
use crate::units::count;

pub fn card(app: App, budget: Budget) -> El {
    let section = el("section.card.wide").attr("id", "time");
    let app = app.paced_by(&section);
    let card = move || app.state().scenario.card;
    let set_tokens = move |typed: &str| match count::parse(typed, 1000) {
        Ok(0) => Err("a run needs at least one token".to_owned()),
        tokens => tokens.map(|it| budget.tokens.set(it)).map_err(|cause| cause.to_string()),
    };
    let shown = move || count::exact(budget.tokens.get());
    let tokens = text_box("run-tokens", Box::new(shown), Box::new(set_tokens));
    let origin = move || match (budget.price(&card()).rent, prices::quote(&card())) {
        (None, _) => "No price was found for this card. Type one.".to_owned(),
        (rent, Some(quote)) if rent == Price::of(&card()).rent => [quote, "."].concat(),
        _ => "Your price.".to_owned(),
    };
    let entries = el("div.entries").children([
        labelled("run-tokens", "Tokens in the run", tokens)
            .shown_if(move || app.state().scenario.is_training()),
        labelled(
            "rent",
            "$ an hour for one GPU",
            budget.price_box("rent", card, |it| &mut it.rent),
        ),
        el("p.note").live_text(origin),
    ]);
    let results = move || app.answer().iter().flat_map(|answer| results(answer, budget)).collect();
    section.children([text("h2", "Time and cost"), entries, el("div").live_children(results)])
}

fn results(Answer { scenario, estimate, .. }: &Answer, budget: Budget) -> Vec<El> {
    let Some(speed) = cost::speed(scenario, estimate) else {
        let cause = match estimate.is_rule_only() {
            true => "This job cannot be run as it is set, so it has no speed.",
            false => "A custom card has no known speed. Choose the card that is most like it.",
        };
        return vec![text("p", cause)];
    };
    let facts =
        words::facts(scenario, &speed, budget.tokens.get(), budget.price(&scenario.card).rent);
    let title = match estimate.verdict() {
        Verdict::TooBig => "If it fitted on ",
        _ => "On ",
    };
    let outcome = [
        text("h3", title).text(&scenario.card.counted(scenario.gpus)),
        el("table.figures.facts")
            .children(facts.iter().map(|(label, figure)| row(label, [figure]))),
    ];
    let assumptions = words::assumptions(scenario, &speed);
    vec![
        el("div.columns").children([
            el("div").children(outcome),
            el("div").children([text("h3", "Where the time goes"), shares(&speed)]),
        ]),
        text("p.note.assumptions", &assumptions.join(" "))
            .text(" About three published speeds in four fall within such a range."),
    ]
}

fn row(label: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) -> El {
    let cells = cells.into_iter().map(|cell| text("td", cell.as_ref()));
    el("tr").child(text("th", label).attr("scope", "row")).children(cells)
}

fn shares(speed: &Speed) -> El {
    let (steps, labels) = match speed {
        Speed::Training(step) => (vec![step], None),
        Speed::Serving { prefill, decode } => {
            (vec![decode, prefill], Some(["Part", "Writing", "Reading"]))
        }
    };
    let line = |&part: &Part| {
        let percents =
            steps.iter().map(|step| (100.0 * step[part] / step.seconds()).round() as u64);
        let shown = |percent| if percent == 0 { "–".to_owned() } else { format!("{percent}%") };
        percents.clone().any(|percent| percent > 0).then(|| row(part.label(), percents.map(shown)))
    };
    el("table.figures")
        .children(labels.map(|labels| heads(&labels)))
        .children(Part::ALL.iter().filter_map(line))
}
