//! Installing and removing the handler, and letting a signal do what it would have done without it.

#![allow(unsafe_code)]

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use core::{mem, ptr};

use faultpad_hal::{PlatformError, Signal, jump};

use crate::libkernel::{SIGACTION, SigActionFn, THREAD_KILL, UNDERSCORE_SIGACTION};
use crate::previous::Previous;
use crate::sys::{self, ActionFlags, SIG_DFL, SIG_IGN, SigAction};
use crate::{Trap, mask, stray, thread};

type Handler = unsafe extern "C" fn(c_int, *mut c_void, *mut c_void);
type Catcher = unsafe fn(&mut Trap);

/// Atomic, since a handler on another thread may outlast one installation or overtake the next.
struct Disposition {
    catcher: AtomicPtr<()>,
    previous: Previous,
}

static DISPOSITIONS: [Disposition; Signal::ALL.len()] =
    [const { Disposition { catcher: AtomicPtr::new(ptr::null_mut()), previous: Previous::new() } };
        Signal::ALL.len()];

/// Says whether any spelling of `sigaction` works.
pub fn resolve() -> bool {
    sigaction()
        .or_else(|| SIGACTION.find(works))
        .or_else(|| UNDERSCORE_SIGACTION.find(works))
        .is_some()
}

fn sigaction() -> Option<SigActionFn> {
    SIGACTION.found().or_else(|| UNDERSCORE_SIGACTION.found())
}

/// A real `sigaction` gives back the handler that it was given one call earlier. A stub gives
/// back nothing, or (shadPS4 0.18 on Windows) the handler that it is being given.
fn works(sigaction: SigActionFn) -> bool {
    // A fault that arrives meanwhile repeats until the previous handler is back.
    extern "C" fn wait(_signal: c_int) {}

    let trial = SigAction::new(wait as *const () as usize, ActionFlags::empty());
    // SAFETY: both handlers are fit for the signal, and the program's own ends up installed.
    unsafe {
        let Some(previous) = swap(sigaction, Signal::Ill, &trial) else { return false };
        if previous.handler == trial.handler {
            swap(sigaction, Signal::Ill, &SigAction::DEFAULT);
            return false;
        }
        swap(sigaction, Signal::Ill, &previous).is_some_and(|was| was.handler == trial.handler)
    }
}

/// There is no way to only ask: on shadPS4 0.18 a null action removes the handler.
///
/// # Safety
///
/// `action` is fit to handle `signal`.
unsafe fn swap(sigaction: SigActionFn, signal: Signal, action: &SigAction) -> Option<SigAction> {
    let mut previous = SigAction::DEFAULT;
    // SAFETY: both structs are valid, and the caller vouches for the handler.
    (unsafe { sigaction(sys::number(signal), action, &raw mut previous) } == 0).then_some(previous)
}

/// # Safety
///
/// As for [`swap`].
unsafe fn install(signal: Signal, action: &SigAction) -> Result<SigAction, PlatformError> {
    // SAFETY: the caller's promise.
    let previous = sigaction().and_then(|sigaction| unsafe { swap(sigaction, signal, action) });
    previous.ok_or(PlatformError::new("sigaction failed"))
}

fn our_action() -> SigAction {
    // The signal stays blocked in the handler, so that a fault in the handler ends the process.
    let mut flags = ActionFlags::SIGINFO;
    flags.set(ActionFlags::ONSTACK, thread::uses_alternate_stacks());
    SigAction::new(handle as Handler as usize, flags)
}

/// # Safety
///
/// The signal is not being caught, and no other thread is in `catch` or [`restore`].
pub unsafe fn catch(signal: Signal, catcher: Catcher) -> Result<(), PlatformError> {
    let disposition = &DISPOSITIONS[signal as usize];
    disposition.catcher.store(catcher as *mut (), SeqCst);
    // SAFETY: `handle` suits every signal that has a catcher.
    disposition.previous.set(&unsafe { install(signal, &our_action()) }?);
    Ok(())
}

/// # Safety
///
/// The signal is being caught, and no other thread is in [`catch`].
pub unsafe fn restore(signal: Signal) -> Result<(), PlatformError> {
    // SAFETY: it is the program's own action, and only `catch` replaces it.
    unsafe { install(signal, &DISPOSITIONS[signal as usize].previous.get()) }.map(drop)
}

/// Gives every signal its default action, as the process ends.
#[cfg(faultpad_eboot)]
pub fn release_all() {
    for signal in Signal::ALL {
        // SAFETY: the default action suits every signal.
        unsafe { install(signal, &SigAction::DEFAULT) }.ok();
    }
}

unsafe extern "C" fn handle(number: c_int, second: *mut c_void, third: *mut c_void) {
    jump::clear_flags();
    let Some(signal) = Signal::ALL.into_iter().find(|&signal| sys::number(signal) == number) else {
        return;
    };
    let catcher = DISPOSITIONS[signal as usize].catcher.load(SeqCst);
    // SAFETY: the word is null or a `Catcher`, and these are a handler's arguments. A thread
    // that is ending has given up its frames.
    unsafe {
        let mut trap = Trap::new(signal, second, third);
        if stray::is_ending(&trap) {
            stray::end(&mut trap);
        } else if let Some(catcher) = mem::transmute::<*mut (), Option<Catcher>>(catcher) {
            catcher(&mut trap);
        }
    }
}

/// # Safety
///
/// `trap` is being handled now.
pub unsafe fn pass_on(trap: &Trap) {
    let previous = DISPOSITIONS[trap.signal() as usize].previous.take_for_delivery();
    match previous.handler {
        SIG_IGN if trap.was_sent() => {}
        // SAFETY: the caller's promise. No kernel lets a real fault be ignored.
        SIG_DFL | SIG_IGN => unsafe { take_default_action(trap) },
        handler => {
            // Returning from our handler puts the mask back.
            mask::block(&previous.mask);
            let (second, third) = trap.arguments(previous.flags.contains(ActionFlags::SIGINFO));
            // SAFETY: the program installed this handler. One that takes less ignores the rest.
            unsafe {
                mem::transmute::<*const (), Handler>(ptr::with_exposed_provenance(handler))(
                    sys::number(trap.signal()),
                    second,
                    third,
                );
            }
        }
    }
}

/// # Safety
///
/// `trap` is being handled now.
unsafe fn take_default_action(trap: &Trap) {
    let (signal, sent) = (trap.signal(), trap.was_sent());
    // SAFETY: the default action suits every signal.
    unsafe { install(signal, &SigAction::DEFAULT) }.ok();
    if !sent && !matches!(signal, Signal::Trap | Signal::Abrt) {
        return; // The instruction runs again, and faults again.
    }
    mask::unblock(sys::number(signal));
    match THREAD_KILL.found().zip(thread::handle()) {
        // SAFETY: the handle is this thread's.
        Some((kill, thread)) => _ = unsafe { kill(thread, sys::number(signal)) },
        // SAFETY: this is how to end by a signal with no function that sends one.
        None => unsafe { core::arch::asm!("int3") },
    }
    if !sent && signal == Signal::Trap {
        // SAFETY: the guard's own action. By default shadPS4 carries on after a breakpoint.
        unsafe { install(signal, &our_action()) }.ok();
    }
}
