//! The traits that a platform implements to run faultpad, and the types that cross them.
//!
//! ```
//! use faultpad_hal::{Cause, Fault, Signal};
//!
//! // A backend translates its own numbers and structs into these.
//! let fault = Fault::new(Signal::Segv, Cause::Read, Some(0), Some(0x4010));
//! assert_eq!(fault.to_string(), "SIGSEGV reading 0x0 at pc 0x4010");
//! ```
//!
//! [`FaultPlatform`] is all that the guard needs. [`ProbePlatform`] adds what running checks needs.
//! Policy lives in the `faultpad` crate; a backend only translates. There is no allocator here.

#![no_std]

mod fault;
pub mod jump;
mod memory_functions;
mod pad;
mod platform;
mod probe;
mod signal;
mod symbol;

pub use fault::{Cause, Fault};
pub use pad::{Pad, PadState, Pads};
pub use platform::{Action, FaultPlatform, Interruption, PlatformError, StrayPolicy};
pub use probe::{Access, Location, ProbePlatform, ThreadEntry, WriteError};
pub use signal::{Signal, Signals};
pub use symbol::{Binding, Symbol, is_callable};
