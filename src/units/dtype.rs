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
    /// The name, and the bits of an element.
    const fn facts(self) -> (&'static str, u64) {
        match self {
            Self::F32 => ("fp32", 32),
            Self::F16 => ("fp16", 16),
            Self::Bf16 => ("bf16", 16),
            Self::F8 => ("fp8", 8),
            Self::I64 => ("int64", 64),
            Self::I32 => ("int32", 32),
            Self::I8 => ("int8", 8),
            Self::I4 => ("4-bit", 4),
            Self::Bits(bits) => ("packed", bits as u64),
            Self::Sparse16 => ("2:4 sparse", 9),
            Self::Bool => ("bool", 8),
            Self::Byte => ("byte", 8),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn size(self, elements: u64) -> Bytes {
        // Clamped far beyond `Bytes::LIMIT`, so that the product cannot overflow.
        Bytes((elements.min(1 << 57) * self.facts().1).div_ceil(8))
    }

    /// What one element takes, for a formula: `2 B`, `1/2 B`.
    pub fn per_element(self) -> String {
        match self.facts().1 {
            4 => "1/2 B".to_owned(),
            bits if bits % 8 == 0 => format!("{} B", bits / 8),
            bits => format!("{bits}/8 B"),
        }
    }

    /// The result's type when PyTorch combines two floating-point tensors.
    pub fn promote(self, other: Self) -> Self {
        if self == other { self } else { Self::F32 }
    }
}
