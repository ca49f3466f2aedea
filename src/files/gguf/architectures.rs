//! llama.cpp's architectures, as the `model_type` and keys that transformers has for each.

use serde_json::{Map, Value};

use super::model::Model;
use super::rules::Rule::{self, *};
use super::rules::{self, KV_HEADS};

/// Where a key is given twice, the last rule that finds a value wins.
type Keys = &'static [(&'static str, Rule)];

/// `llama+ffn_gate_inp` is the architecture `llama` in a file that has that tensor. The first row
/// that matches counts.
#[rustfmt::skip]
const ARCHITECTURES: &[(&str, &str, &[Keys])] = &[
    ("llama+ffn_gate_inp", "mixtral", &[LOCAL_EXPERTS]),
    ("llama", "llama", &[BIASES]),
    ("mistral3", "ministral3", &[WINDOW_OR_NONE]),
    ("llama4", "llama4_text", &[LOCAL_EXPERTS, LLAMA_4]),
    ("qwen2", "qwen2", &[]),
    ("qwen2vl", "qwen2", &[]),
    ("qwen2moe", "qwen2_moe", &[EXPERTS]),
    ("qwen3", "qwen3", &[BIASES]),
    ("qwen3vl", "qwen3", &[BIASES]),
    ("qwen3moe", "qwen3_moe", &[EXPERTS]),
    ("qwen3vlmoe", "qwen3_moe", &[EXPERTS]),
    ("qwen3next", "qwen3_next", &[EXPERTS, DELTA_NET, PARTLY_ROTARY]),
    ("qwen35", "qwen3_5_text", &[DELTA_NET, PARTLY_ROTARY]),
    ("qwen35moe", "qwen3_5_moe_text", &[EXPERTS, DELTA_NET, PARTLY_ROTARY]),
    ("gemma", "gemma", &[]),
    ("gemma2", "gemma2", &[WINDOW, SOFTCAPS]),
    ("gemma3", "gemma3_text", &[WINDOW, SOFTCAPS]),
    ("gemma4", "gemma4_text", &[WINDOW, SOFTCAPS, EXPERTS, GEMMA_4]),
    ("phi3", "phi3", &[WINDOW_OR_NONE, PARTLY_ROTARY]),
    ("phimoe", "phimoe", &[LOCAL_EXPERTS, BIASES, WINDOW_OR_NONE, &[("lm_head_bias", Has("output.bias"))]]),
    ("gpt2", "gpt2", &[GPT_2]),
    ("gptneox", "gpt_neox", &[PARTLY_ROTARY, &[("use_parallel_residual", Flag("use_parallel_residual"))]]),
    ("bloom", "bloom", &[&[("tie_word_embeddings", Json("true"))]]),
    ("deepseek2+exp_probs_b.bias", "deepseek_v3", &[ROUTED_EXPERTS, LATENT]),
    ("deepseek2", "deepseek_v2", &[ROUTED_EXPERTS, LATENT]),
    ("glm-dsa", "glm_moe_dsa", &[ROUTED_EXPERTS, LATENT, INDEXER]),
    ("gpt-oss", "gpt_oss", &[LOCAL_EXPERTS, BIASES, WINDOW]),
    ("glm4", "glm4", &[BIASES, PARTLY_ROTARY]),
    ("glm4moe", "glm4_moe", &[ROUTED_EXPERTS, BIASES, PARTLY_ROTARY, QK_NORM]),
    ("minimax-m2", "minimax_m2", &[LOCAL_EXPERTS, &[("rotary_dim", Key("rope.dimension_count"))]]),
    ("granite", "granite", &[BIASES]),
    ("granitemoe", "granitemoe", &[LOCAL_EXPERTS]),
    ("granitehybrid", "granitemoehybrid", &[LOCAL_EXPERTS, MAMBA_LAYERS, GRANITE_HYBRID]),
    ("olmo2", "olmo2", &[]),
    ("command-r", "cohere", &[QK_NORM]),
    ("cohere2", "cohere2", &[WINDOW]),
    ("hunyuan-dense", "hunyuan_v1_dense", &[]),
    ("starcoder2", "starcoder2", &[WINDOW_OR_NONE, &[("use_bias", Has("attn_output.bias"))]]),
    ("falcon", "falcon", &[FALCON]),
    ("mamba", "mamba", &[MAMBA]),
    ("jamba", "jamba", &[EXPERTS, MAMBA_LAYERS, JAMBA]),
    ("nemotron_h", "nemotron_h", &[NEMOTRON_H]),
    ("nemotron_h_moe", "nemotron_h", &[ROUTED_EXPERTS, NEMOTRON_H]),
    ("lfm2", "lfm2", &[LFM_2]),
    ("lfm2moe", "lfm2_moe", &[EXPERTS, LFM_2, &[("num_dense_layers", KeyOrZero("leading_dense_block_count"))]]),
];

/// Olmo 3 is written as `olmo2` with a window.
const WINDOWED_TYPES: [(&str, &str); 1] = [("olmo2", "olmo3")];

