//! The parameters of vision and audio towers, each with its projector. Text never passes through
//! them, so only their number matters. It is summed in f64, which is exact far past any real size.

use super::keys::{Keys, Read};
use crate::model::{Architecture, Extra, Role};

/// `kind` is the whole model's `model_type`. Returns what was assumed, if anything.
pub fn add(keys: &Keys, kind: &str, model: &mut Architecture) -> Read<Option<&'static str>> {
    let text = model.hidden as f64;
    let mut add = |names: [&'static str; 2], Tower { layers, rest, table: (rows, row) }| {
        for (name, count, is_layers, rows) in [
            (names[0], layers, true, None),
            (names[1], rest, false, None),
            ("tower's position tables", rows * row, false, Some(rows as u64)),
        ] {
            let extra =
                Extra { name, parameters: count as u64, role: Role::Tower, is_layers, rows };
            model.extras.extend((extra.parameters > 0).then_some(extra));
        }
    };
    let mut is_known = true;
    if let Some(vision) = keys.section("vision_config", defaults(kind)) {
        // With no key read, a link would lose the section.
        vision.has("model_type");
        let (count, known) = vision_tower(keys, &Sizes(&vision), kind, text)?;
        is_known = known;
        add(["vision tower's layers", "vision tower's other weights"], count);
    }
    match keys.section(
        "audio_config",
        r#"{"output_proj_dims":1536,"conv_kernel_size":5,"subsampling_conv_channels":[128,32]}"#,
    ) {
        Some(audio) if kind == "gemma4" => add(
            ["audio tower's layers", "audio tower's other weights"],
            conformer(&Sizes(&audio), text)?,
        ),
        Some(audio) => is_known &= !audio.has("model_type"),
        None => {}
    }
    Ok((!is_known).then_some("Its vision or audio tower is of a kind that is not known: a vision tower is counted as a plain ViT, an audio tower not at all."))
}

fn defaults(kind: &str) -> &'static str {
    match kind {
        "qwen2_vl" | "qwen2_5_vl" => {
            r#"{"num_hidden_layers":32,"embed_dim":1280,"hidden_size":3584,"mlp_ratio":4,"intermediate_size":3420,"out_hidden_size":3584,"patch_size":14}"#
        }
        "qwen3_vl" | "qwen3_vl_moe" => {
            r#"{"deepstack_visual_indexes":[8,16,24],"num_position_embeddings":2304,"patch_size":16}"#
        }
        _ => {
            r#"{"hidden_size":768,"intermediate_size":3072,"num_hidden_layers":12,"patch_size":16,"image_size":224,"vision_use_head":true,
            "num_position_embeddings":2304,"position_embedding_size":10240,"vision_output_dim":7680,"projector_input_dim":4096,"projector_output_dim":4096}"#
        }
    }
}

/// Parameters. `layers` are those that FSDP wraps apart from the root.
struct Tower {
    layers: f64,
    rest: f64,
    /// Rows, and parameters in each.
    table: (f64, f64),
}

struct Sizes<'k, 'a, 'u>(&'k Keys<'a, 'u>);

impl Sizes<'_, '_, '_> {
    fn of(&self, key: &str) -> Read<f64> {
        Ok(self.0.size(key)? as f64)
    }

    fn or(&self, key: &str, usual: f64) -> f64 {
        self.0.number(key).map_or(usual, |size| size.max(1.0))
    }
}

fn linear(inputs: f64, outputs: f64) -> f64 {
    (inputs + 1.0) * outputs
}

/// Two LayerNorms, attention and a plain MLP, all with biases.
fn vit_layer(hidden: f64, mlp: f64) -> f64 {
    4.0 * hidden + 4.0 * linear(hidden, hidden) + linear(hidden, mlp) + linear(mlp, hidden)
}

