//! The table of everything that is live at the peak.

use leptos::prelude::*;

use super::chart::swatch;
use crate::answer::Answer;
use crate::chart::Series;
use crate::ledger::Entry;
use crate::ui::app::App;
use crate::units::{Bytes, Unit};

pub fn table(app: App) -> AnyView {
    let download = move |event: web_sys::MouseEvent| {
        let json = js_sys::encode_uri_component(&untrack(|| app.report()).json());
        _ = event_target::<web_sys::Element>(&event)
            .set_attribute("href", &format!("data:application/json,{json}"));
    };
    let size = move |of: fn(&Answer) -> Bytes| {
        move || app.answered(|answer, state| state.unit.show(of(answer)))
    };
    let source = move || app.state(|state| state.scenario.card.source);
    view! {
        <section class="card wide tensors">
            <h2>"Every tensor at the peak"</h2>
            <a class="button" href="#" download="headroom.json" on:click=download>"Download JSON"</a>
            <p class="note">"Each line is plain arithmetic, unless it says that it is an allowance."</p>
            <table>
                <thead>
                    <tr><th scope="col">"Tensor"</th><th scope="col">"Formula"</th><th scope="col">"Size"</th></tr>
                </thead>
                {move || app.answered(|answer, state| groups(answer, state.unit))}
                <tfoot>
                    <tr><th scope="row">"Total"</th><td></td><td>{size(|answer| answer.estimate.total())}</td></tr>
                    <tr>
                        <th scope="row">"Capacity"</th>
                        <td><a href=move || source().url() rel="noreferrer">{move || source().text()}</a></td>
                        <td>{size(|answer| answer.estimate.capacity)}</td>
                    </tr>
                </tfoot>
            </table>
        </section>
    }
    .into_any()
}

fn groups(answer: &Answer, unit: Unit) -> Vec<impl IntoView + use<>> {
    let row = |entry: &Entry| {
        let formula = match entry.source {
            Some(source) => format!("{}. Source: {source}.", entry.formula),
            None => entry.formula.clone(),
        };
        view! { <tr><th scope="row">{entry.name.clone()}</th><td>{formula}</td><td>{unit.show_scaled(entry.bytes)}</td></tr> }
    };
    let group = |entries: &[Entry]| {
        let series = Series::of_category(entries[0].category);
        let sum = unit.show_scaled(entries.iter().map(|entry| entry.bytes).sum());
        view! {
            <tbody>
                <tr class="group"><th scope="rowgroup">{swatch(series)}</th><td></td><td>{sum}</td></tr>
                {entries.iter().map(row).collect::<Vec<_>>()}
            </tbody>
        }
    };
    answer.estimate.entries().chunk_by(|a, b| a.category == b.category).map(group).collect()
}
