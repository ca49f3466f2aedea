//! The serving engine, and each engine's flags under its own names.

use super::fields::{Options, checkbox, choice, number, options_of};
use super::fold;
use crate::engines::{llama_cpp, vllm};
use crate::scenario::Engine;
use crate::ui::app::{App, flag};
use crate::ui::element::{El, el};
use leptos::prelude::Get;

pub fn picker(app: App) -> El {
    choice(app, "engine", "Engine", options_of::<Engine>())
        .shown_if(move || !app.state().scenario.is_training())
}

/// Made anew for each engine, since both have a `quant`, a `kv` and a `release`.
pub fn flags(app: App) -> El {
    let [is_vllm, is_llama_cpp] = [Engine::Vllm, Engine::LlamaCpp]
        .map(|engine| flag(move || app.state().scenario.uses(engine)));
    el("div.flags").live_children(move || match (is_vllm.get(), is_llama_cpp.get()) {
        (true, _) => of_vllm(app),
        (_, true) => of_llama_cpp(app),
        _ => Vec::new(),
    })
}

fn of_vllm(app: App) -> Vec<El> {
    let keys = &[
        "kv",
        "utilization",
        "max_seqs",
        "max_tokens",
        "tp",
        "pp",
        "ep",
        "enforce_eager",
        "release",
    ];
    let numbers = [
        ("utilization", "gpu_memory_utilization"),
        ("max_seqs", "max_num_seqs"),
        ("max_tokens", "max_num_batched_tokens"),
        ("tp", "tensor_parallel_size"),
        ("pp", "pipeline_parallel_size"),
        ("ep", "Expert parallel size"),
        ("release", "Release"),
    ];
    let flags = fold(app, "vLLM's flags", keys)
        .child(choice(app, "kv", "kv_cache_dtype", options_of::<vllm::Kv>()))
        .child(boxes(app, &numbers))
        .child(checkbox(app, "enforce_eager", "enforce_eager"));
    vec![quant(app, options_of::<vllm::Quant>()), flags]
}

fn of_llama_cpp(app: App) -> Vec<El> {
    let keys = &["kv", "ngl", "cpu_moe", "slots", "ubatch", "kv_unified", "release"];
    let numbers = [
        ("ngl", "GPU layers, -ngl"),
        ("cpu_moe", "--n-cpu-moe"),
        ("slots", "Slots, -np"),
        ("ubatch", "Micro-batch, -ub"),
        ("release", "Build"),
    ];
    let flags = fold(app, "llama.cpp's flags", keys)
        .child(choice(app, "kv", "Cache type, -ctk and -ctv", options_of::<llama_cpp::CacheType>()))
        .child(boxes(app, &numbers))
        .child(checkbox(app, "kv_unified", "One cache for all slots, --kv-unified"));
    vec![quant(app, options_of::<llama_cpp::Quant>()), flags]
}

fn quant(app: App, mut options: Options) -> El {
    options.insert(0, ("auto", "File or precision"));
    choice(app, "quant", "Quantisation", options)
}

fn boxes(app: App, rows: &[(&'static str, &str)]) -> El {
    el("div").children(rows.iter().map(|&(key, label)| number(app, key, label)))
}
