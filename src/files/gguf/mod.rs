//! GGUF, the format of llama.cpp.

mod architectures;
pub(crate) mod formats;
mod header;
mod model;
mod rules;

use serde_json::{Value, json};

pub(super) use self::header::read;
pub use self::header::{Entry, Header};

use self::model::Model;
use super::facts::{Facts, Import};
use super::tensor::{self, Tensor};
use super::{Read, limits};

impl Header {
    fn count(&self, key: &str) -> Option<u64> {
        match self.metadata.get(key)? {
            Entry::Counts(counts) => counts.first().copied(),
            _ => None,
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        match self.metadata.get(key)? {
            Entry::Text(text) => Some(text),
            _ => None,
        }
    }

    fn is_projector(&self) -> bool {
        self.text("general.architecture") == Some("clip")
    }
}

pub(super) fn import(mut parts: Vec<Header>, mut facts: Facts) -> Read<Import> {
    if parts.iter().any(Header::is_projector) {
        parts.retain(|part| !part.is_projector());
        facts.assume("The vision projector (mmproj) is not counted.");
    }
    let header = joined(parts)?;
    let architecture = match (header.text("general.type"), header.text("general.architecture")) {
        (Some("adapter"), _) => Err("This GGUF is a LoRA adapter. Give its base model."),
        (Some("imatrix"), _) => Err("This GGUF is an importance matrix. Give the model itself."),
        _ if header.tensors.is_empty() => Err("This GGUF has no tensors, only metadata."),
        (_, None) => Err("This GGUF lacks `general.architecture`."),
        (_, Some(architecture)) => Ok(architecture),
    }?;
    let model = Model::new(&header, architecture);
    let blocks = match model.count("block_count") {
        Some(blocks @ ..=limits::LAYERS) => blocks,
        Some(_) => return Err("This GGUF is over the limit of 1,024 layers.".to_owned()),
        None => return Err(format!("This GGUF lacks `{architecture}.block_count`.")),
    };
    facts.offer_name(header.text("general.name").unwrap_or_default());
    facts.set("parameters", parameters(&header.tensors).into());
    facts.set("file", sizes(&header, blocks));
    Ok(facts.join("The GGUF file".to_owned(), architectures::config(&model).to_string()))
}

/// The first part of a split file has the metadata, and each part has some of the tensors.
fn joined(mut parts: Vec<Header>) -> Read<Header> {
    parts.sort_by_key(|part| part.count("split.no"));
    let given = parts.len() as u64;
    let is_repeated =
        parts.windows(2).any(|two| two[0].count("split.no") == two[1].count("split.no"));
    let mut parts = parts.into_iter();
    let mut whole =
        parts.next().ok_or("This GGUF is a vision projector (mmproj). Give the model itself.")?;
    let expected = whole.count("split.count").unwrap_or(1).max(1);
    whole.tensors.extend(parts.flat_map(|part| part.tensors));
    if is_repeated || given > expected || tensor::has_repeats(&whole.tensors) {
        return Err("These GGUF tensors belong to more than one model. Give one.".to_owned());
    }
    if given < expected {
        return Err(format!(
            "This GGUF is split into {expected} files, and this is {given} of them. Give them all \
             at once: only their headers are read."
        ));
    }
    Ok(whole)
}

fn parameters(tensors: &[Tensor]) -> u64 {
    // Elsewhere a tensor named `scale` is learned.
    let has_scales = tensors.iter().any(|tensor| tensor.format == "NVFP4");
    let is_learned = |Tensor { name, .. }: &&Tensor| {
        let is_scale = has_scales && (name.ends_with(".scale") || name.ends_with(".input_scale"));
        !(is_scale || name.starts_with("rope_"))
    };
    tensors.iter().filter(is_learned).map(|tensor| tensor.elements).sum()
}

fn sizes(header: &Header, blocks: u64) -> Value {
    let tensors = &header.tensors;
    let named = |names: &[&str]| {
        tensor::bytes(tensors.iter().filter(|tensor| names.contains(&tensor.name.as_str())))
    };
    let (mut layers, mut experts) = (vec![0; blocks as usize], vec![0; blocks as usize]);
    for tensor in tensors {
        if let Some((block, part)) = tensor.numbered("blk.").filter(|(block, _)| *block < blocks) {
            layers[block as usize] += tensor.bytes;
            experts[block as usize] += if part.contains("_exps.") { tensor.bytes } else { 0 };
        }
    }
    let mix = header.count("general.file_type").and_then(formats::mix);
    let mut file = json!({
        "format": "gguf",
        "type": mix.unwrap_or_else(|| tensor::main_format(tensors)),
        "quantised": tensors.iter().any(|tensor| !tensor.is_wide_float() && tensor.format != "I32"),
        "bytes": tensor::bytes(tensors),
        "embedding": named(&["token_embd.weight"]),
        "output": named(&["output.weight"]),
        "layers": layers,
    });
    if experts.iter().any(|&bytes| bytes > 0) {
        file["experts"] = json!(experts);
    }
    // llama.cpp keeps these on the host too, but never copies them for a tied output.
    let others = named(&["position_embd.weight", "per_layer_token_embd.weight"]);
    if others > 0 {
        file["other_embeddings"] = others.into();
    }
    file
}
