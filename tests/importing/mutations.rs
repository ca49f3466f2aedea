//! Damaged headers end in a model or a message, with no panic and in little memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use fastrand::Rng;
use headroom::import::read_config;
use serde_json::json;

use crate::support::*;

const ROUNDS: u64 = 3000;
const EDGES: [u64; 9] = [0, 1, 2, 9, 1025, 1 << 24, u32::MAX as u64, 1 << 45, u64::MAX];

thread_local! {
    static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn check(mutant: impl Fn(&mut Rng) -> Vec<u8>) {
    let mut accepted = 0;
    for seed in 0..ROUNDS {
        let files = [file("model", mutant(&mut Rng::with_seed(seed)))];
        LARGEST_ALLOCATION.set(0);
        match import(&files).and_then(|import| read_config(&import.config)) {
            Ok(_) => accepted += 1,
            Err(cause) => assert!(!cause.is_empty(), "seed {seed}"),
        }
        assert!(LARGEST_ALLOCATION.get() < 1 << 20, "seed {seed}");
        assert!(files[0].bytes_read.get() <= files[0].size, "seed {seed}");
    }
    assert!((1..ROUNDS).contains(&accepted), "{accepted} were accepted");
}

fn damaged(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len() - 8);
        let edge = rng.choice(EDGES).unwrap().to_le_bytes();
        match rng.u8(..5) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] = rng.u8(b'0'..=b'9'),
            2 => bytes[at..at + 4].copy_from_slice(&edge[..4]),
            3 => bytes[at..at + 8].copy_from_slice(&edge),
            _ => _ = bytes.remove(at),
        }
    }
    bytes
}

#[test]
fn damaged_bytes() {
    let gguf = Gguf::of("llama")
        .keys(json!({ "tokens": ["a", "bc"], "nested": [[1], [2]], ".attention.head_count_kv": [2, 2] }))
        .part("attn_q.weight", &[0, 1]);
    let headers = [gguf.bytes(), safetensors(&llama())];
    check(|rng| {
        let header = rng.choice(&headers).unwrap().clone();
        damaged(rng, header)
    });
}

#[test]
fn well_formed_ggufs_with_absurd_figures() {
    let architectures = ["llama", "gemma3", "gemma4", "deepseek2", "jamba", "qwen35", "nemotron_h"];
    let keys: Vec<_> = "block_count embedding_length attention.head_count attention.head_count_kv \
        attention.key_length rope.dimension_count nextn_predict_layers ssm.inner_size \
        ssm.time_step_rank attention.sliding_window_pattern feed_forward_length"
        .split(' ')
        .collect();
    check(|rng| {
        let architecture = rng.choice(architectures).unwrap();
        let mut gguf = Gguf::of(architecture);
        for _ in 0..3 {
            let key = format!("{architecture}.{}", rng.choice(&keys).unwrap());
            gguf = gguf.raw_key(&key, 10, &rng.choice(EDGES).unwrap().to_le_bytes());
        }
        gguf.part("attn_output.weight", &[rng.choice(EDGES).unwrap()]).bytes()
    });
}

#[test]
fn well_formed_safetensors_with_absurd_shapes() {
    let extras = "self_attn.q_norm.weight self_attn.sinks mlp.router.weight mlp.gate.weight \
        mlp.experts.0.gate_proj.weight self_attn.kv_b_proj.weight self_attn.kv_a_layernorm.weight \
        self_attn.kv_a_proj_with_mqa.weight";
    check(|rng| {
        let mut parts = LLAMA_LAYER.to_vec();
        let share = rng.f32();
        parts.extend(extras.split(' ').filter(|_| rng.f32() < share).map(|part| (part, &[64][..])));
        let mut tensors = layers(&parts);
        for _ in 0..3 {
            let shape = (0..rng.usize(..3)).map(|_| rng.choice(&EDGES[..6]).copied().unwrap());
            let shape = shape.collect();
            rng.choice(&mut tensors).unwrap().2 = shape;
        }
        safetensors(&tensors)
    });
}
