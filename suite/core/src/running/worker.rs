//! The worker that nobody joins: a detached thread for a call that may never return.

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::fmt::{self, Display};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use faultpad::Fault;

use super::deadline::{PATIENCE, poll};
use super::stack::{BodyEnd, CheckStack};
use super::{Outcome, Probe, Stop};
use crate::platform::services;
use crate::settings;

pub const STACK_BYTES: usize = 256 << 10;

/// The longest wait for a worker of a check that has crashed.
pub const AFTER_A_CRASH: Duration = Duration::from_millis(100);

/// A worker's closure, and later its result. It never lies on the check's stack, which the next
/// check reuses.
#[repr(C, align(16))]
struct Payload([u8; 1024]);

/// What a worker and its handle share. The cells are the worker's from its start until it releases
/// its stack.
pub struct Job {
    has_started: AtomicBool,
    end: Cell<BodyEnd>,
    payload: UnsafeCell<MaybeUninit<Payload>>,
}

impl Job {
    pub const fn new() -> Self {
        Self {
            has_started: AtomicBool::new(false),
            end: Cell::new(BodyEnd::Returned),
            payload: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

/// What a check learns by waiting for its worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited<T> {
    /// The call returned this.
    Returned(T),
    /// The call faulted. The check is a `crash`, whatever it does next.
    Faulted(Fault),
    /// The call has not returned. The check may wait again, or leave it behind.
    Blocked,
}

/// A running call. If it outlives its check and then faults, the report records that by itself.
pub struct Worker<'check, T> {
    probe: &'check Probe,
    stack: &'static CheckStack,
    /// A pointer keeps the handle on the thread that started the worker, where its check counts it.
    result: PhantomData<*const T>,
}

impl Probe {
    /// Starts `call` on a detached thread with a pad of its own, and waits until it is running.
    ///
    /// # Safety
    ///
    /// `call` keeps the contract of [`Check::new`](crate::Check::new).
    pub unsafe fn worker<T: Copy + Send>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<Worker<'_, T>> {
        // SAFETY: the closure adds nothing to `call`.
        unsafe { self.start_worker(|_| call()) }
    }

    /// Like [`worker`](Self::worker), for a call that reports to the check, or starts workers itself.
    ///
    /// # Safety
    ///
    /// As for [`worker`](Self::worker).
    pub unsafe fn start_worker<T, F>(&self, call: F) -> Outcome<Worker<'_, T>>
    where
        T: Copy + Send,
        F: FnOnce(&Self) -> T + Send + 'static,
    {
        // SAFETY: both methods have one contract, and get the same call.
        unsafe { self.start_worker_on(STACK_BYTES, call) }
    }

    /// Like [`start_worker`](Self::start_worker), on a stack of this size.
    ///
    /// # Safety
    ///
    /// As for [`worker`](Self::worker).
    pub(super) unsafe fn start_worker_on<T, F>(
        &self,
        stack_bytes: usize,
        call: F,
    ) -> Outcome<Worker<'_, T>>
    where
        T: Copy + Send,
        F: FnOnce(&Self) -> T + Send + 'static,
    {
        const {
            assert!(
                fits::<F>() && fits::<T>(),
                "a worker's closure and result hold 1,024 bytes each"
            )
        };
        let no_worker = |error| self.skip(format_args!("no worker: {error}"));
        let stack = CheckStack::take_for_worker(stack_bytes, self).or_else(no_worker)?;
        let (worker, job) = (Worker { probe: self, stack, result: PhantomData }, &stack.job);
        job.has_started.store(false, Relaxed);
        self.add_worker();
        // SAFETY: the job is ours until the thread starts, and the closure fits. If no thread
        // starts, the closure is still there, and the check keeps its probe while this runs.
        unsafe {
            job.payload.get().cast::<F>().write(call);
            let argument = ptr::from_ref(stack).cast_mut().cast();
            if let Err(error) = services().spawn_detached(work::<T, F>, argument) {
                job.payload.get().cast::<F>().drop_in_place();
                Self::remove_worker(self.into());
                stack.release();
                return self.skip(format_args!("no worker: {error}"));
            }
        }
        let has_started = || job.has_started.load(Acquire);
        if !self.wait_unless_crashed(PATIENCE, PATIENCE, has_started) {
            return self.skip("no worker: its thread never started");
        }
        Ok(worker)
    }
}

const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Payload>() && align_of::<T>() <= align_of::<Payload>()
}

/// # Safety
///
/// The argument is a stack that was taken for this thread, with an `F` in its payload, and the
/// stack's probe counts this thread as a worker.
unsafe extern "C" fn work<T, F: FnOnce(&Probe) -> T>(stack: *mut c_void) -> *mut c_void {
    // SAFETY: the handle reads the job's cells only after `release`. `run` calls the closure once,
    // so the `F` is taken once. The probe is not reused before `remove_worker`.
    unsafe {
        let stack = &*stack.cast::<CheckStack>();
        let (job, probe) = (&stack.job, stack.probe());
        job.end.set(stack.run(probe.as_ref(), true, &mut || {
            let call = job.payload.get().cast::<F>().read();
            job.has_started.store(true, Release);
            job.payload.get().cast::<T>().write(call(probe.as_ref()));
        }));
        // In this order, so that a check which has waited for its workers counts none as running.
        Probe::remove_worker(probe);
        stack.release();
    }
    ptr::null_mut()
}

/// The detail of a call that did not return.
pub fn still_blocked(deadline: Duration) -> impl Display {
    let deadline = settings::scaled(deadline);
    fmt::from_fn(move |out| {
        write!(out, "wanted a return within {deadline:?}, saw it still blocked")
    })
}

impl<T: Copy> Worker<'_, T> {
    pub(super) fn has_ended(&self) -> bool {
        self.stack.is_released()
    }

    /// Waits until the call ends or the deadline passes, as [`wait_until`](crate::wait_until) does.
    /// `Err` means that it panicked or called a missing function, which is then the check's verdict.
    pub fn wait(&self, deadline: Duration) -> Outcome<Waited<T>> {
        self.probe.wait_unless_crashed(deadline, AFTER_A_CRASH, || self.has_ended());
        self.state()
    }

    /// Like [`wait`](Self::wait), for a call that should stay blocked. `--timeout` does not change
    /// this time.
    pub fn watch(&self, time: Duration) -> Outcome<Waited<T>> {
        poll(time, || self.has_ended());
        self.state()
    }

    /// The call's result. The check fails if there is none by the deadline.
    pub fn returns_within(&self, deadline: Duration) -> Outcome<T> {
        match self.wait(deadline)? {
            Waited::Returned(result) => Ok(result),
            Waited::Faulted(_) => Err(Stop(())),
            Waited::Blocked => self.probe.fail(still_blocked(deadline)),
        }
    }

    fn state(&self) -> Outcome<Waited<T>> {
        if !self.has_ended() {
            return Ok(Waited::Blocked);
        }
        let job = &self.stack.job;
        match job.end.get() {
            BodyEnd::Returned => {
                // SAFETY: a call that returned left its result in the payload, which this handle holds.
                Ok(Waited::Returned(unsafe { job.payload.get().cast::<T>().read() }))
            }
            BodyEnd::Faulted(fault) => Ok(Waited::Faulted(fault)),
            BodyEnd::CutShort => Err(Stop(())),
        }
    }
}

/// Frees the stack as soon as the worker has ended, so that a check can start any number in turn.
impl<T> Drop for Worker<'_, T> {
    fn drop(&mut self) {
        self.stack.release_handle();
    }
}
