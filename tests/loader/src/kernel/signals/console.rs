//! Signals on a console: FreeBSD 9's `kern_sig.c`, `amd64/trap.c` and `amd64/machdep.c`.

use libc::{REG_EFL, REG_ERR, REG_RIP, REG_TRAPNO, siginfo_t, ucontext_t};

use super::context::{self, Context, Info, register};
use super::numbers::*;
use super::*;
use crate::boundary::{call, copy};
use crate::errno::{EAGAIN, ENOMEM, EPERM, ESRCH};

const KNOWN_FLAGS: i32 = 0x7F;
const PAGE_FAULT: i32 = 12;
const UNBLOCKABLE: Set = bit(SIGKILL) | bit(SIGSTOP) | bit(SIGTHR);

/// Offsets in the context beyond the general registers.
const TRAP: usize = 0xC0;
const MC_FLAGS: usize = 0xD0;
const ERROR: usize = 0xD8;
const RFLAGS: usize = 0xF0;
const FLOATING_POINT: usize = 0x140;
/// The x87 and SSE part of an `fxsave` area.
const FLOATING_POINT_SIZE: usize = 416;
/// `cs`, `ss` and `mc_len`.
const CONSTANTS: [(usize, u64); 3] = [(0xE8, 0x43), (0x100, 0x3B), (0x108, 0x480)];

/// The handlers given to `sceKernelInstallExceptionHandler`.
static EXCEPTION_HANDLERS: [AtomicU64; 32] = [const { AtomicU64::new(0) }; 32];

pub fn exports() -> Vec<Export> {
    exports! {
        sigaction => posix sigaction, posix _sigaction;
        |signal, handler| simple_action(signal, handler, sigaction) => posix signal;
        sigprocmask => posix sigprocmask, posix _sigprocmask, code pthread_sigmask;
        sigaltstack => posix sigaltstack;
        kill => posix kill;
        install_exception_handler => sce sceKernelInstallExceptionHandler;
        |signal| install_exception_handler(signal, 0) => sce sceKernelRemoveExceptionHandler;
    }
}

pub fn start() {
    install(SIGSEGV, Action::default());
}

fn sigaction(signal: i32, new: Ptr<Action>, old: Ptr<Action>) -> Result {
    valid(signal)?;
    require(signal != SIGTHR, EINVAL)?;
    let previous = Action::of(signal);
    if let Some(new) = new.non_null().map(Ptr::read) {
        require(bit(signal) & UNBLOCKABLE == 0 || new.handler == SIG_DFL, EINVAL)?;
        install(
            signal,
            Action { flags: new.flags & KNOWN_FLAGS, mask: new.mask & !UNBLOCKABLE, ..new },
        );
    }
    old.write_unless_null(previous);
    Ok(())
}

fn install(signal: i32, action: Action) {
    action.store(signal);
    let mirror = |signal: i32, handler: usize, flags: i32| {
        let translate = |guest: i32, host: i32| if flags & guest == 0 { 0 } else { host };
        let flags =
            translate(SA_ONSTACK, libc::SA_ONSTACK) | translate(SA_RESTART, libc::SA_RESTART);
        if let Some(signal) = to_host(signal) {
            host_action(signal, handler, flags, u64::MAX);
        }
    };
    let ours = deliver as HostHandler as usize;
    if let SIGSEGV | SIGBUS = signal {
        // Either host signal may turn out to be either of these, so both always come here.
        let (segv, bus) = (Action::of(SIGSEGV), Action::of(SIGBUS));
        mirror(SIGSEGV, ours, if segv.handler > SIG_IGN { segv.flags } else { bus.flags });
        mirror(SIGBUS, ours, bus.flags);
    } else {
        mirror(signal, if action.handler > SIG_IGN { ours } else { action.handler }, action.flags);
    }
}

fn sigprocmask(how: i32, set: Ptr<Set>, old: Ptr<Set>) -> Result {
    let set = set.non_null().map(|set| set.read() & !UNBLOCKABLE);
    old.copy_out_unless_null(change_mask(how, set, ON_HOST)?)
}

fn sigaltstack(new: Ptr<SignalStack>, old: Ptr<SignalStack>) -> Result {
    let new = new.non_null().map(Ptr::copy_in).transpose()?;
    if let Some(new) = new {
        require(host_stack(None)?.flags & SS_ONSTACK == 0, EPERM)?;
        require(new.flags & !SS_DISABLE == 0, EINVAL)?;
        require(new.flags == SS_DISABLE || new.size >= MINSIGSTKSZ, ENOMEM)?;
    }
    old.copy_out_unless_null(host_stack(new)?)
}

