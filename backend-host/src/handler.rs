//! Our signal handler: putting it in, taking it out, and passing on what is not ours.

use std::ffi::{c_int, c_void};
use std::mem;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use faultpad_hal::{FaultPlatform, PlatformError, Signal, jump};

use crate::previous::{self, Previous};
use crate::{Host, Trap, alternate_stack, context, last_error};

/// The guard's function for each signal, or null while the signal is not caught.
static CATCHERS: [AtomicPtr<()>; Signal::ALL.len()] =
    [const { AtomicPtr::new(ptr::null_mut()) }; _];
static PREVIOUS: [Previous; Signal::ALL.len()] = [const { Previous::new() }; _];

pub fn install(signal: Signal, catcher: unsafe fn(&mut Trap)) -> Result<(), PlatformError> {
    let catcher_slot = &CATCHERS[signal as usize];
    catcher_slot.store(catcher as *mut (), SeqCst);
    take_over(signal).inspect_err(|_| catcher_slot.store(ptr::null_mut(), SeqCst))
}

pub fn uninstall(signal: Signal) -> Result<(), PlatformError> {
    exchange(signal, Some(&PREVIOUS[signal as usize].get()))?;
    CATCHERS[signal as usize].store(ptr::null_mut(), SeqCst);
    Ok(())
}

/// Remembers the present handler and puts ours in its place, unless it is ours.
fn take_over(signal: Signal) -> Result<(), PlatformError> {
    let present = exchange(signal, None)?;
    let entry = on_signal as *const () as usize;
    if present.sa_sigaction == entry {
        return Ok(());
    }
    PREVIOUS[signal as usize].set(&present);
    // A signal that used to be ignored, or to restart system calls, must not now interrupt them.
    let ignored = present.sa_sigaction == libc::SIG_IGN;
    let restart = if ignored { libc::SA_RESTART } else { present.sa_flags & libc::SA_RESTART };
    // SA_ONSTACK survives a stack overflow. SA_NODEFER leaves no mask to repair after a jump.
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | restart;
    exchange(signal, Some(&previous::action(entry, flags))).map(drop)
}

fn exchange(
    signal: Signal,
    new: Option<&libc::sigaction>,
) -> Result<libc::sigaction, PlatformError> {
    let mut old = previous::action(libc::SIG_DFL, 0);
    let new = new.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the pointers are valid or null, and the handler is ours or was installed before.
    match unsafe { libc::sigaction(Host::signal_number(signal), new, &mut old) } {
        0 => Ok(old),
        _ => Err(last_error("sigaction failed")),
    }
}

unsafe extern "C-unwind" fn on_signal(
    number: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    jump::clear_flags();
    let Some(signal) = Signal::ALL.into_iter().find(|&it| Host::signal_number(it) == number) else {
        return;
    };
    let mut trap = Trap { signal, info, context: context.cast() };
    let catcher = CATCHERS[signal as usize].load(SeqCst);
    if is_recursing_out_of_stack(&trap) {
        die(signal);
    } else if catcher.is_null() {
        // SAFETY: this signal is being handled.
        unsafe { pass_on(&mut trap) }
    } else {
        // SAFETY: `install` stored a function of this type, and this signal is being handled.
        unsafe { mem::transmute::<*mut (), unsafe fn(&mut Trap)>(catcher)(&mut trap) }
    }
}

/// An overrun can damage what the handler reads, so that it faults in turn. Once off the end of the
/// alternate stack the kernel would start again from the top, for ever.
fn is_recursing_out_of_stack(trap: &Trap) -> bool {
    const RESERVE: usize = 4096;
    let stack = alternate_stack::span(&trap.context().uc_stack);
    stack.contains(&context::stack_pointer(trap.context()))
        && trap.context.addr().wrapping_sub(stack.start) < RESERVE
}

/// # Safety
///
/// The signal is being handled now.
pub unsafe fn pass_on(trap: &mut Trap) {
    let (signal, was_sent) = (trap.signal, trap.was_sent());
    let previous = &PREVIOUS[signal as usize];
    let action = previous.take_for_delivery();
    match action.sa_sigaction {
        libc::SIG_IGN if was_sent => {}
        libc::SIG_DFL | libc::SIG_IGN => die(signal),
        _ => {
            // SAFETY: the program installed this handler for this signal.
            unsafe { previous::deliver(&action, trap) };
            // A handler that restores the default and returns, as Rust's does, counts on the fault
            // happening again. A sent signal does not, and the guard would be gone.
            let still_wanted = !CATCHERS[signal as usize].load(SeqCst).is_null();
            let one_shot = action.sa_flags & libc::SA_RESETHAND != 0;
            if still_wanted
                && take_over(signal).is_ok()
                && was_sent
                && !one_shot
                && previous.is_default()
            {
                die(signal);
            }
        }
    }
}

/// Ends the process by this signal as the handler returns, so that a core shows the real context.
fn die(signal: Signal) {
    let number = Host::signal_number(signal);
    // Nothing better can be done about a failure here, and the signal is raised either way.
    let _ = exchange(signal, Some(&previous::action(libc::SIG_DFL, 0)));
    previous::block(previous::action(libc::SIG_DFL, 0).sa_mask, Some(number));
    // SAFETY: the signal is blocked, so it waits for the return from the handler.
    unsafe { libc::raise(number) };
}
