//! Allowances for what a PyTorch process holds beside its tensors. docs/method.md lists the
//! measurements behind each.

use super::Generation::{self, *};
use crate::ledger::Allowance;
use crate::units::Bytes;

const OOM_REPORTS: &str = "PyTorch out-of-memory messages in public issue threads";

pub fn allowances(generation: Generation, tensors: Bytes, uses_nccl: bool) -> Vec<Allowance> {
    let mut allowances = vec![context(generation), WORKSPACES, slack(tensors)];
    allowances.extend(uses_nccl.then(|| nccl(generation)));
    allowances
}

pub fn context(generation: Generation) -> Allowance {
    let (mib, basis) = match generation {
        BeforeAmpere => (133, "the median of four reports on a T4"),
        Ampere => (502, "two reports on an A100"),
        Ada => (512, "the median of four reports on an RTX 4090 or L40S"),
        Hopper => (522, "vLLM's start-up logs on an H100"),
        Blackwell => (717, "two reports on a B200"),
        BlackwellRtx => (614, "two reports on an RTX 5090"),
        Amd => (717, "no figure for ROCm, so the largest for CUDA"),
        Apple => (0, "none, as Metal's working-set limit already leaves room for the system"),
    };
    let source =
        if generation == Hopper { "llm-d-planner's logs of vLLM 0.19" } else { OOM_REPORTS };
    Allowance { name: "CUDA context", bytes: Bytes::mib(mib), basis, source }
}

/// What several GPUs hold outside the allocator, beyond what one does.
pub fn nccl(generation: Generation) -> Allowance {
    let (mib, basis) = match generation {
        Hopper => (3000, "the lower of two reports on Hopper cards, less the context"),
        Blackwell | Amd | Apple => (3000, "no figure for this card, so Hopper's"),
        Ampere => (635, "the median of three reports on A100s, less the context"),
        BeforeAmpere | Ada | BlackwellRtx => (635, "no figure for this card, so the A100's"),
    };
    Allowance { name: "NCCL buffers", bytes: Bytes::mib(mib), basis, source: OOM_REPORTS }
}

const WORKSPACES: Allowance = Allowance {
    name: "cuBLAS workspaces",
    bytes: Bytes::mib(89),
    basis: "the most of four runs, with the allocator's unsplit blocks",
    source: "vram-calc's validation runs on an RTX 5060 Ti",
};

fn slack(tensors: Bytes) -> Allowance {
    Allowance {
        name: "Allocator slack",
        bytes: tensors.percent(2),
        basis: "2% of the tensors, the median reserved but unused when 37 jobs ran out",
        source: OOM_REPORTS,
    }
}
