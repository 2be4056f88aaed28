//! The portable part of faultpad's test harness: declaring checks, and running them under the guard.
//!
//! ```
//! use faultpad_core::{Check, OWN_CODE, Provenance::Assumed, Section, Suite};
//!
//! // SAFETY: the body owns nothing.
//! static SUMS: Section = Section::new("010-sums", "Sums", "Small numbers", unsafe {
//!     &[Check::new("two-and-two", &OWN_CODE, Assumed, |probe| probe.equal("the sum", 2 + 2, 4))]
//! });
//! static SUITE: Suite = Suite::new("example", &[&SUMS]);
//!
//! # #[cfg(feature = "host")]
//! assert_eq!(faultpad_core::run_words(&SUITE, ["--self-test"].into_iter()), 0);
//! ```
//!
//! It needs no standard library and no allocator, and runs on any [`Port`]. Suites depend on
//! `faultpad-harness`, which has all of this and a supervisor too.

#![no_std]
#![allow(clippy::result_large_err)] // an error carries its id, with no allocator to box it

#[cfg(feature = "std")]
extern crate std;

pub mod abi;
mod check;
#[cfg(feature = "ps4")]
mod eboot;
mod expect;
mod function;
#[doc(hidden)]
pub mod hooks;
mod mapping;
#[doc(hidden)]
pub mod plan;
pub mod platform;
mod provoke;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod running;
#[doc(hidden)]
pub mod scratch;
mod self_test;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod snapshot;
mod spelling;
mod stub;
pub mod sweep;
mod text;
#[doc(hidden)]
pub mod valgrind;
#[doc(hidden)]
pub mod words;

pub use abi::ABI;
pub use check::{Check, Platforms, Rows, Section, Suite, Table};
pub use expect::{Bytes, Code, Observed, or_errno, sce_error};
pub use faultpad::{self, Cause, Fault, Signal, hal};
#[cfg(feature = "ps4")]
#[doc(hidden)]
pub use faultpad_ps4;
pub use faultpad_report::Provenance;
pub use function::{Function, OWN_CODE, Subject};
#[doc(hidden)]
pub use function::{declared_names, redirect_declared};
pub use mapping::Mapping;
pub use platform::{Port, catch};
pub use provoke::{peek, poke};
pub use running::{
    MOMENT, Opaque, Outcome, PATIENCE, Probe, ProcessEnd, Stop, Waited, Worker, fail_running_check,
    fail_with_panic, wait_until,
};
pub use spelling::{Alias, Spelling};
pub use words::run_words;
