//! faultpad's platform traits over the PS4's libkernel, with no libc, allocator, thread-local
//! storage or system call of its own.
//!
//! ```
//! use faultpad_hal::FaultPlatform;
//! use faultpad_ps4::Ps4;
//!
//! // Outside an eboot nothing is imported, so until `bind` hands over addresses the guard is absent.
//! assert_eq!(Ps4::resolve().unwrap_err().to_string(), "no working sigaction");
//! ```
//!
//! `faultpad build` compiles with `--cfg faultpad_eboot`, which adds the imports and what a program
//! needs in order to start. A freestanding C program has those already, and calls [`bind`].
//!
//! Nothing here has run on a console: `docs/ps4.md` says what has run where.

#![no_std]

mod abi;
mod action;
mod arguments;
mod builtins;
#[cfg(faultpad_eboot)]
#[doc(hidden)]
pub mod eboot;
mod entry;
pub mod files;
mod image;
mod import;
mod libkernel;
mod mask;
mod memory;
mod notification;
mod output;
mod platform;
mod probe;
mod registry;
mod stray;
mod symbol;
mod sys;
mod thread;
mod trap;

#[doc(hidden)]
pub use faultpad_hal as hal;
pub use image::{build_id, sdk_version};
pub use import::{Lookup, bind_lookup};
pub use libkernel::bind;
pub use notification::notify;
pub use trap::Trap;

/// The PS4, and emulators of it.
#[derive(Clone, Copy, Debug)]
pub struct Ps4;
