//! Every key of a link: how it is read and how it is written, side by side.

use super::values::{Parsed, auto_or, choice, count_in, flag, flag_or_choice, or_auto};
use super::{DEFAULTS, State, display, engines, packing, training};
use crate::choice::Choice;
use crate::engines::llama_cpp::MOST_SLOTS;
use crate::hardware::{Card, Source};
use crate::import::{MAX_LAYERS, MAX_SIZE, Model, Origin, presets, read_config, typical};
use crate::model::Size;
use crate::parallel::Strategy;
use crate::scenario::Engine::{self, LlamaCpp, Vllm};
use crate::scenario::{ACCUMULATE, BATCH, GPUS, RANK, SEQ};
use crate::units::{Bytes, Unit, count};

const MAX_PIN_BYTES: usize = 64 << 10;

pub struct Key {
    pub name: &'static str,
    pub(super) always_written: bool,
    /// The only engine under which it is read and written.
    engine: Option<Engine>,
    read: fn(&mut State, &str) -> Parsed<()>,
    write: fn(&State) -> Option<String>,
}

/// A key for a field that holds a choice, a count or a flag, or for a size of the model.
macro_rules! key {
    ($name:literal, choice, $($field:ident).+) => {
        key($name, |s, text| choice(text).map(|value| s.$($field).+ = value), |s| Some(s.$($field).+.id().to_owned()))
    };
    ($name:literal, word, $($field:ident).+) => {
        key($name, |s, text| flag_or_choice(text).map(|value| s.$($field).+ = value), |s| Some(s.$($field).+.id().to_owned()))
    };
    ($name:literal, size, $size:expr) => {
        key($name, |s, text| read_size(s, $size, text), |s| Some(s.scenario.model.edits().of($size)?.to_string()))
    };
    ($name:literal, flag, $($field:ident).+) => {
        key($name, |s, text| flag(text).map(|value| s.$($field).+ = value), |s| Some(s.$($field).+.to_string()))
    };
    ($name:literal, auto($limits:expr, $kilo:literal), $($field:ident).+) => {
        key(
            $name,
            |s, text| or_auto(text, &|text| count_in(text, $limits, $kilo)).map(|value| s.$($field).+ = value),
            |s| Some(auto_or(s.$($field).+)),
        )
    };
    ($name:literal, count($limits:expr, $kilo:literal), $($field:ident).+) => {
        key(
            $name,
            |s, text| count_in(text, $limits, $kilo).map(|value| s.$($field).+ = value),
            |s| Some(s.$($field).+.to_string()),
        )
    };
}

/// A degree of parallelism: torchtitan's when training, and vLLM's under that engine.
macro_rules! degree {
    ($name:literal, $field:ident) => {
        key(
            $name,
            |State { scenario, .. }, text| {
                match scenario.engine() {
                    None => scenario.recipe.degrees.$field = count_in(text, GPUS, 1000)?,
                    Some(Vllm) => scenario.serving.vllm.$field = count_in(text, GPUS, 1000)?,
                    Some(_) => {}
                }
                Ok(())
            },
            |State { scenario, .. }| match scenario.engine() {
                None => Some(scenario.recipe.degrees.$field.to_string()),
                Some(engine) => (engine == Vllm).then(|| scenario.serving.vllm.$field.to_string()),
            },
        )
    };
}

