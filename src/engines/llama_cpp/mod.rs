//! llama.cpp's buffers, as its log prints them. docs/llama-cpp.md has the method and the sources.

mod file;
mod mix;
mod notices;
mod settings;
mod widths;

pub use file::{File, file};
pub use notices::notices;
pub use settings::{CacheType, Quant, Release, Settings};

use super::{Line, Lines, Workload};
use crate::hardware::{Generation, overhead};
use crate::ledger::Category;
use crate::units::Bytes;

/// `llama_max_devices` in src/llama.cpp at af6528e6d.
const MOST_GPUS: u64 = 16;
/// `LLAMA_MAX_SEQ` in src/llama-cparams.h at af6528e6d.
pub const MOST_SLOTS: u64 = 256;
/// src/llama-context.cpp and src/llama-kv-cache-iswa.cpp at af6528e6d.
pub const CELL_PADDING: u64 = 256;

/// Sizes are those on the fullest GPU, but for the file's and the host's.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub lines: Vec<Line>,
    /// The sum of the lines.
    pub total: Bytes,
    pub weights: Bytes,
    /// With the recurrent state.
    pub kv_cache: Bytes,
    pub compute: Bytes,
    pub file_bytes: Bytes,
    pub host: Bytes,
    /// How far off the total may be.
    pub doubt: Bytes,
    /// The mix that was sized. None for an imported file's own tensors.
    pub quant: Option<Quant>,
    /// The tokens that one slot can hold.
    pub slot_context: u64,
}

/// What a run of layers holds on one device.
#[derive(Clone, Copy, Default)]
struct Share {
    layers: u64,
    experts: Bytes,
    others: Bytes,
    output: Bytes,
    full: Bytes,
    windowed: Bytes,
    state: Bytes,
    compute: Bytes,
}

pub fn plan(work: &Workload, settings: &Settings) -> Result<Plan, String> {
    plan_with(&file(work, settings), work, settings)
}

