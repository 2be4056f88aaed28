//! The signals that interrupt a supervisor, and those that end its children.

#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::c_int;

pub const INTERRUPTS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// The interrupt that has come, or 0.
static INTERRUPT: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: c_int) {
    const SECONDS_TO_TIDY_UP: u32 = 2;
    if INTERRUPT.swap(signal, Relaxed) == 0 {
        // SAFETY: both may be called in a handler. The alarm is for a supervisor whose output is
        // blocked, so that it never gets to look.
        unsafe {
            libc::signal(libc::SIGALRM, obey_at_once as *const () as usize);
            libc::alarm(SECONDS_TO_TIDY_UP);
        }
    }
}

extern "C" fn obey_at_once(_: c_int) {
    obey_interrupt();
}

/// Has interrupts noted instead of ending the process. Gives those that it changed: a signal that
/// is ignored, as under `nohup`, or that the program handles itself, is left alone.
pub fn defer_interrupts() -> Vec<c_int> {
    // SAFETY: a zeroed action is valid, and `note` does only what a handler may.
    let take_over = |&signal: &c_int| unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present);
        present.sa_sigaction == libc::SIG_DFL
            && libc::signal(signal, note as *const () as usize) != libc::SIG_ERR
    };
    INTERRUPTS.into_iter().filter(take_over).collect()
}

pub fn restore(signals: &[c_int]) {
    for &signal in signals {
        // SAFETY: the default action runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPT.load(Relaxed) != 0
}

/// If Ctrl-C or a request to terminate came during a run, ends the process by that signal, as a
/// shell expects. Call it once the report and its view are finished.
pub fn obey_interrupt() {
    if let signal @ 1.. = INTERRUPT.load(Relaxed) {
        restore(&[signal]);
        // SAFETY: this has no precondition.
        unsafe { libc::raise(signal) };
    }
}

/// The name of the signal that ended a process, and its number on the console if it has one there.
pub fn fatal_signal(status: ExitStatus) -> Option<(String, Option<u64>)> {
    macro_rules! numbered {
        ($($name:ident = $number:literal)*) => { [$((libc::$name, stringify!($name), $number)),*] };
    }
    // FreeBSD's sys/signal.h, without the signals whose default action ends no process.
    let signals = numbered! {
        SIGHUP = 1 SIGINT = 2 SIGQUIT = 3 SIGILL = 4 SIGTRAP = 5 SIGABRT = 6 SIGFPE = 8 SIGKILL = 9
        SIGBUS = 10 SIGSEGV = 11 SIGSYS = 12 SIGPIPE = 13 SIGALRM = 14 SIGTERM = 15 SIGIO = 23
        SIGXCPU = 24 SIGXFSZ = 25 SIGVTALRM = 26 SIGPROF = 27 SIGUSR1 = 30 SIGUSR2 = 31
    };
    let signal = status.signal()?;
    Some(match signals.into_iter().find(|&(local, ..)| local == signal) {
        Some((_, name, number)) => (name.to_owned(), Some(number)),
        None => (format!("signal {signal}"), None),
    })
}
