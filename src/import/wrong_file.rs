//! Names the things that people mistake for a `config.json`.

use serde_json::Value;

/// Why some text that is not JSON is not.
pub fn of_text(text: &str, error: &serde_json::Error) -> String {
    let text = text.trim_start();
    let cause = match text.as_bytes() {
        [] => "it is empty",
        [b'<', ..] => "it is an HTML page, such as an error or a login page",
        _ if text.starts_with("version https://git-lfs") => {
            "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
        }
        _ if text.contains('\0') => {
            "it is a binary file, or text saved as UTF-16 rather than UTF-8"
        }
        _ if error.is_eof() => "it is cut short",
        _ if error.to_string().starts_with("recursion") => {
            "it is nested over the limit of 128 deep"
        }
        _ => return format!("it is not JSON ({error})"),
    };
    cause.to_owned()
}

/// What some JSON is, if it is plainly something else.
pub fn of_json(json: &Value) -> Option<&'static str> {
    let has = |keys: &[&str]| keys.iter().any(|key| json.get(key).is_some());
    Some(match json {
        _ if !json.is_object() => "it is not a JSON object",
        _ if has(&["peft_type", "base_model_name_or_path"]) => {
            "it is a LoRA adapter's config; use its base model's config.json and choose LoRA"
        }
        _ if has(&["model_type", "hidden_size", "architectures"]) => return None,
        _ if has(&[
            "tokenizer_class",
            "added_tokens_decoder",
            "added_tokens",
            "bos_token",
            "eos_token",
            "chat_template",
        ]) =>
        {
            "it is a tokenizer's config, not the model's config.json"
        }
        _ if has(&["weight_map"]) => "it is an index of weight files, not the model's config.json",
        _ if has(&["_from_model_config", "do_sample", "eos_token_id"]) && !has(&["vocab_size"]) => {
            "it is a generation config, not the model's config.json"
        }
        _ if has(&["error"]) => "it is an error message from a server",
        _ => return None,
    })
}
