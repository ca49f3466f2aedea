//! Shapes whose dimensions know what they count, so that a size can be printed as its formula.

use std::fmt;

use crate::units::count;

/// What a dimension counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Batch,
    Seq,
    Tokens,
    Hidden,
    Mlp,
    Vocab,
    Positions,
    Heads,
    KvHeads,
    HeadDim,
    Query,
    KeyValue,
    Fused,
    Experts,
    TopK,
    Latent,
    Inner,
    State,
    Kernel,
    Chunk,
    Chunks,
    Streams,
    Rank,
    Rows,
    Blocks,
    Parameters,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    pub axis: Axis,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Unused places hold 1.
    sizes: [u64; Self::MAX_RANK],
    axes: [Axis; Self::MAX_RANK],
    rank: u8,
}

impl Axis {
    pub const fn of(self, size: u64) -> Dim {
        Dim { axis: self, size }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Batch => "batch",
            Self::Seq => "sequence",
            Self::Tokens => "tokens",
            Self::Hidden => "hidden",
            Self::Mlp => "MLP width",
            Self::Vocab => "vocabulary",
            Self::Positions => "positions",
            Self::Heads => "heads",
            Self::KvHeads => "KV heads",
            Self::HeadDim => "head width",
            Self::Query => "query width",
            Self::KeyValue => "KV width",
            Self::Fused => "fused width",
            Self::Experts => "experts",
            Self::TopK => "experts a token",
            Self::Latent => "latent width",
            Self::Inner => "inner width",
            Self::State => "state",
            Self::Kernel => "kernel",
            Self::Chunk => "chunk length",
            Self::Chunks => "chunks",
            Self::Streams => "streams",
            Self::Rank => "rank",
            Self::Rows => "rows",
            Self::Blocks => "blocks",
            Self::Parameters => "parameters",
            Self::Bytes => "bytes",
        }
    }
}

impl Shape {
    const MAX_RANK: usize = 4;
    const SCALAR: Self = Self { sizes: [1; 4], axes: [Axis::Rows; 4], rank: 0 };

    pub fn new(dims: &[Dim]) -> Self {
        dims.iter().fold(Self::SCALAR, |shape, &dim| shape.and(dim))
    }

    /// With one more dimension at the end.
    pub fn and(mut self, dim: Dim) -> Self {
        self.rank += 1;
        self.with_last(dim)
    }

    pub fn with(mut self, index: usize, dim: Dim) -> Self {
        (self.sizes[index], self.axes[index]) = (dim.size, dim.axis);
        self
    }

    pub fn with_last(self, dim: Dim) -> Self {
        self.with(self.rank() - 1, dim)
    }

    pub fn without_last(mut self) -> Self {
        self = self.with_last(Axis::Rows.of(1));
        self.rank -= 1;
        self
    }

    pub fn rank(&self) -> usize {
        self.rank.into()
    }

    pub fn dim(&self, index: usize) -> Dim {
        self.axes[index].of(self.sizes[index])
    }

    pub fn last(&self) -> Dim {
        self.dim(self.rank() - 1)
    }

    pub fn elements(&self) -> u64 {
        let [a, b, c, d] = self.sizes;
        // Checked multiplication is a slow library call in wasm, and small sizes cannot overflow.
        if (a | b | c | d) < 1 << 31 {
            let (left, right) = (a.wrapping_mul(b), c.wrapping_mul(d));
            if left.leading_zeros() + right.leading_zeros() >= 64 {
                return left.wrapping_mul(right);
            }
        }
        a.saturating_mul(b).saturating_mul(c).saturating_mul(d)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for index in 0..self.rank() {
            let Dim { axis, size } = self.dim(index);
            let times = if index == 0 { "" } else { " × " };
            write!(out, "{times}{} {}", count::grouped(size), axis.label())?;
        }
        Ok(())
    }
}
