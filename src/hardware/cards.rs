//! The cards, with the memory that a process can really have under Linux. Where drivers differ,
//! the figure is the smaller one.

use super::Generation::*;
use super::Source::*;
use super::{Card, Generation, Source};
use crate::units::Bytes;

pub const GROUPS: [(&str, &[Card]); 5] = [
    ("Data centre", DATA_CENTRE),
    ("Workstation", WORKSTATION),
    ("GeForce", GEFORCE),
    ("AMD", AMD),
    ("Apple", APPLE),
];

/// Its size is the link's `vram`.
pub const CUSTOM: Card = card("custom", "Custom", Ada, 24_576, Given);

const fn card(
    id: &'static str,
    name: &'static str,
    generation: Generation,
    mib: u64,
    source: Source,
) -> Card {
    Card { id, name, generation, usable: Bytes::mib(mib), source }
}

#[rustfmt::skip]
const DATA_CENTRE: &[Card] = &[
    card("b300", "B300", Blackwell, 274_114, PublicLog),
    card("b200", "B200", Blackwell, 182_624, NvidiaSmi("upcloud/GPU-24xCPU-240GB-1xB200")),
    card("h200", "H200", Hopper, 143_157, NvidiaSmi("gcp/a3-ultragpu-8g-nolssd")),
    card("gh200", "GH200 96 GB", Hopper, 97_280, Reported("mredenti/PowerCapping")),
    card("h100-nvl", "H100 NVL 94 GB", Hopper, 95_321, NvidiaSmi("azure/Standard_NC40ads_H100_v5")),
    card("h100-80gb", "H100 80 GB", Hopper, 81_080, NvidiaSmi("gcp/a3-edgegpu-8g")),
    card("h100-pcie", "H100 PCIe 80 GB", Hopper, 81_008, NvidiaSmi("ovh/h100-380")),
    card("h20", "H20 96 GB", Hopper, 97_280, Reported("Tencent-Hunyuan/Hunyuan3D-Part/issues/9")),
    card("a100-80gb", "A100 80 GB", Ampere, 81_051, NvidiaSmi("gcp/a2-ultragpu-4g")),
    card("a100-40gb", "A100 40 GB", Ampere, 40_340, NvidiaSmi("aws/p4d.24xlarge")),
    card("l40s", "L40S", Ada, 45_459, NvidiaSmi("aws/g6e.12xlarge")),
    card("l4", "L4", Ada, 22_565, NvidiaSmi("aws/g6.12xlarge")),
    card("a40", "A40", Ampere, 45_459, ReserveOf("L40S")),
    card("a10", "A10", Ampere, 22_516, NvidiaSmi("ovh/a10-180")),
    card("a10g", "A10G", Ampere, 22_589, NvidiaSmi("aws/g5.12xlarge")),
    card("v100-32gb", "V100 32 GB", BeforeAmpere, 32_494, NvidiaSmi("alicloud/ecs.gn6e-c12g1.12xlarge")),
    card("v100-16gb", "V100 16 GB", BeforeAmpere, 16_144, NvidiaSmi("alicloud/ecs.gn6v-c8g1.16xlarge")),
    card("t4", "T4", BeforeAmpere, 14_912, NvidiaSmi("alicloud/ecs.gn6i-c16g1.4xlarge")),
];

#[rustfmt::skip]
const WORKSTATION: &[Card] = &[
    card("rtx-pro-6000", "RTX PRO 6000 Blackwell", BlackwellRtx, 97_252, NvidiaSmi("aws/g7e.12xlarge")),
    card("rtx-6000-ada", "RTX 6000 Ada", Ada, 48_537, PublicLog),
    card("rtx-5000-ada", "RTX 5000 Ada", Ada, 32_157, ReserveOf("RTX 6000 Ada")),
    card("rtx-a6000", "RTX A6000", Ampere, 48_531, Reported("MrSnowNB/nemoclaw-setup/blob/f50006499b7671e5133c662dec466e8f35b126e9/llama_server.log")),
    card("dgx-spark", "DGX Spark", BlackwellRtx, 122_570, PublicLog),
];

