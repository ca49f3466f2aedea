//! As much of a `config.json` as the names and shapes of tensors tell.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::roles;
use crate::files::facts::Facts;
use crate::files::{Read, Tensor};

/// A family is the first for which the layers have every part, as the start of a name.
const FAMILIES: [(&str, &str); 14] = [
    ("gpt2", "attn.c_attn mlp.c_fc"),
    ("gpt_neox", "attention.query_key_value mlp.dense_h_to_4h"),
    ("phi3", "self_attn.qkv_proj mlp.gate_up_proj"),
    ("deepseek_v3", "self_attn.kv_b_proj mlp.gate.e_score_correction_bias"),
    ("deepseek_v2", "self_attn.kv_b_proj"),
    ("gpt_oss", "self_attn.sinks mlp.router"),
    ("mixtral", "self_attn.q_proj block_sparse_moe.gate"),
    ("qwen2_moe", "self_attn.q_proj.bias mlp.shared_expert_gate"),
    ("qwen3_moe", "self_attn.q_norm mlp.gate."),
    ("gemma3_text", "self_attn.q_norm pre_feedforward_layernorm mlp.gate_proj"),
    ("gemma2", "self_attn.q_proj pre_feedforward_layernorm mlp.gate_proj"),
    ("olmo2", "self_attn.q_norm post_feedforward_layernorm mlp.gate_proj"),
    ("qwen3", "self_attn.q_norm mlp.gate_proj"),
    ("llama", "self_attn.q_proj mlp.gate_proj"),
];

/// How the name of every part of those families starts. Any other part, such as a state space or
/// an indexer, changes the cache in a way that shapes do not tell.
const KNOWN_PARTS: &str = "input_layernorm post_attention_layernorm pre_feedforward_layernorm. \
    post_feedforward_layernorm. ln_ attn. attention. mlp. block_sparse_moe. self_attn.q_ \
    self_attn.k_ self_attn.v_ self_attn.o_proj self_attn.qkv_proj self_attn.kv_ self_attn.sinks \
    self_attn.rotary_emb";
const FINAL_NORMS: [&str; 3] = ["model.norm.weight", "ln_f.weight", "final_layer_norm.weight"];
const TOWERS: [&str; 5] = ["vision", "visual", "audio", "encoder", "mtp"];
const NEEDS_CONFIG: &str = "The tensors' names and shapes do not tell this model's architecture. \
    Give its config.json with them.";

/// The language model's layers, each part as the first layer that has it holds it.
struct Layers<'a> {
    parts: BTreeMap<&'a str, (u64, &'a Tensor)>,
    numbers: BTreeSet<u64>,
}

pub fn config(tensors: &[Tensor], facts: &mut Facts) -> Read<Value> {
    let in_text = |tensor: &&Tensor| !TOWERS.iter().any(|tower| tensor.name.contains(tower));
    let text = || tensors.iter().filter(in_text);
    let layers = Layers::of(text());
    let family = layers.family().ok_or(NEEDS_CONFIG)?;
    let count = layers.numbers.len() as u64;
    // The final norm is written last, so it shows that no later shard is missing.
    let has_end = text().any(|tensor| FINAL_NORMS.iter().any(|norm| tensor.name.ends_with(norm)));
    if layers.numbers.last().is_some_and(|&last| last >= count || !has_end) {
        return Err(
            "Some tensors are missing. Give every shard at once, or config.json.".to_owned()
        );
    }
    let embedding = text().find(|tensor| roles::is_embedding(tensor) && tensor.is_wide_float());
    let Some(&[vocab, hidden]) = embedding.map(|tensor| &tensor.shape[..]) else {
        return Err(NEEDS_CONFIG.to_owned());
    };
    let mut config = json!({
        "model_type": family,
        "vocab_size": vocab,
        "hidden_size": hidden,
        "num_hidden_layers": count,
        "tie_word_embeddings": !tensors.iter().any(roles::is_output),
    });
    facts.assume(&format!(
        "Without config.json this is read as {family}, with that family's usual sliding windows \
         and context length."
    ));
    match family {
        "deepseek_v2" | "deepseek_v3" => layers.latent_attention(&mut config),
        _ => layers.attention(family, hidden, &mut config, facts),
    }
    .and_then(|()| layers.mlp(family, &mut config, facts))
    .ok_or(NEEDS_CONFIG)?;
    if let Some(positions) = text().find(|tensor| tensor.name.ends_with("wpe.weight")) {
        config["n_positions"] = json!(positions.shape.first());
    }
    Ok(config)
}

impl<'a> Layers<'a> {
    fn of(tensors: impl Iterator<Item = &'a Tensor>) -> Self {
        let mut layers = Self { parts: BTreeMap::new(), numbers: BTreeSet::new() };
        for tensor in tensors {
            if let Some((layer, part)) = tensor.numbered("layers.").or(tensor.numbered("h.")) {
                layers.numbers.insert(layer);
                let first = layers.parts.entry(part).or_insert((layer, tensor));
                if layer < first.0 {
                    *first = (layer, tensor);
                }
            }
        }
        layers
    }

    fn has(&self, start: &str) -> bool {
        self.parts.keys().any(|part| part.starts_with(start))
    }

