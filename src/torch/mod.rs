//! A model of PyTorch that computes no values, only which tensors exist and when.
//!
//! Code written against a [`Tape`] reads like the `forward` that it mirrors. Each operation
//! records what it allocates and what autograd saves. [`Tape::backward`] then walks the record in
//! reverse, as autograd does. A tensor lives until its last use.

mod backward;
mod ops;

use crate::ledger::{At, Category, Form, Name, Shape, Stage, Tensor};
use crate::units::Dtype;

/// A tensor on a tape, or a view of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(u16);

#[derive(Clone)]
pub struct Tape {
    tensors: Vec<Tensor>,
    /// Autograd's side of each tensor.
    values: Vec<Value>,
    nodes: Vec<Node>,
    now: At,
    /// Names the tensors made from here on.
    pub module: &'static str,
    pub category: Category,
    /// The type that matrix products run in, under autocast.
    pub autocast: Option<Dtype>,
    /// A linear layer saves its input even where its weight is frozen.
    pub saves_every_input: bool,
}

#[derive(Clone, Copy)]
struct Value {
    /// The tensor that owns the memory: itself, unless it is a view.
    storage: Var,
    needs_grad: bool,
    grad: Option<Var>,
    /// Its gradient is no view and nothing else holds it, so more can be added in place.
    owns_grad: bool,
    /// Selective checkpointing keeps it rather than compute it again.
    is_costly: bool,
}

/// How an operation's backward pass comes by the gradient of an input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grad {
    /// A new tensor of the input's shape and type.
    New,
    /// The same, but handed on as a view, as the result of a matrix product is.
    NewView,
    /// Made in the output's shape and type, then summed or cast to the input's.
    Elementwise,
    /// The output's own gradient, cast if need be.
    Through,
    /// One that the forward pass has already worked out.
    Made(Var),
}

/// What a checkpointed layer computes again before its backward pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recompute {
    Nothing,
    AllButCostly,
    All,
}

/// Memory that an operation needs only while it runs.
#[derive(Clone, Copy)]
pub struct Scratch {
    pub like: Var,
    pub copies: u32,
}

#[derive(Clone, Copy)]
struct Node {
    output: Var,
    /// How many tensors, from `output` on, are results.
    outputs: u16,
    at: At,
    inputs: [Option<(Var, Grad)>; 3],
    saved: [Option<Var>; 6],
    scratch: [Option<Scratch>; 3],
    /// Stands for the layers, which have tapes of their own.
    is_layers: bool,
}

/// An operation being recorded. Without an input that needs a gradient, nothing is saved.
pub struct Op<'a> {
    tape: &'a mut Tape,
    node: Node,
    inputs: usize,
    saved: usize,
}

impl Tape {
    pub fn new(autocast: Option<Dtype>) -> Self {
        Self {
            tensors: Vec::with_capacity(512),
            values: Vec::with_capacity(384),
            nodes: Vec::with_capacity(64),
            now: Stage::Forward.start(),
            module: "",
            category: Category::Activations,
            autocast,
            saves_every_input: false,
        }
    }

    pub fn into_tensors(self) -> Vec<Tensor> {
        self.tensors
    }

    pub fn enter(&mut self, stage: Stage) {
        self.now = stage.start();
    }

    pub fn now(&self) -> At {
        self.now
    }

    pub fn tensor(&self, var: Var) -> &Tensor {
        &self.tensors[usize::from(var.0)]
    }

    pub fn tensor_mut(&mut self, var: Var) -> &mut Tensor {
        &mut self.tensors[usize::from(var.0)]
    }

    pub fn shape(&self, var: Var) -> Shape {
        self.tensor(var).shape
    }

    pub fn dtype(&self, var: Var) -> Dtype {
        self.tensor(var).dtype
    }

    pub fn needs_grad(&self, var: Var) -> bool {
        self.value(var).needs_grad
    }

