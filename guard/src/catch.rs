//! Arming a pad around a call.

#![allow(unsafe_code)]

use core::ffi::c_void;
use core::mem::{ManuallyDrop, MaybeUninit};

use faultpad_hal::jump::{self, KnownBody};
use faultpad_hal::{Fault, FaultPlatform, Pad, Pads};

use crate::{Guard, binding};

impl<P: FaultPlatform> Guard<P> {
    /// Calls `body`, and gives `Err` if it faults.
    ///
    /// Calls nest, on any number of threads, and the innermost on the faulting thread gets the
    /// fault. After a thread's first call there is no system call and no allocation. A panic passes
    /// through. Where the guard is absent or switched off, this just calls `body`.
    ///
    /// After `Err`, the caller has its registers, floating-point controls, signal mask and
    /// alternate stack as they were at this call, unless the body itself changed the last two.
    ///
    /// # What is not promised
    ///
    /// - Nothing is undone. Memory that the body damaged stays damaged, and locks that it held,
    ///   inside `malloc` or `printf` too, stay held.
    /// - A hang is not a fault.
    /// - If the body forks, a fault in the child is not caught by this call.
    /// - An overrun that reaches the pad ends the process by the signal.
    /// - A null dereference in Rust is undefined behaviour and may never become a fault. Guard
    ///   foreign code or assembly.
    ///
    /// # Safety
    ///
    /// A fault abandons every frame between this call and the faulting instruction, and their
    /// destructors never run. Wherever `body` can fault:
    ///
    /// - none of those frames holds a value that must be dropped for soundness, such as pinned data
    ///   or a `thread::scope`;
    /// - after `Err`, the caller trusts nothing that `body` could write, except what it wrote
    ///   atomically, volatilely or through foreign code, since other stores may be half done.
    ///
    /// `body` must not leave by `longjmp`, or by a switch to another coroutine that also arms pads.
    #[inline]
    pub unsafe fn catch<T, F: FnOnce() -> T>(&self, body: F) -> Result<T, Fault> {
        let mut call = Call::new(body);
        let mut pad = MaybeUninit::<Pad>::uninit();
        let pad = pad.as_mut_ptr();
        // SAFETY: the pad is a local. The pads are this thread's, and `Unlink` takes the pad out of
        // them on every way out of this frame. The body runs once. The result is not zero only
        // after the handler has stored a fault.
        unsafe {
            let Some(pads) = self.pads_for(pad) else { return Ok(call.run_here()) };
            let _unlink = Unlink::back_to_present(pads);
            match jump::enter_directly::<Call<F, T>>(call.data(), pad, pads) {
                0 => Ok(call.take_result()),
                _ => Err(fault_in(pad)),
            }
        }
    }

    /// Calls `body` with this thread's pads set aside, so that its faults go where they would go
    /// outside any `catch`. The body may still call `catch` itself.
    ///
    /// Use it where a guarded call calls back into a runtime that handles SIGSEGV itself, such as
    /// the JVM.
    pub fn unguarded<T>(&self, body: impl FnOnce() -> T) -> T {
        // SAFETY: these are the calling thread's own pads, which last as long as it does.
        let Some(pads) = P::pads().map(|pads| unsafe { pads.as_ref() }) else { return body() };
        let mut barrier = MaybeUninit::uninit();
        let _unlink = Unlink::back_to_present(pads);
        // SAFETY: the barrier is a local, and `Unlink` takes it out of the chain before it goes.
        unsafe { binding::link_barrier(pads, barrier.as_mut_ptr()) };
        body()
    }
}

/// # Safety
///
/// A handler has landed on `pad`.
#[cold]
#[inline]
unsafe fn fault_in(pad: *const Pad) -> Fault {
    // SAFETY: the handler stored the fault before it jumped.
    unsafe { (*pad).fault.assume_init() }
}

/// A closure on its way through assembly, and then its result.
pub union Call<F, T> {
    body: ManuallyDrop<F>,
    result: ManuallyDrop<T>,
}

impl<T, F: FnOnce() -> T> Call<F, T> {
    #[inline]
    pub fn new(body: F) -> Self {
        Self { body: ManuallyDrop::new(body) }
    }

    #[inline]
    pub fn data(&mut self) -> *mut c_void {
        core::ptr::from_mut(self).cast()
    }

    /// # Safety
    ///
    /// The call has not run.
    #[inline]
    unsafe fn run_here(&mut self) -> T {
        // SAFETY: it runs once, and so holds the result.
        unsafe {
            Self::run(self.data());
            self.take_result()
        }
    }

    /// Like `run`, for a body that may return with bad values in the callee-saved registers. The
    /// place for the result is read back from the stack, where `run` would keep it in one of those.
    ///
    /// # Safety
    ///
    /// `data` points at a `Call` that has not run.
    pub unsafe extern "C-unwind" fn run_trusting_no_register(data: *mut c_void) -> usize {
        let mut on_the_stack = MaybeUninit::<*mut Self>::uninit();
        // SAFETY: the union still holds the body, and it is taken once.
        unsafe {
            on_the_stack.as_mut_ptr().write_volatile(data.cast());
            let result = ManuallyDrop::take(&mut (*data.cast::<Self>()).body)();
            (*on_the_stack.as_ptr().read_volatile()).result = ManuallyDrop::new(result);
        }
        0
    }

    /// # Safety
    ///
    /// The body has returned, and the result is taken once.
    #[inline]
    pub unsafe fn take_result(&mut self) -> T {
        // SAFETY: `run` left the result here.
        unsafe { ManuallyDrop::take(&mut self.result) }
    }
}

impl<T, F: FnOnce() -> T> KnownBody for Call<F, T> {
    /// # Safety
    ///
    /// `data` points at a `Call` that has not run.
    #[inline(never)] // a second copy of the body would keep it from being inlined here
    unsafe extern "C-unwind" fn run(data: *mut c_void) -> usize {
        // SAFETY: the union still holds the body, and it is taken once.
        unsafe {
            let call = &mut *data.cast::<Self>();
            call.result = ManuallyDrop::new(ManuallyDrop::take(&mut call.body)());
        }
        0
    }
}

/// Unlinks a pad, and any that its body left armed. It keeps its own copy of the link, since the
/// pad's may have been overrun.
pub struct Unlink<'a> {
    pads: &'a Pads,
    outer: *mut Pad,
}

impl<'a> Unlink<'a> {
    #[inline]
    pub fn back_to_present(pads: &'a Pads) -> Self {
        Self { pads, outer: pads.innermost.get() }
    }
}

impl Drop for Unlink<'_> {
    #[inline]
    fn drop(&mut self) {
        binding::set_innermost(self.pads, self.outer);
    }
}
