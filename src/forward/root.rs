//! Everything around the layers: the embedding, what the layers share, the logits and the loss.

use super::{Call, Kernel, Pass};
use crate::ledger::{Axis, Category, Shape, Stage};
use crate::torch::Var;
use crate::units::Dtype;

impl<'a> Pass<'a> {
    /// `first_layer_keeps_input` says whose ledger the embeddings are on, so that they count once.
    pub fn root(call: &'a Call<'a>, first_layer_keeps_input: bool) -> Self {
        let mut pass = Self::new(call);
        let table = pass.parameter(call.model.token_table());
        let (embeddings, first_input) = pass.embed(table);
        let mut held = pass.shared_by_layers();
        let shared = held.len();
        if embeddings != first_input || !first_layer_keeps_input {
            held.push(embeddings);
        }

        let tape = &mut pass.tape;
        tape.enter(Stage::Head);
        tape.module = "last layer";
        let hidden = tape.after_layers(first_input, call.is_training());
        let normed = pass.norm(call.model.final_norm(), hidden);
        held.iter().for_each(|&var| pass.tape.hold(var));

        let logits = pass.logits(table, normed);
        if call.is_training() {
            // A checkpointed layer keeps its arguments. Any other saves the rotary tables.
            for &var in &held[..shared] {
                if call.is_checkpointing() || pass.tape.tensor(var).name.module == "rotary" {
                    pass.tape.keep(var, Stage::LayersBackward.start());
                }
            }
            // Embeddings that were made to need a gradient are a leaf, which the graph holds.
            if call.lora().is_some() && call.is_checkpointing() && held.len() > shared {
                pass.tape.keep(embeddings, Stage::Done.end());
            }
            let loss = pass.loss(logits);
            pass.tape.hold(normed);
            pass.tape.enter(Stage::HeadBackward);
            pass.tape.backward(loss, Stage::HeadBackward.start(), false);
        }
        pass
    }

    /// The tokens' embeddings, and what the first layer is given.
    fn embed(&mut self, table: Var) -> (Var, Var) {
        let (call, embedding) = (self.call, self.call.model.embedding);
        self.tape.module = "embed_tokens";
        let mut embeddings = self.tape.lookup(table, call.tokens());
        if embedding.scaled {
            embeddings = self.tape.map("output, scaled", embeddings);
        }
        if call.first_input_needs_grad() {
            self.tape.require_grad(embeddings);
        }
        let mut x = embeddings;
        if let Some(positions) = call.model.position_table() {
            self.tape.module = positions.name.module;
            let table = self.parameter(positions);
            let positions =
                self.tape.lookup(table, Axis::Tokens.of(call.position_rows() * call.seq));
            x = self.tape.add("added to the tokens", x, positions);
            self.tape.keep(positions, Stage::Waiting.start());
        }
        if let Some(remainder) = call.model.remainder_weight() {
            let remainder = self.parameter(remainder);
            x = self.tape.add_bias(x, remainder);
            embeddings = x;
        }
        (embeddings, self.dropout_if(embedding.dropout, x))
    }

    /// Masks and rotary tables: one of each for the windowed layers and for the full ones.
    fn shared_by_layers(&mut self) -> Vec<Var> {
        let (tape, call) = (&mut self.tape, self.call);
        let mut shared = Vec::with_capacity(8);
        let attentions = || call.model.layers.kinds().iter().map(|layer| &layer.attention);
        let mut has_rotary = false;
        for (windowed, part) in [(false, "for full layers"), (true, "for windowed layers")] {
            let attention = attentions().find(|attention| attention.window.is_some() == windowed);
            tape.module = "mask";
            if call.kernel == Kernel::Eager
                && (attention.is_some() || call.model.embedding.tables_per_kind)
            {
                shared.push(tape.op(part, call.mask(call.batch), call.dtype).done());
            }
            let Some(attention) = attention else { continue };
            if call.sdpa_needs_mask(attention) {
                shared.push(tape.op(part, call.mask(call.position_rows()), Dtype::Bool).done());
            }
            if attention.rotary_dim > 0 && (!has_rotary || call.model.embedding.tables_per_kind) {
                tape.module = "rotary";
                let tokens = Axis::Tokens.of(call.position_rows() * call.seq);
                let shape = Shape::new(&[tokens, Axis::HeadDim.of(attention.rotary_dim)]);
                let tables = tape.op("cosines and sines", shape, call.dtype).done();
                tape.tensor_mut(tables).copies = 2;
                shared.push(tables);
                has_rotary = true;
            }
        }
        shared
    }

    fn logits(&mut self, table: Var, hidden: Var) -> Var {
        let model = self.call.model;
        let matrix = model.output_matrix().map_or(table, |matrix| self.parameter(matrix));
        let tape = &mut self.tape;
        tape.module = "lm_head";
        let hidden = match self.call.is_training() {
            true => tape.autocast("input, cast", hidden),
            false => tape.view(hidden, tape.shape(hidden).with(0, Axis::Batch.of(self.call.batch))),
        };
        tape.category = Category::Logits;
        let logits = tape.linear("logits", hidden, matrix, Axis::Vocab.of(model.vocab));
        if model.logit_softcap { self.softcap(logits) } else { logits }
    }

    /// loss/loss_utils.py, `ForCausalLMLoss`
    fn loss(&mut self, logits: Var) -> Var {
        let tape = &mut self.tape;
        tape.module = "loss";
        let wide = tape.cast("logits in fp32", logits, Dtype::F32);
        let log_probabilities = tape.map_saving_output("log-softmax", wide);
        let loss = tape.nll_loss(log_probabilities);
        tape.hold(wide);
        tape.hold(logits);
        loss
    }
}

impl Call<'_> {
    /// `generate` passes positions and a padding mask for every sequence; training shares one row.
    fn position_rows(&self) -> u64 {
        if self.is_training() { 1 } else { self.batch }
    }
}
