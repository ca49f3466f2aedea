//! A family is the keys of its `config.json` and their defaults, as in transformers 5.17. Each
//! ends in an [`Architecture`], and nothing later asks which family it was.

mod common;
mod gemma;
mod gpt;
mod llama;
mod qwen;

use super::keys::{Keys, Read};
use crate::model::Architecture;

pub struct Family {
    pub model_type: &'static str,
    /// JSON: what transformers supplies for a key that is left out.
    pub defaults: &'static str,
    pub read: fn(&Keys) -> Read<Architecture>,
}

const FAMILIES: [&[Family]; 4] = [llama::FAMILIES, qwen::FAMILIES, gemma::FAMILIES, gpt::FAMILIES];

pub fn find(model_type: &str) -> Read<&'static Family> {
    let mut families = FAMILIES.into_iter().flatten();
    families.find(|family| family.model_type == model_type).ok_or_else(|| {
        let known: Vec<_> =
            FAMILIES.into_iter().flatten().map(|family| family.model_type).collect();
        format!("its `model_type` is none of {}", known.join(", "))
    })
}
