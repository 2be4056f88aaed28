//! Our signal handler: putting it in, taking it out, and passing on what is not ours.

use std::ffi::{c_int, c_void};
use std::mem;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use faultpad_hal::jump::{self, Landing};
use faultpad_hal::{FaultPlatform, PlatformError, Signal};

use crate::alternate_stack::{self, OWN_HANDLER_BYTES, is_in_use};
use crate::entry::{self, entry};
use crate::previous::{self, Previous};
use crate::{Host, Trap, context, last_error};

/// The guard's function for each signal, or null while the signal is not caught.
static CATCHERS: [AtomicPtr<()>; Signal::ALL.len()] =
    [const { AtomicPtr::new(ptr::null_mut()) }; _];
static PREVIOUS: [Previous; Signal::ALL.len()] = [const { Previous::new() }; _];

/// Keeps `dlclose` from unmapping a library that holds the handler and the threads' destructor.
pub fn stay_loaded() {
    let module_of = |address: usize| {
        // SAFETY: zeroes are a valid `Dl_info`, and `dladdr` writes only that.
        unsafe {
            let mut module = mem::zeroed();
            libc::dladdr(ptr::without_provenance(address), &mut module);
            module
        }
    };
    // SAFETY: this only reads the auxiliary vector.
    let program = module_of(unsafe { libc::getauxval(libc::AT_PHDR) } as usize);
    let ours = module_of(entry as *const () as usize);
    if ours.dli_fbase != program.dli_fbase {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: the name is the loader's own, and the library is loaded already.
        unsafe { libc::dlopen(ours.dli_fname, flags) };
    }
}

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
    if is_ours(&present) {
        return Ok(());
    }
    PREVIOUS[signal as usize].set(&present);
    // A signal that used to be ignored, or to restart system calls, must not now interrupt them.
    let ignored = present.sa_sigaction == libc::SIG_IGN;
    let restart = if ignored { libc::SA_RESTART } else { present.sa_flags & libc::SA_RESTART };
    // SA_ONSTACK survives a stack overflow. SA_NODEFER leaves no mask to repair after a jump.
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | restart;
    exchange(signal, Some(&previous::action(entry as *const () as usize, flags))).map(drop)
}

fn is_ours(action: &libc::sigaction) -> bool {
    action.sa_sigaction == entry as *const () as usize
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

/// # Safety
///
/// Only [`entry`] calls this.
pub unsafe extern "C-unwind" fn on_signal(
    number: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
    forwarded: usize,
) {
    let Some(signal) = Signal::ALL.into_iter().find(|&it| Host::signal_number(it) == number) else {
        return;
    };
    let mut trap = Trap { signal, info, context: context.cast(), forwarded: forwarded != 0 };
    let catcher = CATCHERS[signal as usize].load(SeqCst);
    if is_out_of_alternate_stack(&trap) {
        die(&trap);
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
fn is_out_of_alternate_stack(trap: &Trap) -> bool {
    let (stack, interrupted) = (&trap.context().uc_stack, context::stack_pointer(trap.context()));
    let at_the_end = |address: usize| address.abs_diff(stack.ss_sp.addr()) < OWN_HANDLER_BYTES;
    let about_to_be = is_in_use(stack, interrupted) && at_the_end(trap.context.addr());
    about_to_be || (stack.ss_size != 0 && at_the_end(interrupted) && at_the_end(trap.address()))
}

/// # Safety
///
/// The signal is being handled now, and the landing is fit for [`jump::resume`].
#[inline]
pub unsafe fn land(trap: &mut Trap, landing: &Landing, value: usize) {
    let context = trap.context();
    let (stack, interrupted) = (&context.uc_stack, context::stack_pointer(context));
    if is_in_use(stack, landing.stack_pointer()) && !is_in_use(stack, interrupted) {
        // A handler's body left the alternate stack, so this signal's frame overwrote that handler.
        die(trap);
    } else if trap.forwarded || alternate_stack::disarms(stack) {
        // Only the kernel can put back the mask and the stack in one step with leaving.
        // SAFETY: the context is this signal's, and nothing else refers to it now.
        entry::redirect(unsafe { &mut *trap.context }, landing, value);
    } else {
        // Jumping skips the system call that a return makes. Our handler blocks nothing.
        context::restore_protection_keys(context);
        // SAFETY: the caller vouches for the landing.
        unsafe { jump::resume(landing, value) }
    }
}

/// # Safety
///
/// The signal is being handled now.
#[cold]
pub unsafe fn pass_on(trap: &mut Trap) {
    let (signal, was_sent) = (trap.signal, trap.was_sent());
    let previous = &PREVIOUS[signal as usize];
    let action = previous.take_for_delivery();
    match action.sa_sigaction {
        libc::SIG_IGN if was_sent => {}
        libc::SIG_DFL | libc::SIG_IGN => die(trap),
        _ => {
            // Taking over from a handler that forwards to ours would make the two call each other.
            let was_first = is_first(signal);
            // SAFETY: the program installed this handler for this signal.
            unsafe { previous::deliver(&action, trap) };
            // A handler that restores the default and returns, as Rust's does, counts on the fault
            // happening again. A sent signal does not, and the guard would be gone.
            let still_wanted = !CATCHERS[signal as usize].load(SeqCst).is_null();
            let one_shot = action.sa_flags & libc::SA_RESETHAND != 0;
            if was_first
                && still_wanted
                && take_over(signal).is_ok()
                && was_sent
                && !one_shot
                && previous.is_default()
            {
                die(trap);
            }
        }
    }
}

fn is_first(signal: Signal) -> bool {
    exchange(signal, None).is_ok_and(|present| is_ours(&present))
}

/// Ends the process by this signal as the handler returns, so that a core shows the real context.
#[cold]
fn die(trap: &Trap) {
    let default = previous::action(libc::SIG_DFL, 0);
    // A fault that happens again gives the core and the kernel's log its own code and address.
    if exchange(trap.signal, Some(&default)).is_err() || !trap.repeats() {
        let number = Host::signal_number(trap.signal);
        previous::block(default.sa_mask, Some(number));
        // SAFETY: the signal is blocked, so it waits for the return from the handler.
        unsafe { libc::raise(number) };
    }
}
