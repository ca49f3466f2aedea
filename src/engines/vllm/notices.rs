//! What was assumed or replaced.

use super::server::{Server, format};
use super::{Plan, Release, Settings};
use crate::engines::Workload;
use crate::hardware::Generation;
use crate::model::Role;
use crate::units::{Bytes, count::grouped};

pub fn notices(work: &Workload, settings: &Settings, plan: &Plan) -> Vec<String> {
    let (server, model, mut notices) = (Server::new(work, settings), work.model, Vec::new());
    let mut note = |applies: bool, [start, value, end]: [&str; 3]| {
        if applies {
            notices.push([start, value, end].concat());
        }
    };
    let (release, label) =
        (server.release.to_string(), server.main_format().map_or("", |format| format.label));
    let (generation, used) = (work.card.generation, server.tp * server.pp * server.replicas);
    note(
        !Release::SUPPORTED.contains(&server.release),
        ["vLLM ", &release, " is sized by the nearest known rules."],
    );
    note(
        server.release.since(34),
        ["vLLM ", &release, " is sized from source: no log of it was compared."],
    );
    note(
        plan.overrun > Bytes::ZERO,
        [
            "This utilisation leaves about ",
            &grouped(plan.overrun.0.div_ceil(1 << 20)),
            " MiB too little outside vLLM's budget for it to start: lower it.",
        ],
    );
    note(
        server.format.is_some(),
        ["The layers' matrices are taken to be in ", label, ", as its checkpoints usually are."],
    );
    note(
        model.is_quantised() && format(work, settings).is_some(),
        ["The checkpoint keeps its own formats.", "", ""],
    );
    note(
        label == "FP8" && !generation.has_fp8(),
        ["This card stores FP8 weights but multiplies in 16 bits.", "", ""],
    );
    note(
        server.replicas > 1,
        [
            "The requests are shared among ",
            &grouped(server.replicas),
            " replicas. Concurrency is that of one.",
        ],
    );
    note(used < work.gpus, ["This layout uses only ", &grouped(used), " of the GPUs."]);
    note(
        settings.ep > 1 && settings.ep != server.ep,
        [
            "ep is taken as ",
            &grouped(server.ep),
            ": vLLM spreads any experts over all GPUs of a stage.",
        ],
    );
    note(
        work.batch.div_ceil(server.replicas.max(1)) > server.max_seqs,
        [
            "Only ",
            &grouped(server.max_seqs),
            " requests run at once unless max_num_seqs is raised.",
        ],
    );
    note(
        model.extras.iter().any(|extra| extra.role == Role::Tower),
        ["vLLM also profiles the largest images, for which 1 GiB is assumed.", "", ""],
    );
    note(
        generation == Generation::Amd,
        ["The allowances are CUDA's; ROCm often takes more.", "", ""],
    );
    notices
}
