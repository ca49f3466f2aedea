//! The client against a Hub in memory.

use std::cell::RefCell;
use std::ops::Range;

use headroom::files::Read;
use headroom::hub::{self, Found, Place, Reply, Transport};
use serde_json::{Value, json};

use crate::support::*;

/// The repository `a/b`.
#[derive(Default)]
struct Hub {
    files: Vec<(&'static str, Vec<u8>)>,
    refusal: Option<(u16, &'static str, &'static str)>,
    ignores_ranges: bool,
    has_token: bool,
    asked: RefCell<Vec<String>>,
}

impl Transport for Hub {
    fn has_token(&self) -> bool {
        self.has_token
    }

    async fn get(&self, url: &str, range: Option<Range<u64>>, most: u64) -> Read<Reply> {
        self.asked.borrow_mut().push(url.to_owned());
        let reply = |status, body| Ok(Reply { status, body, ..Reply::default() });
        let refuse = |(status, code, message): (u16, &str, &str)| {
            Ok(Reply {
                status,
                error_code: code.into(),
                error_message: message.into(),
                body: vec![],
            })
        };
        if let Some(refusal) = self.refusal {
            return refuse(refusal);
        }
        let Some(path) = url.strip_prefix("https://huggingface.co/a/b/resolve/main/") else {
            let row =
                |(path, bytes): &(_, Vec<_>)| json!({ "rfilename": path, "size": bytes.len() });
            let siblings: Vec<_> = self.files.iter().map(row).collect();
            return reply(200, json!({ "siblings": siblings }).to_string().into());
        };
        let Some((_, bytes)) = self.files.iter().find(|file| file.0 == path) else {
            return refuse((404, "EntryNotFound", ""));
        };
        let piece =
            |start, end| bytes.iter().take(end as usize).skip(start as usize).copied().collect();
        match range.filter(|_| !self.ignores_ranges) {
            Some(range) if range.start >= bytes.len() as u64 => reply(416, vec![]),
            Some(range) => reply(206, piece(range.start, range.end)),
            None => reply(200, piece(0, most)),
        }
    }
}

impl Hub {
    fn of(files: Vec<(&'static str, Vec<u8>)>) -> Self {
        Self { files, ..Self::default() }
    }

    fn find(&self, text: &str) -> Read<Found> {
        finish(hub::find(self, &Place::parse(text).unwrap()))
    }

    #[track_caller]
    fn config(&self, text: &str) -> Value {
        match self.find(text).unwrap() {
            Found::Model(import) => serde_json::from_str(&import.config).unwrap(),
            several => panic!("{several:?}"),
        }
    }
}

#[test]
fn ids_and_links_name_a_place() {
    for (text, expected) in [
        (" a/b ", "a/b/resolve/main/"),
        ("gpt2", "gpt2/resolve/main/"),
        ("a/b@v2", "a/b/resolve/v2/"),
        ("hf.co/a/b:Q4_K_M", "a/b/resolve/main/"),
        ("hf://a/b/x.gguf", "a/b/resolve/main/x.gguf"),
        ("https://huggingface.co/a/b/?library=x#top", "a/b/resolve/main/"),
        ("https://huggingface.co/a/b/discussions/3", "a/b/resolve/main/"),
        ("https://huggingface.co/gpt2/raw/main/config.json", "gpt2/resolve/main/config.json"),
        ("http://www.huggingface.co/a/b/tree/dev/sub/", "a/b/resolve/dev/sub"),
        (
            "huggingface.co/a/b/resolve/main/q/x%20y.gguf?download=true",
            "a/b/resolve/main/q/x%20y.gguf",
        ),
        ("https://hf.co/a/b/blob/refs%2Fpr%2F7/c.json", "a/b/resolve/refs%2Fpr%2F7/c.json"),
        ("https://hf.co/a/b/blob/refs/pr/7/c.json", "a/b/resolve/refs%2Fpr%2F7/c.json"),
    ] {
        let url = Place::parse(text).unwrap().file_url();
        assert_eq!(url.strip_prefix("https://huggingface.co/"), Some(expected));
    }
}

#[test]
fn anything_else_is_refused_before_a_request() {
    for (text, cause) in [
        ("https://example.org/a/b", "Only huggingface.co"),
        ("https://huggingface.co.example.org/a/b", "Only huggingface.co"),
        ("https://huggingface.co/datasets/a/b", "not a model"),
        ("https://huggingface.co/", "not a Hub id"),
        ("a/b/blob/main/%2E%2E/x.json", "not a Hub id"),
        ("hf_abcdef", "not a Hub id"),
        ("llama 8b", "not a Hub id"),
    ] {
        assert!(Place::parse(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_repository_is_read_from_its_config_alone() {
    let hub = Hub::of(vec![("config.json", LLAMA_CONFIG.into()), ("model.safetensors", vec![])]);
    assert_holds(&hub.config("a/b"), json!({ "hidden_size": 2048, "headroom": { "name": "b" } }));
    assert_eq!(hub.asked.borrow().len(), 2);
    let nested = Hub::of(vec![("text/config.json", LLAMA_CONFIG.into())]);
    for text in ["a/b", "hf.co/a/b/tree/main/text", "hf.co/a/b/blob/main/text/README.md"] {
        assert_eq!(nested.config(text)["hidden_size"], 2048);
    }
    assert!(Hub::default().find("a/b").unwrap_err().contains("has no config.json, GGUF or"));
}

#[test]
fn a_gguf_repository_offers_each_set_once() {
    let split =
        |gguf: Gguf, number| gguf.keys(json!({ "split.no": number, "split.count": 2 })).bytes();
    let (first, second) = (split(Gguf::of("qwen2"), 0), split(Gguf::default(), 1));
    let both = (first.len() + second.len()) as u64;
    let hub = Hub::of(vec![
        ("config.json", LLAMA_CONFIG.into()),
        ("mmproj-F16.gguf", vec![]),
        ("big/m-Q8_0-00002-of-00002.gguf", second),
        ("big/m-Q8_0-00001-of-00002.gguf", first),
        ("m-Q4_K_M.gguf", Gguf::of("llama").bytes()),
    ]);
    let Ok(Found::Several(offers)) = hub.find("a/b") else { panic!("no offers") };
    let paths: Vec<_> = offers.iter().map(|offer| offer.place.path.as_str()).collect();
    assert_eq!(paths, ["m-Q4_K_M.gguf", "big/m-Q8_0-00001-of-00002.gguf"]);
    assert_eq!(offers[1].bytes, both);
    for text in ["a/b:q8_0", "hf.co/a/b/tree/main/big", "a/b/big/m-Q8_0-00002-of-00002.gguf"] {
        assert_eq!(hub.config(text)["headroom"]["name"], "m-Q8_0");
    }
}

#[test]
fn one_shard_or_the_index_brings_the_set_and_the_config() {
    let tensors = llama();
    let (first, second) = tensors.split_at(10);
    let names = ["model-00000-of-00001.safetensors", "model-00001-of-00001.safetensors"];
    let listed = index(&[(names[0], first), (names[1], second)]);
    let hub = Hub::of(vec![
        ("config.json", LLAMA_CONFIG.into()),
        ("model.safetensors.index.json", listed.into()),
        (names[0], safetensors(first)),
        (names[1], safetensors(second)),
    ]);
    for path in [names[1], "model.safetensors.index.json"] {
        let config = hub.config(&format!("hf.co/a/b/blob/main/{path}"));
        assert_eq!(config["num_attention_heads"], 32);
        assert_eq!(config["headroom"]["file"]["bytes"], 2 * LLAMA_PARAMETERS);
    }
}

#[test]
fn a_long_header_reads_the_same_if_ranges_are_ignored() {
    let gguf = Gguf::of("llama").keys(json!({ "tokens": vec!["token"; 200_000] })).bytes();
    let hub = Hub::of(vec![("m.gguf", gguf)]);
    let by_ranges = hub.config("a/b/m.gguf");
    assert_eq!(hub.asked.borrow().len(), 4);
    assert_eq!(Hub { ignores_ranges: true, ..hub }.config("a/b/m.gguf"), by_ranges);
}

#[test]
fn each_refusal_has_its_own_message() {
    let invalid = "Invalid credentials in Authorization header";
    for (refusal, has_token, expected) in [
        ((401, "GatedRepo", ""), false, "a/b is gated. Accept its terms"),
        ((403, "GatedRepo", ""), true, "this token has no access"),
        ((401, "", "Invalid username or password."), false, "a/b was not found"),
        ((404, "RepoNotFound", ""), true, "a/b was not found"),
        ((404, "RevisionNotFound", ""), false, "no revision main"),
        ((401, "", invalid), true, "does not accept this token"),
        ((403, "", ""), false, "forbids"),
        ((429, "", ""), false, "limiting requests"),
        ((503, "", ""), false, "status 503"),
        ((404, "", ""), false, "a/b was not found"),
    ] {
        let cause = Hub { refusal: Some(refusal), has_token, ..Hub::default() }.find("a/b");
        assert!(cause.as_ref().unwrap_err().contains(expected), "{cause:?}");
    }
    assert!(Hub::default().find("a/b/m.gguf").unwrap_err().contains("has no file m.gguf"));
}
