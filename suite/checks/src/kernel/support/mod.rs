//! What the kernel's sections share.

mod locks;
mod objects;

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
#[allow(unused_imports)]
pub use crate::spellings::{LIB_SCE_POSIX, SCE, UNDERSCORE};
pub use locks::{
    Method, excludes, held_until, initialised, keeps, tried_elsewhere, waits_for_unlock, while_held,
};
pub use objects::{Timespec, address_of, faults, stack_address};

pub const MOMENT_IN_MICROSECONDS: u32 = MOMENT.as_micros() as u32;

/// A timeout for the platform that is not meant to run out, even if the run is paused. The harness's
/// own deadlines catch a call that hangs.
pub const AGES: Duration = Duration::from_secs(2000);

/// Far above any limit on open files.
pub const NO_DESCRIPTOR: c_int = 0x3FFF_FFFF;