pub fn config(model: &Model) -> Value {
    let matches = |row: &&(&'static str, &str, &[Keys])| match row.0.split_once('+') {
        Some((name, tensor)) => name == model.architecture && model.tensor(tensor).is_some(),
        None => row.0 == model.architecture,
    };
    let (mut model_type, mut groups) = match ARCHITECTURES.iter().find(matches) {
        Some(&(_, model_type, groups)) => (model_type, groups),
        None => (model.architecture, UNKNOWN),
    };
    if model.count(WINDOW_KEY).is_some()
        && let Some(row) = WINDOWED_TYPES.iter().find(|row| row.0 == model_type)
    {
        (model_type, groups) = (row.1, &[WINDOW]);
    }
    let mut config = Map::new();
    config.insert("model_type".to_owned(), model_type.into());
    for (key, rule) in COMMON.iter().chain(groups.iter().copied().flatten()) {
        if let Some(value) = rule.apply(model) {
            config.insert((*key).to_owned(), value);
        }
    }
    Value::Object(config)
}

const WINDOW_KEY: &str = "attention.sliding_window";

const UNKNOWN: &[Keys] = &[EXPERTS, WINDOW, BIASES, UNKNOWN_EXTRAS];

/// So that latent attention or a state space is not taken for plain attention.
const UNKNOWN_EXTRAS: Keys = &[
    ("kv_lora_rank", Key("attention.kv_lora_rank")),
    ("q_lora_rank", Key("attention.q_lora_rank")),
    ("state_size", Key("ssm.state_size")),
    ("first_k_dense_replace", Key("leading_dense_block_count")),
];

const COMMON: Keys = &[
    ("vocab_size", Key("vocab_size")),
    ("vocab_size", Width("token_embd")),
    ("hidden_size", Key("embedding_length")),
    ("num_hidden_layers", Derived(rules::layer_count)),
    ("intermediate_size", Key("feed_forward_length")),
    ("num_attention_heads", Key("attention.head_count")),
    ("num_key_value_heads", Key("attention.head_count")),
    ("num_key_value_heads", Key(KV_HEADS)),
    ("head_dim", Derived(rules::head_dim)),
    ("max_position_embeddings", Key("context_length")),
    ("tie_word_embeddings", Lacks("output")),
];

const BIASES: Keys = &[("attention_bias", Has("attn_q.bias")), ("mlp_bias", Has("ffn_up.bias"))];
const QK_NORM: Keys = &[("use_qk_norm", Has("attn_q_norm"))];
const PARTLY_ROTARY: Keys = &[("partial_rotary_factor", Derived(rules::rotary_share))];
const WINDOW_OR_NONE: Keys = &[("sliding_window", KeyOrNull(WINDOW_KEY))];

const WINDOW: Keys = &[
    ("sliding_window", Key(WINDOW_KEY)),
    ("sliding_window_pattern", Derived(rules::window_period)),
    ("layer_types", Derived(rules::window_kinds)),
];

const SOFTCAPS: Keys = &[
    ("attn_logit_softcapping", Real("attn_logit_softcapping")),
    ("final_logit_softcapping", Real("final_logit_softcapping")),
];

/// Mixtral's spelling, where `intermediate_size` is an expert's width.
const LOCAL_EXPERTS: Keys = &[
    ("num_local_experts", KeyOrZero("expert_count")),
    ("num_experts_per_tok", KeyOrZero("expert_used_count")),
    ("intermediate_size", Key("expert_feed_forward_length")),
];

/// Qwen's spelling.
const EXPERTS: Keys = &[
    ("num_experts", Key("expert_count")),
    ("num_experts_per_tok", Key("expert_used_count")),
    ("moe_intermediate_size", Width("ffn_up_exps")),
    ("moe_intermediate_size", Key("expert_feed_forward_length")),
    ("shared_expert_intermediate_size", Width("ffn_up_shexp")),
];

/// DeepSeek's spelling.
const ROUTED_EXPERTS: Keys = &[
    ("n_routed_experts", Key("expert_count")),
    ("n_shared_experts", KeyOrZero("expert_shared_count")),
    ("num_experts_per_tok", Key("expert_used_count")),
    ("moe_intermediate_size", Key("expert_feed_forward_length")),
    ("first_k_dense_replace", KeyOrZero("leading_dense_block_count")),
];

const LATENT: Keys = &[
    ("num_key_value_heads", Key("attention.head_count")),
    ("head_dim", Key("rope.dimension_count")),
    ("q_lora_rank", KeyOrNull("attention.q_lora_rank")),
    ("kv_lora_rank", Key("attention.kv_lora_rank")),
    ("qk_rope_head_dim", Key("rope.dimension_count")),
    ("qk_nope_head_dim", Derived(rules::unrotated_key_width)),
    ("v_head_dim", Key("attention.value_length")),
    ("v_head_dim", Key("attention.value_length_mla")),
];

