//! The sizes of a layer's parts, under every spelling that they go by.

use super::families::Family;
use super::keys::{Keys, MAX_SIZE, Read};
use crate::model::*;

const HEADS: &str = "num_attention_heads|n_head|num_heads|n_heads";
const ATTENTION_BIAS: &str = "attention_bias|qkv_bias|add_qkv_bias|use_bias|enable_bias|bias";

pub fn attention(keys: &Keys, family: &Family, hidden: u64) -> Read<Attention> {
    let (template, heads) = (family.attention, keys.size(HEADS)?);
    let kv_heads = keys
        .optional_size("num_key_value_heads|multi_query_group_num|num_kv_heads|n_head_kv")?
        .unwrap_or(heads);
    let head_dim = keys
        .optional_size("head_dim|attention_head_dim|kv_channels|d_kv")?
        .unwrap_or(hidden / heads);
    if head_dim == 0 {
        return Err("it has more `num_attention_heads` than `hidden_size`".to_owned());
    }
    let rotated =
        keys.number("partial_rotary_factor|rotary_pct|rope_parameters.partial_rotary_factor");
    let bias = keys.flag(ATTENTION_BIAS)?;
    Ok(Attention {
        heads,
        kv_heads,
        head_dim,
        qkv_bias: bias,
        output_bias: bias && template.output_bias,
        qk_norm: if family.asks_for_qk_norm && !keys.flag("use_qk_norm")? {
            QkNorm::None
        } else {
            template.qk_norm
        },
        rotary_dim: (head_dim as f64 * rotated.unwrap_or(1.0).clamp(0.0, 1.0)) as u64,
        softcap: template.softcap && keys.is_positive("attn_logit_softcapping"),
        dropout: keys
            .is_positive("attention_dropout|attn_pdrop|attention_probs_dropout_prob|dropout_rate"),
        ..template
    })
}

pub fn latent(keys: &Keys) -> Read<Latent> {
    let is_sparse = keys.has("index_topk");
    Ok(Latent {
        heads: keys.size(HEADS)?,
        query_rank: Some(keys.count("q_lora_rank")?).filter(|&rank| rank > 0),
        kv_rank: keys.size("kv_lora_rank")?,
        plain_dim: keys.size("qk_nope_head_dim")?,
        rotary_dim: keys.size("qk_rope_head_dim")?,
        value_dim: keys.size("v_head_dim")?,
        bias: keys.flag(ATTENTION_BIAS)?,
        is_sparse,
        indexer: is_sparse.then(|| indexer(keys)).transpose()?,
    })
}

pub fn indexer(keys: &Keys) -> Read<Indexer> {
    Ok(Indexer {
        heads: keys.size("index_n_heads|sparse_attention_config.sparse_num_index_heads")?,
        head_dim: keys.size("index_head_dim|sparse_attention_config.sparse_index_dim")?,
    })
}

