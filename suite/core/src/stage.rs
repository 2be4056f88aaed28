//! Where a body runs: a fenced stack, with its probe and its pads out of an overrun's reach.
//!
//! ```text
//! low | fence | stack, growing down <- | fence | Stage | high
//! ```
//!
//! Stages are reused and never unmapped, so a thread that a check leaves behind touches no dead
//! stack. A panic handler finds its stage from the stack pointer, since an eboot has no
//! thread-local storage.

#![allow(unsafe_code)]

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::fmt::Display;
use core::iter;
use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::panic::PanicInfo;
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use faultpad::Fault;
use faultpad::hal::{Access, Pad, Pads, PlatformError, jump};
use faultpad_report::Status;

use crate::platform::services;
use crate::worker::Job;
use crate::{Mapping, Probe};

/// Wider than most frames, since C code need not touch its pages in order.
pub const FENCE_BYTES: usize = 128 << 10;

/// How a body came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Returned,
    /// It panicked, or called a missing function.
    Abandoned,
    Faulted(Fault),
}

pub struct Stage {
    older: AtomicPtr<Stage>,
    stack_top: NonNull<u8>,
    stack_bytes: usize,
    taken: AtomicBool,
    probe: UnsafeCell<Probe>,
    escape: UnsafeCell<MaybeUninit<Pad>>,
    pub job: Job,
}

// SAFETY: `taken` gives a stage to one thread, and `Job`'s state hands it to a worker and back.
unsafe impl Sync for Stage {}

static NEWEST: AtomicPtr<Stage> = AtomicPtr::new(ptr::null_mut());

fn stages() -> impl Iterator<Item = &'static Stage> {
    // SAFETY: a stage is whole before it is listed, and is never unmapped.
    let follow = |link: &AtomicPtr<Stage>| unsafe { link.load(Acquire).as_ref() };
    iter::successors(follow(&NEWEST), move |stage| follow(&stage.older))
}

/// The stage whose stack the caller is on.
pub fn current() -> Option<&'static Stage> {
    let local = Cell::new(0u8);
    stages().find(|stage| stage.stack().contains(&local.as_ptr().addr()))
}

