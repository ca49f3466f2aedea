use super::Pass;
use crate::model::{Norm, NormKind};
use crate::torch::{Grad, Var};
use crate::units::Dtype;

impl Pass<'_> {
    pub(super) fn norm(&mut self, norm: Norm, x: Var) -> Var {
        self.tape.module = norm.name;
        let scale = self.parameter(norm.scale());
        let bias = norm.bias().map(|bias| self.parameter(bias));
        let tape = &mut self.tape;
        let (dtype, rows) = (tape.dtype(x), tape.shape(x).without_last());
        if norm.kind == NormKind::Layer {
            let mut op = tape.op_like("output", x);
            op.reads(x, Grad::New).reads(scale, Grad::New).saves(x);
            op.saves_new("mean", rows, Dtype::F32).saves_new("1/deviation", rows, Dtype::F32);
            let output = op.done();
            return bias.map_or(output, |bias| tape.add_bias(output, bias));
        }

        let x32 = tape.cast("input in fp32", x, Dtype::F32);
        let squares = tape.pow("squares", x32);
        let inverse =
            tape.op("1/RMS", rows, Dtype::F32).reads(squares, Grad::New).saves_output().done();
        let normalised = tape.mul("normalised in fp32", x32, inverse);
        let output = if norm.kind == NormKind::RmsFp32 {
            let scaled = tape.mul("scaled in fp32", normalised, scale);
            tape.cast("output", scaled, dtype)
        } else {
            let narrow = tape.cast("normalised", normalised, dtype);
            let output = tape.mul("output", narrow, scale);
            tape.hold(normalised);
            output
        };
        tape.hold(x);
        output
    }
}
