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
//! | Trait | What a port gives with it |
//! |---|---|
//! | [`FaultPlatform`] | The four primitives: sigaction, mask, jump and thread-exit |
//! | [`Trap`] | The meaning of one delivered signal |
//! | [`Threads`] | A place for each thread's pads |
//! | [`ProbePlatform`] | What running checks needs. The guard does not use it |
//!
//! Policy lives in the `faultpad` crate, and a backend only translates. There is no allocator here.

#![no_std]

mod action;
mod fault;
pub mod jump;
mod memory_functions;
mod pad;
mod pads;
mod platform;
mod probe;
mod registers;
mod sanitizers;
mod signal;
mod symbol;
mod threads;
mod trap;

pub use action::{Action, ActionFlags, FlagValues, Mask};
pub use fault::{Cause, Fault};
pub use pad::{Pad, PadState};
pub use pads::{Link, Pads, Stack};
pub use platform::{FaultPlatform, PlatformError, StrayPolicy};
pub use probe::{Access, Location, ProbePlatform, ThreadEntry, WriteError};
pub use registers::Registers;
pub use sanitizers::{AddressSanitizer, ThreadSanitizer};
pub use signal::{Signal, Signals};
pub use symbol::{Binding, Symbol, is_callable};
pub use threads::Threads;
pub use trap::{Origin, Receiver, Trap};
