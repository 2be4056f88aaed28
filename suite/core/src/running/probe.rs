//! The owner of a running check.

use core::ffi::{CStr, c_int};
use core::fmt::Display;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::time::Duration;

use faultpad::Fault;
use faultpad::hal::PlatformError;
use faultpad_report::Status;
use spin::mutex::SpinMutex;

use super::children::Children;
use super::deadline::{MOMENT, poll, wait_until};
use super::failures::Failures;
use super::lasting::Arena;
use super::list::{List, Node};
use super::verdict::{Finished, Measure, Verdict};
use super::{console_number, repeatable, stack};
use crate::platform;

/// How a body ends. The verdict itself is in the [`Probe`].
pub type Outcome<T = ()> = Result<T, Stop>;

/// Says that the [`Probe`] has a verdict other than `pass`. Hand it on with `?`, or clean up first:
/// the verdict stands either way.
#[derive(Clone, Copy, Debug)]
pub struct Stop(pub(crate) ());

/// In [`Probe::workers`], the bit that says that the check has finished.
const FINISHED: usize = 1 << (usize::BITS - 1);

/// A running check: its verdict, its first fault, its workers, its clean-ups, its lasting memory and
/// its deadline. It passes unless an expectation, a panic or a fault says otherwise.
///
/// The body and all of its workers, at any depth, share one.
pub struct Probe {
    pub(super) position: usize,
    deadline: Option<Duration>,
    verdict: Verdict,
    /// How many workers are running, and the bit [`FINISHED`].
    workers: AtomicUsize,
    has_started_a_worker: AtomicBool,
    has_body_ended: AtomicBool,
    was_cut_short: AtomicBool,
    cleanups: List<&'static dyn Cleanup>,
    pub(super) memory: Arena,
    pub(super) failures: Failures,
    pub(super) children: Children,
}

impl Probe {
    /// The function returned the wrong thing.
    pub fn fail<T>(&self, detail: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Fail, None, detail))
    }

    /// The function returned something not quite right.
    pub fn partial<T>(&self, detail: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Partial, None, detail))
    }

    /// Nothing can be learned here.
    pub fn skip<T>(&self, reason: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Skip, None, reason))
    }

    /// Sets the value and the detail of a `pass`. The value must be the same from run to run.
    pub fn note(&self, value: Option<u64>, detail: impl Display) {
        self.judge(Status::Pass, value, detail);
    }

    /// Records a number that may differ between runs, such as an address or a time. A check may
    /// record 16.
    pub fn measure(&self, quantity: &'static str, value: u64, unit: &'static str) {
        self.verdict.measure(Measure { quantity, value, unit });
    }

    /// Runs `undo` once the body has ended, even by a fault or a panic. The latest runs first.
    ///
    /// A clean-up runs under the guard, and keeps the same contract as the body. After a fault it
    /// runs on another thread. None runs if the body is still blocked at its deadline.
    pub fn defer<T>(&self, undo: impl FnOnce() -> T + Send + 'static) {
        let cleanup: &dyn Cleanup = self.lasting(SpinMutex::new(Some(move || _ = undo())));
        self.cleanups.push(self.lasting(Node::new(cleanup)));
    }

    /// A folder that the checks of this process share, and that is removed however they end.
    /// There is none on the host with no supervisor.
    pub fn scratch_folder(&self) -> Option<&'static CStr> {
        crate::scratch::folder()
    }

    /// The calling thread's `errno`, or 0 on a platform that has none.
    pub fn errno(&self) -> c_int {
        platform::errno()
    }

    /// Sets the calling thread's `errno`.
    pub fn set_errno(&self, value: c_int) {
        platform::set_errno(value);
    }

    pub(crate) fn judge(&self, status: Status, value: Option<u64>, detail: impl Display) -> Stop {
        self.children.forward(status, value, &detail);
        let is_first_failure = status == Status::Fail
            && !matches!(self.verdict.status(), Status::Fail | Status::Crash);
        self.verdict.judge(status, value, &detail, None);
        if is_first_failure
            && self.is_finished()
            && let Ok(text) = self.memory.store(crate::text::detail(detail))
        {
            self.record_late(Err(text));
        }
        Stop(())
    }

    /// Makes the check a `crash`, unless an earlier fault has.
    pub(crate) fn crash(&self, fault: Fault, detail: impl Display) {
        let signal = console_number(fault.signal());
        self.children.forward(Status::Crash, Some(signal), &detail);
        crate::snapshot::keep();
        self.verdict.judge(Status::Crash, Some(signal), detail, Some(fault));
    }
}

/// What the rest of this module does with a probe, from its start to its finish.
impl Probe {
    /// A probe that is never unmapped, since a worker may outlive its check.
    pub(super) fn allocate(memory: Arena) -> Result<NonNull<Self>, PlatformError> {
        let probe = memory.store(Self {
            position: 0,
            deadline: None,
            verdict: Verdict::default(),
            workers: AtomicUsize::new(0),
            has_started_a_worker: AtomicBool::new(false),
            has_body_ended: AtomicBool::new(false),
            was_cut_short: AtomicBool::new(false),
            cleanups: List::new(),
            memory: Arena::new(),
            failures: Failures::new(),
            children: Children::default(),
        })?;
        probe.memory = memory;
        Ok(probe.into())
    }

    pub(super) fn take_unused_memory(&self) -> Arena {
        self.memory.take_unused()
    }

    pub(super) fn reset(&mut self, position: usize, deadline: Option<Duration>) {
        (self.position, self.deadline, self.cleanups) = (position, deadline, List::new());
        self.verdict.clear();
        (self.failures, self.children) = (Failures::new(), Children::default());
        *self.workers.get_mut() = 0;
        let Self { has_started_a_worker, has_body_ended, was_cut_short, .. } = self;
        for flag in [has_started_a_worker, has_body_ended, was_cut_short] {
            *flag.get_mut() = false;
        }
    }

