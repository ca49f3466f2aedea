//! Families in which some or all layers keep a state of fixed size.

use super::{ATTENTION, Family, LLAMA};
use crate::import::keys::{Keys, Read};
use crate::model::*;

const LFM2: Family = Family {
    defaults: r#"{"tie_word_embeddings":true,"conv_L_cache":3,"num_key_value_heads":8,"first_k_dense_replace":2,"block_auto_adjust_ff_dim":true,
        "block_multiple_of":256,"block_ffn_dim_multiplier":1}"#,
    attention: Attention { qk_norm: QkNorm::Head, ..ATTENTION },
    ..LLAMA
};

pub const FAMILIES: &[Family] = &[
    Family {
        types: "mamba falcon_mamba",
        defaults: r#"{"state_size":16,"expand":2,"conv_kernel":4,"use_conv_bias":true,"tie_word_embeddings":true}"#,
        one_branch: true,
        ..LLAMA
    },
    Family {
        types: "mamba2",
        defaults: r#"{"state_size":128,"mamba_n_heads":128,"mamba_d_head":64,"n_groups":8,"chunk_size":256,"conv_kernel":4,"use_conv_bias":true}"#,
        one_branch: true,
        ..LLAMA
    },
    Family {
        types: "jamba",
        defaults: r#"{"state_size":16,"mamba_expand":2,"expand":2,"conv_kernel":4,"use_conv_bias":true,"attn_layer_period":8,"attn_layer_offset":4,
            "decoder_sparse_step":2,"expert_layer_offset":1,"num_local_experts":16,"num_experts_per_tok":2,"num_key_value_heads":8,"=partial_rotary_factor":0}"#,
        ..LLAMA
    },
    Family {
        types: "granitemoehybrid",
        defaults: r#"{"state_size":256,"mamba_n_heads":128,"expand":2,"n_groups":1,"chunk_size":256,"conv_kernel":4,"use_conv_bias":true,
            "shared_expert_intermediate_size":1024,"shared_intermediate_size":1024}"#,
        dense: Dense::FUSED,
        finish: shared_mlp_only,
        ..LLAMA
    },
    Family {
        types: "nemotron_h",
        defaults: r#"{"state_size":128,"mamba_n_heads":128,"mamba_d_head":64,"n_groups":8,"chunk_size":128,"conv_kernel":4,"use_conv_bias":true,
            "head_dim":128,"num_key_value_heads":8,"hidden_activation":"relu2","=partial_rotary_factor":0}"#,
        dense: Dense::UNGATED,
        experts: Experts { each: Dense::UNGATED, routing: Routing::Fp32, ..Experts::PLAIN },
        one_branch: true,
        ..LLAMA
    },
    Family { types: "lfm2", finish: two_thirds, ..LFM2 },
    Family { types: "lfm2_moe", ..LFM2 },
];

/// With no experts, the shared MLP is all there is.
fn shared_mlp_only(keys: &Keys, model: &mut Architecture) -> Read<()> {
    let width = keys.size("shared_intermediate_size")?;
    set_dense_width(model, &|_| width);
    Ok(())
}

/// The width given is that of an MLP with no gate.
fn two_thirds(keys: &Keys, model: &mut Architecture) -> Read<()> {
    if keys.flag("block_auto_adjust_ff_dim")? {
        let (factor, multiple) =
            (keys.number("block_ffn_dim_multiplier"), keys.size("block_multiple_of")?);
        let scaled = |width: u64, factor: f64| {
            ((width as f64 * factor.clamp(0.0, 64.0)) as u64).next_multiple_of(multiple)
        };
        set_dense_width(model, &|width| {
            factor.map_or(2 * width / 3, |factor| scaled(2 * width / 3, factor)).max(1)
        });
    }
    Ok(())
}

fn set_dense_width(model: &mut Architecture, width: &dyn Fn(u64) -> u64) {
    model.layers.change(&|_, layer| {
        if let Some(Mlp::Dense(dense)) = &mut layer.mlp {
            dense.width = width(dense.width);
        }
    });
}
