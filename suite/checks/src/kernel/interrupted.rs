//! What a signal does to a thread that is blocked.

use faultpad_core::{platform, wait_until};

use super::mask::sigsuspend;
use super::signal::{DELIVERS, action, deliver_to, handle, pthread_kill, see_number};
use super::support::waits::Wait;
use super::support::*;
use super::thread::{Thread, join, pthread_join, pthread_self, spawn, wait_at};
use super::time::{in_ages, nanosleep, sleep, usleep};
use super::{condition, mutex, rwlock, semaphore};

functions! {
    import "libkernel" {
        pub fn pause() -> c_int;
        fn pipe(ends: &mut [c_int; 2]) -> c_int;
        pub fn read(file: c_int, byte: *mut u8, length: usize) -> isize;
        pub fn write(file: c_int, byte: *const u8, length: usize) -> isize;
        pub fn close(file: c_int) -> c_int;
    }
}

/// A signal can come just before its thread blocks, so this many are sent.
const ATTEMPTS: usize = 40;
const SECONDS: c_uint = AGES.as_secs() as c_uint;

pub static SECTION: Section = Section::new(
    "094-interrupt",
    "Interrupted waits",
    "A signal ends some waits, and not others",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and signal only their own threads, once a handler is in.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("nanosleep-gives-the-time-left", &nanosleep, Spec, |probe| {
            let (seconds, start) = (probe.counter(), platform::now());
            let call = move || {
                let mut left = Timespec::MALFORMED;
                (
                    or_errno(nanosleep(&Timespec::of(AGES), Some(&mut left))),
                    seconds.store(left.seconds as usize, SeqCst),
                )
                    .0
            };
            probe.status("the sleep", Target::start(probe, 0, call)?.interrupted()?, ABI.EINTR)?;
            is_what_is_left(probe, seconds.load(SeqCst), start)
        })
        .needs(DELIVERS)
        .not_spelled(AS_SCE),
        Check::new("sleep-gives-the-seconds-left", &sleep, Spec, |probe| {
            let start = platform::now();
            is_what_is_left(
                probe,
                Target::start(probe, 0, || sleep(SECONDS) as c_int)?.interrupted()? as usize,
                start,
            )
        })
        .needs(DELIVERS)
        .not_spelled(AS_SCE),
        Check::new("usleep-ends", &usleep, Derived, |probe| {
            ends(probe, || or_errno(usleep(SECONDS * 1_000_000)))
        })
        .needs(DELIVERS)
        .not_spelled(AS_SCE),
        Check::new("pause-ends", &pause, Spec, |probe| ends(probe, || or_errno(pause())))
            .needs(DELIVERS),
        Check::new("sigsuspend-ends", &sigsuspend, Spec, |probe| {
            let mask = probe.opaque();
            ends(probe, || or_errno(sigsuspend(mask)))
        })
        .needs(DELIVERS),
        Check::new("semaphore-wait-ends", &semaphore::sem_wait, Spec, |probe| {
            semaphore_wait_ends(probe, None)
        })
        .needs(DELIVERS)
        .not_spelled(WITH_MICROSECONDS),
        Check::new("timed-semaphore-wait-ends", &semaphore::sem_timedwait, Spec, |probe| {
            semaphore_wait_ends(probe, Some(in_ages(probe)?))
        })
        .needs(DELIVERS)
        .not_spelled(WITH_MICROSECONDS),
        Check::with_data("mutex-goes-on", &mutex::pthread_mutex_lock, Spec, &mutex::LOCK, goes_on)
            .needs(DELIVERS),
        Check::with_data(
            "condition-goes-on",
            &condition::pthread_cond_wait,
            Spec,
            &condition::WAIT,
            goes_on,
        )
        .needs(DELIVERS),
        Check::with_data(
            "reader-goes-on",
            &rwlock::pthread_rwlock_rdlock,
            Spec,
            &rwlock::READ,
            goes_on,
        )
        .needs(DELIVERS),
        Check::with_data(
            "writer-goes-on",
            &rwlock::pthread_rwlock_wrlock,
            Spec,
            &rwlock::WRITE,
            goes_on,
        )
        .needs(DELIVERS),
        Check::new("join-goes-on", &pthread_join, Spec, |probe| {
            let gate = probe.counter();
            probe.defer(|| gate.store(1, SeqCst));
            let thread = spawn(probe, None, || wait_at(gate))?;
            let target = Target::start(probe, 0, move || pthread_join(thread, None))?;
            target.ignores_signals()?;
            gate.store(1, SeqCst);
            probe.status("the join", target.result()?, 0)
        })
        .needs(DELIVERS),
        Check::new("restart-flag-decides-for-a-read", &super::signal::sigaction, Spec, |probe| {
            let mut ends = [-1; 2];
            if pipe(&mut ends) != 0 || ends[0] < 0 {
                return probe.skip("this process has no pipes");
            }
            probe.defer(move || (close(ends[1]), close(ends[0])));
            let call = move || or_errno(read(ends[0], &mut 0, 1) as c_int);
            probe.status(
                "a read without it",
                Target::start(probe, 0, call)?.interrupted()?,
                ABI.EINTR,
            )?;
            let target = Target::start(probe, ABI.SA_RESTART, call)?;
            target.ignores_signals()?;
            write(ends[1], &0, 1);
            probe.equal("a read with it", target.result()?, 1)
        })
        .needs(DELIVERS),
    ]
};

