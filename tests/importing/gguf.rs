use headroom::import::read_config;
use serde_json::{Value, json};

use crate::support::*;

const MATRIX: u64 = 256 * 512 / 256 * 144;
const EMBEDDING: u64 = 256 * 1000 / 32 * 34;

#[track_caller]
fn assert_translates(gguf: Gguf, expected: Value) {
    assert_holds(&config(&[gguf.file()]), expected);
}

#[test]
fn sizes_are_summed_by_block() {
    let gguf = Gguf::of("llama")
        .keys(json!({ "general.name": "Tiny", "general.file_type": 15, ".expert_count": 8 }))
        .tensor("output.weight", &[256, 1000], F16)
        .tensor("rope_freqs.weight", &[32], F32)
        .tensor("blk.3.ffn_up_exps.weight", &[1 << 16, 1 << 16, 8], Q4_K)
        .part("attn_q.weight", &[0, 3]);
    let experts = (1u64 << 35) / 256 * 144;
    let expected = json!({
        "name": "Tiny",
        "parameters": (1u64 << 35) + 2 * 256_000 + 2 * 256 * 512,
        "file": {
            "format": "gguf", "type": "Q4_K_M", "quantised": true,
            "bytes": EMBEDDING + 512_000 + 128 + experts + 2 * MATRIX,
            "embedding": EMBEDDING, "output": 512_000,
            "layers": [MATRIX, 0, 0, MATRIX + experts], "experts": [0, 0, 0, experts],
        },
    });
    assert_translates(gguf, json!({ "headroom": expected, "tie_word_embeddings": false }));
}

#[test]
fn a_long_vocabulary_is_stepped_over_and_the_weights_are_left_unread() {
    let tokens: Vec<_> = (0..262_144).map(|token| format!("t{token}")).collect();
    let gguf = Gguf::of("llama")
        .keys(json!({ "tokens": tokens, "scores": vec![0.5; 262_144], "nested": [[["a"]], [[1]]] }))
        .keys(json!({ "template": "x".repeat(5000), ".attention.head_count_kv": 2 }));
    let files = [gguf.file()];
    assert_holds(&config(&files), json!({ "num_key_value_heads": 2, "vocab_size": 1000 }));
    assert!(files[0].bytes_read.get() < 2 * gguf.bytes().len() as u64);
}

#[test]
fn split_files_join_in_any_order_under_any_name() {
    let split = |gguf: Gguf, number| gguf.keys(json!({ "split.no": number, "split.count": 2 }));
    let first = split(Gguf::of("qwen2"), 0).part("attn_q.weight", &[0]);
    let second = split(Gguf::default(), 1).part("attn_q.weight", &[1]);
    let joined = config(&[whole("a", second.bytes()), whole("b.json", first.bytes())]);
    assert_eq!(joined["headroom"]["file"]["layers"], json!([MATRIX, MATRIX, 0, 0]));
    assert_refused(&[first.file()], "split into 2 files, and this is 1");
    assert_refused(&[second.file()], "split into 2 files");
    assert_refused(&[first.file(), first.file()], "more than one model");
}

#[test]
fn a_header_without_its_weights_is_read_with_a_notice() {
    let config = config(&[file("a.gguf", Gguf::of("llama").bytes())]);
    assert!(config["headroom"]["assumed"][0].as_str().unwrap().contains("cut off"));
}

#[test]
fn a_name_is_short_plain_text() {
    let gguf = Gguf::of("llama").keys(json!({ "general.name": "\"é\n".repeat(100) }));
    assert_eq!(config(&[gguf.file()])["headroom"]["name"], "\"é".repeat(40));
}

#[test]
fn companions_of_a_model_are_named() {
    assert_refused(&[Gguf::of("clip").file()], "vision projector");
    assert_refused(&[Gguf::of("llama").keys(json!({ "general.type": "adapter" })).file()], "LoRA");
    let both = config(&[Gguf::of("clip").file(), Gguf::of("gemma3").file()]);
    assert_eq!(both["model_type"], "gemma3_text");
    assert!(both["headroom"]["assumed"][0].as_str().unwrap().contains("not counted"));
}

