//! Keys that the link format reserves for settings that are not estimated yet.

use crate::scenario::Mode::{self, Serve, Train};
use crate::serve;

/// The key, the mode in which it matters, and the value that the estimates stand for.
const ASSUMED: [(&str, Mode, &str); 11] = [
    ("framework", Train, "pytorch"),
    ("loss", Train, "standard"),
    ("accumulate", Train, "1"),
    ("offload", Train, "none"),
    ("tp", Train, "1"),
    ("pp", Train, "1"),
    ("cp", Train, "1"),
    ("ep", Train, "1"),
    ("engine", Serve, "transformers"),
    ("release", Serve, serve::RELEASE),
    ("quant", Serve, "none"),
];

/// These belong to other engines, and do nothing under transformers.
const IDLE: [&str; 7] = ["kv", "utilization", "max_seqs", "max_tokens", "ubatch", "ngl", "slots"];

pub fn is_reserved(name: &str) -> bool {
    IDLE.contains(&name) || ASSUMED.iter().any(|row| row.0 == name)
}

pub fn refusal(name: &str, value: &str, mode: Mode) -> Option<&'static str> {
    let (.., assumed) = ASSUMED.iter().find(|row| (row.0, row.1) == (name, mode))?;
    (!value.eq_ignore_ascii_case(assumed)).then_some("this release does not estimate that setting")
}
