//! Forked copies of a check's process. Their verdicts come back through shared memory.

use core::cell::UnsafeCell;
use core::fmt::Display;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};

use faultpad_report::Status;

use super::failures::MAX_FAILURES;
use super::stack::CheckStack;
use super::{Outcome, Probe, ProcessEnd, STACK_BYTES};
use crate::platform::errno;
use crate::text::{self, Detail};

/// Memory that a process shares with its copies. All zeros is an empty one.
struct Mailbox {
    /// The process that runs the checks.
    owner: AtomicI32,
    /// Counts the checks that have used the mailbox, so that a copy which outlives its check cannot
    /// fail a later one.
    round: AtomicUsize,
    has_returned: AtomicBool,
    count: AtomicUsize,
    slots: [Slot; MAX_FAILURES],
}

struct Slot {
    is_full: AtomicBool,
    verdict: UnsafeCell<MaybeUninit<(Status, Option<u64>, Detail)>>,
}

/// Mapped by the first check that needs it. A fork server runs none, so each launch has its own.
static MAILBOX: AtomicPtr<Mailbox> = AtomicPtr::new(ptr::null_mut());

/// A check's use of the mailbox.
#[derive(Default)]
pub struct Children {
    /// Its round, or 0 if it does not listen.
    round: AtomicUsize,
}

impl Children {
    #[inline]
    fn mailbox(&self) -> Option<&'static Mailbox> {
        let round = self.round.load(SeqCst);
        // SAFETY: the pointer is null, or a mailbox that is never unmapped.
        let mailbox = unsafe { MAILBOX.load(SeqCst).as_ref() }?;
        (round != 0 && mailbox.round.load(SeqCst) == round).then_some(mailbox)
    }

    /// Sends a verdict to the check, if this process is a copy.
    pub fn forward(&self, status: Status, value: Option<u64>, detail: &dyn Display) {
        if let Some(mailbox) = self.mailbox().filter(|_| is_a_copy())
            && let Some(slot) = mailbox.slots.get(mailbox.count.fetch_add(1, SeqCst))
        {
            // SAFETY: the count gave this slot to no other writer, and it is read only once it is full.
            unsafe {
                slot.verdict.get().write(MaybeUninit::new((status, value, text::detail(detail))))
            };
            slot.is_full.store(true, SeqCst);
        }
    }
}

impl Probe {
    /// Has the verdicts of processes that this check forks from now on count as its own.
    #[doc(hidden)]
    pub fn listen_to_children(&self) -> Outcome {
        if self.children.mailbox().is_some() {
            return Ok(());
        }
        let Some(mailbox) = mailbox() else {
            return self.fail(format_args!("cannot map shared memory: errno {}", errno()));
        };
        self.children.round.store(mailbox.round.fetch_add(1, SeqCst) + 1, SeqCst);
        // What a child of an earlier check has left there is no verdict on this one.
        let left = mailbox.count.swap(0, SeqCst);
        mailbox.slots.iter().take(left).for_each(|slot| slot.is_full.store(false, SeqCst));
        Ok(())
    }

    #[inline]
    pub(super) fn take_verdicts_of_children(&self) {
        let Some(mailbox) = self.children.mailbox() else { return };
        if mailbox.count.load(SeqCst) == 0 || is_a_copy() {
            return;
        }
        let count = mailbox.count.swap(0, SeqCst);
        for slot in mailbox.slots.iter().take(count).filter(|it| it.is_full.swap(false, SeqCst)) {
            // SAFETY: the slot was full, so a copy of this program has written it.
            match unsafe { slot.verdict.get().read().assume_init() } {
                (Status::Fail, _, detail) => self.add_failure(detail),
                (status, value, detail) => _ = self.judge(status, value, detail),
            }
        }
        self.failures.add_unlisted(count.saturating_sub(MAX_FAILURES));
    }
}

fn mailbox() -> Option<&'static Mailbox> {
    if MAILBOX.load(SeqCst).is_null() {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and its zeros are a valid mailbox.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), size_of::<Mailbox>(), access, flags, -1, 0);
            let mailbox = (start != libc::MAP_FAILED).then_some(start.cast::<Mailbox>())?;
            (*mailbox).owner.store(libc::getpid(), SeqCst);
            MAILBOX.store(mailbox, SeqCst);
        }
    }
    // SAFETY: the pointer is a mailbox that is never unmapped.
    unsafe { MAILBOX.load(SeqCst).as_ref() }
}

/// Whether this process was forked from one whose checks [listen](Probe::listen_to_children).
pub fn is_a_copy() -> bool {
    // SAFETY: the pointer is null or a mailbox that is never unmapped, and `getpid` takes nothing.
    unsafe {
        MAILBOX.load(SeqCst).as_ref().is_some_and(|it| it.owner.load(SeqCst) != libc::getpid())
    }
}

/// Runs `call` in a copy of the process. Gives how that ended, or `None` if the call did not end it.
///
/// # Safety
///
/// `call` keeps the contract of [`Check::new`](crate::Check::new), and needs no other thread.
pub unsafe fn run(probe: &Probe, call: &mut dyn FnMut()) -> Outcome<Option<ProcessEnd>> {
    if crate::ABI.is_console {
        return probe.skip("needs fork, which this platform lacks");
    }
    probe.listen_to_children()?;
    let mailbox = probe.children.mailbox().expect("the check listens");
    mailbox.has_returned.store(false, SeqCst);
    let stack = CheckStack::take(STACK_BYTES).or_else(|error| probe.fail(error))?;
    // SAFETY: the copy runs `call` on a stack that nothing else uses, and never returns. The streams
    // are flushed first, or the copy's `exit` would write what they hold a second time.
    let child = unsafe {
        libc::fflush(ptr::null_mut());
        let child = libc::fork();
        if child == 0 {
            // A copy that hangs must not outlive the run.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            stack.run(probe, false, call);
            mailbox.has_returned.store(true, SeqCst);
            libc::_exit(1);
        }
        child
    };
    stack.release();
    let mut status = 0;
    // SAFETY: `status` is writable.
    while child == -1 || unsafe { libc::waitpid(child, &mut status, 0) } == -1 {
        if child == -1 || errno() != libc::EINTR {
            return probe.fail(format_args!("cannot run a copy of the process: errno {}", errno()));
        }
    }
    probe.take_verdicts_of_children();
    Ok((!mailbox.has_returned.load(SeqCst)).then(|| match libc::WIFEXITED(status) {
        true => ProcessEnd::Exit(libc::WEXITSTATUS(status) as u8),
        false => ProcessEnd::Signal(libc::WTERMSIG(status)),
    }))
}
