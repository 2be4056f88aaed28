//! The handler that a signal had before the guard, and how to run it as the kernel would have.

use std::ffi::{c_int, c_void};
use std::mem;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use faultpad_hal::{FaultPlatform, jump};

use crate::{Host, Trap, alternate_stack, context};

/// A `sigaction` that handlers on any thread may read and replace.
pub struct Previous {
    handler: AtomicUsize,
    flags: AtomicI32,
    /// The first word of the set, which holds all 64 of Linux's signals.
    mask: AtomicU64,
}

impl Previous {
    pub const fn new() -> Self {
        Self {
            handler: AtomicUsize::new(libc::SIG_DFL),
            flags: AtomicI32::new(0),
            mask: AtomicU64::new(0),
        }
    }

    pub fn set(&self, action: &libc::sigaction) {
        // SAFETY: a signal set is an array of at least one aligned 64-bit word.
        self.mask.store(unsafe { ptr::from_ref(&action.sa_mask).cast::<u64>().read() }, SeqCst);
        self.flags.store(action.sa_flags, SeqCst);
        self.handler.store(action.sa_sigaction, SeqCst);
    }

    pub fn get(&self) -> libc::sigaction {
        let mut action = action(self.handler.load(SeqCst), self.flags.load(SeqCst));
        // SAFETY: as in `set`.
        unsafe { ptr::from_mut(&mut action.sa_mask).cast::<u64>().write(self.mask.load(SeqCst)) };
        action
    }

    /// The action for a signal that arrives now. A one-shot handler is used up by this.
    pub fn take_for_delivery(&self) -> libc::sigaction {
        let mut action = self.get();
        if action.sa_flags & libc::SA_RESETHAND != 0 && action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = self.handler.swap(libc::SIG_DFL, SeqCst);
        }
        action
    }

    pub fn is_default(&self) -> bool {
        self.handler.load(SeqCst) == libc::SIG_DFL
    }
}

/// An action that blocks nothing.
pub fn action(handler: usize, flags: c_int) -> libc::sigaction {
    // SAFETY: all-zero bytes are a valid `sigaction`, with an empty mask.
    libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..unsafe { mem::zeroed() } }
}

/// Blocks signals until the running handler returns.
pub fn block(mut signals: libc::sigset_t, and: Option<c_int>) {
    // SAFETY: the set is valid, and these calls touch nothing else.
    unsafe {
        if let Some(signal) = and {
            libc::sigaddset(&mut signals, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
    }
}

/// Gives the mask as it was.
fn block_everything() -> Option<libc::sigset_t> {
    let mut everything = action(libc::SIG_DFL, 0).sa_mask;
    // SAFETY: the set is valid.
    unsafe { libc::sigfillset(&mut everything) };
    Host::mask(Some(&everything))
}

/// Runs a handler with the mask and the stack that it asked for.
///
/// # Safety
///
/// The action's handler is a function, and the signal is being handled now.
pub unsafe fn deliver(action: &libc::sigaction, trap: &mut Trap) {
    let number = Host::signal_number(trap.signal);
    block(action.sa_mask, (action.sa_flags & libc::SA_NODEFER == 0).then_some(number));
    // SAFETY: a handler of one argument ignores the other two, which arrive in registers.
    let handler = unsafe { mem::transmute::<usize, Handler>(action.sa_sigaction) };
    let (stack, interrupted) = (trap.context().uc_stack, context::stack_pointer(trap.context()));
    let moved_here_for_us = action.sa_flags & libc::SA_ONSTACK == 0
        && alternate_stack::is_in_use(&stack, trap.context.addr())
        && !alternate_stack::is_in_use(&stack, interrupted);
    // SAFETY: these are the kernel's own arguments, and the caller vouches for the handler.
    unsafe {
        if moved_here_for_us {
            // Until the frames have been copied, no other signal may land on them.
            let (info, context, mask) = (trap.info, trap.context, block_everything());
            let stack = alternate_stack::span(&stack);
            let delivery = Delivery { handler, number, info, context, mask, stack };
            delivery.run_below(interrupted);
        } else {
            handler(number, trap.info, trap.context.cast());
        }
    }
}

type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// A call of a handler that expects the thread's own stack, and may not fit on the alternate one.
/// While it runs, another signal may reuse the alternate stack from its top, so the handler works
/// on a copy of our frames, which is put back afterwards.
#[derive(Clone)]
struct Delivery {
    handler: Handler,
    number: c_int,
    info: *mut libc::siginfo_t,
    context: *mut libc::ucontext_t,
    mask: Option<libc::sigset_t>,
    stack: Range<usize>,
}

impl Delivery {
    /// # Safety
    ///
    /// The thread is handling the signal on `self.stack`, and was interrupted at `interrupted`.
    unsafe fn run_below(mut self, interrupted: usize) {
        const RED_ZONE: usize = 128;
        const FRAME_ALIGNMENT: usize = 64;
        /// More than this frame and that of `call_on_stack` reach below `here`.
        const LAST_FRAMES: usize = 2048;
        let here = 0_u8;
        self.stack.start = self.stack.start.max((&raw const here).addr() - LAST_FRAMES);
        let below = interrupted.wrapping_sub(RED_ZONE + self.stack.len() + FRAME_ALIGNMENT);
        let copy = (below & !(FRAME_ALIGNMENT - 1)) + self.stack.start % FRAME_ALIGNMENT;
        let mut call = (self, copy);
        // SAFETY: nothing lives below the red zone. If the stack has run out, touching it page by
        // page faults here, and the process dies as it would have for want of room for a frame.
        unsafe {
            for page in (copy.wrapping_sub(4096)..interrupted - RED_ZONE).rev().step_by(4096) {
                ptr::with_exposed_provenance_mut::<u8>(page).write_volatile(0);
            }
            let top = ptr::with_exposed_provenance_mut(copy & !15);
            jump::call_on_stack((&raw mut call).cast(), top, Self::run_on_copy);
        }
    }

    unsafe extern "C-unwind" fn run_on_copy(call: *mut c_void) -> usize {
        // SAFETY: `run_below` passes its pair and has made room for the copy. The frames on the
        // alternate stack are suspended until this returns, and get back the bytes that they had.
        unsafe {
            let (delivery, copy) = (*call.cast::<(Self, usize)>()).clone();
            let Self { handler, number, info, context, mask, stack } = delivery;
            let distance = copy.wrapping_sub(stack.start) as isize;
            let original = ptr::with_exposed_provenance_mut::<u8>(stack.start);
            let copy = ptr::with_exposed_provenance_mut::<u8>(copy);
            let context = copy.with_addr(context.addr()).wrapping_offset(distance).cast();
            let info = copy.with_addr(info.addr()).wrapping_offset(distance).cast();
            copy.copy_from_nonoverlapping(original, stack.len());
            context::relocate(&mut *context, distance);
            Host::mask(mask.as_ref());
            handler(number, info, context.cast());
            context::relocate(&mut *context, -distance);
            // Until our handler returns, no other signal may land on the restored frames.
            block_everything();
            original.copy_from_nonoverlapping(copy, stack.len());
        }
        0
    }
}