/// Which keys are there tells the kinds apart.
pub fn recurrent(keys: &Keys, hidden: u64) -> Read<Mixer> {
    let kernel =
        "conv_kernel|mamba_d_conv|linear_conv_kernel_dim|linear_attn_config.short_conv_kernel_size";
    if let Some(value_heads) =
        keys.optional_size("linear_num_value_heads|linear_attn_config.num_heads")?
    {
        return Ok(Mixer::DeltaNet(DeltaNet {
            key_heads: keys.size("linear_num_key_heads|linear_attn_config.num_heads")?,
            value_heads,
            key_dim: keys.size("linear_key_head_dim|linear_attn_config.head_dim")?,
            value_dim: keys.size("linear_value_head_dim|linear_attn_config.head_dim")?,
            kernel: keys.size(kernel)?,
            fused: keys.flag("fused_linear_projections")?,
            channel_decay: keys.has("linear_attn_config.num_heads"),
        }));
    }
    let (state, kernel) =
        (keys.size("state_size|ssm_state_size|mamba_d_state")?, keys.size(kernel)?);
    let (conv_bias, bias) =
        (keys.flag("use_conv_bias|mamba_conv_bias")?, keys.flag("use_bias|mamba_proj_bias")?);
    let expanded =
        || keys.size("expand|mamba_expand").map(|factor| (factor * hidden).min(MAX_SIZE));
    let auto = |key| keys.number(key).map(|_| keys.size(key)).transpose();
    if let Some(heads) = keys.optional_size("mamba_n_heads|mamba_num_heads|num_heads")? {
        let head_dim = auto("mamba_d_head|mamba_head_dim|head_dim")?
            .map_or_else(|| expanded().map(|inner| inner.div_ceil(heads)), Ok)?;
        let (groups, chunk) =
            (keys.size("n_groups|mamba_n_groups")?, keys.size("chunk_size|mamba_chunk_size")?);
        return Ok(Mixer::Mamba2(Mamba2 {
            heads,
            head_dim,
            state,
            groups,
            kernel,
            chunk,
            conv_bias,
            bias,
        }));
    }
    let step_rank = auto("time_step_rank|mamba_dt_rank")?.unwrap_or(hidden.div_ceil(16));
    let inner = keys
        .optional_size("d_inner|intermediate_size")
        .map(|inner| inner.filter(|_| !keys.has("mamba_expand")))?
        .map_or_else(expanded, Ok)?;
    Ok(Mixer::Mamba(Mamba {
        inner,
        state,
        kernel,
        step_rank,
        conv_bias,
        bias,
        norms: keys.has("mamba_expand"),
    }))
}

pub fn dense(keys: &Keys, family: &Family, hidden: u64) -> Read<Dense> {
    const WIDTH: &str = "intermediate_size|ffn_hidden_size|ffn_dim|n_inner|d_ff";
    let width =
        match keys.optional_size("dense_intermediate_size|intermediate_size_mlp|block_ff_dim")? {
            Some(width) => width,
            None if family.dense.gated => keys.size(WIDTH)?,
            None => keys.optional_size(WIDTH)?.unwrap_or(4 * hidden),
        };
    let bias = keys.flag("mlp_bias|use_bias|enable_bias|bias|add_bias_linear")?;
    Ok(Dense { width, bias: bias || family.dense.bias, ..activated(keys, family.dense) })
}

pub fn experts(keys: &Keys, family: &Family) -> Read<Option<Experts>> {
    let count = keys.count("num_local_experts|num_experts|n_routed_experts|moe_num_experts")?;
    if count <= 1 {
        return Ok(None);
    }
    let template = family.experts;
    let width = keys.size("moe_intermediate_size|expert_intermediate_size|intermediate_size")?;
    const SHARED: &str = "shared_expert_intermediate_size|moe_shared_expert_intermediate_size|shared_intermediate_size";
    let shared = if keys.has(SHARED) {
        keys.count(SHARED)?
    } else {
        width * keys.count("n_shared_experts|num_shared_experts")?
    };
    Ok(Some(Experts {
        count,
        per_token: keys.size(
            "num_experts_per_tok|num_experts_per_token|experts_per_token|top_k_experts|moe_k",
        )?,
        each: Dense { width, ..activated(keys, template.each) },
        shared: (shared > 0)
            .then(|| Dense { width: shared.min(MAX_SIZE), ..activated(keys, family.dense) }),
        latent: keys.optional_size("moe_latent_size|routed_expert_hidden_size")?,
        ..template
    }))
}

fn activated(keys: &Keys, mlp: Dense) -> Dense {
    let activation = match keys
        .text("hidden_activation|activation_function|mlp_hidden_act|hidden_act|feed_forward_proj")
    {
        "gelu_new" | "gelu_fast" | "gelu_python" | "gelu_accurate" | "gated-gelu" => {
            Activation::SpelledOutGelu
        }
        "relu" => Activation::Relu,
        "relu2" => Activation::SquaredRelu,
        _ => mlp.activation,
    };
    Dense { activation, ..mlp }
}
