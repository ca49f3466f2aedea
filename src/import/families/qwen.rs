use super::{ATTENTION, Family, LLAMA};
use crate::model::*;

const QWEN2: Family = Family { attention: Attention::PLAIN, has_windows: true, ..LLAMA };
const QWEN3: Family =
    Family { attention: Attention { qk_norm: QkNorm::Head, ..ATTENTION }, ..QWEN2 };
const GATED_SHARED_EXPERT: Experts = Experts { shared_gate: true, ..Experts::PLAIN };
const QWEN3_5: Family = Family {
    attention: Attention { output_gate: true, rotary_joins: true, ..QWEN3.attention },
    experts: GATED_SHARED_EXPERT,
    norm: NormKind::RmsFp32,
    ..LLAMA
};

pub const FAMILIES: &[Family] = &[
    Family {
        types: "qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
        defaults: r#"{"=attention_bias":true,"num_key_value_heads":32,"use_sliding_window":false,"sliding_window":4096,"max_window_layers":28,
            "nested":{"hidden_size":4096,"intermediate_size":22016,"num_hidden_layers":32,"num_attention_heads":32,"vocab_size":151936}}"#,
        ..QWEN2
    },
    Family {
        types: "qwen2_moe",
        defaults: r#"{"attention_bias":true,"use_sliding_window":false,"sliding_window_pattern":2,"num_local_experts":60,"num_experts_per_tok":4}"#,
        experts: GATED_SHARED_EXPERT,
        ..QWEN2
    },
    Family {
        types: "qwen3 qwen3_vl qwen3_vl_text",
        defaults: r#"{"num_key_value_heads":32,"head_dim":128,"use_sliding_window":false,"sliding_window":4096,"max_window_layers":28}"#,
        ..QWEN3
    },
    Family {
        types: "qwen3_moe qwen3_vl_moe qwen3_vl_moe_text",
        defaults: r#"{"num_key_value_heads":4,"use_sliding_window":false,"sliding_window":4096,"=max_window_layers":0,"num_local_experts":128,"num_experts_per_tok":8}"#,
        ..QWEN3
    },
    Family {
        types: "qwen3_next",
        defaults: r#"{"head_dim":256,"partial_rotary_factor":0.25,"full_attention_interval":4,"conv_kernel":4,"=fused_linear_projections":true}"#,
        ..QWEN3_5
    },
    Family {
        types: "qwen3_5 qwen3_5_text qwen3_5_moe qwen3_5_moe_text",
        defaults: r#"{"head_dim":256,"partial_rotary_factor":0.25,"full_attention_interval":4,"conv_kernel":4}"#,
        ..QWEN3_5
    },
];
