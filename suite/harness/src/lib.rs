//! A test harness that records a crash and runs on.
//!
//! ```
//! use std::ffi::c_char;
//! use faultpad_harness::{Check, Provenance::Spec, Section, Suite, functions};
//!
//! functions! {
//!     import "libSceLibcInternal" {
//!         fn strlen(text: *const c_char) -> usize;
//!     }
//! }
//!
//! // SAFETY: the bodies own nothing, and pass C strings.
//! static STRINGS: Section = Section::new("010-strings", "Strings", "Lengths", unsafe {
//!     &[Check::new("strlen-stops-at-nul", &strlen, Spec, |probe| {
//!         probe.equal("the length", strlen(c"four".as_ptr()), 4)
//!     })]
//! });
//! static SUITE: Suite = Suite::new("example", &[&STRINGS]);
//!
//! assert_eq!(faultpad_harness::run_words(&SUITE, ["--self-test"].into_iter()), 0);
//! ```
//!
//! The same code runs on both backends, with no allocator. The feature `host` (the default) or
//! `ps4` picks one; with neither, the crate is empty.

#![no_std]
#![cfg(any(feature = "host", feature = "ps4"))]
#![allow(clippy::result_large_err)] // an error carries its id, with no allocator to box it

#[cfg(feature = "host")]
extern crate std;

mod check;
mod expect;
mod function;
#[cfg(feature = "host")]
mod host;
mod index;
mod mapping;
mod plan;
mod probe;
mod provoke;
mod run;
mod self_test;
mod stage;
pub mod sweep;
mod text;
mod words;
mod worker;

pub use check::{Check, Rows, Section, Suite, Table};
pub use expect::Observed;
pub use faultpad::{self, Cause, Fault, Signal, hal};
pub use faultpad_report::Provenance;
pub use function::{Function, OWN_CODE, Subject};
#[cfg(feature = "host")]
pub use host::{Options, main, run_with, test_main};
pub use mapping::Mapping;
pub use probe::{Outcome, Probe, Stop};
pub use provoke::{peek, poke};
pub use stage::fail_with_panic;
pub use words::run_words;
pub use worker::{PATIENCE, Waited, Worker, wait_until};

use faultpad::Platform;
use hal::ProbePlatform;
use plan::{Extras, Plan, PlanError};
use run::{Launch, RunError, Start};

/// The platform's error numbers, flags and layouts.
pub const ABI: hal::abi::Abi = Platform::ABI;