/// The guest can signal no process but its own.
fn kill(process: u32, signal: i32) -> Result<usize> {
    let signal = if signal == 0 { 0 } else { to_host(signal).ok_or(EINVAL)? };
    require(process == std::process::id(), ESRCH)?;
    syscall!(SYS_kill, process, signal)
}

fn install_exception_handler(signal: i32, handler: u64) -> Result {
    extern "C" fn forward(signal: i32, _: usize, context: usize) {
        call(EXCEPTION_HANDLERS[signal as usize].load(SeqCst) as usize, [signal as usize, context]);
    }
    require(matches!(signal, 1 | SIGILL | SIGFPE | SIGBUS | SIGSEGV | 30), EINVAL)?;
    let slot = &EXCEPTION_HANDLERS[signal as usize];
    require(handler == 0 || slot.load(SeqCst) == 0, EAGAIN)?;
    slot.store(handler, SeqCst);
    let handler = if handler == 0 { SIG_DFL } else { forward as *const () as usize };
    install(signal, Action { handler, flags: SA_SIGINFO | SA_RESTART, ..Action::default() });
    Ok(())
}

/// What FreeBSD reports for the processor exception, or the sent signal, that Linux reported.
fn describe(host_info: &siginfo_t, host: &ucontext_t) -> Info {
    let (signal, code) = (from_host(host_info.si_signo), context::code(host_info));
    if host_info.si_code <= 0 {
        return Info::sent(host_info);
    }
    let (signal, code, trap) = match register(host, REG_TRAPNO) {
        0 => (SIGFPE, 2, 18),
        1 => (SIGTRAP, 2, 10),
        3 => (SIGTRAP, 1, 3),
        6 => (SIGILL, 5, 1),
        12 => (SIGBUS, 2, 27),
        13 => (SIGBUS, 3, 9),
        14 => (SIGSEGV, if signal == SIGSEGV { code } else { 1 }, PAGE_FAULT),
        16 => (SIGFPE, code, 6),
        17 => (SIGBUS, 1, 14),
        19 => (SIGFPE, code, 29),
        _ => (signal, code, 0),
    };
    let address = if trap == PAGE_FAULT {
        context::fault_address(host_info)
    } else {
        register(host, REG_RIP)
    };
    Info { signal, code, trap, address, ..Info::default() }
}

/// Runs on the stack that the guest's action chose, with every signal blocked.
extern "C" fn deliver(_: i32, host_info: &siginfo_t, host: &mut ucontext_t) {
    let mut info = describe(host_info, host);
    let (signal, fault) = (info.signal, host_info.si_code > 0);
    end_unguarded_overflow(info.address);
    let action = Action::of(signal);
    let mask = set_from_host(context::saved_mask(host).read()) | EMULATED_MASK.get();
    if action.handler == SIG_IGN && !fault {
        return;
    }
    if action.handler <= SIG_IGN || (fault && mask & bit(signal) != 0) {
        process::die(to_host(signal).unwrap_or(libc::SIGKILL));
    }
    if action.flags & SA_RESETHAND != 0 {
        install(signal, Action::default());
    }

    let mut context = Context::filled(0);
    save(&mut context, host, &info, mask);
    let during = mask | action.blocks(signal);
    EMULATED_MASK.set(during & !ON_HOST);
    set_host_mask(set_to_host(during));
    let second =
        if action.flags & SA_SIGINFO == 0 { info.code as usize } else { &raw mut info as usize };
    call(action.handler, [signal as usize, second, context.address(), info.address]);
    restore(&mut context, host);
}

fn save(context: &mut Context, host: &ucontext_t, info: &Info, mask: Set) {
    context.capture(host, info.address);
    context.field(0).write(mask);
    context.field(TRAP).write(info.trap);
    context.field(ERROR).write(register(host, REG_ERR));
    context.field(RFLAGS).write(register(host, REG_EFL));
    for (offset, value) in CONSTANTS {
        context.field(offset).write(value);
    }
    copy(context.address() + FLOATING_POINT, host.uc_mcontext.fpregs as usize, FLOATING_POINT_SIZE);
}

/// `sigreturn`, which refuses a context with unknown flags.
fn restore(context: &mut Context, host: &mut ucontext_t) {
    if context.field::<u32>(MC_FLAGS).read() & !7 != 0 {
        process::die(libc::SIGBUS);
    }
    context.apply(host);
    host.uc_mcontext.gregs[REG_EFL as usize] = context.field(RFLAGS).read();
    copy(host.uc_mcontext.fpregs as usize, context.address() + FLOATING_POINT, FLOATING_POINT_SIZE);
    let mask = context.field::<Set>(0).read() & !UNBLOCKABLE;
    EMULATED_MASK.set(mask & !ON_HOST);
    context::saved_mask(host).write(set_to_host(mask));
}
