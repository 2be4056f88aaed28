//! What the kernel's sections share.

mod expect;
mod objects;
mod scene;

pub use core::ffi::{CStr, c_char, c_int, c_long, c_uint};
pub use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
pub use core::time::Duration;

pub use faultpad_harness::Provenance::{Assumed, Derived, Implementations, Spec};
pub use faultpad_harness::{ABI, Check, Outcome, Section, functions};

pub(crate) use expect::must;
pub use expect::{MOMENT, MOMENT_IN_MICROSECONDS, SOON, or_errno, sce_error};
pub use objects::{Opaque, Timespec, counter, faults, lasting, opaque, peek, poke};
pub use scene::{Scene, check};

/// Far above any limit on open files.
pub const NO_DESCRIPTOR: c_int = 0x3FFF_FFFF;
