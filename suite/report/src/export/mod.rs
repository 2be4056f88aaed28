//! A run in the formats that other tools read.

mod cases;
mod json;
mod junit;

pub(crate) use json::seconds;
pub use json::write_json;
pub use junit::{write_junit, write_junit_of_diff};
