//! C objects and addresses that a check shares with the platform.

use core::ptr;
use core::time::Duration;

/// `struct timespec`, which is the same on every 64-bit platform.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timespec {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Timespec {
    /// A time whose nanoseconds are one past their range.
    pub const MALFORMED: Self = Self { seconds: 0, nanoseconds: 1_000_000_000 };

    /// A deadline that has passed.
    pub const LONG_AGO: Self = Self { seconds: 1, nanoseconds: 0 };

    pub fn of(duration: Duration) -> Self {
        Self::default().plus(duration)
    }

    pub fn plus(self, duration: Duration) -> Self {
        let nanoseconds = self.nanoseconds.saturating_add(duration.as_nanos() as i64);
        let seconds = self.seconds.saturating_add(nanoseconds / 1_000_000_000);
        Self { seconds, nanoseconds: nanoseconds % 1_000_000_000 }
    }
}

/// Whether an access faults. The check must need the guard.
///
/// # Safety
///
/// As for [`faultpad_core::catch`].
pub unsafe fn faults<T>(access: impl FnOnce() -> T) -> bool {
    // SAFETY: `access` keeps the contract of `catch`.
    unsafe { faultpad_core::catch(access) }.is_err()
}

/// An address that C may hand back.
pub fn address_of<T>(value: &T) -> usize {
    ptr::from_ref(value).expose_provenance()
}

/// Where the caller's stack is.
#[inline(never)]
pub fn stack_address() -> usize {
    let local = 0u8;
    address_of(core::hint::black_box(&local))
}