    /// The gradient that the backward pass left for a leaf.
    pub fn grad(&self, leaf: Var) -> Option<Var> {
        self.value(leaf).grad
    }

    /// Adds a tensor that no recorded operation makes.
    pub fn leaf(&mut self, tensor: Tensor, needs_grad: bool) -> Var {
        let var = Var(self.tensors.len() as u16);
        self.tensors.push(tensor);
        self.values.push(Value {
            storage: var,
            needs_grad,
            grad: None,
            owns_grad: false,
            is_costly: false,
        });
        var
    }

    /// Allocates a tensor within the current operation.
    pub fn allocate(&mut self, part: &'static str, shape: Shape, dtype: Dtype) -> Var {
        let (name, category, now) = (Name::new(self.module, part), self.category, self.now);
        self.leaf(Tensor { name, category, shape, dtype, copies: 1, born: now, last: now }, false)
    }

    /// A tensor that another block, or nothing, holds: only its shape and type matter here.
    pub fn borrowed(&mut self, part: &'static str, shape: Shape, dtype: Dtype) -> Var {
        let var = self.allocate(part, shape, dtype);
        self.tensor_mut(var).copies = 0;
        var
    }

    pub fn require_grad(&mut self, var: Var) {
        self.value_mut(var).needs_grad = true;
    }

    /// Begins an operation with one new tensor as its result.
    pub fn op(&mut self, part: &'static str, shape: Shape, dtype: Dtype) -> Op<'_> {
        self.now.tick += 1;
        let output = self.allocate(part, shape, dtype);
        Op::new(self, output)
    }

    /// Begins an operation whose result is like `x`.
    pub fn op_like(&mut self, part: &'static str, x: Var) -> Op<'_> {
        self.op(part, self.shape(x), self.dtype(x))
    }

    /// Begins an operation whose result shares the memory of `x`.
    pub fn view_op(&mut self, x: Var, shape: Shape) -> Op<'_> {
        let output = self.leaf(Tensor { shape, copies: 0, ..*self.tensor(x) }, false);
        self.value_mut(output).storage = self.value(x).storage;
        Op::new(self, output)
    }

    /// What the layers make of `input`. They have tapes of their own, and this tape's backward
    /// pass waits here for theirs.
    pub fn after_layers(&mut self, input: Var, training: bool) -> Var {
        let needs_grad = self.needs_grad(input);
        let mut op = self.op_like("output", input);
        op.node.inputs[0] = needs_grad.then_some((input, Grad::New));
        op.node.is_layers = training;
        op.done()
    }

    /// Has the backward pass of the operation just done allocate one tensor like each of these.
    pub fn add_backward_scratch(&mut self, like: [Var; 3]) {
        if let Some(node) = self.nodes.last_mut().filter(|node| node.at == self.now) {
            node.scratch = like.map(|like| Some(Scratch { like, copies: 1 }));
        }
    }

    /// Where the record stands, for [`Self::forget_since`].
    pub fn mark(&self) -> usize {
        self.nodes.len()
    }

    /// As if the operations since the mark had run under `no_grad`.
    pub fn forget_since(&mut self, mark: usize) {
        self.nodes.truncate(mark);
    }

    /// As if no operation had run.
    pub fn forget_all_but_leaves(&mut self) {
        self.nodes.clear();
        self.tensors.iter_mut().for_each(|tensor| tensor.copies = 0);
    }

    /// Marks the result of a linear layer or of fused attention.
    pub fn costly(&mut self, var: Var) -> Var {
        self.value_mut(var).is_costly = true;
        var
    }

    /// The tensor that owns the memory of a view.
    pub fn storage(&self, var: Var) -> Var {
        self.value(var).storage
    }

    /// Notes that a Python variable still refers to the tensor.
    pub fn hold(&mut self, var: Var) {
        self.keep(var, self.now);
    }

    pub fn keep(&mut self, var: Var, until: At) {
        let storage = self.tensor_mut(self.value(var).storage);
        storage.last = storage.last.max(until);
    }

    fn value(&self, var: Var) -> &Value {
        &self.values[usize::from(var.0)]
    }

    fn value_mut(&mut self, var: Var) -> &mut Value {
        &mut self.values[usize::from(var.0)]
    }

    /// New tensors like `var`, live for this instant until something holds them.
    fn twin(&mut self, var: Var, form: Form, copies: u32) -> Var {
        let like = self.tensor(var);
        let (name, now) = (like.name.as_form(form), self.now);
        self.leaf(Tensor { name, copies, born: now, last: now, ..*like }, false)
    }
}

impl<'a> Op<'a> {
    fn new(tape: &'a mut Tape, output: Var) -> Self {
        let (at, inputs, saved) = (tape.now, [None; 3], [None; 6]);
        let node =
            Node { output, outputs: 1, at, inputs, saved, scratch: [None; 3], is_layers: false };
        Self { tape, node, inputs: 0, saved: 0 }
    }

