//! What the kernel's sections share.

pub mod attributes;
pub mod child;
mod locks;
mod objects;
pub mod steps;
pub mod waits;

pub use core::ffi::{CStr, c_char, c_int, c_long, c_uint};
pub use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
pub use core::time::Duration;

pub use faultpad_core::Provenance::{Assumed, Derived, Implementations, Spec};
pub use faultpad_core::abi::{Abi, LARGEST_PAGE_SIZE};
pub use faultpad_core::{
    ABI, Check, MOMENT, Opaque, Outcome, PATIENCE, Probe, Section, functions, must, or_errno, peek,
    poke, sce_error,
};

pub use crate::platforms::*;
pub(crate) use crate::runtime::joined;
pub use crate::spellings::*;
pub use locks::{
    Method, created, excludes, held_until, initialised, is_made_again, keeps, tried_elsewhere,
    undone, waits_for_unlock, while_held,
};
pub use objects::{Timespec, address_of, faults, stack_address};

/// The name that a console's `sce` calls give to a new object.
pub const OBJECT_NAME: *const c_char = c"faultpad".as_ptr();

pub const MOMENT_IN_MICROSECONDS: u32 = MOMENT.as_micros() as u32;

/// A timeout for the platform that is not meant to run out, even if the run is paused. The harness's
/// own deadlines catch a call that hangs.
pub const AGES: Duration = Duration::from_secs(2000);

/// Far above any limit on open files.
pub const NO_DESCRIPTOR: c_int = 0x3FFF_FFFF;
