//! Running the program's own handler as the kernel would have.

use core::ffi::{c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

use faultpad_hal::{Action, ActionFlags, FaultPlatform, Mask, jump};

use crate::stacks::{self, MappedStack};
use crate::{Host, Trap, context};

/// Gives the mask as it was.
fn block_everything() -> Option<Mask> {
    Host::mask(Some(&Mask(!0)))
}

/// Runs a handler on the stack that it asked for.
///
/// # Safety
///
/// The action's handler is a function that the program installed for this signal.
pub unsafe fn deliver(action: &Action, trap: &mut Trap) {
    const RED_ZONE: usize = 128;
    /// Set while a spare stack is in use. A handler that jumps out leaves it set, which limits the
    /// leak to one stack.
    static SPARE_IN_USE: AtomicBool = AtomicBool::new(false);

    let (alternate, interrupted) = (trap.alternate_stack(), context::stack_pointer(trap.context()));
    let mut delivery = Delivery {
        // SAFETY: it is a function. One that takes one argument ignores the other two registers.
        handler: unsafe { mem::transmute::<usize, Handler>(action.handler) },
        number: Host::signal_number(trap.signal),
        info: trap.info.expose_provenance(),
        context: trap.context.expose_provenance(),
        mask: None,
        stack: alternate.bottom()..alternate.top,
    };
    let changed_stacks = alternate.holds(delivery.context) && !alternate.holds(interrupted);
    if changed_stacks && !action.flags.contains(ActionFlags::ALTERNATE_STACK) {
        // SAFETY: nothing lives below the interrupted code's red zone. If that stack has run out,
        // the process dies, as it would have when the kernel found no room for its frame.
        unsafe { delivery.run_on(interrupted.wrapping_sub(RED_ZONE) & !15) };
    } else if changed_stacks && needs_spare_stack(trap) && !SPARE_IN_USE.swap(true, SeqCst) {
        // SAFETY: the spare stack is new, and this thread has left it again when it is released.
        // Without one, the frame is where the kernel put it.
        unsafe {
            match MappedStack::new() {
                Ok(spare) => {
                    delivery.run_on(spare.extent().top);
                    spare.release();
                }
                Err(_) => delivery.call(0),
            }
        }
        SPARE_IN_USE.store(false, SeqCst);
    } else {
        // SAFETY: the frame is where the kernel put it.
        unsafe { delivery.call(0) }
    }
}

/// Whether this is a stack overflow, on an alternate stack that has no room for a second signal.
///
/// A handler that reports an overflow, as Rust's does, then calls `abort`. With no guard, SIGABRT
/// would need no frame. With the guard it needs one, and the process would die by SIGSEGV instead.
fn needs_spare_stack(trap: &Trap) -> bool {
    /// How far from the stack pointer an overflow can be.
    const NEAR: usize = 64 << 10;
    /// What the program's handler and ours may use between them.
    const HANDLERS: usize = 3 * stacks::OWN_HANDLER_BYTES;
    let room = trap.context.addr() - trap.alternate_stack().bottom();
    trap.address().abs_diff(context::stack_pointer(trap.context())) < NEAR
        && room < stacks::frame_bytes() + HANDLERS
}

type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What the saved vector registers in a signal's frame need.
const FRAME_ALIGNMENT: usize = 64;

/// A call of a handler. While one runs away from the alternate stack, another signal may reuse that
/// stack from its top. So the handler then works on a copy of our frames, which is put back after.
struct Delivery {
    handler: Handler,
    number: c_int,
    info: usize,
    context: usize,
    /// The mask to restore before the call, if it was changed.
    mask: Option<Mask>,
    stack: Range<usize>,
}

impl Delivery {
    /// # Safety
    ///
    /// The thread is handling the signal on `self.stack`, and the memory below `top` is unused.
    unsafe fn run_on(&mut self, top: usize) {
        /// More than this frame and that of `call_on_stack` reach below `here`.
        const LAST_FRAMES: usize = 2048;
        // Until the frames have been copied, no other signal may land on them.
        self.mask = block_everything();
        let here = 0_u8;
        self.stack.start = self.stack.start.max((&raw const here).addr() - LAST_FRAMES);
        let run: jump::Body = match self.stack.len() + FRAME_ALIGNMENT {
            ..=0x2000 => Self::run_on_copy::<0x2000>,
            0x2001..=0x8000 => Self::run_on_copy::<0x8000>,
            0x8001..=0x4_0000 => Self::run_on_copy::<0x4_0000>,
            // SAFETY: the frame is where the kernel put it. A stack that large will do as it is.
            _ => return unsafe { self.call(0) },
        };
        let top = ptr::with_exposed_provenance_mut(top);
        // SAFETY: the memory below `top` is unused, and `run` expects a `Delivery`.
        unsafe { jump::call_on_stack(ptr::from_mut(self).cast(), top, run) };
    }

    unsafe extern "C-unwind" fn run_on_copy<const ROOM: usize>(delivery: *mut c_void) -> usize {
        let mut room = MaybeUninit::<[u8; ROOM]>::uninit();
        // SAFETY: `run_on` passes itself and chose enough room. The frames on the alternate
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
            if let Some(mask) = &self.mask {
                Host::mask(Some(mask));
            }
            (self.handler)(self.number, info.cast(), context);
            context::relocate(&mut *context.cast(), -distance);
        }
    }
}
