//! Files and the Hub, from bytes to the text of a config.

#[path = "../common/mod.rs"]
mod common;

mod gguf;
mod hub;
mod mutations;
mod reference;
mod safetensors;
mod search;
mod support;
mod wrong_files;
