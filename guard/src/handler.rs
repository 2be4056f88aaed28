//! Whose fault this is. Everything here but [`strays`] runs in a signal handler.

#![allow(unsafe_code)]

use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad_hal::{
    Cause, Fault, FaultPlatform, Interruption, Pad, PadState, Pads, Signal, StrayPolicy,
};
use spin::RwLock;

/// # Safety
///
/// The platform calls this while it handles `trap`.
pub unsafe fn on_trap<P: FaultPlatform>(trap: &mut P::Trap) {
    // SAFETY: the signal is being handled, and the pads are the interrupted thread's own. An armed
    // pad with a whole seal lies in a frame that is still live.
    unsafe {
        let pads = P::interrupted_pads().map(|pads| pads.as_ref());
        let Some(interruption) = P::inspect(trap) else { return pass_on::<P>(trap, pads) };
        if let Some(pads) = pads
            && let Some(pad) = armed_pad(pads)
        {
            let fault = name_overflow(interruption, stack_top(pads, pad));
            pad.fault.write(fault);
            // A fault on the way back goes to the next pad out, not round in a circle.
            pad.spend();
            pads.innermost.set(pad);
            let number = P::signal_number(fault.signal());
            P::jump(trap, &raw const pad.landing, number as usize);
        } else if P::STRAYS == StrayPolicy::EndThread
            && !pads.is_some_and(|pads| pads.essential.get())
        {
            count_stray(interruption.fault);
            P::thread_exit(trap);
        } else {
            pass_on::<P>(trap, pads);
        }
    }
}

/// Hides the pads meanwhile: an earlier handler that faults or aborts is not the body.
///
/// # Safety
///
/// `trap` is being handled now.
#[cold]
unsafe fn pass_on<P: FaultPlatform>(trap: &mut P::Trap, pads: Option<&Pads>) {
    let hidden = pads.map(|pads| (pads, pads.innermost.replace(core::ptr::null_mut())));
    // SAFETY: the contract is the same.
    unsafe { P::pass_on(trap) };
    if let Some((pads, innermost)) = hidden {
        pads.innermost.set(innermost);
    }
}

/// # Safety
///
/// The pads are the calling thread's.
#[inline]
unsafe fn armed_pad<'a>(pads: &Pads) -> Option<&'a mut Pad> {
    let mut next = pads.innermost.get();
    loop {
        // SAFETY: a link is followed only from the head or from a pad whose seal covers it.
        let pad = unsafe { next.as_mut() }?;
        match pad.state() {
            PadState::Armed => return Some(pad),
            PadState::Spent => next = pad.outer,
            PadState::Damaged => break,
        }
    }
    // SAFETY: a refuge is set only while its frame is live.
    unsafe { pads.refuge.get().as_mut() }.filter(|pad| pad.state() == PadState::Armed)
}

/// Where the stack of a pad's body starts.
#[inline]
fn stack_top(pads: &Pads, pad: &Pad) -> usize {
    if core::ptr::eq(pads.refuge.get(), pad) {
        pads.refuge_stack_top.get()
    } else {
        pad.landing.stack_pointer()
    }
}

/// The memory from the stack pointer up to the top can be missing only if the stack has run out.
#[inline]
fn name_overflow(Interruption { fault, stack_pointer }: Interruption, top: usize) -> Fault {
    /// How far below the stack pointer a push, a red zone or a stack probe reaches.
    const REACH: usize = 0x2000;
    /// A stack pointer further down than this is wild.
    const DEEPEST: usize = 1 << 32;

    let on_the_stack = |address| (stack_pointer.saturating_sub(REACH)..top).contains(&address);
    let overflowed = matches!(fault.signal(), Signal::Segv | Signal::Bus)
        && matches!(fault.cause(), Cause::Read | Cause::Write | Cause::Access)
        && top.wrapping_sub(stack_pointer) < DEEPEST
        && stack_pointer > REACH
        && fault.address().is_some_and(on_the_stack);
    if overflowed {
        Fault::new(fault.signal(), Cause::StackOverflow, fault.address(), fault.pc())
    } else {
        fault
    }
}

static STRAY_COUNT: AtomicUsize = AtomicUsize::new(0);
static LATEST_STRAY: RwLock<Option<Fault>> = RwLock::new(None);

fn count_stray(fault: Fault) {
    // A handler never waits. Losing this race loses the description, not the count.
    if let Some(mut latest) = LATEST_STRAY.try_write() {
        *latest = Some(fault);
    }
    STRAY_COUNT.fetch_add(1, SeqCst);
}

/// The threads that the guard has ended, for faulting with no pad.
#[derive(Clone, Copy, Debug)]
pub struct Strays {
    /// How many.
    pub count: usize,
    /// The fault of the latest.
    pub latest: Option<Fault>,
}

/// Counts the threads that the guard has ended. On the host there are none: there such a fault goes
/// to the previous handler.
#[inline]
pub fn strays() -> Strays {
    let count = STRAY_COUNT.load(SeqCst);
    Strays { count, latest: if count == 0 { None } else { *LATEST_STRAY.read() } }
}
