//! Leaving a body early with no fault, as a failed assertion does where nothing can unwind.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use faultpad_hal::jump::{self, KnownBody};
use faultpad_hal::{FaultPlatform, Pad, Pads};

use crate::catch::{Call, Unlink};
use crate::separate_stack::RestoreFallback;
use crate::{Guard, sanitizers};

/// The place that [`Guard::escape`] goes back to. It takes no faults.
pub struct Escape(UnsafeCell<MaybeUninit<Pad>>);

impl Escape {
    /// One that is not in use.
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    fn pad(&self) -> *mut Pad {
        self.0.get().cast()
    }
}

impl Default for Escape {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: FaultPlatform> Guard<P> {
    /// Calls `body`, and gives `None` if it calls [`escape`](Self::escape). Pads that it left armed
    /// are then disarmed. This works even where the guard is absent.
    ///
    /// # Safety
    ///
    /// No other call is using `escape`. Where `body` can escape, it meets the contract of
    /// [`catch`](Self::catch).
    #[inline]
    pub unsafe fn escapable<T, F: FnOnce() -> T>(&self, escape: &Escape, body: F) -> Option<T> {
        let (mut call, unseen_by_the_handler) = (Call::new(body), Pads::new());
        // SAFETY: the escape's pad is writable, and the chain that it joins ends with this frame.
        // The body runs once, and the result is zero only if it returned.
        unsafe {
            let pads = P::pads().map(|pads| pads.as_ref());
            let _restore =
                pads.map(|it| (Unlink::back_to_present(it), RestoreFallback::to_present(it)));
            sanitizers::note_call_depth::<P>(escape.pad());
            match jump::enter(call.data(), escape.pad(), &unseen_by_the_handler, Call::<F, T>::run)
            {
                0 => Some(call.take_result()),
                _ => None,
            }
        }
    }

    /// Abandons every frame up to the call of [`escapable`](Self::escapable) that uses `escape`.
    ///
    /// # Safety
    ///
    /// That call is running on this thread.
    pub unsafe fn escape(&self, escape: &Escape) -> ! {
        // SAFETY: `escapable` filled the pad, and its frame is live.
        unsafe {
            let landing = &raw const (*escape.pad()).landing;
            let pads = P::pads().map(|pads| pads.as_ref());
            sanitizers::unpoison_abandoned_frames::<P>(pads, (&raw const landing).addr());
            sanitizers::drop_abandoned_calls::<P>(landing);
            jump::resume(landing, 1)
        }
    }
}
