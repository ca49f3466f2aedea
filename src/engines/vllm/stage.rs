//! One GPU of one pipeline stage: its lines, and the budget that vLLM holds them against
//! (v1/worker/gpu_worker.py, `determine_available_memory`, 0.19.0 and 0.36.0).

use super::Plan;
use super::cache::Cache;
use super::server::{Server, VOCAB_PADDING};
use super::shard::Shard;
use crate::engines::{Lines, Workload};
use crate::hardware::{Generation, overhead};
use crate::ledger::Category::*;
use crate::model::Role;
use crate::units::Bytes;

const LOGS: &str = "llm-d-planner's logs of vLLM 0.19";

struct Stage<'a> {
    server: &'a Server<'a>,
    is_first: bool,
    is_last: bool,
    layers: u64,
    /// Its layers' weights summed, and their needs at the most.
    shard: Shard,
    has_tower: bool,
    lines: Lines,
}

/// `shards` has one for each of the model's kinds of layer.
pub fn plan(server: &Server, shards: &[Shard], index: u64) -> Plan {
    let (model, pp) = (server.work.model, server.pp);
    // distributed/utils.py, `get_pp_indices`, 0.19.0: spare layers go to the stages before the last.
    let (each, spare) = (model.layers.count() / pp, model.layers.count() % pp);
    let start =
        |index: u64| (index * each + (index + spare + 1).saturating_sub(pp).min(spare)) as usize;
    let order = &model.layers.order()[start(index)..start(index + 1)];
    let (mut sum, mut cache) = (Shard::default(), Cache::default());
    for (kind, (layer, shard)) in model.layers.kinds().iter().zip(shards).enumerate() {
        let count = order.iter().filter(|&&other| other == kind).count() as u64;
        if count > 0 {
            sum.mixer += shard.mixer * count;
            sum.mlp += shard.mlp * count;
            sum.experts += shard.experts * count;
            sum.working = sum.working.max(shard.working);
            sum.workspace = sum.workspace.max(shard.workspace);
            sum.rotary_dim = sum.rotary_dim.max(shard.rotary_dim);
            cache.add(server, layer, count);
        }
    }
    cache.arrange(server);
    let stage = Stage {
        server,
        is_first: index == 0,
        is_last: index + 1 == pp,
        layers: order.len() as u64,
        shard: sum,
        has_tower: model.extras.iter().any(|extra| extra.role == Role::Tower),
        lines: Lines(Vec::with_capacity(20)),
    };
    stage.budget(&cache)
}

