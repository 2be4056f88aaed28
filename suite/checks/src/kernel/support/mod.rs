//! What the kernel's sections share.

mod expect;
mod locks;
mod objects;
mod scene;

pub use core::ffi::{CStr, c_char, c_int, c_long, c_uint};
pub use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
pub use core::time::Duration;

pub use faultpad_core::Provenance::{Assumed, Derived, Implementations, Spec};
pub use faultpad_core::abi::{Abi, LARGEST_PAGE_SIZE};
pub use faultpad_core::{ABI, Check, Outcome, Section, functions, peek, poke};

pub use crate::shown::sce_error;
pub(crate) use expect::must;
pub use expect::{MOMENT, MOMENT_IN_MICROSECONDS, SOON, or_errno};
pub use locks::{
    Method, excludes, held_until, initialised, keeps, tried_elsewhere, waits_for_unlock, while_held,
};
pub use objects::{
    Opaque, Timespec, address_of, counter, faults, field_in, lasting, lasting_copy, opaque,
    stack_address,
};
pub use scene::{Scene, check};

/// Far above any limit on open files.
pub const NO_DESCRIPTOR: c_int = 0x3FFF_FFFF;
