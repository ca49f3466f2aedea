use super::Bytes;

/// How a tensor's elements are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    F32,
    F16,
    Bf16,
    F8,
    I64,
    I32,
    I8,
    I4,
    /// Any other number of bits.
    Bits(u8),
    /// Two of every four 16-bit values, and two bits for the place of each.
    Sparse16,
    Bool,
    /// A buffer that is counted in bytes.
    Byte,
}

impl Dtype {
    /// The name, and how many elements take how many bytes.
    const fn facts(self) -> (&'static str, u64, u64) {
        match self {
            Self::F32 => ("fp32", 1, 4),
            Self::F16 => ("fp16", 1, 2),
            Self::Bf16 => ("bf16", 1, 2),
            Self::F8 => ("fp8", 1, 1),
            Self::I64 => ("int64", 1, 8),
            Self::I32 => ("int32", 1, 4),
            Self::I8 => ("int8", 1, 1),
            Self::I4 => ("4-bit", 2, 1),
            Self::Bits(bits) => ("packed", 8, bits as u64),
            Self::Sparse16 => ("2:4 sparse", 8, 9),
            Self::Bool => ("bool", 1, 1),
            Self::Byte => ("byte", 1, 1),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn size(self, elements: u64) -> Bytes {
        match self.facts() {
            (_, 1, bytes) => Bytes(elements) * bytes,
            (_, block, bytes) => Bytes((Bytes(elements) * bytes).0.div_ceil(block)),
        }
    }

    /// What one element takes, for a formula: `2 B`, `1/2 B`.
    pub fn per_element(self) -> String {
        match self.facts() {
            (_, 1, bytes) => format!("{bytes} B"),
            (_, block, bytes) => format!("{bytes}/{block} B"),
        }
    }

    /// The result's type when PyTorch combines two floating-point tensors.
    pub fn promote(self, other: Self) -> Self {
        if self == other { self } else { Self::F32 }
    }
}
