//! Signals. Linux does the masking, queueing and waiting; each way of delivery has its own module.

mod console;
mod context;
mod numbers;
mod shad_018;
mod shad_main;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::time::Timespec;
use super::{process, threads};
use crate::boundary::{Export, Ptr};
use crate::errno::{EINVAL, Result, require};
use crate::profile::Profile;
use context::Info;
use numbers::{SIGSEGV, Set, bit, from_host, set_from_host, set_to_host, to_host};

const SIG_DFL: usize = 0;
const SIG_IGN: usize = 1;
const SA_ONSTACK: i32 = 0x1;
const SA_RESTART: i32 = 0x2;
const SA_RESETHAND: i32 = 0x4;
const SA_NODEFER: i32 = 0x10;
const SA_SIGINFO: i32 = 0x40;
const SS_ONSTACK: i32 = 1;
const SS_DISABLE: i32 = 4;
const MINSIGSTKSZ: usize = 2048;

/// `struct sigaction`.
#[repr(C, packed(4))]
#[derive(Clone, Copy, Default)]
struct Action {
    handler: usize,
    flags: i32,
    mask: Set,
    padding: u32,
}
const _: () = assert!(size_of::<Action>() == 32);

/// `stack_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct SignalStack {
    low: usize,
    size: usize,
    flags: i32,
}

/// Each signal's action, in atomics because handlers read them.
static ACTIONS: [[AtomicU64; 4]; 129] = [const { [const { AtomicU64::new(0) }; 4] }; 129];

thread_local! {
    /// The part of the guest's mask that is not in the host's.
    static EMULATED_MASK: Cell<Set> = const { Cell::new(0) };
}

impl Action {
    fn of(signal: i32) -> Self {
        let [handler, flags, low, high] =
            ACTIONS[signal as usize].each_ref().map(|word| word.load(SeqCst));
        Self {
            handler: handler as usize,
            flags: flags as i32,
            mask: Set::from(high) << 64 | Set::from(low),
            padding: 0,
        }
    }

    fn store(self, signal: i32) {
        let words =
            [self.handler as u64, self.flags as u64, self.mask as u64, (self.mask >> 64) as u64];
        for (word, value) in ACTIONS[signal as usize].iter().zip(words).rev() {
            word.store(value, SeqCst);
        }
    }

    /// What is blocked, beyond the thread's mask, while this handles `signal`.
    fn blocks(self, signal: i32) -> Set {
        self.mask | if self.flags & SA_NODEFER == 0 { bit(signal) } else { 0 }
    }
}

/// The profile's signal calls.
pub fn exports() -> Vec<Export> {
    let common = exports! {
        |set: Ptr<Set>| set.write(0) => plain sigemptyset;
        |set: Ptr<Set>| set.write(Set::MAX) => plain sigfillset;
        |set: Ptr<Set>, signal| valid(signal).map(|()| set.write(set.read() | bit(signal))) => posix sigaddset;
        |set: Ptr<Set>, signal| valid(signal).map(|()| set.write(set.read() & !bit(signal))) => posix sigdelset;
        |set: Ptr<Set>, signal| valid(signal).map(|()| i32::from(set.read() & bit(signal) != 0)) => posix sigismember;
        wait => code sigwait;
        send => code pthread_kill;
    };
    let since_the_rewrite = exports! {
        pending => posix sigpending;
        |signal| send(threads::current(), signal) => posix raise;
    };
    let on_a_console = exports! {
        suspend => posix sigsuspend;
        |set, out| take(set, out, Ptr::at(0)) => posix sigwaitinfo;
        take => posix sigtimedwait;
    };
    match Profile::current() {
        Profile::Shad018 => [common, shad_018::exports()].concat(),
        Profile::ShadMain => [common, since_the_rewrite, shad_main::exports()].concat(),
        _ => [common, since_the_rewrite, on_a_console, console::exports()].concat(),
    }
}

/// Replaces the dispositions that the process inherited, or got from Rust, with the profile's.
pub fn start() {
    for signal in 1..32 {
        host!(signal(signal, libc::SIG_DFL));
    }
    set_host_mask(0);
    match Profile::current() {
        Profile::Shad018 => shad_018::start(),
        Profile::ShadMain => shad_main::start(),
        _ => console::start(),
    }
}

/// The part of the calling thread's mask that a new thread does not inherit from Linux.
pub fn emulated_mask() -> Set {
    EMULATED_MASK.get()
}

/// Gives a new thread its creator's [`emulated_mask`], and the host's alternate stack or none.
pub fn start_thread(mask: Set, stack: Range<usize>) {
    EMULATED_MASK.set(mask);
    if Profile::current() == Profile::ShadMain {
        shad_main::start_thread();
    }
    let flags = if stack.is_empty() { SS_DISABLE } else { 0 };
    host_stack(Some(SignalStack { low: stack.start, size: stack.len(), flags }))
        .expect("a new thread is on no signal stack");
}

/// Whether the guest has a handler for SIGSEGV.
pub fn handles_faults() -> bool {
    Action::of(SIGSEGV).handler > SIG_IGN
}

/// Replaces the calling thread's mask, in Linux's numbering.
pub fn set_host_mask(mask: u64) {
    host_mask(libc::SIG_SETMASK, Some(mask)).expect("SIG_SETMASK is valid");
}

