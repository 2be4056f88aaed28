//! Signals under shadPS4 after its rewrite.
//!
//! The guest's handler is called from a host handler that blocks the signal, and the guest's mask
//! calls never reach that block. So after a jump out, the next such fault on the thread is fatal.

use libc::{REG_RIP, siginfo_t, ucontext_t};

use super::context::{self, Context, Info, register};
use super::numbers::*;
use super::*;
use crate::boundary::{call, call_on_stack};
use crate::errno::ENOMEM;

const FAULTS: [i32; 6] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS];
/// The signals that are blocked in the host when the guest blocks them.
const REAL: Set = ON_HOST
    & !(bit(SIGSEGV)
        | bit(SIGBUS)
        | bit(SIGILL)
        | bit(SIGFPE)
        | bit(SIGTRAP)
        | bit(SIGSYS)
        | bit(SIGKILL)
        | bit(SIGSTOP));
/// Stands for the fields of the context that the emulator leaves uninitialised.
const UNINITIALISED: u64 = 0xCDCD_CDCD_CDCD_CDCD;

thread_local! {
    /// All zero at first, which is not `SS_DISABLE`: SA_ONSTACK then switches to address 0.
    static STACK: Cell<SignalStack> = const { Cell::new(SignalStack { low: 0, size: 0, flags: 0 }) };
}

pub fn exports() -> Vec<Export> {
    exports! {
        sigaction => posix sigaction;
        |signal, handler| simple_action(signal, handler, sigaction) => posix signal;
        sigprocmask => code sigprocmask, code pthread_sigmask;
        sigsuspend => posix sigsuspend;
        sigaltstack => posix sigaltstack;
    }
}

pub fn start() {
    FAULTS.into_iter().for_each(intercept);
}

/// A new thread inherits the host's blocks, and nothing of the guest's mask.
pub fn start_thread() {
    change_mask(3, Some(0), REAL).expect("3 is SIG_SETMASK");
}

/// Whether the emulator always has a host handler for this signal.
pub fn is_fault(signal: i32) -> bool {
    FAULTS.contains(&signal)
}

fn intercept(signal: i32) {
    if let Some(signal) = to_host(signal) {
        host_action(signal, deliver as HostHandler as usize, libc::SA_ONSTACK, 0);
    }
}

/// Refuses what both versions refuse, even in a query.
pub(super) fn catchable(signal: i32) -> Result {
    valid(signal).and(require(!matches!(signal, SIGKILL | SIGSTOP | SIGTHR), EINVAL))
}

fn sigaction(signal: i32, new: Ptr<Action>, old: Ptr<Action>) -> Result {
    catchable(signal)?;
    old.write_unless_null(Action::of(signal));
    if let Some(new) = new.non_null() {
        new.read().store(signal);
        intercept(signal);
    }
    Ok(())
}

/// The old mask is written even if `how` is then refused.
fn sigprocmask(how: i32, set: Ptr<Set>, old: Ptr<Set>) -> Result {
    old.write_unless_null(change_mask(how, None, REAL)?);
    change_mask(how, set.non_null().map(Ptr::read), REAL).map(drop)
}

/// Only a signal that is sent later ends it. One that is pending already is not delivered.
fn sigsuspend(mask: Ptr<Set>) -> Result<usize> {
    let mut held: Set = 0;
    pending(Ptr::at(&raw mut held as usize))?;
    held |= mask.copy_in()?;
    suspend(Ptr::at(&raw const held as usize))
}

fn sigaltstack(new: Ptr<SignalStack>, old: Ptr<SignalStack>) -> Result {
    let current = STACK.get();
    old.write_unless_null(current);
    let Some(mut new) = new.non_null().map(Ptr::read) else { return Ok(()) };
    require(new.flags & !(SS_DISABLE | current.flags & SS_ONSTACK) == 0, EINVAL)?;
    if new.flags & SS_DISABLE == 0 {
        require(new.size >= MINSIGSTKSZ, ENOMEM)?;
        new.flags = 0;
    }
    STACK.set(new);
    Ok(())
}

extern "C" fn deliver(host_signal: i32, host_info: &siginfo_t, host: &mut ucontext_t) {
    let (signal, address) = (from_host(host_signal), context::fault_address(host_info));
    end_unguarded_overflow(address);
    let (action, mask) = (Action::of(signal), EMULATED_MASK.get());
    let unhandled = mask & bit(signal) != 0 || (action.handler == SIG_DFL && signal != SIGTRAP);
    if unhandled && host_info.si_code > 0 {
        process::emulator_trap();
    }
    if unhandled || action.handler <= SIG_IGN {
        return;
    }
    EMULATED_MASK.set(mask | action.blocks(signal) & !REAL);
    host_mask(libc::SIG_BLOCK, Some(set_to_host(action.mask & REAL))).expect("SIG_BLOCK is valid");
    let left_open = bit(signal) & REAL & !action.blocks(signal);
    host_mask(libc::SIG_UNBLOCK, Some(set_to_host(left_open))).expect("SIG_UNBLOCK is valid");
    if action.flags & SA_RESETHAND != 0 {
        Action::default().store(signal);
    }

    let mut context = Context::filled(UNINITIALISED);
    context.capture(host, address);
    let mut info = Info {
        signal,
        code: context::code(host_info),
        address: register(host, REG_RIP),
        ..Info::default()
    };
    let [info, pointer] = if action.flags & SA_SIGINFO == 0 {
        [0, 0]
    } else {
        [&raw mut info as usize, context.address()]
    };
    let invocation = [action.handler, signal as usize, info, pointer];
    let stack = STACK.get();
    if action.flags & SA_ONSTACK != 0 && stack.flags == 0 {
        STACK.set(SignalStack { flags: SS_ONSTACK, ..stack });
        call_on_stack(
            stack.low.wrapping_add(stack.size),
            invoke,
            invocation.as_ptr() as usize,
            &mut 0,
        );
        STACK.set(SignalStack { flags: STACK.get().flags & !SS_ONSTACK, ..STACK.get() });
    } else {
        invoke(invocation.as_ptr() as usize);
    }
    context.apply(host);
    EMULATED_MASK.set(mask);
}

extern "C" fn invoke(invocation: usize) {
    let [handler, arguments @ ..] = Ptr::<[usize; 4]>::at(invocation).read();
    call(handler, arguments);
}
