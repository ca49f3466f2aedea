//! The ways to compute attention itself. They differ in whether the scores ever exist.

use super::{Call, Pass};
use crate::choice::choices;
use crate::ledger::{Axis, Shape};
use crate::model::Attention;
use crate::torch::{Grad, Var};
use crate::units::Dtype;

choices! {
    /// transformers' `attn_implementation`.
    Kernel {
        Sdpa = "sdpa", "SDPA";
        Flash = "flash", "FlashAttention";
        Eager = "eager", "Eager";
    }
}

/// Queries, keys or values: tokens × heads × head width.
#[derive(Clone, Copy)]
pub(super) struct Heads {
    pub var: Var,
    /// Whether memory holds them head by head, rather than token by token.
    pub head_major: bool,
}

impl Call<'_> {
    /// SDPA needs no mask for plain causal attention, only for a window that the sequence fills.
    pub(super) fn sdpa_needs_mask(&self, attention: &Attention) -> bool {
        self.kernel == Kernel::Sdpa && attention.window.is_some_and(|window| self.seq >= window)
    }

    pub(super) fn mask(&self, batch: u64) -> Shape {
        Shape::new(&[Axis::Batch.of(batch), Axis::Seq.of(self.seq), Axis::Seq.of(self.seq)])
    }

    fn scores(&self, attention: &Attention) -> Shape {
        let (seq, heads) = (Axis::Seq.of(self.seq), Axis::Heads.of(attention.heads));
        Shape::new(&[Axis::Batch.of(self.batch), heads, seq, seq])
    }
}