    fn family(&self) -> Option<&'static str> {
        let row = FAMILIES.iter().find(|(_, parts)| parts.split(' ').all(|part| self.has(part)))?;
        let has_qwen_biases =
            self.has("self_attn.q_proj.bias") && !self.has("self_attn.o_proj.bias");
        let is_known = |part: &&str| KNOWN_PARTS.split(' ').any(|start| part.starts_with(start));
        match row.0 {
            _ if !self.parts.keys().all(is_known) => None,
            "llama" | "qwen3" if self.has("mlp.experts") => None,
            "qwen3_moe" if self.has("mlp.shared_expert") => None,
            "llama" if has_qwen_biases => Some("qwen2"),
            family => Some(family),
        }
    }

    fn size(&self, part: &str, dimension: usize) -> Option<u64> {
        self.parts.get(part)?.1.shape.get(dimension).copied().filter(|&size| size > 0)
    }

    /// The output width of a linear layer or a norm. GPTQ and AWQ pack different dimensions, but
    /// both keep one scale for each output.
    fn width(&self, module: &str) -> Option<u64> {
        let size = |leaf, dimension| self.size(&format!("{module}.{leaf}"), dimension);
        let is_flattened = size("weight", 1) == Some(1);
        size("weight", 0)
            .filter(|_| !is_flattened)
            .or(size("weight_packed", 0))
            .or(size("scales", 1))
    }

    fn attention(
        &self,
        family: &str,
        hidden: u64,
        config: &mut Value,
        facts: &mut Facts,
    ) -> Option<()> {
        let (query, key) = match family {
            "gpt2" | "gpt_neox" => (hidden, hidden),
            "phi3" => (hidden, self.width("self_attn.qkv_proj")?.checked_sub(hidden)? / 2),
            _ => (self.width("self_attn.q_proj")?, self.width("self_attn.k_proj")?),
        };
        let divides = |width: &u64| query.is_multiple_of(*width) && key.is_multiple_of(*width);
        let by_norm = self.width("self_attn.q_norm").filter(|&width| width < query);
        let by_sinks = self.size("self_attn.sinks", 0).map(|heads| query / heads);
        let told = by_norm.or(by_sinks).filter(|&width| width > 0).filter(divides);
        let usual = match family {
            "gemma2" => [256, 128],
            _ if family == "gpt2" || hidden < 1536 => [64, 32],
            _ => [128, 64],
        };
        let head_dim = told.or(usual.into_iter().chain([96, 80]).find(divides))?;
        if told.is_none() {
            facts.assume(&format!(
                "Shapes do not give the number of heads: each is taken to be {head_dim} wide."
            ));
        }
        config["num_attention_heads"] = (query / head_dim).into();
        config["num_key_value_heads"] = (key / head_dim).into();
        config["head_dim"] = head_dim.into();
        if self.has("self_attn.o_proj") {
            config["attention_bias"] = self.has("self_attn.o_proj.bias").into();
        }
        Some(())
    }

    fn latent_attention(&self, config: &mut Value) -> Option<()> {
        let rank = self.width("self_attn.kv_a_layernorm")?;
        let rope = self.width("self_attn.kv_a_proj_with_mqa")?.checked_sub(rank)?;
        let query = self.width("self_attn.q_b_proj").or(self.width("self_attn.q_proj"))?;
        let values = self.size("self_attn.o_proj.weight", 1)?;
        let unrotated = self.width("self_attn.kv_b_proj")?.checked_sub(values)?;
        let heads = query.checked_sub(unrotated)?.checked_div(rope)?;
        config["qk_nope_head_dim"] = unrotated.checked_div(heads)?.into();
        config["v_head_dim"] = (values / heads).into();
        config["qk_rope_head_dim"] = rope.into();
        config["kv_lora_rank"] = rank.into();
        config["q_lora_rank"] = self.width("self_attn.q_a_layernorm").into();
        config["num_attention_heads"] = heads.into();
        config["num_key_value_heads"] = heads.into();
        Some(())
    }

    fn mlp(&self, family: &str, config: &mut Value, facts: &mut Facts) -> Option<()> {
        let dense = match family {
            "gpt2" => self.size("mlp.c_fc.bias", 0),
            "gpt_neox" => self.width("mlp.dense_h_to_4h"),
            "phi3" => self.width("mlp.gate_up_proj").map(|both| both / 2),
            _ => self.width("mlp.gate_proj"),
        };
        let routers = ["mlp.gate", "mlp.router", "block_sparse_moe.gate"];
        let Some(experts) = routers.iter().find_map(|router| self.width(router)) else {
            config[if family == "gpt2" { "n_inner" } else { "intermediate_size" }] = dense?.into();
            return Some(());
        };
        let width = self
            .width("mlp.experts.0.gate_proj")
            .or(self.width("block_sparse_moe.experts.0.w1"))
            .or(self.size("mlp.experts.gate_up_proj_bias", 1).map(|both| both / 2))?;
        let (count_key, usual) = match family {
            "mixtral" => ("num_local_experts", 2),
            "gpt_oss" => ("num_local_experts", 4),
            "qwen2_moe" => ("num_experts", 4),
            "qwen3_moe" => ("num_experts", 8),
            "deepseek_v2" => ("n_routed_experts", 6),
            _ => ("n_routed_experts", 8),
        };
        let per_token = experts.min(usual);
        facts.assume(&format!(
            "Shapes do not give the experts a token uses: {per_token} is assumed."
        ));
        config[count_key] = experts.into();
        config["num_experts_per_tok"] = per_token.into();
        config["intermediate_size"] = dense.unwrap_or(width).into();
        config["moe_intermediate_size"] = width.into();
        if let Some(shared) = self.width("mlp.shared_expert.gate_proj") {
            config["shared_expert_intermediate_size"] = shared.into();
        }
        if count_key == "n_routed_experts" {
            let shared = self.width("mlp.shared_experts.gate_proj").unwrap_or(0);
            config["n_shared_experts"] = shared.checked_div(width)?.into();
            config["first_k_dense_replace"] = self.parts.get("mlp.gate.weight")?.0.into();
        }
        Some(())
    }
}
