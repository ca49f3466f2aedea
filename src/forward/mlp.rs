use super::Pass;
use crate::ledger::{Axis, Shape};
use crate::model::{Activation, Dense, Experts, Mlp, Role, Weight};
use crate::torch::{Grad, Var};
use crate::units::Dtype;

impl Pass<'_> {
    pub(super) fn mlp(&mut self, mlp: &Mlp, x: Var) -> Var {
        let output = match mlp {
            Mlp::Dense(dense) => self.dense(dense, x),
            Mlp::Experts(experts) => self.experts(experts, x),
        };
        self.tape.hold(x);
        output
    }

    fn dense(&mut self, mlp: &Dense, x: Var) -> Var {
        let hidden = self.call.model.width();
        let first = self.linear(mlp.gate(hidden).unwrap_or_else(|| mlp.up(hidden)), x);
        let inner = match (mlp.gated, mlp.fused) {
            (false, _) => self.activation(mlp.activation, first),
            (true, true) => self.fused_gate(mlp.activation, first),
            (true, false) => {
                let gate = self.activation(mlp.activation, first);
                let up = self.linear(mlp.up(hidden), x);
                self.tape.module = "mlp";
                self.tape.mul("gate × up", gate, up)
            }
        };
        let output = self.linear(mlp.down(hidden), inner);
        if mlp.fused {
            self.tape.hold(first);
        }
        output
    }

    fn fused_gate(&mut self, activation: Activation, gate_up: Var) -> Var {
        let half = Axis::Mlp.of(self.tape.shape(gate_up).last().size / 2);
        let [gate, up] = self.tape.split(gate_up, [half, half]);
        let gate = self.activation(activation, gate);
        self.tape.mul("gate × up", gate, up)
    }

    fn activation(&mut self, activation: Activation, x: Var) -> Var {
        let tape = &mut self.tape;
        tape.module = "mlp";
        match activation {
            Activation::Kernel => tape.map_saving_input("activation", x),
            Activation::Relu => tape.map_saving_output("activation", x),
            // 0.5 x (1 + tanh(a (x + b x³)))
            Activation::SpelledOutGelu => {
                let half = tape.map("GELU half of input", x);
                let dtype = if tape.autocast.is_some() { Dtype::F32 } else { tape.dtype(x) };
                let base = tape.cast("GELU input in fp32", x, dtype);
                let cube = tape.pow("GELU cube", base);
                let cube = tape.map("GELU cube, scaled", cube);
                let sum = tape.add("GELU polynomial", cube, x);
                let sum = tape.map("GELU polynomial, scaled", sum);
                let tanh = tape.map_saving_output("GELU tanh", sum);
                let gate = tape.copy("GELU 1 + tanh", tanh);
                let output = tape.mul("activation", half, gate);
                tape.hold(x);
                output
            }
        }
    }

    /// transformers' default: sort the tokens by expert and use one grouped product
    /// (integrations/moe.py, `grouped_mm_experts_forward`).
    fn experts(&mut self, experts: &Experts, x: Var) -> Var {
        let hidden = self.call.model.width();
        let picks = Shape::new(&[self.call.tokens(), Axis::TopK.of(experts.per_token)]);
        let router = experts.router(hidden);
        let router_matrix = self.adaptable(router.matrix(), 1);
        let tape = &mut self.tape;
        let logits = tape.linear("logits", x, router_matrix, router.outputs);
        let wide = tape.cast("logits in fp32", logits, Dtype::F32);
        let probabilities = tape.softmax("probabilities", wide);
        let dtype = if experts.fp32_routing { Dtype::F32 } else { tape.dtype(logits) };
        let mut op = tape.op("weights", picks, dtype);
        let weights =
            op.reads(probabilities, Grad::New).saves_new("choices", picks, Dtype::I64).done();
        let order = tape.allocate("sort indices", picks, Dtype::I64);
        tape.tensor_mut(order).copies = 3;

        let gate_up = self.adaptable(experts.gate_up(hidden), 2);
        let tape = &mut self.tape;
        tape.module = "experts";
        let mut op = tape.op("tokens by expert", picks.and(hidden), tape.dtype(x));
        let sorted = op.reads(x, Grad::New).saves(order).backward_scratch(x, 1).done();
        let sorted = tape.view_op(sorted, tape.shape(sorted)).reads(sorted, Grad::New).done();
        let first = self.grouped_product(experts.gate_up(hidden), gate_up, sorted);
        let inner = self.fused_gate(Activation::Kernel, first);
        let down = self.adaptable(experts.down(hidden), 1);
        let results = self.grouped_product(experts.down(hidden), down, inner);

        let tape = &mut self.tape;
        tape.module = "experts";
        let weighted = tape.mul("weighted results", results, weights);
        let mut op = tape.op_like("results by token", weighted);
        let unsorted = op.reads(weighted, Grad::New).backward_scratch(weighted, 1).done();
        let sum = tape
            .op("output", tape.shape(x), tape.dtype(unsorted))
            .reads(unsorted, Grad::New)
            .done();
        let output = tape.cast("output, cast", sum, tape.dtype(x));
        for held in [logits, order, sorted, results, unsorted, gate_up, down] {
            tape.hold(held);
        }
        output
    }

    /// Each token times its own expert's matrix, in the weights' type: autocast has no say.
    fn grouped_product(&mut self, weight: Weight, matrices: Var, x: Var) -> Var {
        self.tape.module = weight.name.module;
        let outputs = weight.shape.dim(1);
        if let Some(quant) = self.call.quant.filter(|quant| quant.converts(Role::Experts)) {
            return self.quantised_product(quant, x, matrices, outputs);
        }
        let tape = &mut self.tape;
        let x = tape.cast("input, cast", x, tape.dtype(matrices));
        let product =
            tape.matmul("output, unmasked", x, matrices, tape.shape(x).with_last(outputs));
        tape.map("output", product)
    }
}
