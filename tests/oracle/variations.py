"""Other sizes of a preset's family: every width and count drawn afresh, and switches flipped."""

import random
from typing import Any

Json = dict[str, Any]
# Keys that move together share a draw, so that the shape stays one that can be built.
SIZES: dict[tuple[str, ...], list[int]] = {
    ("hidden_size", "n_embd", "n_embed", "d_model"): [1024, 1536, 2048],
    ("num_attention_heads", "n_head", "num_heads"): [8, 16],
    ("num_key_value_heads", "num_kv_heads"): [2, 4, 8],
    ("num_global_key_value_heads",): [1, 2],
    ("intermediate_size", "ffn_dim", "d_ff"): [1536, 2560, 4096],
    ("dense_intermediate_size", "intermediate_size_mlp"): [3072, 5120],
    ("moe_intermediate_size",): [256, 768],
    ("shared_intermediate_size", "shared_expert_intermediate_size"): [512, 1024],
    ("num_local_experts", "num_experts", "n_routed_experts"): [16, 32],
    ("vocab_size", "vocab_size_per_layer_input"): [8192, 32000, 65536],
    ("sliding_window", "attention_chunk_size"): [256, 768],
    ("q_lora_rank",): [384, 768],
    ("kv_lora_rank",): [256, 512],
    ("index_n_heads",): [4, 8],
    ("linear_num_key_heads",): [4, 8],
    ("linear_num_value_heads",): [8, 16],
    ("mamba_num_heads",): [16, 32],
    ("state_size", "mamba_d_state", "ssm_state_size"): [8, 16, 32],
    ("conv_kernel", "mamba_d_conv", "linear_conv_kernel_dim", "conv_L_cache"): [3, 4],
}
DEPTHS = ("num_hidden_layers", "n_layer", "num_layers")
TOWER_DEPTHS = ("num_hidden_layers", "depth")
BY_LAYER = ("layer_types", "mlp_layer_types", "indexer_types", "compress_ratios", "moe_layer_freq")
SWITCHES = ("use_qk_norm", "attention_bias", "use_conv_bias", "mamba_conv_bias")


def vary(rng: random.Random, preset: Json) -> Json:
    keys = {key: dict(value) if isinstance(value, dict) else value for key, value in preset.items()}
    keys.pop("quantization_config", None)
    text = keys.get("text_config", keys)
    text.pop("quantization_config", None)
    for names, choices in SIZES.items():
        size = rng.choice(choices)
        text |= {name: size for name in names if text.get(name)}
    text |= {name: rng.random() < 0.5 for name in SWITCHES if name in text}
    cut_layers(text, rng.choice([6, 8, 12]))
    make_consistent(text)
    if tower := keys.get("vision_config"):
        tower |= {name: rng.randint(2, 5) for name in TOWER_DEPTHS if name in tower}
        tower |= {name: 2048 for name in ("intermediate_size",) if name in tower}
    return keys


def cut_layers(text: Json, layers: int) -> None:
    text |= dict.fromkeys([name for name in DEPTHS if name in text] or DEPTHS[:1], layers)
    for name in (*BY_LAYER, "hybrid_override_pattern"):
        if isinstance(text.get(name), list | str):
            text[name] = text[name][:layers]
    if sparse := text.get("sparse_attention_config"):
        frequency = sparse["sparse_attention_freq"][:layers]
        text["sparse_attention_config"] = sparse | {"sparse_attention_freq": frequency}
    if text.get("num_kv_shared_layers"):
        text["num_kv_shared_layers"] = layers - 5


def make_consistent(text: Json) -> None:
    """Give the defaults that the presets leave out and the new sizes contradict."""
    text["pad_token_id"] = 0
    if text["model_type"] == "t5":
        text["decoder_start_token_id"] = 0
    if text["model_type"] in ("qwen2_vl", "qwen2_5_vl"):  # their rotary sections fill 128
        text |= {"num_attention_heads": text["hidden_size"] // 128, "num_key_value_heads": 4}
    if "kv_lora_rank" in text:
        text |= {"num_key_value_heads": text["num_attention_heads"], "n_group": 1, "topk_group": 1}
    if text["model_type"] == "deepseek_v4":
        text["num_key_value_heads"] = 1
    if "mamba_n_heads" in text:
        text["mamba_n_heads"] = 2 * text["hidden_size"] // text["mamba_d_head"]
    if "mamba" in text["model_type"]:
        text.pop("d_inner", None)
        text["intermediate_size"] = 2 * text["hidden_size"]
    if "word_embed_proj_dim" in text:
        text["word_embed_proj_dim"] = 1024
