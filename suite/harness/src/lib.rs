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
//! This is the crate that a suite depends on. It holds `faultpad-core`, which runs checks on any
//! platform with no allocator, and with the feature `host` (the default) also `faultpad-runner`,
//! which supervises them on Linux. An eboot uses the feature `ps4`, and a [`Port`] neither.

#![no_std]

pub use faultpad_core::*;
#[cfg(feature = "host")]
pub use faultpad_runner::{Options, main, run_with, test_main};
