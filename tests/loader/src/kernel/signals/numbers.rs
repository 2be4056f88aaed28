//! FreeBSD's signal numbers (`sys/signal.h`) against Linux's.

/// `sigset_t`: four little-endian words, in which signal n is bit n - 1.
pub type Set = u128;

pub const SIGILL: i32 = 4;
pub const SIGTRAP: i32 = 5;
pub const SIGFPE: i32 = 8;
pub const SIGKILL: i32 = 9;
pub const SIGBUS: i32 = 10;
pub const SIGSEGV: i32 = 11;
pub const SIGSYS: i32 = 12;
pub const SIGSTOP: i32 = 17;
pub const SIGTHR: i32 = 32;

/// Linux's number for each of 1 to 31. SIGEMT and SIGINFO borrow two that FreeBSD lacks.
#[rustfmt::skip]
const CLASSIC: [i32; 31] = {
    use libc::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGSTKFLT, SIGFPE, SIGKILL, SIGBUS,
        SIGSEGV, SIGSYS, SIGPIPE, SIGALRM, SIGTERM, SIGURG, SIGSTOP, SIGTSTP, SIGCONT, SIGCHLD,
        SIGTTIN, SIGTTOU, SIGIO, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGWINCH, SIGPWR, SIGUSR1,
        SIGUSR2,
    ]
};

/// The signals that have a Linux number: those, and the real-time ones from 65 to 95.
pub const ON_HOST: Set = 0x7FFF_FFFF << 64 | 0x7FFF_FFFF;
const REAL_TIME_SHIFT: i32 = 65 - 34;

/// The set of one signal.
pub const fn bit(signal: i32) -> Set {
    1 << (signal - 1)
}

/// Linux's number for a signal.
pub fn to_host(signal: i32) -> Option<i32> {
    match signal {
        1..=31 => Some(CLASSIC[signal as usize - 1]),
        65..=95 => Some(signal - REAL_TIME_SHIFT),
        _ => None,
    }
}

/// FreeBSD's number for a signal.
pub fn from_host(signal: i32) -> i32 {
    CLASSIC
        .iter()
        .position(|&host| host == signal)
        .map_or(signal + REAL_TIME_SHIFT, |at| at as i32 + 1)
}

/// The positions of a set's bits, counted from 1.
fn members(mut set: Set) -> impl Iterator<Item = i32> {
    std::iter::from_fn(move || {
        let lowest = set.trailing_zeros() as i32 + 1;
        set &= set.checked_sub(1)?;
        Some(lowest)
    })
}

/// Linux's form of a set.
pub fn set_to_host(set: Set) -> u64 {
    members(set).filter_map(to_host).fold(0, |all, signal| all | 1 << (signal - 1))
}

/// FreeBSD's form of a set.
pub fn set_from_host(set: u64) -> Set {
    members(set.into()).fold(0, |all, signal| all | bit(from_host(signal))) & ON_HOST
}
