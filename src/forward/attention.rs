//! An attention module, up to the kernel and after it.

use super::kernels::Heads;
use super::{Pass, Purpose};
use crate::ledger::{Axis, Category, Shape, Stage};
use crate::model::Attention;
use crate::torch::{Grad, Var};

impl Pass<'_> {
    /// The output, and the probabilities where the kernel returns them.
    pub(super) fn attention(&mut self, attention: &Attention, x: Var) -> (Var, Option<Var>) {
        let hidden = self.call.model.width();
        let fused = attention.fused_projection(hidden).map(|fused| self.linear(fused, x));
        let (query, kv) = (attention.query_width(), attention.kv_width());
        let mut qkv = fused.map_or([x; 3], |fused| self.tape.split(fused, [query, kv, kv]));
        let norms = attention.head_norms(self.call.model.norm);
        let (heads, kv_heads) =
            (Axis::Heads.of(attention.heads), Axis::KvHeads.of(attention.kv_heads));
        for (index, heads) in [heads, kv_heads, kv_heads].into_iter().enumerate() {
            let mut part = qkv[index];
            if fused.is_none() {
                part = self.linear(attention.separate_projections(hidden)[index], x);
            }
            let dims = [self.call.tokens(), heads, Axis::HeadDim.of(attention.head_dim)];
            part = self.tape.view(part, Shape::new(&dims));
            let norm = norms.as_ref().and_then(|norms| norms.get(index));
            qkv[index] = norm.map_or(part, |&norm| self.norm(norm, part));
        }

        self.tape.module = "attention";
        let [mut q, mut k, mut v] = qkv.map(|var| Heads { var, head_major: false });
        if attention.rotary_dim > 0 {
            q = self.rotate("queries", attention, q.var);
            k = self.rotate("keys", attention, k.var);
            self.tape.hold(qkv[0]);
        }
        if self.call.purpose == Purpose::Prefill {
            let keys = self.cache("keys", attention, k.var);
            v = self.cache("values", attention, v.var);
            self.tape.hold(k.var);
            k = keys;
        }
        let (mixed, probabilities) = self.attend(attention, [q, k, v]);
        let mixed = self.tape.view(mixed, Shape::new(&[self.call.tokens(), query]));
        let output = self.linear(attention.output_projection(hidden), mixed);
        for held in [x, q.var, k.var, v.var].into_iter().chain(fused) {
            self.tape.hold(held);
        }
        (output, probabilities)
    }

    /// `x * cos + rotate_half(x) * sin`. The tables have the residual stream's type.
    fn rotate(&mut self, part: &'static str, attention: &Attention, x: Var) -> Heads {
        let tape = &mut self.tape;
        let dtype = tape.dtype(x).promote(self.call.dtype);
        let turned = tape.shape(x).with_last(Axis::HeadDim.of(attention.rotary_dim));
        let terms = tape.borrowed("rotation", turned, dtype);
        let mut op = tape.op(part, tape.shape(x), dtype);
        op.reads(x, Grad::New).scratch(terms, 2).backward_scratch(terms, 2);
        Heads { var: op.done(), head_major: attention.rotary_joins }
    }

    /// `DynamicCache.update`. A windowed layer keeps a slice of the whole prompt's tensor, so what
    /// lies before the window is not freed until the next token.
    fn cache(&mut self, part: &'static str, attention: &Attention, x: Var) -> Heads {
        let (tape, call) = (&mut self.tape, self.call);
        let kept = attention.window.map_or(call.seq, |window| call.seq.min(window - 1));
        let shape = |tokens| {
            let (batch, heads) = (Axis::Batch.of(call.batch), Axis::KvHeads.of(attention.kv_heads));
            Shape::new(&[batch, heads, Axis::Seq.of(tokens), Axis::HeadDim.of(attention.head_dim)])
        };
        tape.category = Category::KvCache;
        let cached = tape.op(part, shape(kept), tape.dtype(x)).reads(x, Grad::New).done();
        tape.keep(cached, Stage::Update.start());
        tape.category = Category::Activations;
        if kept < call.seq {
            tape.module = "outside the window:";
            let rest = tape.allocate(part, shape(call.seq - kept), tape.dtype(x));
            tape.keep(rest, Stage::Update.start());
            tape.module = "attention";
        }
        Heads { var: tape.borrowed(part, tape.shape(x), tape.dtype(x)), head_major: true }
    }
}
