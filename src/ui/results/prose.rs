//! The cards that are mostly words.

use leptos::prelude::*;

use crate::explain;
use crate::plan::Fix;
use crate::ui::app::App;

pub fn recommendation(app: App) -> AnyView {
    let fixes = move || {
        app.answered(|answer, state| {
            let button = |fix: &Fix| {
                let scenario = fix.scenario.clone();
                view! {
                    <button type="button" on:click=move |_| app.edit(|state| state.scenario = scenario.clone())>
                        {fix.label.clone()}" "<span class="note">{state.unit.show(fix.total)}</span>
                    </button>
                }
            };
            answer.fixes.iter().map(button).collect::<Vec<_>>()
        })
    };
    view! {
        <section class="card wide advice" aria-label="Recommendation">
            <p>{move || app.answered(|answer, _| explain::recommendation(answer))}</p>
            {fixes}
        </section>
    }
    .into_any()
}

pub fn rule(app: App, method: AnyView) -> AnyView {
    let formulas = move || {
        let line = |(label, sum): (&'static str, String)| view! { <dt>{label}</dt><dd>{sum}</dd> };
        app.answered(|answer, state| {
            explain::rule_formulas(answer, state.unit).into_iter().map(line).collect::<Vec<_>>()
        })
    };
    let origin = move || match app.state(|state| state.scenario.is_training()) {
        true => {
            "Six times the weights: 1 for weights, 1 for gradients, 2 for optimizer states and 2 for \
                 activations. FSDP shards the first four. From DeepLearning.AI's course “Generative AI with \
                 Large Language Models”."
        }
        false => "The weights, and a fifth more for everything else.",
    };
    view! {
        <section class="card" id="rule">
            <h2>"The rule of thumb"</h2>
            <dl class="formulas">{formulas}</dl>
            <p>{move || app.answered(|answer, state| explain::rule_gap(answer, state.unit))}</p>
            <p class="note">{origin}</p>
            <div class="switch"><span class="note">"Charts show"</span>{method}</div>
        </section>
    }
    .into_any()
}

pub fn background(app: App) -> AnyView {
    let is_training = move || app.state(|state| state.scenario.is_training());
    view! {
        <section class="card" hidden=move || !is_training()>
            <h2>"DDP and FSDP"</h2>
            <p>
                <strong>"DDP"</strong>
                " (distributed data parallel) keeps the whole model, its gradients and its optimizer \
                 state on every GPU, and averages the gradients once a step. More GPUs make it faster, \
                 never smaller."
            </p>
            <p>
                <strong>"FSDP"</strong>
                " (fully sharded data parallel) gives each GPU one slice of all three, and gathers a \
                 layer's weights only while that layer runs. That takes about half as much communication \
                 again. Activations are not sharded, so they set its floor."
            </p>
        </section>
        <section class="card" hidden=is_training>
            <h2>"Serving with transformers"</h2>
            <p>
                "A GPU holds the weights and the "<strong>"KV cache"</strong>
                ": a key and a value for every token of every sequence, in every layer. The peak comes \
                 while the prompts are read in one pass, the prefill."
            </p>
            <p>
                "Several GPUs each take a run of whole layers, dealt out as evenly as they can be. They \
                 take turns, so they add room but not speed."
            </p>
        </section>
    }
    .into_any()
}
