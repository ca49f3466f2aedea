//! How training is spread over GPUs.

use crate::choice::choices;
use crate::units::count;

choices! {
    Strategy {
        Ddp = "ddp", "DDP";
        Zero1 = "zero1", "ZeRO-1";
        Zero2 = "zero2", "ZeRO-2";
        Fsdp = "fsdp", "FSDP";
        Hsdp = "hsdp", "HSDP";
    }
}

/// A strategy on a number of GPUs that it can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    strategy: Strategy,
    gpus: u64,
    shards: u64,
}

const GPUS_A_NODE: u64 = 8;

impl Layout {
    /// `group` is HSDP's group size: by default the most GPUs of a node that divide `gpus`.
    pub fn new(strategy: Strategy, gpus: u64, group: Option<u64>) -> Result<Self, String> {
        let shards = match (strategy, group) {
            (Strategy::Ddp, _) => 1,
            (Strategy::Hsdp, Some(group)) => group,
            (Strategy::Hsdp, None) => {
                (1..=GPUS_A_NODE).rfind(|&n| gpus.is_multiple_of(n)).unwrap_or(1)
            }
            _ => gpus,
        };
        if !gpus.is_multiple_of(shards) {
            let (gpus, shards) = (count::plural(gpus, "GPU"), count::grouped(shards));
            return Err(format!("HSDP cannot split {gpus} into groups of {shards} (shard)."));
        }
        Ok(Self { strategy, gpus, shards })
    }

    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    pub fn gpus(&self) -> u64 {
        self.gpus
    }

    /// How many GPUs share one copy of whatever the strategy shards.
    pub fn shards(&self) -> u64 {
        self.shards
    }

    /// Whether PyTorch runs it with `fully_shard` rather than `DistributedDataParallel`.
    pub fn is_fully_sharded(&self) -> bool {
        self.gpus > 1 && !matches!(self.strategy, Strategy::Ddp | Strategy::Zero1)
    }
}
