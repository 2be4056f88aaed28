//! The signals that interrupt a supervisor, and those that end its children.

#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::c_int;

const INTERRUPTS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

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

/// While it lives, Ctrl-C, SIGTERM and SIGHUP end a run in order: see [`obey_interrupt`].
///
/// A signal that is ignored, as under `nohup`, or that the program handles itself, is left alone.
pub struct DeferredInterrupts(Vec<c_int>);

impl DeferredInterrupts {
    /// Takes the signals over.
    pub fn start() -> Self {
        // SAFETY: a zeroed action is valid, and `note` does only what a handler may.
        let take_over = |&signal: &c_int| unsafe {
            let mut present: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut present);
            present.sa_sigaction == libc::SIG_DFL
                && libc::signal(signal, note as *const () as usize) != libc::SIG_ERR
        };
        Self(INTERRUPTS.into_iter().filter(take_over).collect())
    }
}

impl Drop for DeferredInterrupts {
    fn drop(&mut self) {
        self.0.iter().copied().for_each(restore);
    }
}

pub fn restore(signal: c_int) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// For a helper process, which has to outlive the supervisor to clean up after it.
pub fn ignore_interrupts() {
    for signal in INTERRUPTS {
        // SAFETY: ignoring a signal runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPT.load(Relaxed) != 0
}

/// If Ctrl-C or a request to terminate came during a run, ends the process by that signal, as a
/// shell expects. Call it once the report and its view are finished.
pub fn obey_interrupt() {
    if let signal @ 1.. = INTERRUPT.load(Relaxed) {
        restore(signal);
        // SAFETY: this has no precondition.
        unsafe { libc::raise(signal) };
    }
}

/// The name of the signal that ended a process.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    macro_rules! named {
        ($($name:ident)*) => { [$((libc::$name, stringify!($name))),*] };
    }
    let signals = named! {
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGFPE SIGKILL SIGBUS SIGSEGV SIGSYS SIGPIPE
        SIGALRM SIGTERM SIGIO SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGUSR1 SIGUSR2
    };
    let signal = status.signal()?;
    let name = signals.into_iter().find(|&(local, _)| local == signal);
    Some(name.map_or_else(|| format!("signal {signal}"), |(_, name)| name.to_owned()))
}
