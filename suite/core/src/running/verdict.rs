//! What the threads of a check have reported. Any of them may fault at any point, so none ever
//! waits for a lock.

use core::fmt::{self, Display};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;

use faultpad::{Fault, Signal};
use faultpad_report::Status;
use spin::mutex::SpinMutex;

use super::deadline::{PATIENCE, poll};
use super::failures::FailureList;
use crate::platform::services;
use crate::text::{self, Detail};

const MAX_MEASURES: usize = 16;

/// From the mildest verdict to the gravest. This is not the order in which reports rank them.
const BY_GRAVITY: [Status; 5] =
    [Status::Pass, Status::Skip, Status::Partial, Status::Fail, Status::Crash];

/// A number with no verdict.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)] // the fields of a `measure` record
pub struct Measure {
    pub quantity: &'static str,
    pub value: u64,
    pub unit: &'static str,
}

/// What a check came to.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The verdict.
    pub status: Status,
    /// The `res` record's value.
    pub value: Option<u64>,
    /// The `res` record's detail.
    pub detail: Detail,
    /// The first fault on any of its threads.
    pub fault: Option<Fault>,
    /// Its measures.
    pub measures: arrayvec::ArrayVec<Measure, MAX_MEASURES>,
    /// What [`Probe::add_failure`](super::Probe::add_failure) was given.
    pub(super) failures: FailureList,
    /// A panic, an expected fault, or a call of a missing function, cut some of its code short.
    pub was_cut_short: bool,
    /// One of its workers is still running.
    pub has_left_a_worker: bool,
    /// A tool such as a sanitizer could not judge another check in this process.
    pub needs_fresh_process: bool,
}

impl Finished {
    /// Whether the process is as fit for the next check as it was for this one. Code that did not
    /// run to its end may hold a lock, or have left the library's state half changed.
    pub fn is_process_trusted(&self) -> bool {
        !(self.status == Status::Crash || self.was_cut_short || self.has_left_a_worker)
    }
}

impl Default for Finished {
    fn default() -> Self {
        Self {
            status: Status::Pass,
            value: None,
            detail: Detail::new(),
            fault: None,
            measures: arrayvec::ArrayVec::new(),
            failures: FailureList::default(),
            was_cut_short: false,
            has_left_a_worker: false,
            needs_fresh_process: false,
        }
    }
}

struct Finding {
    value: Option<u64>,
    detail: Detail,
    fault: Option<Fault>,
}

#[derive(Default)]
pub struct Verdict {
    /// An index into [`BY_GRAVITY`].
    gravest: AtomicUsize,
    /// One for each status, so that a thread which faults while it reports a failure is not in the
    /// way of its own crash.
    findings: [SpinMutex<Option<Finding>>; BY_GRAVITY.len()],
    measure_count: AtomicUsize,
    measures: [SpinMutex<Option<Measure>>; MAX_MEASURES],
}

impl Verdict {
    pub fn clear(&mut self) {
        *self.gravest.get_mut() = 0;
        self.findings.iter_mut().for_each(unlock_and_empty);
        let used = core::mem::take(self.measure_count.get_mut());
        self.measures.iter_mut().take(used).for_each(unlock_and_empty);
    }

    pub fn status(&self) -> Status {
        BY_GRAVITY[self.gravest.load(SeqCst)]
    }

    /// Keeps the gravest verdict, and the first of equals, which names the cause. Of the notes on a
    /// `pass` it keeps the latest.
    pub fn judge(
        &self,
        status: Status,
        value: Option<u64>,
        detail: impl Display,
        fault: Option<Fault>,
    ) {
        let gravity = BY_GRAVITY.iter().position(|&known| known == status).expect("all are listed");
        if gravity < self.gravest.load(SeqCst) {
            return;
        }
        // Formatted before the lock is taken, since a `Display` may panic or fault.
        let finding = Finding { value, detail: text::detail(detail), fault };
        if let Some(mut kept) = self.findings[gravity].try_lock()
            && (kept.is_none() || status == Status::Pass)
        {
            *kept = Some(finding);
        }
        self.gravest.fetch_max(gravity, SeqCst);
    }

    pub fn measure(&self, measure: Measure) {
        match self.measures.get(self.measure_count.fetch_add(1, SeqCst)) {
            Some(slot) => _ = slot.try_lock().map(|mut slot| *slot = Some(measure)),
            None => {
                let detail = format_args!("more than {MAX_MEASURES} measures");
                self.judge(Status::Fail, None, detail, None);
            }
        }
    }

    pub fn copy_to(&self, finished: &mut Finished) {
        let gravity = self.gravest.load(SeqCst);
        (finished.status, finished.value, finished.fault) = (BY_GRAVITY[gravity], None, None);
        finished.detail.clear();
        // A worker that is still running may hold the lock, for as long as a copy takes.
        poll(PATIENCE, || {
            let Some(kept) = self.findings[gravity].try_lock() else { return false };
            if let Some(finding) = &*kept {
                (finished.value, finished.fault) = (finding.value, finding.fault);
                finished.detail.clone_from(&finding.detail);
            }
            true
        });
        let measures = self.measures.iter().take(self.measure_count.load(SeqCst));
        finished.measures.clear();
        finished.measures.extend(measures.filter_map(|slot| *slot.try_lock()?));
    }
}

/// Unlocks too, in case the lock's holder faulted.
fn unlock_and_empty<T>(slot: &mut SpinMutex<Option<T>>) {
    if slot.is_locked() || slot.get_mut().is_some() {
        *slot = SpinMutex::new(None);
    }
}

/// Reports number signals as the console does, so that they compare across platforms.
pub fn console_number(signal: Signal) -> u64 {
    faultpad_report::signal::number(signal.name()).expect("the console has every fault's signal")
}

/// Such as `SIGSEGV reading 0x0 in libc.so.6+0x9b0d9`.
pub fn located(fault: Fault) -> impl Display {
    fmt::from_fn(move |out| match module_of(fault) {
        Some(module) => write!(out, "{} in {module}", fault.summary()),
        None => fault.fmt(out),
    })
}

/// Like [`located`], for a `res` record. An emulator's addresses differ from run to run, so in an
/// eboot only null and offsets in a known module are given.
pub fn repeatable(fault: Fault) -> impl Display {
    const NEAR_NULL: usize = 0x10000;
    fmt::from_fn(move |out| {
        if !crate::ABI.is_console {
            return located(fault).fmt(out);
        }
        let name = |address| {
            fmt::from_fn(move |out| match address {
                0 => out.write_str("0x0"),
                1..NEAR_NULL => out.write_str("an address near null"),
                _ => out.write_str("an address"),
            })
        };
        fault.summary_naming(name).fmt(out)?;
        module_of(fault).map_or(Ok(()), |module| write!(out, " in {module}"))
    })
}

/// Where the faulting instruction is, such as `libc.so.6+0x9b0d9`, if the platform can tell.
pub fn module_of(fault: Fault) -> Option<impl Display> {
    let place = fault.pc().and_then(|pc| services().locate(pc))?;
    let module = place.module.to_str().unwrap_or("module");
    Some(fmt::from_fn(move |out| write!(out, "{module}+{:#x}", place.offset)))
}