impl Stage {
    /// Takes a free stage with a stack of this size, or maps one.
    pub fn take(stack_bytes: usize) -> Result<&'static Self, PlatformError> {
        let free =
            |stage: &&Self| stage.stack_bytes == stack_bytes && !stage.taken.swap(true, Acquire);
        stages().find(free).map_or_else(|| Self::map(stack_bytes), Ok)
    }

    fn map(stack_bytes: usize) -> Result<&'static Self, PlatformError> {
        let top = FENCE_BYTES + stack_bytes;
        let mut mapping = Mapping::new(top + FENCE_BYTES + size_of::<Self>())?;
        mapping.protect(0..FENCE_BYTES, Access::None)?;
        mapping.protect(top..top + FENCE_BYTES, Access::None)?;
        let start = mapping.start();
        mem::forget(mapping);
        // SAFETY: both places lie in the mapping, on a page boundary, and it lasts for ever.
        let stage = unsafe {
            let place = start.add(top + FENCE_BYTES).cast::<Self>();
            place.write(Self {
                older: AtomicPtr::default(),
                stack_top: start.add(top),
                stack_bytes,
                taken: AtomicBool::new(true),
                probe: UnsafeCell::new(Probe::new()),
                escape: UnsafeCell::new(MaybeUninit::uninit()),
                job: Job::new(),
            });
            place.as_ref()
        };
        let link = |older| {
            stage.older.store(older, Relaxed);
            Some(ptr::from_ref(stage).cast_mut())
        };
        NEWEST.fetch_update(AcqRel, Acquire, link).expect("the link always gives a value");
        Ok(stage)
    }

    /// Lets another thread take the stage. The caller is done with it, and with its probe.
    pub fn release(&self) {
        self.taken.store(false, Release);
    }

    pub fn stack(&self) -> Range<usize> {
        self.stack_top.addr().get() - self.stack_bytes..self.stack_top.addr().get()
    }

    /// # Safety
    ///
    /// The calling thread has the stage, and drops the reference before the next `run` or `release`.
    pub unsafe fn probe(&self) -> &Probe {
        // SAFETY: no other thread uses the probe, and only `run` borrows it exclusively.
        unsafe { &*self.probe.get() }
    }

    /// Runs `body` under the guard with a fresh probe, which then holds the verdict.
    ///
    /// # Safety
    ///
    /// The calling thread has the stage and is not on it, and `body` keeps the contract of
    /// [`Check::new`](crate::Check::new).
    pub unsafe fn run(&self, on_worker: bool, body: impl FnOnce(&Probe)) -> Ending {
        // SAFETY: the stack is fenced and unused. The probe is borrowed exclusively only before the
        // body starts and after its frames are gone.
        unsafe {
            self.probe.get().write(Probe::new());
            let (mut body, mut returned) = (Some(body), false);
            let mut call = || {
                let Some(body) = body.take() else { return };
                returned = self.escapable(|| catch_panic(self.probe(), body));
            };
            let ending = match services().catch(Some(self.stack_top), &mut call) {
                Ok(()) if returned => Ending::Returned,
                Ok(()) => Ending::Abandoned,
                Err(fault) => {
                    (*self.probe.get()).crash(fault, on_worker);
                    Ending::Faulted(fault)
                }
            };
            self.probe().collect_workers();
            ending
        }
    }

    /// Gives what `body` gives, or false if it calls [`abandon`]. This works with the guard absent.
    ///
    /// # Safety
    ///
    /// The calling thread is on the stage, and `body` may lose its frames.
    unsafe fn escapable<F: FnOnce() -> bool>(&self, body: F) -> bool {
        unsafe extern "C-unwind" fn call<F: FnOnce() -> bool>(body: *mut c_void) -> usize {
            // SAFETY: this is the `Option` below.
            unsafe { (*body.cast::<Option<F>>()).take() }.is_some_and(|body| body()).into()
        }
        let (mut body, unseen_by_the_guard) = (Some(body), Pads::new());
        // SAFETY: the pad lasts for ever, and the chain that it joins ends with this frame.
        unsafe {
            jump::enter(
                (&raw mut body).cast(),
                self.escape.get().cast(),
                &unseen_by_the_guard,
                call::<F>,
            ) != 0
        }
    }
}

/// Ends the running body with this verdict. Returns only on a thread that is running none.
pub fn abandon(status: Status, detail: impl Display) {
    if let Some(stage) = current() {
        // SAFETY: code on a stage's stack runs inside `escapable`, which filled the landing.
        unsafe {
            stage.probe().judge(status, None, detail);
            jump::resume(&raw const (*stage.escape.get().cast::<Pad>()).landing, 0);
        }
    }
}

/// For a `#[panic_handler]`: ends the running check as a `fail` with the panic's message. It
/// returns only on a thread that is running no check.
pub fn fail_with_panic(panic: &PanicInfo<'_>) {
    abandon(Status::Fail, format_args!("panicked: {}", panic.message()));
}

#[cfg(feature = "std")]
fn catch_panic(probe: &Probe, body: impl FnOnce(&Probe)) -> bool {
    let outcome = std::panic::catch_unwind(core::panic::AssertUnwindSafe(|| body(probe)));
    let fail = |payload: std::boxed::Box<dyn core::any::Any + Send>| {
        let formatted = payload.downcast_ref::<std::string::String>().map(|text| &**text);
        let message = formatted.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
        probe.judge(Status::Fail, None, format_args!("panicked: {message}"))
    };
    outcome.map_err(fail).is_ok()
}

/// Without std, a panic comes back through [`fail_with_panic`].
#[cfg(not(feature = "std"))]
fn catch_panic(probe: &Probe, body: impl FnOnce(&Probe)) -> bool {
    body(probe);
    true
}
