//! Expectations about statuses and `errno`.

use core::ffi::c_int;
use core::fmt::{self, Display};

use crate::{ABI, Observed, Outcome, Probe, platform};

const SCE_ERROR_BASE: c_int = 0x8002_0000_u32.cast_signed();

/// An error number as the console's `sce` calls return it.
pub const fn sce_error(number: c_int) -> c_int {
    SCE_ERROR_BASE + number
}

/// Turns -1 into the calling thread's `errno`. It stays -1 if that is 0, which would mean success.
pub fn or_errno(result: c_int) -> c_int {
    match (result, platform::errno()) {
        (-1, errno) if errno != 0 => errno,
        _ => result,
    }
}

/// Makes a call, and ends the check unless it returns 0: `must!(probe, pthread_mutex_lock(mutex))`.
#[macro_export]
macro_rules! must {
    ($probe:ident, $function:ident($($arguments:tt)*)) => {
        $probe.completes($function.name(), || $function($($arguments)*))?
    };
}

/// A returned status or an `errno`, shown with its name.
#[derive(Debug, PartialEq)]
pub struct Code(pub c_int);

impl Observed for Code {
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (ABI.error_name(self.0), ABI.error_name(self.0.wrapping_sub(SCE_ERROR_BASE))) {
            (Some(name), _) => write!(out, "{name} ({})", self.0),
            (_, Some(name)) => write!(out, "SCE_KERNEL_ERROR_{name} ({:#x})", self.0),
            _ => self.0.show(out),
        }
    }

    fn value(&self) -> Option<u64> {
        self.0.value()
    }
}

/// A result of -1, with its `errno`.
#[derive(Debug, PartialEq)]
struct Failure(Code);

impl Observed for Failure {
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("-1 with errno ").and_then(|()| self.0.show(out))
    }

    fn value(&self) -> Option<u64> {
        self.0.value()
    }
}

impl Probe {
    /// Compares the result of a call that returns 0 or an error number.
    pub fn status(&self, what: impl Display, seen: c_int, wanted: c_int) -> Outcome {
        self.equal(what, Code(seen), Code(wanted))
    }

    /// Fails unless `errno` is this error.
    pub fn errno_is(&self, wanted: c_int) -> Outcome {
        self.status("errno", self.errno(), wanted)
    }

    /// The call must return 0. It may report an error by returning it, or by -1 and `errno`.
    pub fn completes(&self, what: &str, call: impl FnOnce() -> c_int) -> Outcome {
        self.status(what, self.succeeds(what, call)?, 0)
    }

    /// Gives the call's result, and fails if that is -1.
    pub fn succeeds<T: From<i8> + PartialEq>(
        &self,
        what: &str,
        call: impl FnOnce() -> T,
    ) -> Outcome<T> {
        self.set_errno(0);
        self.succeeded(what, call(), self.errno())
    }

    /// Like [`succeeds`](Self::succeeds), for a call that has been made.
    pub fn succeeded<T: From<i8> + PartialEq>(
        &self,
        what: &str,
        result: T,
        errno: c_int,
    ) -> Outcome<T> {
        self.expect(result != T::from(-1), what, "success", Failure(Code(errno)))?;
        Ok(result)
    }

    /// The call must return -1 and set `errno` to `wanted`.
    pub fn refuses<T: From<i8> + Observed>(
        &self,
        what: &str,
        wanted: c_int,
        call: impl FnOnce() -> T,
    ) -> Outcome {
        self.set_errno(0);
        let (result, errno) = (call(), self.errno());
        self.equal(what, result, T::from(-1))?;
        self.status(format_args!("errno after {what}"), errno, wanted)
    }
}
