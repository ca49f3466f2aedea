//! One decoder layer, forward and, when training, backward.

use super::{Call, Pass};
use crate::ledger::Stage;
use crate::model::{Layer, Wiring};
use crate::torch::Var;

impl<'a> Pass<'a> {
    pub fn layer(call: &'a Call<'a>, layer: &Layer, input_needs_grad: bool) -> Self {
        let mut pass = Self::new(call);
        let input = pass.tape.allocate("layer input", call.stream(), call.dtype);
        pass.tape.tensor_mut(input).born = Stage::Gather.start();
        if input_needs_grad {
            pass.tape.require_grad(input);
        }
        let output = pass.decoder_layer(layer, input);
        let tape = &mut pass.tape;
        tape.hold(input);
        if call.is_training() {
            tape.enter(Stage::Backward);
            tape.backward(output, Stage::Regather.start(), call.is_checkpointing());
            if call.is_checkpointing() {
                tape.hold(input);
            }
            if let Some(gradient) = tape.grad(input) {
                tape.keep(gradient, Stage::Reduce.end());
            }
        }
        pass.keeps_input = tape.tensor(input).last.stage > Stage::Forward;
        pass
    }

    fn decoder_layer(&mut self, layer: &Layer, input: Var) -> Var {
        let mut norms = layer.wiring.norm_names().iter().map(|name| self.call.model.norm(name));
        let mut norm = |pass: &mut Self, x| norms.next().map_or(x, |norm| pass.norm(norm, x));
        let sandwich = layer.wiring == Wiring::Sandwich;

        let normed = norm(self, input);
        let (attended, probabilities) = self.attention(&layer.attention, normed);
        let attended = if sandwich { norm(self, attended) } else { attended };
        let attended = self.dropout_if(layer.dropout, attended);
        self.tape.module = "residual";
        let residual = match layer.wiring {
            Wiring::Parallel => input,
            _ => self.tape.add("after attention", input, attended),
        };

        let normed = norm(self, residual);
        let branch = self.mlp(&layer.mlp, normed);
        let branch = if sandwich { norm(self, branch) } else { branch };
        let mut branch = self.dropout_if(layer.dropout, branch);
        self.tape.module = "residual";
        if layer.wiring == Wiring::Parallel {
            branch = self.tape.add("both branches", branch, attended);
        }
        let output = self.tape.add("after the MLP", residual, branch);
        for held in probabilities.into_iter().chain(layer.keeps_branches.then_some(attended)) {
            self.tape.hold(held);
        }
        output
    }
}