    pub fn output(&self) -> Var {
        self.node.output
    }

    pub fn reads(&mut self, x: Var, grad: Grad) -> &mut Self {
        self.tape.hold(x);
        if self.tape.needs_grad(x) {
            self.node.inputs[self.inputs] = Some((x, grad));
            self.inputs += 1;
        }
        self
    }

    /// For an operation that runs its own backward pass as it goes.
    pub fn reads_with_gradient_made(&mut self, x: Var) -> &mut Self {
        let gradient = self.tape.twin(x, Form::Gradient, self.tape.needs_grad(x).into());
        self.reads(x, Grad::Made(gradient))
    }

    pub fn saves(&mut self, x: Var) -> &mut Self {
        self.tape.hold(x);
        self.node.saved[self.saved] = Some(x);
        self.saved += 1;
        self
    }

    /// Saves `x` only if `other` needs a gradient, as each side of a product does.
    pub fn saves_for(&mut self, x: Var, other: Var) -> &mut Self {
        if self.tape.needs_grad(other) { self.saves(x) } else { self }
    }

    /// See [`Tape::costly`]. Call it before anything else allocates.
    pub fn costly(&mut self) -> &mut Self {
        self.tape.value_mut(self.node.output).is_costly = true;
        self
    }

    pub fn saves_output(&mut self) -> &mut Self {
        self.saves(self.node.output)
    }

    /// Allocates further results that only the backward pass reads.
    pub fn saves_new(
        &mut self,
        part: &'static str,
        shape: Shape,
        dtype: Dtype,
        copies: u32,
    ) -> &mut Self {
        let extra = self.tape.allocate(part, shape, dtype);
        self.tape.tensor_mut(extra).copies = copies;
        self.tape.value_mut(extra).is_costly = self.tape.value(self.node.output).is_costly;
        self.saves(extra)
    }

    pub fn scratch_new(
        &mut self,
        part: &'static str,
        shape: Shape,
        dtype: Dtype,
        copies: u32,
    ) -> &mut Self {
        let scratch = self.tape.allocate(part, shape, dtype);
        self.tape.tensor_mut(scratch).copies = copies;
        self
    }

    /// Adds another view of `x` to the results. Call it before anything else allocates.
    fn and_view(&mut self, x: Var, shape: Shape) -> Var {
        self.node.outputs += 1;
        self.tape.view_op(x, shape).output()
    }

    pub fn scratch(&mut self, like: Var, copies: u32) -> &mut Self {
        self.tape.twin(like, Form::Scratch, copies);
        self
    }

    pub fn backward_scratch(&mut self, like: Var, copies: u32) -> &mut Self {
        self.node.scratch[0] = Some(Scratch { like, copies });
        self
    }

    pub fn done(&mut self) -> Var {
        if self.inputs > 0 || self.node.is_layers {
            let Node { output, outputs, .. } = self.node;
            (0..outputs).for_each(|index| self.tape.require_grad(Var(output.0 + index)));
            self.tape.nodes.push(self.node);
        }
        self.node.output
    }
}
