//! Arming a pad around a call.

#![allow(unsafe_code)]

use core::ffi::c_void;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr::NonNull;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use faultpad_hal::jump::{self, KnownBody};
use faultpad_hal::{Fault, FaultPlatform, Pad, Pads};

use crate::Guard;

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
        // SAFETY: the pads are this thread's, and `Disarm` unlinks the pad on every way out of this
        // frame. The body runs once. Only the handler, having stored a fault, gives a non-zero.
        unsafe {
            let Some(pads) = self.pads().map(|pads| pads.as_ref()) else {
                return Ok(call.run_unguarded());
            };
            let _disarm = Disarm { pads, outer: pads.innermost.get() };
            match jump::enter_directly::<Call<F, T>>(call.data(), pad, pads) {
                0 => Ok(call.take_result()),
                _ => Err(fault_in(pad)),
            }
        }
    }

    /// Like [`catch`](Self::catch), with `body` on another stack, where its overruns cannot reach
    /// the pad. Flags and floating-point controls are also restored after a clean return.
    ///
    /// # Safety
    ///
    /// As for `catch`. `top` is the 16-byte aligned high end of a stack that nothing else uses,
    /// with inaccessible pages at both ends.
    #[inline]
    pub unsafe fn catch_on_stack<T, F: FnOnce() -> T>(
        &self,
        top: NonNull<u8>,
        body: F,
    ) -> Result<T, Fault> {
        // SAFETY: the pads are this thread's.
        let pads = self.pads().map(|pads| unsafe { pads.as_ref() });
        let _restore = pads.map(|pads| Refuge {
            pads,
            pad: pads.refuge.get(),
            top: pads.refuge_stack_top.get(),
        });
        let switch = || {
            if let Some(pads) = pads {
                pads.refuge.set(pads.innermost.get());
                pads.refuge_stack_top.set(top.addr().get());
            }
            let mut call = Call::new(body);
            // SAFETY: the caller vouches for the stack, and the body runs once.
            unsafe {
                jump::call_on_stack(call.data(), top.as_ptr(), Call::<F, T>::run);
                call.take_result()
            }
        };
        // SAFETY: the contract is the same, and `switch` holds nothing of its own to drop.
        if pads.is_some() { unsafe { self.catch(switch) } } else { Ok(switch()) }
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
union Call<F, T> {
    body: ManuallyDrop<F>,
    result: ManuallyDrop<T>,
}

impl<T, F: FnOnce() -> T> Call<F, T> {
    #[inline]
    fn new(body: F) -> Self {
        Self { body: ManuallyDrop::new(body) }
    }

    #[inline]
    fn data(&mut self) -> *mut c_void {
        core::ptr::from_mut(self).cast()
    }

    /// # Safety
    ///
    /// The call has not run.
    #[inline]
    unsafe fn run_unguarded(&mut self) -> T {
        // SAFETY: it runs once, and so holds the result.
        unsafe {
            Self::run(self.data());
            self.take_result()
        }
    }

    /// # Safety
    ///
    /// `run` has returned, and the result is taken once.
    #[inline]
    unsafe fn take_result(&mut self) -> T {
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
struct Disarm<'a> {
    pads: &'a Pads,
    outer: *mut Pad,
}

impl Drop for Disarm<'_> {
    #[inline]
    fn drop(&mut self) {
        // The compiler does not know that a later fault reads the link. It would be free to drop
        // or delay a plain store, and that fault would land in a call that has already returned.
        // SAFETY: the pointer comes from a live cell that only this thread touches.
        unsafe { self.pads.innermost.as_ptr().write_volatile(self.outer) };
        compiler_fence(SeqCst);
    }
}

/// Puts back the refuge that a thread had before it switched stacks.
struct Refuge<'a> {
    pads: &'a Pads,
    pad: *mut Pad,
    top: usize,
}

impl Drop for Refuge<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pads.refuge.set(self.pad);
        self.pads.refuge_stack_top.set(self.top);
    }
}