/// Linux's `sigprocmask`.
fn host_mask(how: i32, set: Option<u64>) -> Result<u64> {
    let (set, mut old) = (set.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), 0_u64);
    syscall!(SYS_rt_sigprocmask, how, set, &raw mut old, 8).map(|_| old)
}

/// Linux's `sigaltstack`, in FreeBSD's terms.
fn host_stack(new: Option<SignalStack>) -> Result<SignalStack> {
    let translate = |flags: i32, from: i32, to: i32| {
        flags & SS_ONSTACK | if flags & from == 0 { 0 } else { to }
    };
    let new = new.map(|new| {
        [new.low, translate(new.flags, SS_DISABLE, libc::SS_DISABLE) as usize, new.size]
    });
    let mut old = [0_usize; 3];
    syscall!(
        SYS_sigaltstack,
        new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
        old.as_mut_ptr()
    )?;
    Ok(SignalStack {
        low: old[0],
        size: old[2],
        flags: translate(old[1] as i32, libc::SS_DISABLE, SS_DISABLE),
    })
}

/// A handler of the host's.
type HostHandler = extern "C" fn(i32, &libc::siginfo_t, &mut libc::ucontext_t);

/// Linux's `sigaction`. `handler` is a [`HostHandler`], `SIG_DFL` or `SIG_IGN`.
fn host_action(signal: i32, handler: usize, flags: i32, mask: u64) {
    let mut words = [0_u64; 16];
    words[0] = mask;
    let sa_mask = Ptr::at(words.as_ptr() as usize).read();
    let action = libc::sigaction {
        sa_sigaction: handler,
        sa_mask,
        sa_flags: flags | libc::SA_SIGINFO,
        sa_restorer: None,
    };
    host!(sigaction(signal, &action, std::ptr::null_mut()));
}

/// On the real platform such an overflow runs on through other memory, and no handler sees it.
fn end_unguarded_overflow(address: usize) {
    if threads::overflowed_unguarded(address) {
        eprintln!("faultpad-loader: a stack with no guard page overflowed");
        process::die(libc::SIGKILL);
    }
}

fn valid(signal: i32) -> Result {
    require((1..=128).contains(&signal), EINVAL)
}

/// `sigprocmask`, for a platform that keeps only the signals in `real` in the host's mask.
fn change_mask(how: i32, set: Option<Set>, real: Set) -> Result<Set> {
    let emulated = EMULATED_MASK.get();
    let (host_how, new) = match (how, set) {
        (_, None) => (libc::SIG_BLOCK, emulated),
        (1, Some(set)) => (libc::SIG_BLOCK, emulated | set),
        (2, Some(set)) => (libc::SIG_UNBLOCK, emulated & !set),
        (3, Some(set)) => (libc::SIG_SETMASK, set),
        _ => return Err(EINVAL),
    };
    EMULATED_MASK.set(new & !real);
    let mut host_set = set.map(|set| set_to_host(set & real));
    if host_how == libc::SIG_SETMASK && !real & numbers::ON_HOST != 0 {
        let out_of_reach = host_mask(libc::SIG_BLOCK, None)? & set_to_host(!real);
        host_set = host_set.map(|set| set | out_of_reach);
    }
    Ok(set_from_host(host_mask(host_how, host_set)?) & real | emulated)
}

/// `signal`, in terms of a platform's `sigaction`.
fn simple_action(
    signal: i32,
    handler: usize,
    sigaction: fn(i32, Ptr<Action>, Ptr<Action>) -> Result,
) -> Result<usize> {
    let (new, mut old) =
        (Action { handler, flags: SA_RESTART, ..Action::default() }, Action::default());
    sigaction(signal, Ptr::at(&raw const new as usize), Ptr::at(&raw mut old as usize))?;
    Ok(old.handler)
}

fn send(thread: usize, signal: i32) -> Result {
    if signal != 0 || Profile::emulated() {
        valid(signal)?;
    }
    let target = threads::host_id(thread)?;
    // shadPS4 main drops a sent signal that has no handler.
    let dropped = Profile::current() == Profile::ShadMain
        && Action::of(signal).handler == SIG_DFL
        && shad_main::is_fault(signal);
    match target {
        Some(id) if signal != 0 && !dropped => {
            syscall!(SYS_tgkill, std::process::id(), id, to_host(signal).ok_or(EINVAL)?).map(drop)
        }
        _ => Ok(()),
    }
}

fn pending(out: Ptr<Set>) -> Result {
    let mut set = 0_u64;
    syscall!(SYS_rt_sigpending, &raw mut set, 8)?;
    out.copy_out(set_from_host(set))
}

fn suspend(mask: Ptr<Set>) -> Result<usize> {
    let mask = set_to_host(mask.copy_in()?);
    syscall!(SYS_rt_sigsuspend, &raw const mask, 8)
}

fn wait(set: Ptr<Set>, out: Ptr<i32>) -> Result {
    out.copy_out(take(set, Ptr::at(0), Ptr::at(0))?)
}

/// `sigtimedwait`.
fn take(set: Ptr<Set>, out: Ptr<Info>, timeout: Ptr<Timespec>) -> Result<i32> {
    let (set, mut words) = (set_to_host(set.copy_in()?), [0_u64; 16]);
    let signal =
        from_host(
            syscall!(SYS_rt_sigtimedwait, &raw const set, words.as_mut_ptr(), timeout.0, 8)? as i32
        );
    out.copy_out_unless_null(Info::sent(&Ptr::at(words.as_ptr() as usize).read()))?;
    Ok(signal)
}