/// The count, and whether the kind is known.
fn vision_tower(whole: &Keys, sizes: &Sizes, kind: &str, text: f64) -> Read<(Tower, bool)> {
    let (h, mlp) = (
        sizes.of("hidden_size|vt_hidden_size")?,
        sizes.of("intermediate_size|vt_intermediate_size")?,
    );
    let (depth, patch) =
        (sizes.of("num_hidden_layers|depth|vt_num_hidden_layers")?, sizes.of("patch_size")?);
    let (pixels, vit) = (3.0 * patch * patch, vit_layer(h, mlp));
    let patches = || (sizes.or("image_size", 224.0) / patch).floor().powi(2);
    let merged = || sizes.or("spatial_merge_size", 2.0).powi(2);
    let frames = || sizes.or("temporal_patch_size", 2.0);
    let merger = |wide: f64, outputs| linear(wide, wide) + linear(wide, outputs);
    let (whole, mut is_known, mut table) = (Sizes(whole), true, (0.0, 0.0));

    // One layer, and all else. Where FSDP does not wrap the layers, they count with the rest.
    let (layer, rest) = match kind {
        "qwen2_vl" => {
            let e = sizes.of("embed_dim")?;
            (
                vit_layer(e, e * sizes.or("mlp_ratio", 4.0)),
                (frames() * pixels + 2.0) * e + merger(e * merged(), h),
            )
        }
        "qwen2_5_vl" => (
            2.0 * h + 4.0 * linear(h, h) + 2.0 * linear(h, mlp) + linear(mlp, h),
            (frames() * pixels + 1.0) * h + merger(h * merged(), sizes.of("out_hidden_size")?),
        ),
        "qwen3_vl" | "qwen3_vl_moe" | "qwen3_5" | "qwen3_5_moe" => {
            let (wide, deep) =
                (h * merged(), sizes.0.list("deepstack_visual_indexes").len() as f64);
            let mergers =
                (1.0 + deep) * merger(wide, sizes.of("out_hidden_size")?) + 2.0 * (h + deep * wide);
            (vit, linear(frames() * pixels, h) + sizes.of("num_position_embeddings")? * h + mergers)
        }
        "gemma4" => {
            let (heads, head_dim) =
                (sizes.or("num_attention_heads", 12.0), sizes.or("head_dim", 64.0));
            let attention =
                2.0 * head_dim * (h * (heads + sizes.or("num_key_value_heads", heads)) + 1.0);
            table = (2.0, sizes.of("position_embedding_size")? * h);
            (attention + 3.0 * h * mlp + 4.0 * h, (pixels + text) * h)
        }
        "mllama" => {
            let ratios = Some(sizes.0.list("supported_aspect_ratios").len())
                .filter(|&count| count > 0)
                .unwrap_or(8);
            let global = sizes.or("num_global_layers", 8.0);
            table = (
                (ratios + 1) as f64,
                sizes.or("max_num_tiles", 4.0).floor() * (patches() + 3.0) * h,
            );
            let embeddings = (pixels + patches() + 6.0) * h + 3.0;
            (
                0.0,
                embeddings
                    + (depth + global) * (vit - 4.0 * h)
                    + 2.0 * global
                    + linear(sizes.of("vision_output_dim")?, text),
            )
        }
        "llama4" => {
            let adapter =
                mlp * sizes.of("projector_input_dim")? + sizes.of("projector_output_dim")?.powi(2);
            (
                0.0,
                (patches() + pixels + 6.0) * h
                    + depth * vit
                    + adapter
                    + sizes.of("vision_output_dim")? * text,
            )
        }
        "kimi_k25" | "kimi_k3" => {
            let positions = sizes.or("pos_emb_height|init_pos_emb_height", 64.0)
                * sizes.or("pos_emb_width|init_pos_emb_width", 64.0);
            (vit, linear(pixels, h) + (positions + 4.0) * h + merger(4.0 * h, text))
        }
        "minimax_m3_vl" => {
            let wide = whole.or("projector_hidden_size", 6144.0);
            (
                vit,
                (frames() * pixels + 2.0) * h
                    + linear(h, wide)
                    + linear(text * merged(), wide)
                    + 2.0 * linear(wide, text),
            )
        }
        // These take any tower, and differ in their projector.
        _ => {
            let (layer, ends) = match (sizes.0.text("model_type"), kind) {
                ("pixtral", _) | ("", "mistral3") => {
                    ((4.0 * h + 3.0 * mlp + 2.0) * h, (pixels + 1.0) * h)
                }
                ("clip_vision_model", _) | ("", "llava") => (vit, (pixels + patches() + 6.0) * h),
                _ => {
                    let pooling_head = if sizes.0.flag("vision_use_head")? { vit - h } else { 0.0 };
                    (vit, linear(pixels, h) + (patches() + 2.0) * h + pooling_head)
                }
            };
            is_known = matches!(kind, "gemma3" | "mistral3" | "aya_vision" | "llava");
            (layer, ends + projector(&whole, kind, h, text))
        }
    };
    Ok((Tower { layers: depth * layer, rest, table }, is_known))
}

fn projector(whole: &Sizes, kind: &str, h: f64, text: f64) -> f64 {
    let has_biases =
        |usual| whole.0.value("multimodal_projector_bias").map_or(usual, |bias| bias == true);
    let biases = |usual| if has_biases(usual) { 2.0 * text } else { 0.0 };
    match kind {
        "gemma3" => linear(text, h),
        "mistral3" => {
            h + h * h * whole.or("spatial_merge_size", 2.0).powi(2)
                + (h + text) * text
                + biases(false)
        }
        "aya_vision" => {
            let (wide, inner) = (
                h * whole.or("downsample_factor", 2.0).powi(2),
                whole.or("alignment_intermediate_size", text),
            );
            2.0 * wide + linear(wide, inner) + linear(inner / 2.0, text)
        }
        _ => {
            (h * whole.0.list("vision_feature_layer").len().max(1) as f64 + text) * text
                + biases(true)
        }
    }
}

/// Two convolutions, then layers of two MLPs, attention and a gated convolution.
fn conformer(sizes: &Sizes, text: f64) -> Read<Tower> {
    let (h, outputs) = (sizes.of("hidden_size")?, sizes.of("output_proj_dims")?);
    let channels = |index: usize| {
        sizes
            .0
            .list("subsampling_conv_channels")
            .get(index)
            .and_then(|size| size.as_f64())
            .unwrap_or(0.0)
    };
    let (first, second) = (channels(0), channels(1));
    let front = 10.0 * first + linear(9.0 * first, second) + (first / 4.0).floor() * second * h;
    let layer = 24.0 * h * h
        + (9.0 + sizes.of("conv_kernel_size")?) * h
        + h / sizes.of("num_attention_heads")?;
    Ok(Tower {
        layers: sizes.of("num_hidden_layers")? * layer,
        rest: front + linear(h, outputs) + outputs * text,
        table: (0.0, 0.0),
    })
}
