//! Runs a suite on Linux, in supervised processes. Suites use it through `faultpad-harness`.
//!
//! ```text
//! supervisor --- one for each job ---> server ---> a launch, which runs checks
//!      ^                                  `------> the next launch, forked ahead
//!      `------------- records, through shared memory -----------'
//! ```
//!
//! A server needs no standard library. It is either a fork of the supervisor, as under
//! [`main`], or another [`program`] that [`run_program`] starts.

#![cfg_attr(not(feature = "std"), no_std)]

mod c_library;
pub mod exit;
#[cfg(feature = "std")]
mod hosted;
mod process;
pub mod program;
mod server;
pub mod standalone;
#[doc(hidden)]
pub mod tools;

#[cfg(feature = "std")]
pub use faultpad_supervisor::Options;
#[cfg(feature = "std")]
pub use hosted::{main, run_program, run_with, supervise_if_asked, test_main};

/// The exit status of a run that could not be made, or not be written down.
const CANNOT_RUN: u8 = 2;
