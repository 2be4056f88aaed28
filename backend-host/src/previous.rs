//! The handler that a signal had before the guard, and how to run it as the kernel would have.

use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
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
            let mask = block_everything();
            let (info, context) = (trap.info.expose_provenance(), trap.context.expose_provenance());
            let stack = alternate_stack::span(&stack);
            let delivery = Delivery { handler, number, info, context, mask, stack };
            delivery.run_below(interrupted);
        } else {
            handler(number, trap.info, trap.context.cast());
        }
    }
}

type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What the saved vector registers in a signal's frame need.
const FRAME_ALIGNMENT: usize = 64;

/// A call of a handler that expects the thread's own stack, and may not fit on the alternate one.
/// While it runs, another signal may reuse the alternate stack from its top, so the handler works
/// on a copy of our frames, which is put back afterwards.
struct Delivery {
    handler: Handler,
    number: c_int,
    info: usize,
    context: usize,
    mask: Option<libc::sigset_t>,
    stack: Range<usize>,
}

impl Delivery {
    /// # Safety
    ///
    /// The thread is handling the signal on `self.stack`, and was interrupted at `interrupted`.
    unsafe fn run_below(mut self, interrupted: usize) {
        const RED_ZONE: usize = 128;
        /// More than this frame and that of `call_on_stack` reach below `here`.
        const LAST_FRAMES: usize = 2048;
        let here = 0_u8;
        self.stack.start = self.stack.start.max((&raw const here).addr() - LAST_FRAMES);
        let run: jump::Body = match self.stack.len() + FRAME_ALIGNMENT {
            ..=0x2000 => Self::run_on_copy::<0x2000>,
            0x2001..=0x8000 => Self::run_on_copy::<0x8000>,
            0x8001..=0x4_0000 => Self::run_on_copy::<0x4_0000>,
            // SAFETY: these are the kernel's own arguments. A stack that large will do as it is.
            _ => return unsafe { self.call(0) },
        };
        let top = ptr::with_exposed_provenance_mut(interrupted.wrapping_sub(RED_ZONE) & !15);
        // SAFETY: nothing lives below the red zone. If the stack has run out, the process dies as
        // it would have for want of room for a frame.
        unsafe { jump::call_on_stack((&raw mut self).cast(), top, run) };
    }

    unsafe extern "C-unwind" fn run_on_copy<const ROOM: usize>(delivery: *mut c_void) -> usize {
        let mut room = MaybeUninit::<[u8; ROOM]>::uninit();
        // SAFETY: `run_below` passes itself and chose enough room. The frames on the alternate
        // stack are suspended until this returns, and get back the bytes that they had.
        unsafe {
            let delivery = delivery.cast::<Self>().read();
            let (start, length) = (delivery.stack.start, delivery.stack.len());
            let original = ptr::with_exposed_provenance_mut::<u8>(start);
            let room = room.as_mut_ptr().cast::<u8>();
            let copy = room.add(start.wrapping_sub(room.addr()) % FRAME_ALIGNMENT);
            copy.copy_from_nonoverlapping(original, length);
            delivery.call(copy.expose_provenance().wrapping_sub(start) as isize);
            // Until our handler returns, no other signal may land on the restored frames.
            block_everything();
            original.copy_from_nonoverlapping(copy, length);
        }
        0
    }

    /// # Safety
    ///
    /// The signal's frame, or a copy of it, lies this far from where the kernel put it.
    unsafe fn call(&self, distance: isize) {
        let moved = |address: usize| {
            ptr::with_exposed_provenance_mut::<c_void>(address.wrapping_add_signed(distance))
        };
        let (info, context) = (moved(self.info), moved(self.context));
        // SAFETY: both lie in that frame, and the program installed this handler for this signal.
        unsafe {
            context::relocate(&mut *context.cast(), distance);
            Host::mask(self.mask.as_ref());
            (self.handler)(self.number, info.cast(), context);
            context::relocate(&mut *context.cast(), -distance);
        }
    }
}
