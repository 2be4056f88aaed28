//! Telling sanitizers about abandoned frames and changes of stack, as their own `longjmp` does.

#![allow(unsafe_code)]

use core::mem::offset_of;
use core::ptr;

use faultpad_hal::jump::Landing;
use faultpad_hal::{AddressSanitizer, FaultPlatform, Pad, Pads, Stack};

/// AddressSanitizer marks the gaps between a function's locals until the function returns. Marks
/// that were left behind would be reported as overruns in whichever function next uses that memory.
#[inline]
pub fn unpoison_abandoned_frames<P: FaultPlatform>(pads: Option<&Pads>, stack_pointer: usize) {
    if let Some(sanitizer) = P::address_sanitizer() {
        unpoison(sanitizer, pads, stack_pointer);
    }
}

#[cold]
fn unpoison(sanitizer: AddressSanitizer, pads: Option<&Pads>, stack_pointer: usize) {
    /// A stack pointer that is further than this below the top is on some other stack.
    const DEEPEST: usize = 64 << 20;
    const RED_ZONE: usize = 128;

    let Stack { top, size } = pads.map(|pads| pads.separate_stack.get()).unwrap_or_default();
    let used = Some(top.wrapping_sub(stack_pointer)).filter(|&used| used < DEEPEST);
    let size = if size == 0 { used.map_or(0, |used| used + RED_ZONE) } else { size };
    // SAFETY: these only clear the sanitizer's marks: on the thread's own stack, and on this one.
    unsafe {
        (sanitizer.handle_no_return)();
        (sanitizer.unpoison)(top - size, size);
    }
}

/// Gives whether the program runs under ThreadSanitizer.
///
/// # Safety
///
/// `pad` is writable.
#[inline]
pub unsafe fn note_call_depth<P: FaultPlatform>(pad: *mut Pad) -> bool {
    let Some(sanitizer) = P::thread_sanitizer() else { return false };
    // SAFETY: the function only reads the sanitizer's own state, and the write stays in `pad`.
    unsafe { (*pad).call_depth.write((sanitizer.call_depth)()) };
    true
}

/// ThreadSanitizer keeps a fixed-size list of the calls in progress, which abandoned calls would fill.
///
/// # Safety
///
/// The landing is that of a pad which [`note_call_depth`] was given on this thread.
pub unsafe extern "C" fn drop_abandoned_calls<P: FaultPlatform>(landing: *const Landing) {
    let Some(sanitizer) = P::thread_sanitizer() else { return };
    // SAFETY: the pad holds a depth, and only the calls that were made since then are dropped.
    unsafe {
        let pad = landing.byte_sub(offset_of!(Pad, landing)).cast::<Pad>();
        for _ in (*pad).call_depth.assume_init()..(sanitizer.call_depth)() {
            (sanitizer.exit_function)();
        }
    }
}

/// While this lives, AddressSanitizer takes the thread to be on another stack.
pub struct StackSwitch {
    sanitizer: AddressSanitizer,
    /// Where the sanitizer keeps the caller's locals, to detect their use after a return.
    fake_stack: usize,
    bottom: usize,
    size: usize,
}

impl StackSwitch {
    #[inline]
    pub fn announce<P: FaultPlatform>(stack: Stack) -> Option<Self> {
        let sanitizer = P::address_sanitizer().filter(|_| stack.size != 0)?;
        let (mut fake_stack, mut bottom, mut size) = (0, 0, 0);
        // SAFETY: the pair of calls only changes the sanitizer's records, and writes these locals.
        unsafe {
            (sanitizer.start_switch)(&mut fake_stack, stack.bottom(), stack.size);
            (sanitizer.finish_switch)(0, &mut bottom, &mut size);
        }
        Some(Self { sanitizer, fake_stack, bottom, size })
    }
}

impl Drop for StackSwitch {
    fn drop(&mut self) {
        // SAFETY: this gives the sanitizer back the values that it gave `announce` on this thread.
        unsafe {
            (self.sanitizer.start_switch)(ptr::null_mut(), self.bottom, self.size);
            (self.sanitizer.finish_switch)(self.fake_stack, ptr::null_mut(), ptr::null_mut());
        }
    }
}
