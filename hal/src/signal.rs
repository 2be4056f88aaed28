//! The signals that a guard can catch, by name. Their numbers are each backend's business.

use core::fmt;

/// A signal that reports a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// `SIGSEGV`: memory that is not mapped, or forbids the access.
    Segv,
    /// `SIGBUS`: memory that is mapped but cannot be had, or a misaligned access.
    Bus,
    /// `SIGILL`: an instruction that the processor refuses.
    Ill,
    /// `SIGFPE`: an arithmetic trap.
    Fpe,
    /// `SIGTRAP`: a breakpoint.
    Trap,
    /// `SIGABRT`: `abort()`, or a failed C `assert`.
    Abrt,
}

impl Signal {
    /// Every signal, such that `ALL[signal as usize] == signal`.
    pub const ALL: [Self; 6] =
        [Self::Segv, Self::Bus, Self::Ill, Self::Fpe, Self::Trap, Self::Abrt];

    /// The C name, such as `SIGSEGV`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Segv => "SIGSEGV",
            Self::Bus => "SIGBUS",
            Self::Ill => "SIGILL",
            Self::Fpe => "SIGFPE",
            Self::Trap => "SIGTRAP",
            Self::Abrt => "SIGABRT",
        }
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

bitflags::bitflags! {
    /// A set of [`Signal`]s.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Signals: u8 {
        /// [`Signal::Segv`].
        const SEGV = 1 << Signal::Segv as u8;
        /// [`Signal::Bus`].
        const BUS = 1 << Signal::Bus as u8;
        /// [`Signal::Ill`].
        const ILL = 1 << Signal::Ill as u8;
        /// [`Signal::Fpe`].
        const FPE = 1 << Signal::Fpe as u8;
        /// [`Signal::Trap`].
        const TRAP = 1 << Signal::Trap as u8;
        /// [`Signal::Abrt`].
        const ABRT = 1 << Signal::Abrt as u8;
    }
}

impl Signals {
    /// The members, in the order of [`Signal::ALL`].
    pub fn members(self) -> impl Iterator<Item = Signal> {
        Signal::ALL.into_iter().filter(move |&signal| self.contains(signal.into()))
    }
}

impl From<Signal> for Signals {
    fn from(signal: Signal) -> Self {
        Self::from_bits_retain(1 << signal as u8)
    }
}
