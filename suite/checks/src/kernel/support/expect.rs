//! Expectations about error numbers, other threads and time.

use core::ffi::c_int;
use core::fmt::{self, Display};
use core::time::Duration;

use faultpad_core::platform;
use faultpad_core::{Observed, Outcome, PATIENCE, Waited, Worker, wait_until};

use super::{Scene, SeqCst, counter};
use crate::shown::Code;

/// A timeout that is meant to run out.
pub const MOMENT: Duration = Duration::from_millis(2);
pub const MOMENT_IN_MICROSECONDS: u32 = MOMENT.as_micros() as u32;

/// A deadline that is not. It is shorter than the whole check's, so that the detail names the step.
pub const SOON: Duration = PATIENCE.saturating_sub(Duration::from_millis(500));

/// Turns -1 into the calling thread's `errno`. It stays -1 if that is 0, which would mean success.
pub fn or_errno(result: c_int) -> c_int {
    let errno = || Some(platform::errno());
    if result == -1 { errno().filter(|&errno| errno != 0).unwrap_or(-1) } else { result }
}

/// Makes a call, and ends the check unless it returns 0.
macro_rules! must {
    ($probe:ident, $function:ident($($arguments:tt)*)) => {
        $probe.completes(stringify!($function), || $function($($arguments)*))?
    };
}
pub(crate) use must;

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

impl Scene<'_> {
    /// For calls that return 0 or an error number.
    pub fn status(&self, what: impl Display, seen: c_int, wanted: c_int) -> Outcome {
        self.equal(what, Code(seen), Code(wanted))
    }

    /// For calls that return 0 on success, whichever way they report an error.
    pub fn completes(&self, what: &str, call: impl FnOnce() -> c_int) -> Outcome {
        self.status(what, self.succeeds(what, call)?, 0)
    }

    /// Gives the call's result, unless that is -1.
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

    /// The call must return -1 and set `errno`.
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

    /// Gives the result of a call that must take a [`MOMENT`] or longer.
    pub fn takes_a_moment<T>(&self, what: &str, call: impl FnOnce() -> T) -> Outcome<T> {
        let start = platform::now();
        let result = call();
        let elapsed = platform::now().saturating_sub(start);
        self.measure("elapsed", elapsed.as_micros() as u64, "us");
        // The platform may time the call by a coarser clock than ours.
        if elapsed < MOMENT / 2 {
            return self
                .fail(format_args!("{what}: wanted it to last {MOMENT:?}, saw it end early"));
        }
        Ok(result)
    }

    /// Waits for something that another thread should bring about.
    pub fn eventually(&self, what: &str, condition: impl FnMut() -> bool) -> Outcome {
        self.equal(format_args!("within {SOON:?}, {what}"), wait_until(SOON, condition), true)
    }

    /// Gives the result of a call on another thread.
    ///
    /// # Safety
    ///
    /// As for [`Probe::worker`](faultpad_core::Probe::worker).
    pub unsafe fn elsewhere<T: Copy + Send>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<T> {
        // SAFETY: the caller's promise.
        unsafe { self.worker(call) }?.returns_within(SOON)
    }

    /// Starts a call on another thread, and sees that it does not return by itself.
    ///
    /// # Safety
    ///
    /// As for [`Probe::worker`](faultpad_core::Probe::worker).
    pub unsafe fn blocks<T: Copy + Send>(
        &self,
        what: &str,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<Worker<'_, T>> {
        let begun = counter();
        // SAFETY: the caller's promise.
        let worker = unsafe { self.worker(move || (begun.store(1, SeqCst), call()).1) }?;
        // On a busy machine, a thread that has yet to run would look blocked.
        self.eventually("the other thread has started", || begun.load(SeqCst) == 1)?;
        self.still_blocks(what, &worker)?;
        Ok(worker)
    }

    pub fn still_blocks<T: Copy>(&self, what: &str, worker: &Worker<'_, T>) -> Outcome {
        match worker.wait(MOMENT)? {
            Waited::Blocked => Ok(()),
            _ => self.fail(format_args!("{what}: wanted it to block, saw it return")),
        }
    }

    /// A blocked call must now return this status.
    pub fn released(&self, what: &str, worker: &Worker<'_, c_int>, wanted: c_int) -> Outcome {
        match worker.wait(SOON)? {
            Waited::Returned(status) => self.status(what, status, wanted),
            _ => self.fail(format_args!("{what}: wanted it to return, saw it still blocked")),
        }
    }
}
