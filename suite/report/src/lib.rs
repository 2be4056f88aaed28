//! Writes, reads, verifies and compares `OBS|` conformance reports.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use faultpad_report::{IoSink, CheckOutcome, Provenance, Status, Writer, read::Run};
//!
//! let mut log = b"an emulator's own chatter\n".to_vec();
//! let mut writer = Writer::new(IoSink(&mut log));
//! writer.attempt("035-libc/strlen", "libc", "strlen")?;
//! writer.result("035-libc/strlen", Status::Crash, Some(0xb), "SIGSEGV", Provenance::Spec)?;
//! writer.attempt("035-libc/qsort", "libc", "qsort")?;
//!
//! let run = Run::read(log.as_slice(), None)?;
//! let outcomes: Vec<_> = run.checks().map(|check| check.outcome).collect();
//! assert_eq!(outcomes, [CheckOutcome::Crash, CheckOutcome::Dangling]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | none | [`Writer`], [`filter`], [`gate`], [`id`], [`resume`] and [`signal`], with no `std` and no allocator |
//! | `std` (default) | `read`, `verify`, `diff`, `functions` and `pretty` |
//! | `views` | `compare` and `export` |

#![cfg_attr(not(feature = "std"), no_std)]

mod bytes;
pub mod filter;
mod frame;
pub mod gate;
pub mod id;
pub mod resume;
pub mod signal;
mod sink;
mod status;
mod writer;

#[cfg(feature = "views")]
pub mod compare;
#[cfg(feature = "std")]
pub mod diff;
#[cfg(feature = "views")]
pub mod export;
#[cfg(feature = "std")]
pub mod functions;
#[cfg(feature = "std")]
pub mod pretty;
#[cfg(feature = "std")]
pub mod read;
#[cfg(feature = "std")]
pub mod text;
#[cfg(feature = "std")]
pub mod verify;

pub use frame::Frame;
#[cfg(feature = "std")]
pub use sink::IoSink;
pub use sink::{Sink, SinkError, WriteError};
pub use status::{Absence, CheckOutcome, IncidentKind, Loss, Provenance, Status, Tally};
pub use writer::{MAX_RECORD, Writer};

/// The version of the format, the first field of `meta`.
pub const FORMAT_VERSION: u64 = 1;