#[rustfmt::skip]
const GEFORCE: &[Card] = &[
    card("rtx-5090", "RTX 5090", BlackwellRtx, 32_112, Reported("TrajectoryCrafter/TrajectoryCrafter/issues/20")),
    card("rtx-5080", "RTX 5080", BlackwellRtx, 15_880, PublicLog),
    card("rtx-5070", "RTX 5070", BlackwellRtx, 11_804, ReserveOf("RTX 5080")),
    card("rtx-4090", "RTX 4090", Ada, 24_094, Reported("lrzjason/T2ITrainer/issues/37")),
    card("rtx-4080", "RTX 4080", Ada, 15_941, ReserveOf("RTX 4060 Ti")),
    card("rtx-4070", "RTX 4070", Ada, 11_873, PublicLog),
    card("rtx-4060-ti-16gb", "RTX 4060 Ti 16 GB", Ada, 15_945, PublicLog),
    card("rtx-3090", "RTX 3090", Ampere, 24_124, Reported("madcamp-2025w-week4/FSD/blob/24e543482eecd8a694fb1dba7f541c3b4a8516ea/logs/llama-server.log")),
    card("rtx-3080", "RTX 3080 10 GB", Ampere, 9_912, Reported("huggingface/trl/issues/3436")),
    card("rtx-3070", "RTX 3070", Ampere, 7_864, ReserveOf("RTX 3080")),
    card("rtx-3060", "RTX 3060 12 GB", Ampere, 12_028, PublicLog),
    card("rtx-2060", "RTX 2060 6 GB", BeforeAmpere, 5_738, PublicLog),
];

#[rustfmt::skip]
const AMD: &[Card] = &[
    card("mi355x", "MI355X", Amd, 294_891, PublicLog),
    card("mi325x", "MI325X", Amd, 262_123, Reported("ROCm/TheRock/issues/2118")),
    card("mi300x", "MI300X", Amd, 196_592, PublicLog),
    card("mi250x", "MI250X die", Amd, 65_520, PublicLog),
    card("rx-7900-xtx", "RX 7900 XTX", Amd, 24_560, PublicLog),
];

/// Metal's `recommendedMaxWorkingSetSize`: two thirds of the RAM in the logs up to 16 GB, and three
/// quarters in those from 48 GB. A size between takes the smaller share.
#[rustfmt::skip]
const APPLE: &[Card] = &[
    card("apple-m3-ultra-512gb", "M3 Ultra 512 GB", Apple, 393_216, MetalShare),
    card("apple-m2-ultra-192gb", "M2 Ultra 192 GB", Apple, 147_456, Metal("3/Mac/M2ultra_192GB")),
    card("apple-m4-max-128gb", "M4 Max 128 GB", Apple, 98_304, MetalShare),
    card("apple-m3-max-64gb", "M3 Max 64 GB", Apple, 49_152, Metal("3/Mac/M3max_64GB")),
    card("apple-m1-max-64gb", "M1 Max 64 GB", Apple, 49_152, Metal("3/Mac/M1max_64GB")),
    card("apple-m3-max-48gb", "M3 Max 48 GB", Apple, 36_864, Metal("2/Mac/M3max_48GB")),
    card("apple-m4-32gb", "M4 32 GB", Apple, 21_845, MetalShare),
    card("apple-m4-pro-24gb", "M4 Pro 24 GB", Apple, 16_384, MetalShare),
    card("apple-m3-16gb", "M3 16 GB", Apple, 10_922, Metal("2/Mac/M3_16GB")),
    card("apple-m1-8gb", "M1 8 GB", Apple, 5_461, Metal("3/Mac/M1_8GB")),
];
