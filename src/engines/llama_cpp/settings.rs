//! llama.cpp's flags.

use std::fmt;

use crate::choice::choices;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub release: Release,
    /// None is an imported GGUF's own tensors, or else what the precision suggests.
    pub quant: Option<Quant>,
    /// `-ctk` and `-ctv`.
    pub kv: CacheType,
    pub flash: bool,
    /// `-ub`, with `-b` at least as large.
    pub ubatch: u64,
    /// The output layer counts as one. None is all.
    pub ngl: Option<u64>,
    /// `-np`. The slots share the context.
    pub slots: u64,
    /// `--kv-unified`: one cache serves all slots.
    pub unified: bool,
    /// `--n-cpu-moe`: so many of the first layers keep their experts on the host.
    pub cpu_moe: u64,
}

/// A build's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u64);

macro_rules! quants {
    ($($name:ident = $id:literal, $base:literal;)+) => {
        choices! {
            /// `llama-quantize`'s mixes, from the largest to the smallest.
            #[allow(non_camel_case_types, reason = "llama.cpp's own names")]
            Quant { $($name = $id, $id;)+ }
        }

        impl Quant {
            /// ggml's id for the type of most tensors.
            pub(super) fn base(self) -> u8 {
                [$($base,)+][self as usize]
            }

            pub(super) fn formula(self) -> &'static str {
                [$(concat!("{} layers in ", $id),)+][self as usize]
            }
        }
    };
}

quants! {
    F32 = "F32", 0;
    BF16 = "BF16", 30;
    F16 = "F16", 1;
    Q8_0 = "Q8_0", 8;
    Q6_K = "Q6_K", 14;
    Q5_K_M = "Q5_K_M", 13;
    Q5_K_S = "Q5_K_S", 13;
    Q4_K_M = "Q4_K_M", 12;
    IQ4_NL = "IQ4_NL", 20;
    Q4_K_S = "Q4_K_S", 12;
    Q4_0 = "Q4_0", 2;
    MXFP4_MOE = "MXFP4_MOE", 39;
    IQ4_XS = "IQ4_XS", 23;
    Q3_K_L = "Q3_K_L", 11;
    Q3_K_M = "Q3_K_M", 11;
    IQ3_M = "IQ3_M", 21;
    Q3_K_S = "Q3_K_S", 11;
    Q2_K = "Q2_K", 10;
}

choices! {
    /// From the largest to the smallest.
    CacheType {
        F32 = "f32", "f32";
        Bf16 = "bf16", "bf16";
        F16 = "f16", "f16";
        Q8_0 = "q8_0", "q8_0";
        Q5_1 = "q5_1", "q5_1";
        Q5_0 = "q5_0", "q5_0";
        Q4_1 = "q4_1", "q4_1";
        Q4_0 = "q4_0", "q4_0";
        Iq4Nl = "iq4_nl", "iq4_nl";
    }
}

impl Settings {
    pub const DEFAULT: Self = Self {
        release: Release::MEASURED,
        quant: None,
        kv: CacheType::F16,
        flash: true,
        ubatch: 512,
        ngl: None,
        slots: 1,
        unified: false,
        cpu_moe: 0,
    };
}

impl Release {
    pub const MEASURED: Self = Self(9222);
    /// From about here the server reserves logits for its slots only, and the flash-attention
    /// mask is made in F16. Both changes lie between b9341 and b9518.
    pub const LEAN: Self = Self(9460);

    /// `b9222` or `9222`.
    pub fn parse(text: &str) -> Option<Self> {
        text.strip_prefix(['b', 'B']).unwrap_or(text).parse().ok().map(Self)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "b{}", self.0)
    }
}

impl CacheType {
    /// Its id in ggml.
    pub(super) fn ggml(self) -> u8 {
        [0, 30, 1, 8, 7, 6, 3, 2, 20][self as usize]
    }
}
