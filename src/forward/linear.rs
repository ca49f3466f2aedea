//! A linear layer, plain or quantised.

use super::Pass;
use crate::ledger::{Category, Dim, Stage};
use crate::model::Linear;
use crate::model::quant::Quant;
use crate::torch::{Grad, Var};
use crate::units::Dtype;

impl Pass<'_> {
    pub(super) fn linear(&mut self, linear: Linear, x: Var) -> Var {
        self.tape.module = linear.name;
        let weight = self.parameter(linear.matrix());
        let mut output = match self.call.quant.filter(|quant| quant.converts(linear.role)) {
            Some(quant) => self.quantised_product(quant, x, weight, linear.outputs),
            None => self.tape.linear("output", x, weight, linear.outputs),
        };
        if let Some(bias) = linear.bias() {
            let bias = self.parameter(bias);
            output = self.tape.add_bias(output, bias);
        }
        output = self.add_adapter(&linear, x, output);
        self.tape.hold(x);
        output
    }

    /// bitsandbytes 0.51, autograd/_functions.py and backends/cuda/ops.py. The result has the
    /// input's type, whatever autocast says.
    pub(super) fn quantised_product(
        &mut self,
        quant: Quant,
        x: Var,
        weight: Var,
        outputs: Dim,
    ) -> Var {
        let tape = &mut self.tape;
        let (dtype, input) = (tape.dtype(x), tape.shape(x));
        let shape = input.with_last(outputs);
        let mut unpacked = |dtype| {
            let like = tape.borrowed("unpacked weight", tape.shape(weight), dtype);
            tape.tensor_mut(like).category = Category::Buffers;
            like
        };
        match quant {
            Quant::Int4 => {
                let unpacked = unpacked(Dtype::Bf16);
                let x = tape.cast("input, cast", x, Dtype::Bf16);
                let mut op = tape.op("output", shape, Dtype::Bf16);
                op.reads(x, Grad::NewView).scratch(unpacked, 1).backward_scratch(unpacked, 1);
                let output = op.done();
                tape.cast("output, cast back", output, dtype)
            }
            Quant::Int8 => {
                let unpacked = unpacked(dtype);
                let half = tape.op("input in fp16", input, Dtype::F16).done();
                let outliers = tape.borrowed("outlier mask", input, Dtype::Bool);
                let packed = tape
                    .op("input in int8", input, Dtype::I8)
                    .scratch(half, 1)
                    .scratch(outliers, 1)
                    .done();
                tape.hold(half);
                let sums = tape.borrowed("product in int32", shape, Dtype::I32);
                let scaled = tape.borrowed("product in fp16", shape, Dtype::F16);
                if tape.needs_grad(x) {
                    // Kept as an attribute, where neither checkpointing nor autograd can free it.
                    tape.keep(x, Stage::Done.end());
                }
                let mut op = tape.op("output", shape, dtype);
                op.reads(x, Grad::NewView).reads(packed, Grad::New);
                op.scratch(sums, 1).scratch(scaled, 1).backward_scratch(unpacked, 1).done()
            }
            Quant::Fp8 => {
                let packed = tape.borrowed("input in fp8", input, Dtype::F8);
                tape.op("output", shape, dtype).reads(x, Grad::NewView).scratch(packed, 1).done()
            }
        }
    }
}
