//! What is refused. docs/importing.md compares each limit with real models.

pub const FILES: usize = 2_000;
pub const TEXT_BYTES: u64 = 16 << 20;
pub const ALL_TEXT_BYTES: u64 = 128 << 20;
pub const GGUF_HEADER_BYTES: u64 = 256 << 20;
/// The format's own limit.
pub const SAFETENSORS_HEADER_BYTES: u64 = 100_000_000;
pub const TENSORS: u64 = 1_000_000;
pub const DIMENSIONS: u64 = 8;
/// Of one file. With [`FILES`], it keeps every sum of sizes or elements inside a `u64`.
pub const WEIGHT_BYTES: u64 = 1 << 46;
pub const LAYERS: u64 = 1_024;
pub const METADATA_KEYS: u64 = 65_536;
pub const NAME_BYTES: u64 = 1_024;
pub const STRING_BYTES: u64 = 64 << 20;
pub const NESTING: usize = 8;
