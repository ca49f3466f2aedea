//! The cards that are mostly words.

use crate::explain;
use crate::scenario::Engine;
use crate::ui::app::App;
use crate::ui::controls;
use crate::ui::element::{El, el, text};

pub fn rule(app: App) -> El {
    let card = el("section.card");
    let app = app.paced_by(&card);
    let formulas = move || {
        let lines = app.answered(|answer, state| explain::rule_formulas(answer, state.unit));
        lines.into_iter().map(|(label, sum)| [label.to_owned(), sum]).collect()
    };
    let gap = move || {
        app.answered(|answer, state| explain::rule_gap(answer, state.unit)).unwrap_or_default()
    };
    let origin = move || match app.undisturbed().state().scenario.is_training() {
        true => {
            "Six times the weights: 1 for weights, 1 for gradients, 2 for optimizer states and 2 for \
                 activations. FSDP shards the first four. From DeepLearning.AI's course “Generative AI with \
                 Large Language Models”."
        }
        false => "The weights, and a fifth more for everything else.",
    };
    card.attr("id", "rule")
        .child(text("h2", "The rule of thumb"))
        .child(el("dl.formulas").live_terms(Box::new(formulas)))
        .child(el("p").live_text(gap))
        .child(el("p.note").live_text(move || origin().to_owned()))
        .child(
            el("div.switch").child(text("span.note", "Charts show")).child(controls::method(app)),
        )
}

pub fn background(app: App) -> [El; 2] {
    let card = |engine: Option<Engine>, title| {
        el("section.card.wide")
            .shown_if(move || app.state().scenario.engine() == engine)
            .child(text("h2", title))
    };
    let term = |term, meaning| el("p").child(text("strong", term)).text(meaning);
    let training = card(None, "DDP and FSDP")
        .child(term(
            "DDP",
            " (distributed data parallel) keeps the whole model, its gradients and its optimizer state \
             on every GPU, and averages the gradients once a step. More GPUs make it faster, never smaller.",
        ))
        .child(term(
            "FSDP",
            " (fully sharded data parallel) gives each GPU one slice of all three, and gathers a layer's \
             weights only while that layer runs. That takes about half as much communication again. \
             Activations are not sharded, so they set its floor.",
        ))
        .child(text(
            "p.note",
            "Each bar shows what is live at its own peak. Where that comes before the backward pass, \
             there are no gradients yet.",
        ));
    let serving = card(Some(Engine::Transformers), "Serving with transformers")
        .child(term(
            "The KV cache",
            " holds a key and a value for every token of every sequence, in every layer. The peak comes \
             while the prompts are read in one pass, the prefill.",
        ))
        .child(term(
            "Several GPUs",
            " each take a run of whole layers, dealt out as evenly as they can be. They take turns, so \
             they add room but not speed.",
        ));
    [training, serving]
}
