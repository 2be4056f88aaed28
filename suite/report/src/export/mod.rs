//! A run in the formats that other tools read.

mod json;
mod junit;

pub use json::write_json;
pub use junit::write_junit;