impl Stage<'_> {
    fn weights(&mut self) -> Bytes {
        let (server, Workload { model, weights, seq, .. }) = (self.server, self.server.work);
        let (mut tables, mut towers, tp) = (Bytes::ZERO, Bytes::ZERO, server.tp);
        let padded = model.vocab.next_multiple_of(VOCAB_PADDING);
        for weight in &weights.root {
            let whole = server.whole(weight, &model.formats);
            let is_held = match weight.role {
                Role::Embedding => self.is_first || self.is_last && model.head.tied,
                Role::Output => self.is_last,
                Role::Tower => {
                    towers += whole.share(1, tp);
                    continue;
                }
                _ => {
                    self.shard.mixer += whole;
                    continue;
                }
            };
            tables += whole.share(padded / tp, model.vocab) * is_held.into();
        }
        let Shard { mixer, mlp, experts, rotary_dim, .. } = self.shard;
        let (lines, split) = (&mut self.lines, [self.layers, tp]);
        lines.add("Embedding and output", Weights, tables, "{} rows, tp {}", &[padded, tp]);
        lines.add("Attention and norms", Weights, mixer, "{} layers, tp {}", &split);
        lines.add("MLPs", Weights, mlp, "{} layers, tp {}", &split);
        lines.add("Experts", Weights, experts, "split {}-way", &[tp.max(server.ep)]);
        lines.add("Towers", Weights, towers, "vision and audio, tp {}", &[tp]);
        // layers/rotary_embedding/base.py, 0.19.0: for the model's context, whatever is served.
        let (rows, count) = (
            model.context.unwrap_or(seq),
            model.rotary_stretch + u64::from(model.embedding.tables_per_kind),
        );
        let rotary = Bytes(rows) * rotary_dim * count * server.element;
        lines.add(
            "Rotary tables",
            Weights,
            rotary,
            "{} × {} positions × {} × {} B",
            &[count, rows, rotary_dim, server.element],
        );
        lines.sum()
    }

    /// The peak of `profile_run`. Returns the part that is freed after it, and the sampler's.
    fn activations(&mut self) -> (Bytes, Bytes) {
        let (server, model, lines) = (self.server, self.server.work.model, &mut self.lines);
        let Server { release, max_seqs, max_tokens, element, .. } = *server;
        let Shard { working, workspace, .. } = self.shard;
        let stream = server.for_each_token(model.hidden);
        let mut streams = |name, count: u64| {
            let figures = [count, max_tokens, model.hidden, element];
            lines.add(name, Activations, stream * count, "{} × {} tokens × {} × {} B", &figures);
            stream * count
        };
        streams("Pipeline buffers", if server.pp > 1 { 2 } else { 0 });
        streams("Encoder cache", (self.has_tower && self.is_first).into());

        // v1/sample/ops/topk_topp_sampler.py, 0.19.0: the logits, then in fp32 a copy, the
        // probabilities and the noise. Measured: the sort of older releases takes 24 B more.
        let per_logit = if element == 4 { 12 } else { 14 } + if release.since(17) { 0 } else { 24 };
        let logits = Bytes(model.vocab) * self.is_last.into();
        let sampler = logits * max_seqs * per_logit;
        let (residuals, tower) =
            (4 * model.streams, Bytes::mib(1024) * (self.has_tower && self.is_first).into());
        let forward = stream * residuals + working;
        let transient = if sampler + stream >= forward.max(tower) {
            let hidden = streams("Hidden states", 1);
            let figures = [max_seqs, model.vocab, per_logit];
            lines.add("Sampler", Logits, sampler, "{} × {} logits × {} B", &figures);
            sampler + hidden
        } else if forward >= tower {
            streams("Residual stream", residuals);
            lines.add("Widest layer", Activations, working, "{} tokens", &[max_tokens]);
            forward
        } else {
            lines.allow("Tower activations", tower, "the largest images", "an assumption")
        };
        // v1/sample/ops/topk_topp_triton.py, 0.19.0: a row for each of an H100's multiprocessors.
        // v1/worker/gpu/sample/penalties.py, 0.36.0: a row of token counts for each request.
        let rows = Bytes(max_seqs.min(132)) * release.since(17).into()
            + Bytes(max_seqs) * release.since(34).into();
        lines.add(
            "Sampler buffers",
            Logits,
            logits * rows.0 * 4,
            "{} × {} × 4 B",
            &[rows.0, model.vocab],
        );
        lines.add("Kernel workspace", Buffers, workspace, "experts or indexer", &[]);
        (transient, sampler)
    }

    fn graphs(&self) -> Bytes {
        // config/vllm.py, `_set_cudagraph_sizes`, 0.19.0; platforms/cuda.py, 0.36.0
        let Server { max_seqs, max_tokens, eager, release, work, .. } = *self.server;
        let is_raised = release.since(34) && work.card.generation == Generation::Blackwell;
        let seqs = max_seqs.min(if is_raised { 512 } else { 256 });
        let tokens = if eager { 0 } else { (2 * seqs).min(max_tokens) };
        let experts = if self.shard.experts > Bytes::ZERO { 500 } else { 0 };
        Bytes((800 + experts + 30 * self.layers) << 10) * tokens
    }

    fn budget(mut self, cache: &Cache) -> Plan {
        let (server, Workload { model, card, seq, batch, .. }) = (self.server, self.server.work);
        let (release, total, generation) = (server.release, card.usable, card.generation);
        let weights = self.weights();
        let (transient, sampler) = self.activations();
        let (graphs, mut lines) = (self.graphs(), self.lines);

        let non_torch = Bytes::mib(if release.since(19) { 300 } else { 100 });
        lines.allow("Non-torch memory", non_torch, "kernels and cuBLAS workspaces", LOGS);
        lines.allow("CUDA graphs", graphs, "by layers and the largest captured batch", LOGS);
        let (context, nccl) = (overhead::context(generation), overhead::nccl(generation));
        // The context and NCCL's first buffers precede the snapshot that the budget counts from.
        let mut outside = lines.allow(context.name, context.bytes, context.basis, context.source);
        let reduces = server.tp * server.ep > 1;
        let early = nccl.bytes.percent(38) * (reduces || server.pp > 1).into();
        lines.allow(nccl.name, if reduces { nccl.bytes } else { early }, nccl.basis, nccl.source);
        outside += early + graphs * (!release.since(20)).into();

        let budget = total.share(server.utilization, 1000);
        let (fixed, mut capacity, mut overrun) = (lines.sum(), budget + outside, Bytes::ZERO);
        if release.since(34) {
            // v1/worker/extensible_kv_cache.py, `measure_kv_cache_bytes`, 0.36.0
            let floor = Bytes::mib(if generation == Generation::Amd { 2048 } else { 1024 });
            capacity = capacity.min(total - floor.max(transient.percent(75)));
        } else {
            // The pool fills the budget, and then the sampler warms up. Repacked MXFP4 weights
            // leave holes in torch's reservation, which vLLM counts as free and it cannot use.
            overrun = capacity + sampler * server.is_mxfp4().into() - total;
        }
        let available_kv = capacity - fixed;

        let (requests, (tokens, state)) = (batch.div_ceil(server.replicas), cache.request(seq));
        lines.add(
            "KV cache",
            KvCache,
            tokens * requests,
            "{} × {} B of pages",
            &[requests, tokens.0],
        );
        lines.add("Recurrent state", KvCache, state * requests, "{} × {} B", &[requests, state.0]);
        let (request, kv_needed) = (tokens + state, (tokens + state) * requests);
        let max_concurrency = available_kv.0 as f64 / request.0.max(1) as f64;
        let starts = fixed + request <= capacity && overrun == Bytes::ZERO;
        let mut doubt = weights.percent(1);
        if overrun > Bytes::ZERO {
            capacity = capacity.min(total).min(fixed + kv_needed - overrun);
            // An overrun is made of allowances alone.
            doubt += outside.percent(50);
        }

        let is_unmeasured = [
            release.since(23),
            self.has_tower,
            cache.is_unusual(),
            generation == Generation::Amd,
            reduces && generation != Generation::Hopper,
        ];
        let unknowns = is_unmeasured.iter().filter(|&&unknown| unknown).count() as u64;
        Plan {
            lines: lines.0,
            weights,
            kv_needed,
            available_kv,
            budget,
            capacity,
            overrun,
            starts,
            kv_tokens: match release.since(21) {
                true => (max_concurrency * seq as f64) as u64,
                false => cache.tokens_in(available_kv),
            },
            max_concurrency,
            longest_context: cache.longest(available_kv, model.context.unwrap_or(1 << 24)),
            doubt: doubt + Bytes::mib(384) * (1 + unknowns),
        }
    }
}