const INDEXER: Keys = &[
    ("index_n_heads", Key("attention.indexer.head_count")),
    ("index_head_dim", Key("attention.indexer.key_length")),
    ("index_topk", Key("attention.indexer.top_k")),
];

const DELTA_NET: Keys = &[
    ("layer_types", Kinds("ssm_conv1d", "linear_attention", "full_attention")),
    ("linear_conv_kernel_dim", Key("ssm.conv_kernel")),
    ("linear_key_head_dim", Key("ssm.state_size")),
    ("linear_num_key_heads", Key("ssm.group_count")),
    ("linear_num_value_heads", Key("ssm.time_step_rank")),
    ("linear_value_head_dim", Quotient("ssm.inner_size", "ssm.time_step_rank")),
];

const LLAMA_4: Keys = &[
    ("intermediate_size_mlp", Key("feed_forward_length")),
    ("interleave_moe_layer_step", Key("interleave_moe_layer_step")),
];

const GEMMA_4: Keys = &[
    ("head_dim", Key("attention.key_length_swa")),
    ("global_head_dim", Key("attention.key_length")),
    ("num_key_value_heads", Derived(rules::windowed_kv_heads)),
    ("num_global_key_value_heads", Derived(rules::global_kv_heads)),
    ("attention_k_eq_v", Derived(rules::keys_serve_as_values)),
    ("num_kv_shared_layers", KeyOrZero("attention.shared_kv_layers")),
    ("intermediate_size", Width("ffn_up")),
    ("use_double_wide_mlp", Derived(rules::mlp_widens)),
    ("hidden_size_per_layer_input", KeyOrZero("embedding_length_per_layer_input")),
    ("vocab_size_per_layer_input", Width("per_layer_token_embd")),
    ("enable_moe_block", Has("ffn_gate_inp")),
    ("top_k_experts", Key("expert_used_count")),
];

/// Its converter writes the tied output layer out a second time.
const GPT_2: Keys =
    &[("n_inner", Key("feed_forward_length")), ("tie_word_embeddings", Json("true"))];

const FALCON: Keys = &[
    ("num_kv_heads", Key(KV_HEADS)),
    ("multi_query", Derived(rules::has_one_kv_head)),
    ("new_decoder_architecture", Has("attn_norm_2")),
    ("ffn_hidden_size", Key("feed_forward_length")),
];

const MAMBA: Keys = &[
    ("intermediate_size", Key("ssm.inner_size")),
    ("expand", Quotient("ssm.inner_size", "embedding_length")),
    ("state_size", Key("ssm.state_size")),
    ("conv_kernel", Key("ssm.conv_kernel")),
    ("time_step_rank", Key("ssm.time_step_rank")),
];

const MAMBA_LAYERS: Keys = &[
    ("mamba_expand", Quotient("ssm.inner_size", "embedding_length")),
    ("mamba_d_state", Key("ssm.state_size")),
    ("mamba_d_conv", Key("ssm.conv_kernel")),
    ("mamba_conv_bias", Has("ssm_conv1d.bias")),
];

const JAMBA: Keys = &[
    ("mamba_dt_rank", Key("ssm.time_step_rank")),
    ("attn_layer_offset", FirstWith("attn_output")),
    ("attn_layer_period", PeriodOf("attn_output")),
    ("num_experts", Json("1")),
    ("num_experts", Key("expert_count")),
    ("num_experts_per_tok", Json("1")),
    ("num_experts_per_tok", Key("expert_used_count")),
    ("expert_layer_offset", FirstWith("ffn_gate_inp")),
    ("expert_layer_period", PeriodOf("ffn_gate_inp")),
];

const GRANITE_HYBRID: Keys = &[
    ("layer_types", Kinds("ssm_in", "mamba", "attention")),
    ("mamba_n_heads", Key("ssm.time_step_rank")),
    ("mamba_d_head", Quotient("ssm.inner_size", "ssm.time_step_rank")),
    ("mamba_n_groups", Key("ssm.group_count")),
    ("shared_intermediate_size", Width("ffn_up")),
    ("shared_intermediate_size", Width("ffn_up_shexp")),
];

const NEMOTRON_H: Keys = &[
    ("hybrid_override_pattern", Derived(rules::layer_letters)),
    ("mamba_num_heads", Key("ssm.time_step_rank")),
    ("mamba_head_dim", Quotient("ssm.inner_size", "ssm.time_step_rank")),
    ("ssm_state_size", Key("ssm.state_size")),
    ("n_groups", Key("ssm.group_count")),
    ("conv_kernel", Key("ssm.conv_kernel")),
    ("moe_shared_expert_intermediate_size", Width("ffn_up_shexp")),
    ("moe_latent_size", Key("moe_latent_size")),
];

const LFM_2: Keys = &[
    ("layer_types", Kinds("shortconv.conv", "conv", "full_attention")),
    ("conv_L_cache", Key("shortconv.l_cache")),
    ("block_auto_adjust_ff_dim", Json("false")),
];