/// `file` must be that of the same model, precision and `quant`.
pub fn plan_with(file: &File, work: &Workload, settings: &Settings) -> Result<Plan, String> {
    let Settings { flash, slots, unified, cpu_moe, .. } = *settings;
    let widths = &file.widths;
    let (_, block, block_bytes) = mix::format(settings.kv.ggml());
    let fault = match block {
        2.. if !flash => Some("A quantised KV cache needs flash attention."),
        2.. if widths.has_odd_head => {
            Some("A quantised KV cache needs a head width that its block of 32 divides.")
        }
        _ if !(1..=MOST_SLOTS).contains(&slots) => Some("llama.cpp takes 1 to 256 slots."),
        _ => None,
    };
    if let Some(fault) = widths.fault.or(fault) {
        return Err(fault.to_owned());
    }

    let padded = |cells: u64| cells.next_multiple_of(CELL_PADDING);
    let ubatch = settings.ubatch.min(work.seq).max(1);
    let (streams, sharers) = if unified { (1, slots) } else { (slots, 1) };
    let cells = padded(padded(work.seq) / streams);
    let window_cells =
        widths.window.map_or(0, |window| padded(cells.min(window * sharers + ubatch)));
    let cache =
        |elements: Bytes, cells: u64| Bytes(elements.0 / block) * block_bytes * cells * streams;
    let layers = file.before.len() as u64 - 1;
    let share = |from: u64, to: u64| {
        let [first, with_experts, end] =
            [from, cpu_moe.min(to).max(from), to].map(|index| index.min(layers) as usize);
        let needs = |part: usize| widths.before[end][part] - widths.before[first][part];
        Share {
            layers: (end - first) as u64,
            experts: file.before[end][0] - file.before[with_experts][0],
            others: file.before[end][1] - file.before[first][1],
            output: if from <= layers && to > layers { file.output } else { Bytes::ZERO },
            full: cache(needs(0), cells),
            windowed: cache(needs(1), window_cells),
            state: needs(2) * 4 * slots,
            compute: Bytes::ZERO,
        }
    };

    // src/llama-model.cpp, `load_tensors`: the last layers are dealt out evenly, the output last.
    let offloaded = settings.ngl.unwrap_or(u64::MAX).min(layers + 1);
    let (start, gpus) = (layers + 1 - offloaded, gpus_used(work));
    let on_host = share(0, start);
    let host_experts = file.before[start.max(cpu_moe).min(layers) as usize][0];
    let host_weights = on_host.others + host_experts;

    // The compute buffer is the largest stage of one micro-batch, in fp32.
    let is_apple = work.card.generation == Generation::Apple;
    let is_lean = settings.release >= Release::LEAN;
    let (hidden, vocab) = (Bytes(work.model.hidden), Bytes(work.model.vocab));
    let floats = |width: Bytes| width * 4 * ubatch;
    let masked = Bytes(if widths.heads > 0 { cells + window_cells } else { 0 });
    let mask = floats(masked).share(1, 1 + u64::from(flash));
    let input_mask = if is_lean { mask } else { floats(masked) };
    // CUDA's flash attention reads one layer's quantised cache as F16.
    let converted = widths.cached
        * 2
        * cells
        * if block > 1 && !is_apple && offloaded > 1 { streams } else { 0 };
    let attention = floats(widths.attention)
        + match (flash, is_lean) {
            (false, _) => floats(Bytes(widths.heads) * cells + widths.cached),
            (true, false) => input_mask,
            (true, true) => converted,
        };
    let mut layer_stage = mask + attention.max(floats(widths.branch));
    let mut logit_stage = floats(hidden * 2) + vocab * 4 * if is_lean { slots } else { ubatch };
    // A pipeline keeps four copies of its inputs (`GGML_SCHED_MAX_COPIES`).
    let is_pipelined = gpus > 1 && start == 0 && host_experts == Bytes::ZERO;
    if is_pipelined {
        layer_stage += input_mask * 3 + floats(hidden * 4);
        logit_stage += mask * 4 + floats(hidden * 4);
    }
    // What stays on the host is copied to the first GPU, a tensor at a time, to read a prompt.
    let streamed = file.largest.min(host_weights);
    let streamed = streamed.max(cache(widths.cached, cells).min(on_host.full + on_host.windowed));

    let mut fullest = Share::default();
    for gpu in 0..gpus {
        let [from, to] = [gpu, gpu + 1].map(|gpu| start + (gpu * offloaded).div_ceil(gpus));
        let mut here = share(from, to);
        let borrows = gpu == 0 && !is_apple;
        if borrows {
            here.compute = layer_stage + streamed;
        } else if here.layers > 0 {
            here.compute = layer_stage;
        }
        if here.output > Bytes::ZERO || (borrows && offloaded == 0) {
            here.compute = here.compute.max(logit_stage + on_host.output);
        }
        if here.total() > fullest.total() {
            fullest = here;
        }
    }

    let Share { layers: held, experts, others, output, full, windowed, state, compute } = fullest;
    let mix = file.quant.map_or("{} layers, as in the file", Quant::formula);
    let context = overhead::context(work.card.generation);
    let (weight, kv) = (Category::Weights, Category::KvCache);
    let mut lines = Lines(Vec::with_capacity(9));
    lines.add("Layers", weight, others, mix, &[held]);
    lines.add("Experts", weight, experts, "The routed experts of those layers", &[]);
    lines.add("Output layer", weight, output, file.output_type, &[]);
    // Metal maps one span of the file, and the embeddings lie between the output and the layers.
    let mapped = if is_apple && held > 0 { file.input - file.copy } else { Bytes::ZERO };
    lines.add("Embeddings", weight, mapped, "Inside the span that Metal maps", &[]);
    for (name, bytes, cells) in
        [("KV cache", full, cells), ("Windowed KV cache", windowed, window_cells)]
    {
        let cells = (cells * streams).max(1);
        lines.add(name, kv, bytes, "{} cells × {} B", &[cells, bytes.0 / cells]);
    }
    lines.add("Recurrent state", kv, state, "{} B a slot × {}", &[state.0 / slots, slots]);
    let formula = "The largest stage of a micro-batch of {} tokens";
    lines.add("Compute buffer", Category::Activations, compute, formula, &[ubatch]);
    let pool = if is_lean { Bytes::ZERO } else { converted };
    lines.add(
        "One layer's cache in F16",
        Category::Buffers,
        pool,
        "{} cells, in no log line",
        &[cells * streams],
    );
    // A tied output on the host is the embedding itself.
    let left_on_host = host_weights + (on_host.output - file.copy) + on_host.cache();
    if is_apple {
        lines.add(
            "Left on the CPU",
            Category::Buffers,
            left_on_host,
            "Weights and cache, in the same RAM",
            &[],
        );
    } else {
        lines.allow(context.name, context.bytes, context.basis, context.source);
    }

    let weights = experts + others + output + mapped;
    let is_loose = widths.is_unmeasured || gpus > 1 || host_weights > Bytes::ZERO;
    let inputs = (input_mask + floats(hidden * 2)) * if is_pipelined { 4 } else { 1 };
    Ok(Plan {
        total: lines.sum(),
        lines: lines.0,
        weights,
        kv_cache: full + windowed + state,
        compute,
        file_bytes: file.bytes,
        host: file.input + left_on_host + inputs + vocab * 4 * slots,
        doubt: compute.percent(if is_loose { 30 } else { 15 })
            + weights.percent(u64::from(widths.is_unmeasured && file.quant.is_some()))
            + context.bytes.percent(50),
        quant: file.quant,
        slot_context: cells,
    })
}

fn gpus_used(work: &Workload) -> u64 {
    work.gpus.min(if work.card.generation == Generation::Apple { 1 } else { MOST_GPUS })
}

impl Share {
    fn cache(&self) -> Bytes {
        self.full + self.windowed + self.state
    }

    fn total(&self) -> Bytes {
        self.experts + self.others + self.output + self.cache() + self.compute
    }
}
