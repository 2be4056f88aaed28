//! The stack that a body runs on: fenced, with its pads out of an overrun's reach.
//!
//! ```text
//! low | fence | stack, growing down <- | fence | CheckStack | high
//! ```
//!
//! Stacks are reused and never unmapped, so a thread that a check leaves behind touches no dead
//! memory. A panic handler finds its check from the stack pointer, since an eboot has no
//! thread-local storage.

use core::cell::Cell;
use core::fmt::Display;
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::panic::PanicInfo;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use faultpad::hal::{Access, PlatformError};
use faultpad::{Escape, Fault, Stack};
use faultpad_report::Status;

use super::Probe;
use super::list::{List, Node};
use super::worker::Job;
use crate::Mapping;
use crate::platform::services;

/// Wider than most frames, since C code need not touch its pages in order.
pub const FENCE_BYTES: usize = 128 << 10;

// The two low bits of `CheckStack::holders`. A stack with neither is free.
/// A thread may run on the stack.
const THREAD: usize = 1;
/// A [`Worker`](super::Worker) may read the result that is stored beside it.
const HANDLE: usize = 2;

/// How a body came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyEnd {
    Returned,
    /// It panicked, or called a missing function.
    CutShort,
    Faulted(Fault),
}

pub struct CheckStack {
    top: NonNull<u8>,
    bytes: usize,
    /// [`THREAD`] and [`HANDLE`], and for a worker the address of its probe.
    holders: AtomicUsize,
    /// The check that runs on the stack.
    probe: Cell<*const Probe>,
    /// Where [`abandon`] resumes.
    escape: Escape,
    /// Where [`stop_running_body`] resumes, or null.
    pub(super) stop: Cell<*const Escape>,
    pub(super) job: Job,
}

// SAFETY: only the thread that holds `THREAD` touches the cells, and `Job` orders its own.
unsafe impl Sync for CheckStack {}

static STACKS: List<CheckStack> = List::new();

/// The stack that the caller is on.
pub fn current() -> Option<&'static CheckStack> {
    let stack_pointer: usize;
    // SAFETY: it only reads a register. A local's address would not do: a sanitizer may move that.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!("mov {}, rsp", out(reg) stack_pointer, options(nomem, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("mov {}, sp", out(reg) stack_pointer, options(nomem, preserves_flags));
    }
    STACKS.iter().find(|stack| stack.addresses().contains(&stack_pointer))
}

/// The stack that a stack pointer is in, or has overflowed.
pub fn around(stack_pointer: usize) -> Option<&'static CheckStack> {
    STACKS.iter().find(|stack| {
        let Range { start, end } = stack.addresses();
        (start - FENCE_BYTES..end).contains(&stack_pointer)
    })
}

/// Lets go of the results of a check's workers, once none of its threads is left to read them. A
/// fault abandons a [`Worker`](super::Worker) without dropping it.
pub(super) fn release_handles(probe: NonNull<Probe>) {
    let release = |holders: usize| {
        (holders & !(THREAD | HANDLE) == probe.addr().get()).then_some(holders & !HANDLE)
    };
    STACKS.iter().for_each(|stack| _ = stack.holders.fetch_update(AcqRel, Acquire, release));
}

impl CheckStack {
    /// Takes a free stack of this size for the calling thread, or maps one.
    pub(super) fn take(bytes: usize) -> Result<&'static Self, PlatformError> {
        Self::take_as(bytes, THREAD)
    }

    /// Takes one for a worker of this check and for the handle to that worker.
    pub(super) fn take_for_worker(
        bytes: usize,
        probe: &Probe,
    ) -> Result<&'static Self, PlatformError> {
        let stack = Self::take_as(bytes, ptr::from_ref(probe).addr() | THREAD | HANDLE)?;
        stack.probe.set(probe);
        Ok(stack)
    }

    fn take_as(bytes: usize, holders: usize) -> Result<&'static Self, PlatformError> {
        let claim = |before: usize| (before & (THREAD | HANDLE) == 0).then_some(holders);
        let mut fitting = STACKS.iter().filter(|stack| stack.bytes == bytes);
        let free = fitting.find(|stack| stack.holders.fetch_update(AcqRel, Acquire, claim).is_ok());
        free.map_or_else(|| Self::map(bytes, holders), Ok)
    }

    fn map(bytes: usize, holders: usize) -> Result<&'static Self, PlatformError> {
        let top = FENCE_BYTES + bytes;
        let mut mapping = Mapping::new(top + FENCE_BYTES + size_of::<Node<Self>>())?;
        let fenced = (mapping.protect(0..FENCE_BYTES, Access::None))
            .and_then(|()| mapping.protect(top..top + FENCE_BYTES, Access::None));
        // A platform that cannot protect pages does not claim to catch an overflow, and still runs checks.
        if services().catches_stack_overflow() {
            fenced?;
        }
        let start = ManuallyDrop::new(mapping).start();
        // SAFETY: both places lie in the mapping, on a page boundary, and it lasts for ever.
        let node = unsafe {
            let place = start.add(top + FENCE_BYTES).cast::<Node<Self>>();
            place.write(Node::new(Self {
                top: start.add(top),
                bytes,
                holders: AtomicUsize::new(holders),
                probe: Cell::new(ptr::null()),
                escape: Escape::new(),
                stop: Cell::new(ptr::null()),
                job: Job::new(),
            }));
            place.as_ref()
        };
        crate::valgrind::register_stack(node.value.addresses());
        STACKS.push(node);
        Ok(&node.value)
    }

    /// The thread is done with the stack.
    pub(super) fn release(&self) {
        self.holders.fetch_and(!THREAD, Release);
    }

    pub(super) fn release_handle(&self) {
        self.holders.fetch_and(!HANDLE, Release);
    }

    pub(super) fn is_released(&self) -> bool {
        self.holders.load(Acquire) & THREAD == 0
    }

    pub fn addresses(&self) -> Range<usize> {
        self.top.addr().get() - self.bytes..self.top.addr().get()
    }

    /// Whether it runs the check at this position. Only a thread that is on the stack may ask.
    pub(crate) fn is_running(&self, position: usize) -> bool {
        // SAFETY: a probe is never unmapped, and is not reset while a thread of its check runs.
        unsafe { self.probe().as_ref() }.position == position
    }

    /// The check that runs on the stack. Only the thread that holds the stack may ask.
    pub(super) fn probe(&self) -> NonNull<Probe> {
        NonNull::new(self.probe.get().cast_mut()).expect("a stack in use has a check")
    }

    /// Runs `body` under the guard, and charges the check with a fault or a panic.
    ///
    /// # Safety
    ///
    /// The calling thread holds the stack and is not on it, and `body` keeps the contract of
    /// [`Check::new`](crate::Check::new).
    pub(super) unsafe fn run(
        &self,
        probe: &Probe,
        on_worker: bool,
        body: &mut dyn FnMut(),
    ) -> BodyEnd {
        self.probe.set(probe);
        self.stop.set(ptr::null());
        let mut has_returned = false;
        let stack = Stack { top: self.top.expose_provenance().get(), size: self.bytes };
        // SAFETY: the stack is fenced and unused, the closure runs on it and owns nothing, and its
        // flag is read only if there was no fault.
        let caught = unsafe {
            services().catch(Some(stack), &mut || {
                let returned = services().escapable(&self.escape, &mut || catch_panic(probe, body));
                has_returned = returned == Some(true);
            })
        };
        match caught {
            Ok(()) if has_returned => BodyEnd::Returned,
            Ok(()) => {
                probe.mark_cut_short();
                BodyEnd::CutShort
            }
            Err(fault) => {
                probe.record_fault(fault, on_worker);
                BodyEnd::Faulted(fault)
            }
        }
    }
}

