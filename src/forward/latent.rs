//! Multi-head latent attention, as in `DeepseekV3Attention` and, sparse, `DeepseekV32Attention`.

use super::Pass;
use super::attention::Mixed;
use super::kernels::{Heads, Mask};
use crate::ledger::Axis;
use crate::model::{Attention, Latent, Role};
use crate::torch::{Grad, Var};

impl Pass<'_> {
    pub(super) fn latent_attention(&mut self, latent: &Latent, x: Var) -> Mixed {
        let Latent { heads, plain_dim, rotary_dim, value_dim, bias, .. } = *latent;
        let call = self.call;
        let by_head = |width| call.per_token(&[Axis::Heads.of(heads), Axis::HeadDim.of(width)]);
        let head_dim = plain_dim + rotary_dim;
        let query_width = Axis::Query.of(heads * head_dim);
        let narrow_queries = latent.query_rank.map(|rank| {
            let narrow = self.linear("q_a_proj", Role::Key, Axis::Latent.of(rank), bias, x);
            self.norm("q_a_layernorm", narrow)
        });
        let name = if narrow_queries.is_some() { "q_b_proj" } else { "q_proj" };
        let projected =
            self.linear(name, Role::Query, query_width, false, narrow_queries.unwrap_or(x));

        let (rank, rotary) = (Axis::Latent.of(latent.kv_rank), Axis::HeadDim.of(rotary_dim));
        let packed = self.linear(
            "kv_a_proj_with_mqa",
            Role::Key,
            Axis::Fused.of(rank.size + rotary_dim),
            bias,
            x,
        );
        let [narrow, position] = self.tape.split(packed, [rank, rotary]);
        let mut narrow = self.norm("kv_a_layernorm", narrow);
        self.tape.module = "attention";
        let turned =
            self.tape.op("rotated part of the queries", by_head(rotary_dim), call.dtype).done();
        let mut position = self.rotate("rotated part of the keys", &Attention::PLAIN, position).var;
        if !latent.is_sparse {
            narrow = self.cache("latent keys and values", narrow, None);
            position = self.cache("rotated part of the keys", position, None);
        }
        let mut op = self.tape.op("queries", by_head(head_dim), call.dtype);
        let queries = op.reads(projected, Grad::New).done();

        let unpacked = self.linear(
            "kv_b_proj",
            Role::Value,
            Axis::Fused.of(heads * (plain_dim + value_dim)),
            false,
            narrow,
        );
        let unpacked = self.tape.view(unpacked, by_head(plain_dim + value_dim));
        let [plain, mut values] =
            self.tape.split(unpacked, [plain_dim, value_dim].map(|width| Axis::HeadDim.of(width)));
        self.tape.module = "attention";
        let mut op = self.tape.op("keys", by_head(head_dim), self.tape.dtype(plain));
        let mut keys = op.reads(plain, Grad::New).reads(position, Grad::New).done();
        let mut mask = Mask::None;
        if latent.is_sparse {
            [keys, values] =
                [("keys", keys), ("values", values)].map(|(part, x)| self.cache(part, x, None));
            if let Some(indexer) = latent.indexer {
                self.index(indexer, x, narrow_queries);
            }
            mask = Mask::Chosen;
        }

        let qkv = [(queries, true), (keys, true), (values, false)]
            .map(|(var, head_major)| Heads { var, head_major });
        let (mixed, probabilities) = self.attend(&Attention::PLAIN, mask, qkv);
        let output = self.linear("o_proj", Role::AttentionOutput, call.model.width(), bias, mixed);
        self.hold(&[x, projected, packed, narrow, turned, queries, keys, values]);
        (output, probabilities)
    }
}
