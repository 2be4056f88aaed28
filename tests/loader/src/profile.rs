//! The platforms that the loader models.

use std::sync::OnceLock;

/// A platform: how imports bind, and how signals arrive.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Profile {
    /// A console as FreeBSD and the hardware reports describe it
    Console,
    /// Signal and thread-exit imports are unbound, and dlsym finds them
    DlsymOnly,
    /// Of the signal calls, only _sigaction and _sigprocmask exist
    UnderscoreOnly,
    /// shadPS4 after its signal rewrite: edits to the context apply, and jumping out is fatal later
    #[value(name = "shadps4-main")]
    ShadMain,
    /// shadPS4 v0.18.0: the handler gets (signal, context), and its edits are ignored
    #[value(name = "shadps4-0.18")]
    Shad018,
    /// Kyty: few functions, no signals, and the load address in each unbound import
    Kyty,
    /// Signal calls return 0 and do nothing
    StubSignals,
    /// Signal calls do not resolve
    NoSignals,
    /// A console whose futex wait faults inside libkernel
    FutexFaults,
    /// A console on which a platform thread faults with no pad
    StrayThread,
    /// Every function that the harness does not need returns 0 and does nothing
    Hollow,
}

static SELECTED: OnceLock<Profile> = OnceLock::new();

impl Profile {
    /// Makes this the process's profile.
    pub fn select(self) {
        SELECTED.get_or_init(|| self);
    }

    /// The process's profile.
    pub fn current() -> Self {
        *SELECTED.get().expect("a profile is selected first")
    }

    /// Whether the process models a console, and no emulator.
    pub fn is_console() -> bool {
        !Self::emulated() && Self::current() != Self::Kyty
    }

    /// Whether the process models either version of shadPS4.
    pub fn emulated() -> bool {
        matches!(Self::current(), Self::ShadMain | Self::Shad018)
    }
}
