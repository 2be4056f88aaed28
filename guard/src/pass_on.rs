//! Letting a signal do what it would have done with no guard. Everything here runs in a handler.

#![allow(unsafe_code)]

use core::ptr;

use faultpad_hal::{Action, ActionFlags, Fault, FaultPlatform, Mask, Origin, Pads, Signal, Trap};

use crate::install;
use crate::layers::{Layer, present_action};
use crate::observer::{self, Fate};

/// Gives the signal to the action that this layer replaced. If the process survives that, the guard
/// is still installed. `stray` is the fault, if the signal is one that a pad would have caught.
///
/// # Safety
///
/// The calling thread is handling `trap`, which arrived through this layer, and has these pads.
#[cold]
#[inline(never)]
pub unsafe fn pass_on<P: FaultPlatform>(
    trap: &mut P::Trap,
    layer: Layer,
    pads: Option<&Pads>,
    stray: Option<Fault>,
) {
    let action = layer.replaced(trap.signal()).take_for_delivery();
    let has_handler = !matches!(action.handler, Action::DEFAULT_HANDLER | Action::IGNORE_HANDLER);
    if let Some(fault) = stray {
        observer::tell(
            trap,
            pads,
            fault,
            if has_handler { Fate::PassedOn } else { Fate::EndsProcess },
        );
    }
    // The pads are hidden meanwhile, because a handler that faults or aborts is not the body.
    let hidden = pads.map(|pads| (pads, pads.innermost.replace(ptr::null_mut())));
    if has_handler {
        // SAFETY: the program installed this handler for this signal.
        unsafe { run_handler::<P>(trap, layer, &action) };
    } else if action.handler == Action::DEFAULT_HANDLER || !trap.origin().is_sent() {
        // No kernel lets a real fault be ignored.
        take_default_action::<P>(trap);
    }
    if let Some((pads, innermost)) = hidden {
        pads.innermost.set(innermost);
    }
}

/// # Safety
///
/// The action's handler is a function that the program installed for this signal.
unsafe fn run_handler<P: FaultPlatform>(trap: &mut P::Trap, layer: Layer, action: &Action) {
    let (signal, was_sent) = (trap.signal(), trap.origin().is_sent());
    // If a later handler called ours, the signal is that handler's, and must not be taken from it.
    let was_first = first_layer::<P>(signal) == Some(layer);
    block_for::<P>(signal, action);
    // SAFETY: the program installed it for this signal, and its signals are now blocked.
    unsafe { trap.call_handler(action) };
    if was_first && install::wanted().contains(signal.into()) && take_back::<P>(signal, layer) {
        // A handler that restores the default action and returns, as Rust's does, expects the fault
        // to happen again and end the process. A sent signal does not happen again.
        let is_default = layer.replaced(signal).handler() == Action::DEFAULT_HANDLER;
        if was_sent && is_default && !action.flags.contains(ActionFlags::ONE_SHOT) {
            take_default_action::<P>(trap);
        }
    }
}

fn first_layer<P: FaultPlatform>(signal: Signal) -> Option<Layer> {
    Layer::of(signal, &present_action::<P>(signal).ok()?)
}

/// Blocks what the action asks for. The return from our own handler restores the mask.
fn block_for<P: FaultPlatform>(signal: Signal, action: &Action) {
    if let Some(present) = P::mask(None) {
        let number = P::signal_number(signal);
        let blocks_itself =
            action.mask.contains(number) || !action.flags.contains(ActionFlags::NO_DEFER);
        P::mask(Some(&Mask(present.0 | action.mask.0).with(number, blocks_itself)));
    }
}

/// A handler may have changed the action, believing that it was changing its own. That action then
/// goes behind this layer, in the handler's place. Gives whether this happened.
fn take_back<P: FaultPlatform>(signal: Signal, layer: Layer) -> bool {
    present_action::<P>(signal).is_ok_and(|present| {
        Layer::of(signal, &present).is_none() && layer.install::<P>(signal, &present).is_ok()
    })
}

/// Ends the process by this signal.
fn take_default_action<P: FaultPlatform>(trap: &mut P::Trap) {
    let signal = trap.signal();
    // SAFETY: the platform has resolved, since it delivered a signal. The default suits every signal.
    let replaced = unsafe { P::sigaction(signal, Some(&Action::DEFAULT)) };
    // A fault that happens again gives a core dump and the kernel's log its own code and address.
    let happens_again = replaced.is_ok() && trap.origin() == Origin::Fault;
    if !happens_again
        && !trap.raise_again()
        && let Ok(replaced) = replaced
    {
        // Some emulators carry on after a signal that should have ended the process.
        // SAFETY: this action was installed for this signal a moment ago.
        _ = unsafe { P::sigaction(signal, Some(&replaced)) };
    }
}
