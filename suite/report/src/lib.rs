//! Writes, reads, verifies and compares OBS conformance reports.

#![cfg_attr(not(feature = "std"), no_std)]

pub mod id;
mod sink;
mod status;
mod writer;

#[cfg(feature = "std")]
pub use sink::IoSink;
pub use sink::{Sink, SinkError, WriteError};
pub use status::{Loss, Provenance, Status, Tally};
pub use writer::{MAX_RECORD, Writer};

/// The version of the format, the first field of `meta`.
pub const FORMAT_VERSION: u64 = 1;
