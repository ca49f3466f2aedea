//! The pool of equal pages that holds keys, values and recurrent state:
//! v1/core/kv_cache_utils.py of 0.19.0, kv_cache_planning.py of 0.36.0.

use super::server::Server;
use crate::model::{Layer, Mixer, Qkv};
use crate::units::{Bytes, count};

#[derive(Clone, Copy, PartialEq)]
enum Keeps {
    Everything,
    Window(u64),
    State,
}

/// Layers that cache alike.
struct Bucket {
    keeps: Keeps,
    /// For one layer: of a token, or of the state.
    bytes: u64,
    layers: u64,
    /// Tokens to a page.
    block: u64,
}

#[derive(Default)]
pub struct Cache {
    buckets: Vec<Bucket>,
    /// Layers of unlike size share blocks, and none is padded.
    is_packed: bool,
    /// Tokens that may be scheduled before a window moves on.
    in_flight: u64,
    state_pages: u64,
}

impl Cache {
    pub fn add(&mut self, server: &Server, layer: &Layer, layers: u64) {
        let (tp, element, is_fp8) = (server.tp, server.element, server.kv.is_fp8());
        let cached = match server.kv {
            super::Kv::Auto => element,
            _ => 2 - u64::from(is_fp8),
        };
        // layers/mamba/mamba_utils.py, both releases
        let state = |channels: Bytes, kernel: u64, recurrent: Bytes| {
            let bytes = channels * kernel.saturating_sub(1) * element + recurrent;
            (Keeps::State, bytes.share(1, tp))
        };
        // An indexer's key is in fp8, with an fp32 scale.
        let index_key = |indexer: Option<crate::model::Indexer>| {
            Bytes(indexer.map_or(0, |indexer| indexer.head_dim + 4))
        };
        let (keeps, bytes) = match layer.mixer {
            Some(Mixer::Attention(a)) if a.qkv != Qkv::QueriesOnly => (
                a.window.map_or(Keeps::Everything, Keeps::Window),
                Bytes(a.head_dim) * a.kv_heads.div_ceil(tp) * 2 * cached + index_key(a.indexer),
            ),
            Some(Mixer::Latent(latent)) => {
                let bytes = match latent.is_sparse && is_fp8 {
                    // `fp8_ds_mla`: an fp32 scale for every 128, and the rotated part in bf16.
                    true => latent.kv_rank + latent.kv_rank / 32 + 2 * latent.rotary_dim,
                    false => (latent.kv_rank + latent.rotary_dim) * cached,
                };
                (Keeps::Everything, Bytes(bytes) + index_key(latent.indexer))
            }
            Some(Mixer::Compressed(compressed)) => {
                // Always fp8, but for 64 rotated elements in bf16 and 8 bytes of scales.
                let row = Bytes(compressed.head_dim + 72);
                if let Some(rate) = compressed.rate {
                    let summary = row + index_key(compressed.indexer);
                    self.merge(Keeps::Everything, summary.0.div_ceil(rate), layers);
                }
                self.is_packed = true;
                (Keeps::Window(compressed.window), row)
            }
            Some(Mixer::Mamba(m)) => {
                state(Bytes(m.inner), m.kernel, Bytes(m.inner) * m.state * element)
            }
            Some(Mixer::Mamba2(m)) => {
                let inner = Bytes(m.heads) * m.head_dim;
                let channels = inner + Bytes(m.state) * 2 * m.groups.max(tp);
                state(channels, m.kernel, inner * m.state * element)
            }
            Some(Mixer::DeltaNet(net)) => {
                let values = Bytes(net.value_heads) * net.value_dim;
                let channels = values + Bytes(net.key_heads) * net.key_dim * 2;
                // Checkpoints with separate projections ask for their state in fp32.
                state(
                    channels,
                    net.kernel,
                    values * net.key_dim * if net.fused { element } else { 4 },
                )
            }
            Some(Mixer::ShortConv(conv)) => {
                state(Bytes(server.work.model.hidden), conv.kernel, Bytes::ZERO)
            }
            _ => return,
        };
        self.merge(keeps, bytes.0, layers);
    }

