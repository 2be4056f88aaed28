//! libkernel's `sigaction`: finding one that works, and calling it.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use faultpad_hal::{Action, ActionFlags, FaultPlatform, PlatformError, Signal};

use crate::Ps4;
use crate::libkernel::{SIGACTION, SigActionFn, UNDERSCORE_SIGACTION};
use crate::sys::SigAction;

/// Whether a null action only asks. On shadPS4 0.18 it removes the handler.
static CAN_ASK: AtomicBool = AtomicBool::new(false);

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

/// An action to install for a moment. A fault that arrives meanwhile repeats until it is replaced.
fn placeholder() -> Action {
    extern "C" fn wait(_signal: c_int) {}
    Action::new(wait as *const () as usize, ActionFlags::empty())
}

/// A real `sigaction` gives back the handler that it was given one call earlier. A stub gives
/// back nothing, or (shadPS4 0.18 on Windows) the handler that it is being given.
fn works(sigaction: SigActionFn) -> bool {
    let trial = placeholder();
    // SAFETY: each action is harmless or is the program's own, which ends up installed.
    let call = |action| unsafe { call(sigaction, Signal::Ill, action) };
    let is_trial = |action: Option<Action>| action.is_some_and(|it| it.handler == trial.handler);
    let Some(previous) = call(Some(trial)) else { return false };
    if is_trial(Some(previous)) {
        call(Some(Action::DEFAULT));
        return false;
    }
    let can_ask = is_trial(call(None)) & is_trial(call(Some(trial)));
    CAN_ASK.store(can_ask, Relaxed);
    is_trial(call(Some(previous)))
}

/// # Safety
///
/// The action's handler suits this signal.
unsafe fn call(sigaction: SigActionFn, signal: Signal, action: Option<Action>) -> Option<Action> {
    let (new, mut old) = (action.map(SigAction::from), SigAction::from(Action::DEFAULT));
    let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both structs are valid or null, and the handler suits the signal.
    (unsafe { sigaction(Ps4::signal_number(signal), new, &raw mut old) } == 0).then(|| old.into())
}

/// Gives a signal's action, and replaces it if asked to. Allowed in a handler.
///
/// # Safety
///
/// The replacement's handler suits this signal.
pub unsafe fn exchange(signal: Signal, new: Option<&Action>) -> Result<Action, PlatformError> {
    // SAFETY: the action is the replacement, the placeholder, or the one that was just removed.
    let call = |action| unsafe { call(sigaction()?, signal, action) };
    let previous = if new.is_some() || CAN_ASK.load(Relaxed) {
        call(new.copied())
    } else {
        call(Some(placeholder())).inspect(|&present| _ = call(Some(present)))
    };
    previous.ok_or(PlatformError::new("sigaction failed"))
}

/// Gives every signal its default action, as the process ends.
#[cfg(faultpad_eboot)]
pub fn release_all() {
    for signal in Signal::ALL {
        // SAFETY: the default action suits every signal.
        _ = unsafe { exchange(signal, Some(&Action::DEFAULT)) };
    }
}
