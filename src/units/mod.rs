//! Sizes, counts and number formats: how they are typed, computed with and printed.

mod bytes;
pub mod count;
mod dtype;

pub use bytes::{Bytes, Unit};
pub use dtype::Dtype;
