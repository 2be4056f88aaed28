//! The worker that nobody joins: a detached thread for a call that may never return.

#![allow(unsafe_code)]

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::time::Duration;

use faultpad::Fault;

use crate::platform::services;
use crate::stage::{Ending, Stage};
use crate::{Outcome, Probe, Stop};

/// A deadline for something that should happen at once. It is long, for the sake of a busy
/// machine or a slow emulator, and costs nothing when things work.
pub const PATIENCE: Duration = Duration::from_secs(3);

const STACK_BYTES: usize = 256 << 10;

/// Workers that faulted after their check had ended.
pub static LATE_FAULTS: AtomicUsize = AtomicUsize::new(0);

/// Polls until `condition` holds, and says whether it did before the deadline.
///
/// It relies on none of the synchronisation under test, and ends even where the clock is a stub.
pub fn wait_until(deadline: Duration, mut condition: impl FnMut() -> bool) -> bool {
    const YIELDS: u32 = 200;
    let (start, mut paused) = (services().now(), Duration::ZERO);
    for round in 0.. {
        // Read before the condition, so that being descheduled cannot cause a false timeout.
        let clock = services().now().saturating_sub(start);
        if condition() {
            return true;
        }
        if (if clock.is_zero() { paused } else { clock }) >= deadline {
            break;
        }
        let pause =
            Duration::from_micros((u32::saturating_sub(round, YIELDS) * 20).min(1000).into());
        services().pause(pause);
        paused += pause;
    }
    false
}

/// A worker's closure, and later its result. It lies in the stage, never on the check's stack.
#[repr(C, align(16))]
struct Payload([u8; 1024]);

/// What a check and its worker share.
pub struct Job {
    started: AtomicBool,
    /// Set by the worker as it finishes and by the check as it ends. The second to come cleans up.
    parted: AtomicBool,
    ending: Cell<Ending>,
    payload: UnsafeCell<MaybeUninit<Payload>>,
    /// The previous worker of the same check.
    sibling: Cell<Option<&'static Stage>>,
}

impl Job {
    pub const fn new() -> Self {
        Self {
            started: AtomicBool::new(false),
            parted: AtomicBool::new(false),
            ending: Cell::new(Ending::Returned),
            payload: UnsafeCell::new(MaybeUninit::uninit()),
            sibling: Cell::new(None),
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

/// A running call. If it outlives its check, its result or fault is charged to nobody.
pub struct Worker<'check, T> {
    probe: &'check Probe,
    stage: &'static Stage,
    result: PhantomData<T>,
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
        // SAFETY: the contract is the same.
        unsafe { self.start_worker(|_| call()) }
    }

    /// Like [`worker`](Self::worker), for a call that reports through a probe of its own. The check
    /// takes on that probe's verdict if the call ends before the check does.
    ///
    /// # Safety
    ///
    /// As for [`worker`](Self::worker).
    pub unsafe fn start_worker<T, F>(&self, call: F) -> Outcome<Worker<'_, T>>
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
        let stage = Stage::take(STACK_BYTES)
            .or_else(|error| self.skip(format_args!("no worker: {error}")))?;
        let job = &stage.job;
        job.started.store(false, Relaxed);
        job.parted.store(false, Relaxed);
        // SAFETY: the stage is ours until the thread starts, the closure fits, and `work` is given
        // the stage that it expects.
        let spawned = unsafe {
            job.payload.get().cast::<F>().write(call);
            services().spawn_detached(work::<T, F>, ptr::from_ref(stage).cast_mut().cast())
        };
        if let Err(error) = spawned {
            // SAFETY: no thread has taken the closure.
            unsafe { job.payload.get().cast::<F>().drop_in_place() };
            stage.release();
            return self.skip(format_args!("no worker: {error}"));
        }
        job.sibling.set(self.workers.replace(Some(stage)));
        if !wait_until(PATIENCE, || job.started.load(Acquire)) {
            return self.skip("no worker: its thread never started");
        }
        Ok(Worker { probe: self, stage, result: PhantomData })
    }

    /// Takes on the verdicts of the workers that have finished, and leaves the rest behind.
    pub(crate) fn collect_workers(&self) {
        while let Some(stage) = self.workers.get() {
            self.workers.set(stage.job.sibling.get());
            self.part_from(stage);
        }
    }

    fn part_from(&self, stage: &Stage) {
        if stage.job.parted.swap(true, AcqRel) {
            // SAFETY: the worker has finished, and so handed the stage back.
            self.adopt(unsafe { stage.probe() });
            stage.release();
        }
    }
}

const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Payload>() && align_of::<T>() <= align_of::<Payload>()
}

/// # Safety
///
/// The argument is a stage that this thread now has, with an `F` in its payload.
unsafe extern "C" fn work<T, F: FnOnce(&Probe) -> T>(stage: *mut c_void) -> *mut c_void {
    // SAFETY: until `parted` is set, the check touches only the job's flags and its sibling link.
    unsafe {
        let stage = &*stage.cast::<Stage>();
        let (job, payload) = (&stage.job, stage.job.payload.get());
        let ending = stage.run(true, |probe| {
            job.started.store(true, Release);
            payload.cast::<T>().write(payload.cast::<F>().read()(probe));
        });
        job.ending.set(ending);
        if job.parted.swap(true, AcqRel) {
            LATE_FAULTS.fetch_add(matches!(ending, Ending::Faulted(_)).into(), Relaxed);
            stage.release();
        }
    }
    ptr::null_mut()
}

impl<T: Copy> Worker<'_, T> {
    /// Waits until the call ends or the deadline passes. `Err` means that it panicked or called a
    /// missing function, which is then the check's verdict.
    pub fn wait(&self, deadline: Duration) -> Outcome<Waited<T>> {
        let job = &self.stage.job;
        if !wait_until(deadline, || job.parted.load(Acquire)) {
            return Ok(Waited::Blocked);
        }
        match job.ending.get() {
            Ending::Returned => {
                // SAFETY: a call that returned left its result in the payload.
                Ok(Waited::Returned(unsafe { job.payload.get().cast::<T>().read() }))
            }
            Ending::Faulted(fault) => Ok(Waited::Faulted(fault)),
            Ending::Abandoned => Err(Stop(())),
        }
    }

    /// The call's result. The check fails if there is none by the deadline.
    pub fn returns_within(&self, deadline: Duration) -> Outcome<T> {
        match self.wait(deadline)? {
            Waited::Returned(result) => Ok(result),
            Waited::Faulted(_) => Err(Stop(())),
            Waited::Blocked => self
                .probe
                .fail(format_args!("wanted a return within {deadline:?}, saw it still blocked")),
        }
    }
}

/// Frees a finished worker's stage at once, so that a check can start any number in turn.
impl<T> Drop for Worker<'_, T> {
    fn drop(&mut self) {
        if !self.stage.job.parted.load(Acquire) {
            return;
        }
        let mut link = &self.probe.workers;
        while let Some(stage) = link.get() {
            if ptr::eq(stage, self.stage) {
                link.set(stage.job.sibling.get());
                return self.probe.part_from(stage);
            }
            link = &stage.job.sibling;
        }
    }
}