/// A thread that makes one call, and then lives until the check ends, so that it can be signalled.
struct Target<'check> {
    probe: &'check Probe,
    thread: Thread,
    /// The call's result, with [`Self::RETURNED`].
    result: &'static AtomicUsize,
}

impl<'check> Target<'check> {
    const RETURNED: usize = 1 << 32;

    /// # Safety
    ///
    /// As for [`Probe::worker`].
    unsafe fn start(
        probe: &'check Probe,
        flags: c_int,
        call: impl FnOnce() -> c_int + Send + 'static,
    ) -> Outcome<Self> {
        handle(probe, ABI.SIGUSR1, action(probe, see_number, flags))?;
        let [thread, result, gate] = [(); 3].map(|()| probe.counter());
        probe.defer(|| gate.store(1, SeqCst));
        // SAFETY: the closure adds to `call` only stores to lasting memory.
        unsafe {
            let own_id = *pthread_self;
            probe.worker(move || {
                thread.store(own_id(), SeqCst);
                result.store(call() as u32 as usize | Self::RETURNED, SeqCst);
                wait_at(gate)
            })?;
        }
        Ok(Self { probe, thread: wait_at(thread), result })
    }

    fn has_returned(&self) -> bool {
        self.result.load(SeqCst) != 0
    }

    fn result(&self) -> Outcome<c_int> {
        self.probe.eventually("the call has returned", || self.has_returned())?;
        Ok(self.result.load(SeqCst) as c_int)
    }

    fn signal(&self) -> Outcome {
        platform::pause(MOMENT / 8);
        deliver_to(self.probe, self.thread, ABI.SIGUSR1).map(drop)
    }

    /// Signals the thread until its call returns, and gives the result.
    fn interrupted(&self) -> Outcome<c_int> {
        (0..ATTEMPTS).take_while(|_| !self.has_returned()).try_for_each(|_| self.signal())?;
        let has_ended = wait_until(50 * MOMENT, || self.has_returned());
        self.probe.equal("a signal ended the call", has_ended, true)?;
        self.result()
    }

    fn ignores_signals(&self) -> Outcome {
        (0..3).try_for_each(|_| self.signal())?;
        self.probe.equal("a signal ended the wait", self.has_returned(), false)
    }
}

/// Ends a thread's sleep by signals, and joins it.
pub fn wake_up(probe: &Probe, thread: Thread, has_returned: &AtomicUsize) -> Outcome {
    handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
    // SAFETY: the thread has not been joined, and the signal has a handler until it has.
    let interrupt = || unsafe { pthread_kill(thread, ABI.SIGUSR1) };
    wait_until(2 * PATIENCE, || has_returned.load(SeqCst) != 0 || interrupt() != 0);
    join(probe, thread).map(drop)
}

/// # Safety
///
/// As for [`Probe::worker`].
unsafe fn ends(probe: &Probe, call: impl FnOnce() -> c_int + Send + 'static) -> Outcome {
    // SAFETY: `call` keeps the contract of a worker.
    probe.status("the call", unsafe { Target::start(probe, 0, call) }?.interrupted()?, ABI.EINTR)
}

fn is_what_is_left(probe: &Probe, seconds: usize, start: Duration) -> Outcome {
    let least =
        AGES.saturating_sub(platform::now().saturating_sub(start)).as_secs().saturating_sub(1);
    probe.equal(
        "it gives the seconds that were left",
        (least..=AGES.as_secs() + 1).contains(&(seconds as u64)),
        true,
    )
}

fn semaphore_wait_ends(probe: &Probe, deadline: Option<Timespec>) -> Outcome {
    let (wait, gate) = (&semaphore::WAIT, (semaphore::WAIT.closed)(probe)?);
    // SAFETY: passing a gate owns nothing, and its objects are lasting.
    let target = unsafe { Target::start(probe, 0, move || (wait.pass)(gate, deadline.as_ref())) }?;
    let status = wait.until_opened(probe, gate, || target.interrupted());
    // The semaphore must outlive a wait that only the post has ended.
    target.result()?;
    probe.status("the wait", status?, ABI.EINTR)?;
    semaphore::holds(probe, gate.object, 1)
}

/// The wait never gives `EINTR`, with a deadline or without.
fn goes_on(probe: &Probe, wait: &'static Wait) -> Outcome {
    let (gate, end) = ((wait.closed)(probe)?, in_ages(probe)?);
    let targets = wait.until_opened(probe, gate, || {
        // SAFETY: passing a gate owns nothing, and its objects are lasting.
        let start = |end: Option<Timespec>| unsafe {
            Target::start(probe, 0, move || (wait.pass)(gate, end.as_ref()))
        };
        // Not every emulator has the `sce` form of each timed wait.
        let targets = [start(None)?, start(Some(end).filter(|_| !SCE.is_selected()))?];
        targets.iter().try_for_each(Target::ignores_signals).map(|()| targets)
    })?;
    targets
        .iter()
        .try_for_each(|target| probe.status("the wait, after its release", target.result()?, 0))
}
