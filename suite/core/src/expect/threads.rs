//! Expectations about other threads and about time.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;

use crate::{MOMENT, Outcome, PATIENCE, Probe, Waited, Worker, platform, settings, wait_until};

impl Probe {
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

    /// Waits, with [`PATIENCE`], for something that another thread should bring about.
    pub fn eventually(&self, what: &str, condition: impl FnMut() -> bool) -> Outcome {
        let (deadline, happened) = (settings::scaled(PATIENCE), wait_until(PATIENCE, condition));
        self.equal(format_args!("within {deadline:?}, {what}"), happened, true)
    }

    /// Gives the result of a call on another thread.
    ///
    /// # Safety
    ///
    /// As for [`worker`](Self::worker).
    pub unsafe fn elsewhere<T: Copy + Send>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<T> {
        // SAFETY: `call` keeps the contract of `worker`.
        unsafe { self.worker(call) }?.returns_within(PATIENCE)
    }

    /// Starts a call on another thread, and sees that it does not return by itself.
    ///
    /// # Safety
    ///
    /// As for [`worker`](Self::worker).
    pub unsafe fn blocks<T: Copy + Send>(
        &self,
        what: &str,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<Worker<'_, T>> {
        let begun = self.counter();
        // SAFETY: the closure adds to `call` only a store to lasting memory.
        let worker = unsafe { self.worker(move || (begun.store(1, SeqCst), call()).1) }?;
        // On a busy machine, a thread that has yet to run would look blocked.
        self.eventually("the other thread has started", || begun.load(SeqCst) == 1)?;
        self.still_blocks(what, &worker)?;
        Ok(worker)
    }

    /// Fails if a worker returns within a [`MOMENT`].
    pub fn still_blocks<T: Copy>(&self, what: &str, worker: &Worker<'_, T>) -> Outcome {
        match worker.watch(MOMENT)? {
            Waited::Blocked => Ok(()),
            _ => self.fail(format_args!("{what}: wanted it to block, saw it return")),
        }
    }

    /// A blocked call must now return this status.
    pub fn released(&self, what: &str, worker: &Worker<'_, c_int>, wanted: c_int) -> Outcome {
        match worker.wait(PATIENCE)? {
            Waited::Returned(status) => self.status(what, status, wanted),
            _ => self.fail(format_args!("{what}: wanted it to return, saw it still blocked")),
        }
    }
}