/// Ends the running body with this verdict, and runs no destructor. It returns only on a thread that
/// is running no check.
pub fn abandon(status: Status, detail: impl Display) {
    if let Some(stack) = current() {
        // SAFETY: code on a check's stack runs inside `run`, which borrows the probe, and inside
        // `escapable`, with this stack's `Escape`.
        unsafe {
            stack.probe().as_ref().judge(status, None, detail);
            services().escape(&stack.escape);
        }
    }
}

/// Calls `action` with the check that the calling thread runs, if it runs one.
pub fn with_running_probe<T>(action: impl FnOnce(&Probe) -> T) -> Option<T> {
    // SAFETY: code on a check's stack runs inside `run`, which borrows the probe.
    current().map(|stack| action(unsafe { stack.probe().as_ref() }))
}

impl Probe {
    /// Calls `body`, which may leave through [`stop_running_body`]. That is an ordinary end, after
    /// which the process is still trusted. `Err` means that the check no longer passes.
    ///
    /// # Safety
    ///
    /// The caller is this check's body, worker or clean-up. The frames that a stop leaves own nothing.
    #[doc(hidden)]
    pub unsafe fn stoppable(&self, mut body: impl FnMut()) -> super::Outcome {
        let (stack, stop) = (current().expect("a check runs on its own stack"), Escape::new());
        let outer = stack.stop.replace(&stop);
        // SAFETY: the escape is new, and the frames that it leaves own nothing.
        unsafe {
            services().escapable(&stop, &mut || {
                body();
                true
            })
        };
        stack.stop.set(outer);
        if self.is_passing() { Ok(()) } else { Err(super::Stop(())) }
    }
}

/// Leaves the calling thread's innermost [`Probe::stoppable`]. It returns only if there is none.
pub fn stop_running_body() {
    // SAFETY: the pointer is set only while its `stoppable` runs on this stack. `run` and `raises`
    // put it back after a fault has left that call.
    unsafe {
        if let Some(stop) = current().and_then(|stack| stack.stop.get().as_ref()) {
            services().escape(stop);
        }
    }
}

/// Ends the running check as a `fail`, from code that has no [`Probe`]. It runs no destructor, and
/// returns only on a thread that is running no check.
pub fn fail_running_check(detail: impl Display) {
    abandon(Status::Fail, detail);
}

/// For a `#[panic_handler]`: ends the running check as a `fail` with the panic's message. It
/// returns only on a thread that is running no check.
pub fn fail_with_panic(panic: &PanicInfo<'_>) {
    abandon(Status::Fail, format_args!("panicked: {}", panic.message()));
}

#[cfg(feature = "std")]
fn catch_panic(probe: &Probe, body: &mut dyn FnMut()) -> bool {
    let fail = |payload: std::boxed::Box<dyn core::any::Any + Send>| {
        let formatted = payload.downcast_ref::<std::string::String>().map(|text| &**text);
        let message = formatted.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
        probe.judge(Status::Fail, None, format_args!("panicked: {message}"))
    };
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(body)).map_err(fail).is_ok()
}

/// Without std, a panic comes back through [`fail_with_panic`].
#[cfg(not(feature = "std"))]
fn catch_panic(_: &Probe, body: &mut dyn FnMut()) -> bool {
    body();
    true
}
