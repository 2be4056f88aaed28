//! Running a body on a stack of its own, where its overruns cannot reach the caller.

#![allow(unsafe_code)]

use core::ptr::{self, NonNull};

use faultpad_hal::{Fault, FaultPlatform, Pad, Pads, Stack, jump};

use crate::Guard;
use crate::catch::Call;
use crate::sanitizers::StackSwitch;

impl<P: FaultPlatform> Guard<P> {
    /// Like [`catch`](Self::catch), with `body` on another stack, where its overruns cannot reach
    /// the pad. The caller also keeps its callee-saved registers, flags and floating-point controls
    /// when the body returns normally, even if an overrun has changed them.
    ///
    /// # Safety
    ///
    /// As for `catch`. Nothing else uses the stack, it has inaccessible pages at both ends, and its
    /// top is a multiple of 16 and the address of an exposed pointer.
    #[inline]
    pub unsafe fn catch_on<T, F: FnOnce() -> T>(&self, stack: Stack, body: F) -> Result<T, Fault> {
        // SAFETY: these are the calling thread's own pads, which last as long as it does.
        let pads = self.pads().map(|pads| unsafe { pads.as_ref() });
        let _restore = pads.map(RestoreFallback::to_present);
        let _announced = StackSwitch::announce::<P>(stack);
        let switch = || {
            if let Some(pads) = pads {
                pads.fallback.set(pads.innermost.get());
                pads.separate_stack.set(stack);
            }
            let (mut call, top) = (Call::new(body), ptr::with_exposed_provenance_mut(stack.top));
            // SAFETY: nothing else uses the stack, and the body runs once.
            unsafe {
                jump::call_on_stack(call.data(), top, Call::<F, T>::run_trusting_no_register);
                call.take_result()
            }
        };
        // SAFETY: `body` meets the contract of `catch`, and `switch` holds nothing else to drop.
        if pads.is_some() { unsafe { self.catch(switch) } } else { Ok(switch()) }
    }

    /// [`catch_on`](Self::catch_on) for a stack whose size is not known. AddressSanitizer cannot be
    /// told of such a stack, so it warns if the body calls `longjmp` or `abort`, or throws.
    ///
    /// # Safety
    ///
    /// As for `catch_on`, with `top` the high end of the stack.
    #[inline]
    pub unsafe fn catch_on_stack<T, F: FnOnce() -> T>(
        &self,
        top: NonNull<u8>,
        body: F,
    ) -> Result<T, Fault> {
        // SAFETY: the stack and the body meet the same contract, and the top is exposed here.
        unsafe { self.catch_on(Stack { top: top.expose_provenance().get(), size: 0 }, body) }
    }
}

/// Puts back the fallback pad that a thread had before it switched stacks.
pub struct RestoreFallback<'a> {
    pads: &'a Pads,
    pad: *mut Pad,
    stack: Stack,
}

impl<'a> RestoreFallback<'a> {
    #[inline]
    pub fn to_present(pads: &'a Pads) -> Self {
        Self { pads, pad: pads.fallback.get(), stack: pads.separate_stack.get() }
    }
}

impl Drop for RestoreFallback<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pads.fallback.set(self.pad);
        self.pads.separate_stack.set(self.stack);
    }
}
