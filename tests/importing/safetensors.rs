use headroom::import::read_config;
use serde_json::{Value, json};

use crate::support::*;

fn weights(tensors: &[Listed]) -> Memory {
    whole("model.safetensors", safetensors(tensors))
}

fn facts_with_config(tensors: &[Listed]) -> Value {
    config(&[weights(tensors), file("config.json", LLAMA_CONFIG)])["headroom"].clone()
}

fn llama_with(extra: &[(&str, &'static str, &[u64])]) -> Vec<Listed> {
    let extra = extra.iter().map(|(name, dtype, shape)| (name.to_string(), *dtype, shape.to_vec()));
    llama().into_iter().chain(extra).collect()
}

#[test]
fn shapes_alone_give_the_size_and_say_what_they_cannot() {
    let import = import(&[weights(&llama())]).unwrap();
    assert_eq!(import.precision, Some("bf16"));
    assert_eq!(read_config(&import.config).unwrap().parameters(), LLAMA_PARAMETERS);
    for unknown in ["sliding windows", "context length", "number of heads"] {
        assert!(import.config.contains(unknown), "{unknown}");
    }
}

#[test]
fn a_norm_gives_the_heads_and_a_router_the_experts() {
    let mut parts = LLAMA_LAYER[..6].to_vec();
    parts.push(("self_attn.q_norm.weight", &[64]));
    parts.push(("mlp.gate.weight", &[16, 2048]));
    parts.push(("mlp.experts.0.gate_proj.weight", &[768, 2048]));
    let config = config(&[weights(&layers(&parts))]);
    let expected = json!({
        "model_type": "qwen3_moe", "num_attention_heads": 32, "num_key_value_heads": 8,
        "num_experts": 16, "moe_intermediate_size": 768,
    });
    assert_holds(&config, expected);
    let assumed = config["headroom"]["assumed"].to_string();
    assert!(assumed.contains("experts a token") && !assumed.contains("heads"), "{assumed}");
}

#[test]
fn latent_attention_follows_from_its_projections() {
    let tensors = layers(&[
        ("self_attn.q_proj.weight", &[16 * 192, 2048]),
        ("self_attn.kv_a_proj_with_mqa.weight", &[576, 2048]),
        ("self_attn.kv_a_layernorm.weight", &[512]),
        ("self_attn.kv_b_proj.weight", &[16 * 256, 512]),
        ("self_attn.o_proj.weight", &[2048, 16 * 128]),
        ("mlp.gate_proj.weight", &[4096, 2048]),
    ]);
    let expected = json!({
        "num_attention_heads": 16, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 128, "v_head_dim": 128, "q_lora_rank": null,
    });
    assert_holds(&config(&[weights(&tensors)]), expected);
}

#[test]
fn what_shapes_cannot_explain_needs_its_config() {
    for part in ["linear_attn.A_log", "unheard_of.weight"] {
        let tensors = llama_with(&[(&format!("model.layers.0.{part}"), "F32", &[32, 32])]);
        assert_refused(&[weights(&tensors)], "Give its config.json");
    }
    assert_refused(&[weights(&llama_with(&[("q.lora_A.weight", "F32", &[8])]))], "LoRA adapter");
}

#[test]
fn a_config_keeps_its_text_and_gains_the_header() {
    let text = "\u{feff}".to_owned() + &LLAMA_CONFIG.replace('}', ", \"limit\": Infinity}\r\n");
    assert_eq!(import(&[file("config.json", text.clone())]).unwrap().config, text);
    let others = [file("tokenizer_config.json", "{}"), file("README.md", "# \"model_type\"")];
    let mut folder = vec![file("renamed", text), weights(&llama())];
    folder.extend(others);
    let joined = import(&folder).unwrap().config;
    assert!(joined.contains("Infinity,\"headroom\":{\"file\":"), "{joined}");
    assert_eq!(read_config(&joined).unwrap().parameters(), LLAMA_PARAMETERS);
}

#[test]
fn scales_tables_and_tied_copies_are_bytes_but_not_parameters() {
    let facts = facts_with_config(&llama_with(&[
        ("lm_head.weight", "BF16", &[1000, 2048]),
        ("a.rotary_emb.inv_freq", "F32", &[64]),
        ("a.weight", "F8_E4M3", &[128, 128]),
        ("a.weight_scale_inv", "F32", &[1, 1]),
    ]));
    let bytes = 2 * LLAMA_PARAMETERS + 2 * 2_048_000 + 256 + 128 * 128 + 4;
    let file =
        json!({ "format": "safetensors", "type": "F8_E4M3", "quantised": true, "bytes": bytes });
    assert_eq!(facts, json!({ "parameters": LLAMA_PARAMETERS + 128 * 128, "file": file }));
}

#[test]
fn packed_weights_are_counted_only_where_the_packing_is_known() {
    let gptq = llama_with(&[("a.qweight", "I32", &[16, 128])]);
    assert_eq!(facts_with_config(&gptq).get("parameters"), None);
    assert_eq!(import(&[weights(&gptq)]).unwrap().precision, None);
    let mxfp4 = llama_with(&[("a_blocks", "U8", &[4, 16]), ("a_scales", "U8", &[4])]);
    assert_eq!(facts_with_config(&mxfp4)["parameters"], LLAMA_PARAMETERS + 128);
}

#[test]
fn a_set_of_shards_counts_only_when_it_is_whole() {
    let tensors = llama();
    let (first, second) = tensors.split_at(10);
    let names = ["m-00001-of-00002.safetensors", "m-00002-of-00002.safetensors"];
    let one = || whole(names[0], safetensors(first));
    let renamed = || whole("renamed", safetensors(first));
    let listed = || file("index.json", index(&[(names[0], first), (names[1], second)]));
    let both = config(&[whole(names[1], safetensors(second)), listed(), one()]);
    assert_eq!(both["headroom"]["parameters"], LLAMA_PARAMETERS);

    assert_refused(&[one()], "Only 1 of 2 shards");
    assert_refused(&[renamed(), listed()], "m-00002-of-00002.safetensors is missing");
    assert_refused(&[renamed()], "missing");
    assert_refused(&[listed()], "holds no shapes");
    assert_refused(&[one(), renamed()], "more than one model");
    for partial in [one(), renamed(), listed()] {
        let facts = &config(&[partial, file("config.json", LLAMA_CONFIG)])["headroom"];
        assert_eq!((facts.get("file"), facts.get("parameters")), (None, None));
        assert!(facts["assumed"].to_string().contains("only the config was read"));
    }
}