    fn merge(&mut self, keeps: Keeps, bytes: u64, layers: u64) {
        let bytes = bytes.max(1);
        match self.buckets.iter_mut().find(|other| other.keeps == keeps && other.bytes == bytes) {
            Some(bucket) => bucket.layers += layers,
            None => self.buckets.push(Bucket { keeps, bytes, layers, block: 1 }),
        }
    }

    /// Pads the buckets to whole groups of layers, and their pages to one size.
    pub fn arrange(&mut self, server: &Server) {
        let release = server.release;
        // config/cache.py, `DEFAULT_BLOCK_SIZE`; config/vllm.py, `max_in_flight_tokens`, 0.36.0
        let least_block = if release.since(34) { 64 } else { 16 };
        let steps = if release.since(26) { server.pp + 1 } else { 1 };
        self.in_flight = server.max_tokens.saturating_mul(steps);
        // Prefix caching keeps a second state, and is off for hybrids in 0.19.0.
        self.state_pages = if release.since(34) { 2 } else { 1 };

        let (mut fewest, mut most, mut token, mut state) = (u64::MAX, 0, 0, 0);
        for bucket in &self.buckets {
            (fewest, most) = (fewest.min(bucket.layers), most.max(bucket.layers));
            let widest = if bucket.keeps == Keeps::State { &mut state } else { &mut token };
            *widest = bucket.bytes.max(*widest);
        }
        let is_uniform = self.buckets.iter().all(|bucket| bucket.keeps == self.buckets[0].keeps);
        let is_padded = !is_uniform && !self.is_packed;
        // platforms/interface.py, 0.36.0: a block grows until its page covers one state.
        let blocks = state.div_ceil(token.max(1)).div_ceil(least_block).max(1);
        let page = (Bytes(token) * blocks * least_block).0;
        let group = if 2 * most < fewest.saturating_mul(3) { most } else { fewest };
        for bucket in &mut self.buckets {
            bucket.block = least_block;
            if is_padded {
                bucket.layers = bucket.layers.next_multiple_of(group);
                match bucket.keeps {
                    Keeps::State => bucket.bytes = page,
                    _ => bucket.block = page / bucket.bytes,
                }
            }
        }
    }

    /// What vLLM counts for one request of `seq` tokens: its keys and values, and its state.
    pub fn request(&self, seq: u64) -> (Bytes, Bytes) {
        let (mut tokens, mut state) = (Bytes::ZERO, Bytes::ZERO);
        for &Bucket { keeps, bytes, layers, block } in &self.buckets {
            let bytes = Bytes(bytes) * layers;
            match keeps {
                Keeps::Everything => tokens += bytes * block * seq.div_ceil(block),
                Keeps::Window(window) => {
                    let held = self.in_flight.saturating_add(window.saturating_sub(1)).min(seq);
                    tokens += bytes * block * (held.div_ceil(block) + 1);
                }
                Keeps::State => state += bytes * self.state_pages,
            }
        }
        (tokens, state)
    }

    /// The longest request, up to `limit`, that fits in so much.
    pub fn longest(&self, available: Bytes, limit: u64) -> Option<u64> {
        count::largest(limit, &|seq| {
            let (tokens, state) = self.request(seq);
            tokens + state <= available
        })
    }

    /// 0.19.0's "GPU KV cache size", which ignores windows and gives state a share of the blocks.
    pub fn tokens_in(&self, available: Bytes) -> u64 {
        let block = self.buckets.iter().filter(|bucket| bucket.keeps != Keeps::State);
        let block = block.map(|bucket| bucket.block).min().unwrap_or(1);
        let page = |bucket: &Bucket| match bucket.keeps {
            Keeps::State => Bytes(bucket.bytes) * bucket.layers,
            _ => Bytes(bucket.bytes) * bucket.layers * bucket.block,
        };
        available.0 / self.buckets.iter().map(page).sum::<Bytes>().0.max(1) * block
    }

    pub fn is_unusual(&self) -> bool {
        self.is_packed || self.buckets.iter().any(|bucket| bucket.keeps == Keeps::State)
    }
}
