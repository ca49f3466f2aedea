//! The same job on each card, rented or bought.

use std::time::Duration;

use leptos::prelude::*;

use super::{Budget, labelled, text_box};
use crate::cost::{Offer, prices, words};
use crate::hardware::Card;
use crate::link::State;
use crate::plan;
use crate::scenario::Scenario;
use crate::ui::app::App;
use crate::ui::browser::screen;
use crate::ui::element::{El, effect, el, heads, text};
use crate::units::count;

const ROWS_AT_FIRST: usize = 8;
/// The page gets a turn after so many milliseconds of planning.
const SLICE: f64 = 3.0;

#[derive(Clone, Copy)]
struct Table {
    app: App,
    budget: Budget,
    /// The job that is being planned, or that the offers are for.
    job: StoredValue<Option<Scenario>>,
    /// None until the first are ready.
    offers: RwSignal<Option<Vec<Offer>>>,
    is_buying: RwSignal<bool>,
    shows_all: RwSignal<bool>,
}

pub fn card(app: App, budget: Budget) -> El {
    let table = Table {
        app,
        budget,
        job: StoredValue::new(None),
        offers: RwSignal::new(None),
        is_buying: RwSignal::new(false),
        shows_all: RwSignal::new(false),
    };
    let Table { offers, is_buying, shows_all, .. } = table;
    let section = el("section.card.wide").attr("id", "hardware");
    let is_in_view = screen::visibility(section.dom());
    effect(move || {
        app.settled.track();
        let job = untrack(|| app.state().scenario.clone());
        if is_in_view.get() && table.job.read_value().as_ref() != Some(&job) {
            table.job.set_value(Some(job.clone()));
            table.plan(job, 0, Vec::new());
        }
    });

    let mode = |(label, buys): (&str, bool)| {
        text("button", label)
            .live_attr("aria-pressed", move || Some((is_buying.get() == buys).to_string()))
            .on("click", move |_| is_buying.set(buys))
    };
    let modes = el("div.segmented").attr("role", "group").attr("aria-label", "Rent or buy");
    let modes = modes.children([("Rent", false), ("Buy", true)].map(mode));
    let set_electricity = move |typed: &str| {
        prices::parse(typed).map(|price| budget.electricity.set(price.unwrap_or_default()))
    };
    let shown = move || words::price(budget.electricity.get());
    let electricity = text_box("electricity", Box::new(shown), Box::new(set_electricity));
    let electricity = labelled("electricity", "$ for a kWh", electricity);
    let count = move || offers.read().as_ref().map_or(0, Vec::len);
    let more = el("button.more")
        .shown_if(move || count() > ROWS_AT_FIRST)
        .live_text(move || match shows_all.get() {
            true => "Show fewer".to_owned(),
            false => format!("Show all {}", count()),
        })
        .on("click", move |_| shows_all.update(|all| *all = !*all));
    section.children([
        text("h2", "Hardware side by side"),
        text("p.note", "The fewest of each card that hold this job. Choose a row to use it."),
        el("div.entries").children([modes, electricity.shown_if(move || is_buying.get())]),
        el("div").live_children(move || vec![table.view()]),
        more,
        el("p.note.assumptions").live_children(move || sources(is_buying.get())),
    ])
}

fn sources(is_buying: bool) -> Vec<El> {
    let link = |label, url| text("a", label).attr("href", url).attr("rel", "noreferrer");
    let [start, end] = match is_buying {
        true => [
            "Prices are those at launch, for the cards alone, from ",
            " of August 2026. Buying pays after so many hours at full power, counting the rent saved \
             and the electricity. That needs a rent too.",
        ],
        false => [
            "Rents are RunPod's on demand, from 28 July 2026 and ",
            ". Type your own. Speeds and costs are the middle of a wide range.",
        ],
    };
    let source = match is_buying {
        true => link("Hugging Face's list", prices::PURCHASE_URL),
        false => link("19 August 2026", prices::RENT_URL),
    };
    vec![text("span", start), source, text("span", end)]
}