impl Key {
    /// In the order in which they are applied. Of the keys that give a model, the first wins.
    pub const ALL: &[Self] = &[
        key("v", read_version, |_| Some("1".to_owned())).always(),
        key!("mode", choice, scenario.mode).always(),
        key("config", read_model_config, |_| None),
        key("shape", |s, text| read_model_config(s, &packing::unpack(text)?), write_shape),
        key("model", read_preset, write_preset).always(),
        key("params", read_params, write_params),
        key!("layers", size, Size::Layers),
        key!("hidden", size, Size::Hidden),
        key!("heads", size, Size::Heads),
        key!("kv_heads", size, Size::KvHeads),
        key!("mlp", size, Size::Mlp),
        key!("vocab", size, Size::Vocab),
        key!("experts", size, Size::Experts),
        key!("sparsity", choice, scenario.sparsity),
        key("gpu", read_gpu, |s| Some(s.scenario.card.id.to_owned())).always(),
        key("vram", read_vram, write_vram),
        key!("gpus", count(GPUS, 1000), scenario.gpus).always(),
        key!("precision", choice, scenario.precision).always(),
        key!("seq", count(SEQ, 1024), scenario.seq).always(),
        key!("batch", count(BATCH, 1000), scenario.batch).always(),
        key!("attention", choice, scenario.kernel),
        key("strategy", read_strategy, |s| {
            Some(s.scenario.strategy.map_or("auto", Choice::id).to_owned())
        }),
        key!("shard", auto(GPUS, 1000), scenario.shard),
        key!("optimizer", choice, scenario.recipe.optimizer),
        key!("tuning", choice, scenario.recipe.tuning),
        key!("rank", count(RANK, 1000), scenario.recipe.rank),
        key!("targets", choice, scenario.recipe.targets),
        key!("checkpointing", word, scenario.recipe.checkpointing),
        key("lora_dropout", training::read_dropout, training::write_dropout),
        key!("dora", flag, scenario.recipe.dora),
        key!("double_quant", flag, scenario.recipe.double_quant),
        key!("upcast", flag, scenario.recipe.upcast),
        key!("objective", choice, scenario.recipe.objective),
        key!("trainer", word, scenario.recipe.trainer),
        key!("padded", flag, scenario.recipe.padded),
        key!("loss", choice, scenario.recipe.loss),
        key!("fused_kernels", flag, scenario.recipe.fused_kernels),
        key!("accumulate", count(ACCUMULATE, 1000), scenario.recipe.accumulate),
        key!("step_in_backward", flag, scenario.recipe.step_in_backward),
        key!("offload", choice, scenario.recipe.offload),
        key!("offload_activations", flag, scenario.recipe.offload_activations),
        key!("fsdp_version", choice, scenario.recipe.fsdp_version),
        key!("bucket", count(1..=100_000_000_000, 1000), scenario.recipe.bucket),
        key("engine", engines::read_engine, |s| Some(s.scenario.engine()?.id().to_owned()))
            .always(),
        key("release", engines::read_release, engines::write_release).always(),
        key("quant", engines::read_quant, engines::write_quant),
        key("kv", engines::read_kv, engines::write_kv),
        key(
            "utilization",
            |s, text| {
                or_auto(text, &engines::utilization)
                    .map(|value| s.scenario.serving.vllm.utilization = value)
            },
            |s| {
                Some(
                    s.scenario
                        .serving
                        .vllm
                        .utilization
                        .map_or(auto_or(None), |value| count::trimmed_ratio(value, 1000, 3)),
                )
            },
        )
        .under(Vllm),
        key!("max_seqs", auto(BATCH, 1000), scenario.serving.vllm.max_seqs).under(Vllm),
        key!("max_tokens", auto(SEQ, 1024), scenario.serving.vllm.max_tokens).under(Vllm),
        key("tp", training::read_tp, training::write_tp),
        degree!("pp", pp),
        degree!("ep", ep),
        key!("cp", count(GPUS, 1000), scenario.recipe.degrees.cp),
        key!("sequence_parallel", flag, scenario.recipe.degrees.sequence_parallel),
        key!("schedule", choice, scenario.recipe.schedule),
        key!("micro_batch", count(BATCH, 1000), scenario.recipe.micro_batch),
        key!("framework", choice, scenario.recipe.framework),
        key!("enforce_eager", flag, scenario.serving.vllm.eager).under(Vllm),
        key!("ubatch", count(BATCH, 1024), scenario.serving.llama_cpp.ubatch).under(LlamaCpp),
        key(
            "ngl",
            |s, text| engines::ngl(text).map(|value| s.scenario.serving.llama_cpp.ngl = value),
            |s| {
                Some(
                    s.scenario
                        .serving
                        .llama_cpp
                        .ngl
                        .map_or("all".to_owned(), |ngl| ngl.to_string()),
                )
            },
        )
        .under(LlamaCpp),
        key!("slots", count(1..=MOST_SLOTS, 1000), scenario.serving.llama_cpp.slots)
            .under(LlamaCpp),
        key!("cpu_moe", count(0..=MAX_LAYERS, 1000), scenario.serving.llama_cpp.cpu_moe)
            .under(LlamaCpp),
        key!("kv_unified", flag, scenario.serving.llama_cpp.unified).under(LlamaCpp),
        key("pin", read_pin, |s| s.pin.clone()),
        key!("method", choice, method),
        key!("units", choice, unit),
        key!("theme", choice, theme),
        key!("embed", flag, embed),
        key!("chart", choice, display.chart),
        key("sliders", display::read_sliders, |s| Some(s.display.sliders.write())),
    ];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|key| key.name == name)
    }

    /// On an error, which names the cause, the state is untouched.
    pub fn set(&self, state: &mut State, text: &str) -> Parsed<()> {
        if self.applies(state) { (self.read)(state, text.trim()) } else { Ok(()) }
    }

    /// None where the key has no part in this state.
    pub fn get(&self, state: &State) -> Option<String> {
        self.applies(state).then(|| (self.write)(state))?
    }

    pub fn is_default(&self, state: &State) -> bool {
        let mut defaults = DEFAULTS.with(State::clone);
        (defaults.scenario.mode, defaults.scenario.serving.engine) =
            (state.scenario.mode, state.scenario.serving.engine);
        self.get(&defaults) == self.get(state)
    }

    pub fn names_model(&self) -> bool {
        matches!(self.name, "config" | "shape" | "model" | "params")
    }

    fn applies(&self, state: &State) -> bool {
        self.engine.is_none_or(|engine| state.scenario.uses(engine))
    }

    const fn under(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    const fn always(self) -> Self {
        Self { always_written: true, ..self }
    }
}