impl Pass<'_> {
    /// The output, token by token, and the probabilities where the kernel returns them.
    pub(super) fn attend(&mut self, attention: &Attention, qkv: [Heads; 3]) -> (Var, Option<Var>) {
        let (output, probabilities) = match self.call.kernel {
            Kernel::Sdpa => (self.sdpa(attention, qkv), None),
            Kernel::Flash => {
                let qkv = self.autocast_heads(qkv);
                (self.fused_kernel(qkv, None, qkv[0].head_major), None)
            }
            Kernel::Eager => {
                let (output, probabilities) = self.eager(attention, qkv);
                (output, Some(probabilities))
            }
        };
        match output {
            Heads { var, head_major: true } => {
                (self.tape.copy("output by token", var), probabilities)
            }
            Heads { var, head_major: false } => (var, probabilities),
        }
    }

    /// transformers' integrations/sdpa_attention.py, then PyTorch 2.11's choice of kernel in
    /// native/transformers/cuda/sdp_utils.cpp.
    fn sdpa(&mut self, attention: &Attention, [q, mut k, mut v]: [Heads; 3]) -> Heads {
        let masked = self.call.sdpa_needs_mask(attention);
        let repeats = masked || attention.head_dim > 256;
        if repeats {
            [k, v] = self.repeat_kv(attention, [k, v]);
        }
        let grouped = attention.kv_heads < attention.heads && !repeats;
        let qkv = self.autocast_heads([q, k, v]);
        let dtype = self.tape.dtype(qkv[0].var);
        let shape = self.call.mask(self.call.batch);
        let mask = masked.then(|| self.tape.op("additive mask", shape, dtype).done());
        let ampere = self.call.generation.has_flash_attention();
        let output = if ampere && !masked && dtype != Dtype::F32 {
            self.fused_kernel(qkv, None, q.head_major)
        } else if grouped || (!ampere && dtype == Dtype::Bf16) {
            self.math_kernel(attention, qkv, mask)
        } else {
            self.fused_kernel(qkv, mask, false)
        };
        self.tape.hold(k.var);
        self.tape.hold(v.var);
        output
    }

    /// The flash and the memory-efficient kernels keep no scores, only a number for each row.
    fn fused_kernel(&mut self, qkv: [Heads; 3], mask: Option<Var>, head_major: bool) -> Heads {
        let rows = self.tape.shape(qkv[0].var).without_last();
        let mut op = self.tape.op_like("output", qkv[0].var);
        for x in qkv {
            op.reads(x.var, Grad::NewView).saves(x.var);
        }
        if let Some(mask) = mask {
            op.saves(mask);
        }
        let var = op.saves_output().saves_new("log-sum-exp", rows, Dtype::F32).done();
        Heads { var, head_major }
    }

    /// SDPA's last resort: plain operators, in fp32 (native/transformers/attention.cpp).
    fn math_kernel(&mut self, attention: &Attention, qkv: [Heads; 3], mask: Option<Var>) -> Heads {
        let (tape, call) = (&mut self.tape, self.call);
        let (dtype, shape) = (tape.dtype(qkv[0].var), tape.shape(qkv[0].var));
        let wide = qkv.map(|x| tape.cast("input in fp32", x.var, Dtype::F32));
        let q = tape.map("scaled queries", wide[0]);
        let mask = mask.unwrap_or_else(|| tape.op("causal mask", call.mask(1), Dtype::F32).done());
        let grouped = tape.shape(wide[1]).elements() < shape.elements();
        let [k, v] = [("repeated keys", wide[1]), ("repeated values", wide[2])].map(|(part, x)| {
            if grouped { tape.op(part, shape, Dtype::F32).reads(x, Grad::New).done() } else { x }
        });
        let scaled_keys = tape.map("scaled keys", k);
        let queries =
            if qkv[0].head_major || call.batch == 1 { q } else { tape.copy("queries by head", q) };
        let scores = tape.matmul("scores", queries, scaled_keys, call.scores(attention));
        // `_safe_softmax` also finds the rows that are wholly masked, and copies its result.
        let blank = tape.borrowed("masked scores", call.scores(attention), Dtype::Bool);
        let mut op = tape.op_like("probabilities", scores);
        op.reads(scores, Grad::New).saves_output().scratch(scores, 1).scratch(blank, 1);
        let probabilities = op.backward_scratch(scores, 1).done();
        let probabilities = self.dropout_if(attention.dropout, probabilities);
        let tape = &mut self.tape;
        let output = tape.matmul("output in fp32", probabilities, v, shape);
        let output = tape.cast("output", output, dtype);
        for held in [mask, q, k, v].into_iter().chain(wide).chain(qkv.map(|x| x.var)) {
            tape.hold(held);
        }
        Heads { var: output, head_major: true }
    }

    /// `eager_attention_forward`
    fn eager(&mut self, attention: &Attention, [q, k, v]: [Heads; 3]) -> (Heads, Var) {
        let [k, v] = self.repeat_kv(attention, [k, v]);
        let (queries, keys) = (self.operand("queries", q), self.operand("keys", k));
        let (tape, call) = (&mut self.tape, self.call);
        let product = tape.matmul("scores, unscaled", queries, keys, call.scores(attention));
        let mut scores = tape.map("scores", product);
        if attention.softcap {
            scores = self.softcap(scores);
        }
        let tape = &mut self.tape;
        let mask = tape.borrowed("mask", call.mask(call.batch), call.dtype);
        let masked = tape.add("scores, masked", scores, mask);
        let (softmax_dtype, result_dtype) = match attention.fp32_softmax {
            true => (Dtype::F32, tape.dtype(q.var)),
            false => (tape.dtype(masked), tape.dtype(v.var)),
        };
        let wide = tape.cast("scores in fp32", masked, softmax_dtype);
        let softmax = tape.softmax("softmax", wide);
        tape.hold(masked);
        let probabilities = tape.cast("probabilities", softmax, result_dtype);
        let probabilities = self.dropout_if(attention.dropout, probabilities);
        let narrow = self.tape.autocast("probabilities, cast", probabilities);
        let values = self.operand("values", v);
        let var = self.tape.matmul("output", narrow, values, self.tape.shape(q.var));
        self.tape.hold(k.var);
        self.tape.hold(v.var);
        (Heads { var, head_major: true }, probabilities)
    }

    /// `cap * tanh(x / cap)`
    pub(super) fn softcap(&mut self, x: Var) -> Var {
        let divided = self.tape.map("before the soft cap", x);
        let tanh = self.tape.map_saving_output("soft cap's tanh", divided);
        self.tape.map("after the soft cap", tanh)
    }

    /// Gives each query head its own copy. A single KV head is only broadcast.
    fn repeat_kv(&mut self, attention: &Attention, kv: [Heads; 2]) -> [Heads; 2] {
        if attention.kv_heads == attention.heads {
            return kv;
        }
        let tape = &mut self.tape;
        let shape = tape.shape(kv[0].var).with(1, Axis::Heads.of(attention.heads));
        let head_major = attention.kv_heads > 1;
        [("repeated keys", kv[0].var), ("repeated values", kv[1].var)].map(|(part, x)| {
            let dtype = tape.dtype(x);
            let mut op =
                if head_major { tape.op(part, shape, dtype) } else { tape.view_op(x, shape) };
            Heads { var: op.reads(x, Grad::New).done(), head_major }
        })
    }

    /// A batched product folds batch and heads into one dimension, by copying if it must.
    fn operand(&mut self, part: &'static str, x: Heads) -> Var {
        let var = self.tape.autocast(part, x.var);
        if x.head_major || self.call.batch == 1 { var } else { self.tape.copy(part, var) }
    }

    fn autocast_heads(&mut self, [q, k, v]: [Heads; 3]) -> [Heads; 3] {
        [("queries, cast", q), ("keys, cast", k), ("values, cast", v)]
            .map(|(part, x)| Heads { var: self.tape.autocast(part, x.var), ..x })
    }
}