impl Table {
    /// Goes on from the card at `next`, unless the job has changed since.
    fn plan(self, job: Scenario, next: usize, mut found: Vec<Offer>) {
        if self.job.read_value().as_ref() != Some(&job) {
            return;
        }
        let start = js_sys::Date::now();
        for (index, card) in Card::all().enumerate().skip(next) {
            if index > next && js_sys::Date::now() - start > SLICE {
                return set_timeout(move || self.plan(job, index, found), Duration::ZERO);
            }
            found.extend(Offer::on(*card, &job, plan::fewest_gpus));
        }
        // Choosing a row changes no offer, and a new table would take the focus from its button.
        if self.offers.read_untracked().as_ref() != Some(&found) {
            self.offers.set(Some(found));
        }
    }

    fn view(self) -> El {
        let (is_buying, Some(mut offers)) = (self.is_buying.get(), self.offers.get()) else {
            return text("p", "Working it out…");
        };
        let Some(is_training) = offers.first().map(|offer| offer.scenario.is_training()) else {
            return text("p", "No number of any card holds this job as it is set.");
        };
        // A typed price leaves the order alone, so that its box stays under the cursor.
        let rank = |offer: &Offer| {
            let (price, gpus) = (self.budget.price(&offer.scenario.card), offer.scenario.gpus);
            let cost = match is_buying {
                true => price.purchase.map(|each| each * gpus as f64),
                false => price.rent.map(|rent| offer.dollars(1e12, rent)),
            };
            (cost.map_or(u64::MAX, |cost| cost as u64), gpus)
        };
        untrack(|| offers.sort_by_key(rank));
        let own = untrack(|| self.app.state().scenario.card.id);
        let most = if self.shows_all.get() { offers.len() } else { ROWS_AT_FIRST };
        let is_shown =
            |(index, offer): &(usize, Offer)| *index < most || offer.scenario.card.id == own;
        let rows = offers.into_iter().enumerate().filter(is_shown);

        let labels = match (is_buying, is_training) {
            (true, _) => ["$ each", "In all", "Tokens a second", "Pays after, hours"],
            (_, true) => ["$ an hour each", "An hour", "Tokens a second", "The run"],
            _ => ["$ an hour each", "An hour", "Tokens a second", "A million tokens"],
        };
        let rows = rows.map(|(_, offer)| self.row(offer, is_buying));
        el("table.figures.offers").child(heads(&[&["Cards"], &labels[..]].concat())).children(rows)
    }

    fn row(self, offer: Offer, is_buying: bool) -> El {
        let (Self { app, budget, .. }, card, gpus) =
            (self, offer.scenario.card, offer.scenario.gpus);
        let is_own = move || {
            let scenario = &app.state().scenario;
            (scenario.card.id, scenario.gpus) == (card.id, gpus)
        };
        let choose = text("button", &format!("{} × {}", count::grouped(gpus), card.name))
            .live_attr("aria-current", move || is_own().then(|| "true".to_owned()))
            .on("click", move |_| {
                let state = app.state();
                let scenario = state.scenario.with(|s| s.card = card).on(gpus);
                app.replace(State { scenario, ..State::clone(&state) });
            });
        let field: super::Field = if is_buying { |it| &mut it.purchase } else { |it| &mut it.rent };
        let [input, message] = budget.price_box(&["price-", card.id].concat(), move || card, field);
        let label = if is_buying { "$ to buy one " } else { "$ an hour for one " };
        let input =
            input.attr("aria-label", &[label, card.name].concat()).attr("inputmode", "decimal");
        input.set_attr("title", prices::quote(&card).filter(|_| !is_buying));

        let total = move || {
            let each = *field(&mut budget.price(&card));
            each.map(|each| ["$", &words::price(each * gpus as f64)].concat())
        };
        let speed = words::number(offer.speed.step().tokens_a_second());
        let outcome = move || {
            let price = budget.price(&card);
            if is_buying {
                let hours = price.break_even(budget.electricity.get())?;
                return Some(if hours.is_finite() {
                    words::number(hours)
                } else {
                    "never".to_owned()
                });
            }
            let tokens =
                if offer.scenario.is_training() { budget.tokens.get() as f64 } else { 1e6 };
            Some(words::dollars(offer.dollars(tokens, price.rent?)))
        };
        el("tr").children([
            el("th").attr("scope", "row").child(choose),
            el("td").children([input, message]),
            el("td").live_text(move || total().unwrap_or("–".to_owned())),
            text("td", &speed),
            el("td").live_text(move || outcome().unwrap_or("–".to_owned())),
        ])
    }
}