#[test]
fn tensors_and_windows_tell_relatives_apart() {
    let experts = json!({ ".expert_count": 8, ".expert_used_count": 2 });
    assert_translates(
        Gguf::of("llama").keys(experts).part("ffn_gate_inp.weight", &[0]),
        json!({ "model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2 }),
    );
    assert_translates(Gguf::of("olmo2"), json!({ "model_type": "olmo2" }));
    assert_translates(
        Gguf::of("olmo2").keys(json!({ ".attention.sliding_window": 64 })),
        json!({ "model_type": "olmo3", "sliding_window": 64 }),
    );
    assert_translates(
        Gguf::of("novel").keys(json!({ ".attention.sliding_window": 64 })),
        json!({ "model_type": "novel", "hidden_size": 256, "head_dim": 64, "sliding_window": 64 }),
    );
}

#[test]
fn latent_attention_reads_the_same_in_old_and_new_files() {
    let base = Gguf::of("deepseek2").part("exp_probs_b.bias", &[1]).keys(json!({
        ".attention.kv_lora_rank": 512, ".rope.dimension_count": 64, ".nextn_predict_layers": 1,
    }));
    let old = json!({ ".attention.key_length": 192, ".attention.value_length": 128 });
    let new = json!({
        ".attention.key_length": 576, ".attention.value_length": 512, ".attention.head_count_kv": 1,
        ".attention.key_length_mla": 192, ".attention.value_length_mla": 128,
    });
    for keys in [old, new] {
        let expected = json!({
            "model_type": "deepseek_v3", "qk_nope_head_dim": 128, "v_head_dim": 128,
            "q_lora_rank": null, "num_key_value_heads": 4, "num_hidden_layers": 3,
        });
        assert_translates(base.clone().keys(keys), expected);
    }
}

#[test]
fn hybrids_keep_the_kind_of_each_layer() {
    let hybrid = |architecture| {
        Gguf::of(architecture)
            .keys(json!({
                ".attention.head_count_kv": [0, 2, 0, 0], ".ssm.inner_size": 512,
                ".ssm.time_step_rank": 8, ".ssm.state_size": 16, ".ssm.group_count": 2,
            }))
            .part("ssm_in.weight", &[0, 2])
            .part("ssm_conv1d.weight", &[0, 2])
            .part("attn_output.weight", &[1])
    };
    assert_translates(
        hybrid("nemotron_h"),
        json!({ "hybrid_override_pattern": "M*M-", "mamba_head_dim": 64, "num_key_value_heads": 2 }),
    );
    assert_translates(
        hybrid("jamba").part("ffn_gate_inp.weight", &[1, 3]),
        json!({ "attn_layer_offset": 1, "attn_layer_period": 4, "expert_layer_period": 2, "mamba_expand": 2 }),
    );
    let (linear, full) = ("linear_attention", "full_attention");
    assert_translates(
        hybrid("qwen35").keys(json!({ ".rope.dimension_count": 16 })),
        json!({ "layer_types": [linear, full, linear, full], "linear_value_head_dim": 64, "partial_rotary_factor": 0.25 }),
    );
}

#[test]
fn gemma_4_has_two_kinds_of_head() {
    let gguf =
        Gguf::of("gemma4").part("attn_k.weight", &[0, 3]).part("attn_v.weight", &[0]).keys(json!({
            ".attention.sliding_window_pattern": [true, true, true, false],
            ".attention.head_count_kv": [4, 4, 4, 1],
            ".attention.key_length": 512, ".attention.key_length_swa": 256,
        }));
    let (sliding, full) = ("sliding_attention", "full_attention");
    let expected = json!({
        "layer_types": [sliding, sliding, sliding, full], "head_dim": 256, "global_head_dim": 512,
        "num_key_value_heads": 4, "num_global_key_value_heads": 1, "attention_k_eq_v": true,
    });
    assert_translates(gguf, expected);
}

#[test]
fn a_header_of_any_architecture_gives_a_model_of_its_sizes() {
    let plain = "llama mistral3 qwen2 qwen2vl qwen3 qwen3vl gemma gemma2 gemma3 phi3 gpt2 gptneox \
        bloom glm4 granite olmo2 command-r cohere2 hunyuan-dense starcoder2 falcon novel";
    let hybrid = "qwen35 mamba nemotron_h lfm2";
    let sparse = "llama4 qwen2moe qwen3moe qwen3vlmoe phimoe gpt-oss glm4moe minimax-m2 granitemoe \
        deepseek2 glm-dsa qwen3next qwen35moe granitehybrid jamba nemotron_h_moe lfm2moe";
    let common = json!({ ".attention.head_count_kv": 4, ".rope.dimension_count": 32 });
    let mixers = json!({
        ".attention.kv_lora_rank": 64, ".attention.q_lora_rank": 64, ".attention.key_length": 64,
        ".attention.value_length": 64, ".attention.indexer.head_count": 2,
        ".attention.indexer.key_length": 32, ".ssm.state_size": 16, ".ssm.conv_kernel": 4,
        ".ssm.inner_size": 512, ".ssm.group_count": 2, ".ssm.time_step_rank": 8,
        ".shortconv.l_cache": 3,
    });
    let experts =
        json!({ ".expert_count": 8, ".expert_used_count": 2, ".expert_feed_forward_length": 128 });
    for names in [plain, hybrid, sparse] {
        for name in names.split(' ') {
            let mut gguf = Gguf::of(name).keys(common.clone());
            if names != plain {
                gguf = gguf.keys(mixers.clone()).part("attn_output.weight", &[1, 3]);
                gguf = gguf.part("ssm_conv1d.weight", &[0, 2]);
            }
            if names == sparse {
                gguf = gguf.keys(experts.clone()).part("ffn_gate_inp.weight", &[0, 2]);
                gguf = gguf.part("ffn_up_shexp.weight", &[0, 2]);
            }
            let config = config(&[whole("model.gguf", gguf.bytes())]).to_string();
            let model = read_config(&config).unwrap_or_else(|cause| panic!("{name}: {cause}"));
            let shape = model.architecture();
            assert_eq!((shape.hidden, shape.vocab, shape.layers.count()), (256, 1000, 4), "{name}");
            assert_eq!(shape.experts().is_some(), names == sparse, "{name}");
            assert_eq!(model.notes().concat().contains("is not known"), name == "novel", "{name}");
        }
    }
}
