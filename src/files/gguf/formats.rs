//! ggml's number formats and llama.cpp's mixes of them, by their ids in version 0.19 of the `gguf`
//! Python package.

use crate::files::tensor::Format;

#[rustfmt::skip]
const FORMATS: [(u64, Format); 34] = [
    (0, ("F32", 1, 4)), (1, ("F16", 1, 2)), (28, ("F64", 1, 8)), (30, ("BF16", 1, 2)),
    (24, ("I8", 1, 1)), (25, ("I16", 1, 2)), (26, ("I32", 1, 4)), (27, ("I64", 1, 8)),
    (2, ("Q4_0", 32, 18)), (3, ("Q4_1", 32, 20)), (6, ("Q5_0", 32, 22)), (7, ("Q5_1", 32, 24)),
    (8, ("Q8_0", 32, 34)), (9, ("Q8_1", 32, 40)), (41, ("Q1_0", 128, 18)),
    (10, ("Q2_K", 256, 84)), (11, ("Q3_K", 256, 110)), (12, ("Q4_K", 256, 144)),
    (13, ("Q5_K", 256, 176)), (14, ("Q6_K", 256, 210)), (15, ("Q8_K", 256, 292)),
    (19, ("IQ1_S", 256, 50)), (29, ("IQ1_M", 256, 56)),
    (16, ("IQ2_XXS", 256, 66)), (17, ("IQ2_XS", 256, 74)), (22, ("IQ2_S", 256, 82)),
    (18, ("IQ3_XXS", 256, 98)), (21, ("IQ3_S", 256, 110)),
    (20, ("IQ4_NL", 32, 18)), (23, ("IQ4_XS", 256, 136)),
    (34, ("TQ1_0", 256, 54)), (35, ("TQ2_0", 256, 66)),
    (39, ("MXFP4", 32, 17)), (40, ("NVFP4", 64, 36)),
];

/// In the order of their ids. A dash is an id that was withdrawn.
const MIXES: &str = "F32 F16 Q4_0 Q4_1 - - - Q8_0 Q5_0 Q5_1 Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_K_S \
    Q4_K_M Q5_K_S Q5_K_M Q6_K IQ2_XXS IQ2_XS Q2_K_S IQ3_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ3_M IQ2_S \
    IQ2_M IQ4_XS IQ1_M BF16 - - - TQ1_0 TQ2_0 MXFP4_MOE NVFP4 Q1_0";

pub fn format(id: u64) -> Option<Format> {
    FORMATS.iter().find(|row| row.0 == id).map(|row| row.1)
}

pub fn mix(id: u64) -> Option<&'static str> {
    MIXES.split(' ').nth(id.try_into().ok()?).filter(|&name| name != "-")
}
