//! What the C runtime provides.

pub mod allocation;
pub mod calendar;
pub mod conversion;
pub mod formatting;
pub mod math;
pub mod sorting;
pub mod strings;
pub mod sweep;