const fn key(
    name: &'static str,
    read: fn(&mut State, &str) -> Parsed<()>,
    write: fn(&State) -> Option<String>,
) -> Key {
    Key { name, always_written: false, engine: None, read, write }
}

fn read_version(_: &mut State, text: &str) -> Parsed<()> {
    if text == "1" { Ok(()) } else { Err("this release reads links of version 1".to_owned()) }
}

fn read_model_config(state: &mut State, text: &str) -> Parsed<()> {
    state.scenario.model = read_config(text)?;
    Ok(())
}

fn write_shape(state: &State) -> Option<String> {
    match state.scenario.model.origin() {
        Origin::Config(json) => Some(packing::pack(json)),
        _ => None,
    }
}

fn read_preset(state: &mut State, text: &str) -> Parsed<()> {
    state.scenario.model = presets::find(text).ok_or("there is no such preset")?;
    Ok(())
}

fn write_preset(state: &State) -> Option<String> {
    match state.scenario.model.origin() {
        Origin::Preset(id) => Some((*id).to_owned()),
        _ => None,
    }
}

fn read_params(state: &mut State, text: &str) -> Parsed<()> {
    state.scenario.model = Model::typical(count_in(text, typical::PARAMETERS, 1000)?);
    Ok(())
}

fn write_params(state: &State) -> Option<String> {
    let model = &state.scenario.model;
    (*model.origin() == Origin::Typical).then(|| count::exact(model.unedited_parameters()))
}

/// Nothing, or the model's own size, takes the edit back.
fn read_size(state: &mut State, size: Size, text: &str) -> Parsed<()> {
    let model = &mut state.scenario.model;
    let own = model.unedited().size(size).ok_or("this model has no such size")?;
    let most = if size == Size::Layers { MAX_LAYERS } else { MAX_SIZE };
    let value = if text.is_empty() { own } else { count_in(text, 1..=most, 1000)? };
    let edited = model.edited(model.edits().with(size, Some(value).filter(|&value| value != own)));
    if edited.parameters() > *typical::PARAMETERS.end() {
        return Err("that is over the limit of 100T parameters".to_owned());
    }
    *model = edited;
    Ok(())
}

fn read_gpu(state: &mut State, text: &str) -> Parsed<()> {
    state.scenario.card =
        Card::find(text).ok_or("there is no such card; `vram` gives a custom one")?;
    Ok(())
}

/// Read to a millionth of a GiB, so that six decimals write it back.
fn read_vram(state: &mut State, text: &str) -> Parsed<()> {
    let lower = text.to_ascii_lowercase();
    let number = lower.strip_suffix("gib").unwrap_or(&lower);
    let millionths = count::parse_decimal(number, 1_000_000).map_err(|cause| cause.to_string())?;
    if !(100_000..=100_000_000_000).contains(&millionths) {
        return Err("it is out of range (use 0.1 to 100,000 GiB)".to_owned());
    }
    state.scenario.card =
        state.scenario.card.with_size(Unit::Gib.bytes().share(millionths, 1_000_000));
    Ok(())
}

fn write_vram(state: &State) -> Option<String> {
    let (card, Bytes(gib)) = (&state.scenario.card, Unit::Gib.bytes());
    (card.source == Source::Given)
        .then(|| count::trimmed_ratio(card.usable.0, gib, 6).replace(',', ""))
}

fn read_pin(state: &mut State, text: &str) -> Parsed<()> {
    if text.len() > MAX_PIN_BYTES {
        return Err("it is over the limit of 64 KiB".to_owned());
    }
    state.pin = (!text.is_empty()).then(|| text.to_owned());
    Ok(())
}

fn read_strategy(state: &mut State, text: &str) -> Parsed<()> {
    state.scenario.strategy = match text.to_ascii_lowercase().as_str() {
        "auto" => None,
        "zero3" => Some(Strategy::Fsdp),
        other => Some(choice(other)?),
    };
    Ok(())
}
