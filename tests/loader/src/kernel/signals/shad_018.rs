//! Signals under shadPS4 v0.18.0, which hands most of each call to Linux.
//!
//! A handler gets `(signal, context)` whatever its flags, and its edits are lost.

use libc::{siginfo_t, ucontext_t};

use super::context::{self, Context};
use super::numbers::*;
use super::*;
use crate::boundary::call;
use crate::errno;

/// These stay with the emulator's own host handler, so the guest's flags and mask are ignored.
const INTERCEPTED: [i32; 3] = [SIGSEGV, SIGBUS, SIGILL];
const SIGVTALRM: i32 = 26;
const HOST_SA_RESTORER: i32 = 0x0400_0000;
/// The least alternate stack that the emulator claims to Linux, whatever the guest has.
const LEAST_STACK: usize = 0x3000;

pub fn exports() -> Vec<Export> {
    exports! {
        sigaction => posix sigaction;
        |signal, handler| simple_action(signal, handler, sigaction) => posix signal;
        pthread_sigmask => plain pthread_sigmask;
        suspend => posix sigsuspend;
        sigaltstack => posix sigaltstack;
    }
}

pub fn start() {
    for signal in INTERCEPTED.into_iter().filter_map(to_host) {
        host_action(signal, deliver as HostHandler as usize, libc::SA_ONSTACK, 0);
    }
}

/// A query stores a null handler.
fn sigaction(signal: i32, new: Ptr<Action>, old: Ptr<Action>) -> Result {
    shad_main::catchable(signal)?;
    require(!matches!(signal, SIGVTALRM | 33 | 65..=127), EINVAL)?;
    let previous = Action::of(signal);
    let action = match new.non_null().map(Ptr::read) {
        None => Action { handler: SIG_DFL, ..previous },
        Some(new) if INTERCEPTED.contains(&signal) => {
            Action { handler: new.handler, ..Action::default() }
        }
        Some(new) => {
            // The flags reach Linux untranslated, where none of them means anything for a fault.
            if let Some(signal) = to_host(signal) {
                host_action(signal, deliver as HostHandler as usize, 0, set_to_host(new.mask));
            }
            Action { flags: new.flags & 7 | HOST_SA_RESTORER, ..new }
        }
    };
    action.store(signal);
    old.write_unless_null(previous);
    Ok(())
}

/// `how` reaches Linux untranslated: BLOCK unblocks, UNBLOCK sets, and SETMASK fails with -1.
fn pthread_sigmask(how: i32, set: Ptr<Set>, old: Ptr<Set>) -> i32 {
    match host_mask(how, set.non_null().map(|set| set_to_host(set.read()))) {
        Ok(previous) => {
            old.write_unless_null(set_from_host(previous));
            0
        }
        Err(_) => {
            // It reports the host's errno, which `pthread_sigmask` does not set.
            errno::Errno(0).set();
            -1
        }
    }
}

/// Unknown flags are dropped, a small stack is overstated, and the old flags are ORed in.
fn sigaltstack(new: Ptr<SignalStack>, old: Ptr<SignalStack>) -> Result {
    let overstate = |new: SignalStack| SignalStack {
        size: if new.size == 0 { 0 } else { new.size.max(LEAST_STACK) },
        ..new
    };
    let result = host_stack(new.non_null().map(Ptr::read).map(overstate));
    if let Some(old) = old.non_null() {
        let previous = result.unwrap_or_default();
        old.write(SignalStack { flags: old.read().flags | previous.flags, ..previous });
    }
    result.map(drop)
}

extern "C" fn deliver(host_signal: i32, host_info: &siginfo_t, host: &mut ucontext_t) {
    let (signal, address) = (from_host(host_signal), context::fault_address(host_info));
    end_unguarded_overflow(address);
    let handler = Action::of(signal).handler;
    if handler == SIG_DFL {
        process::emulator_trap();
    }
    let mut context = Context::filled(0);
    // Linux fills in no siginfo for the others, since SA_SIGINFO never reached it.
    context.capture(host, if INTERCEPTED.contains(&signal) { address } else { 0 });
    call(handler, [signal as usize, context.address()]);
}
