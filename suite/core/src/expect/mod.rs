//! Expectations that report both what was wanted and what was seen.

mod errors;
mod threads;
mod values;

pub use errors::{Code, or_errno, sce_error};
pub use values::{Bytes, Observed};