    /// A [`Stop`] can outlive its check, as when a setup keeps its result in a `OnceLock`. A later
    /// check that returns it has no verdict of its own, and would pass without having run.
    pub(crate) fn fail_if_stopped_without_verdict(&self) {
        if self.verdict.status() == Status::Pass {
            self.judge(Status::Fail, None, "stopped by an error that an earlier check had stored");
        }
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    pub(super) fn is_passing(&self) -> bool {
        self.verdict.status() == Status::Pass
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.verdict.status() == Status::Crash
    }

    /// Charges the check with a fault on one of its threads.
    pub(super) fn record_fault(&self, fault: Fault, on_worker: bool) {
        let place = if on_worker { ", on a worker" } else { "" };
        self.crash(fault, format_args!("{}{place}", repeatable(fault)));
        if self.is_finished() {
            self.record_late(Ok(fault));
        }
    }

    /// Ask after changing the verdict. `finish` sets the bit and then reads the verdict, so one of
    /// the two threads sees the other's write.
    fn is_finished(&self) -> bool {
        self.workers.load(SeqCst) & FINISHED != 0
    }

    fn record_late(&self, fault: Result<Fault, &'static str>) {
        if let Ok(node) = self.memory.store(Node::new(LateFault { position: self.position, fault }))
        {
            LATE_FAULTS.push(node);
        }
    }

    pub(super) fn mark_cut_short(&self) {
        self.was_cut_short.store(true, SeqCst);
    }

    pub(super) fn was_cut_short(&self) -> bool {
        self.was_cut_short.load(SeqCst)
    }

    pub(super) fn mark_body_ended(&self) {
        self.has_body_ended.store(true, core::sync::atomic::Ordering::Release);
    }

    pub(super) fn has_body_ended(&self) -> bool {
        self.has_body_ended.load(SeqCst)
    }

    pub(super) fn has_cleanups(&self) -> bool {
        !self.cleanups.is_empty()
    }

    /// A body that does not pass ends early, and the workers that it has just released may still be inside
    /// an object that a clean-up frees. Others wait for a clean-up to release them, hence the limit.
    pub(super) fn await_released_workers(&self, is_on_a_worker: bool) {
        const LIMIT: Duration = Duration::from_millis(250);
        if self.has_cleanups() && self.verdict.status() != Status::Pass {
            poll(LIMIT, || self.workers.load(SeqCst) & !FINISHED <= is_on_a_worker.into());
        }
    }

    /// Each leaves the list before it runs, so that another thread can go on past one that is stuck.
    pub(super) fn run_cleanups(&self) {
        while let Some(cleanup) = self.cleanups.pop() {
            cleanup.run();
        }
    }

    pub(super) fn add_worker(&self) {
        self.has_started_a_worker.store(true, SeqCst);
        self.workers.fetch_add(1, SeqCst);
    }

    /// A worker's last use of its probe, which the next check may get as soon as the count is zero.
    /// It takes a pointer, since a reference would claim the probe until this returns.
    ///
    /// # Safety
    ///
    /// The caller was counted by [`add_worker`](Self::add_worker), and uses the probe no more.
    pub(super) unsafe fn remove_worker(probe: NonNull<Self>) {
        // SAFETY: the probe is shared for as long as the caller is counted.
        if unsafe { &probe.as_ref().workers }.fetch_sub(1, SeqCst) == FINISHED | 1 {
            stack::release_handles(probe);
        }
    }

    /// Like [`wait_until`], but only for `after_a_crash` once the check has crashed. The verdict is
    /// then settled, and the thread that faulted may hold a lock that the others wait for.
    pub(super) fn wait_unless_crashed(
        &self,
        deadline: Duration,
        after_a_crash: Duration,
        condition: impl Fn() -> bool,
    ) -> bool {
        wait_until(deadline, || condition() || self.has_crashed())
            && poll(after_a_crash.min(deadline), condition)
    }

    /// Ends the check. What its workers do from now on is no part of its verdict.
    pub(super) fn finish(&self, finished: &mut Finished) {
        finished.has_left_a_worker = false;
        if self.has_started_a_worker.load(SeqCst) {
            // A worker that the body has just released needs a moment to end.
            poll(MOMENT, || self.workers.load(SeqCst) == 0);
            finished.has_left_a_worker = self.workers.fetch_or(FINISHED, SeqCst) != 0;
            if !finished.has_left_a_worker {
                stack::release_handles(self.into());
            }
        }
        finished.was_cut_short = self.was_cut_short.load(SeqCst);
        self.take_verdicts_of_children();
        finished.failures = self.list_failures();
        self.verdict.copy_to(finished);
    }
}

/// A closure that runs once, behind a shared reference.
trait Cleanup: Sync {
    fn run(&self);
}

impl<F: FnOnce() + Send> Cleanup for SpinMutex<Option<F>> {
    fn run(&self) {
        if let Some(undo) = self.try_lock().and_then(|mut undo| undo.take()) {
            undo();
        }
    }
}

/// The fault or failure of a worker whose check had finished.
#[derive(Clone, Copy, Debug)]
pub struct LateFault {
    /// That check's position in its suite.
    pub position: usize,
    /// The fault, or else the detail of a failure that the check's result lacks.
    pub fault: Result<Fault, &'static str>,
}

static LATE_FAULTS: List<LateFault> = List::new();

/// Gives each late fault once.
pub fn take_late_fault() -> Option<LateFault> {
    LATE_FAULTS.pop().copied()
}
