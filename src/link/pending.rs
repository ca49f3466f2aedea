//! Keys that the link format reserves for training settings that are not estimated yet.

/// The key, and the value that the estimates stand for.
const ASSUMED: [(&str, &str); 8] = [
    ("framework", "pytorch"),
    ("loss", "standard"),
    ("accumulate", "1"),
    ("offload", "none"),
    ("tp", "1"),
    ("pp", "1"),
    ("cp", "1"),
    ("ep", "1"),
];

pub fn is_reserved(name: &str) -> bool {
    ASSUMED.iter().any(|row| row.0 == name)
}

pub fn refusal(name: &str, value: &str) -> Option<&'static str> {
    let (_, assumed) = ASSUMED.iter().find(|row| row.0 == name)?;
    (!value.eq_ignore_ascii_case(assumed)).then_some("this release does not estimate that setting")
}
