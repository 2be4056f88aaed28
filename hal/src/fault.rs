//! What a caught fault tells its caller.

use core::fmt;

use crate::Signal;

/// Why a fault was raised, as far as the platform says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A load from memory that is absent or forbids it.
    Read,
    /// A store to memory that is absent or forbids it.
    Write,
    /// A jump to memory that is absent or forbids it.
    Execute,
    /// One of those three, on a platform that does not say which.
    Access,
    /// A non-canonical address, a misaligned vector or a privileged instruction.
    Protection,
    /// An access that the processor wanted aligned.
    Misaligned,
    /// Mapped memory with nothing behind it, such as a file that was truncated.
    Unbacked,
    /// The stack ran out.
    StackOverflow,
    /// An instruction that the processor refuses.
    IllegalInstruction,
    /// An integer division by zero, or one whose quotient does not fit.
    IntegerDivision,
    /// Any other arithmetic trap.
    Arithmetic,
    /// A breakpoint or a single step.
    Breakpoint,
    /// The body aborted.
    Abort,
}

impl Cause {
    /// The cause in words, such as `stack overflow`.
    pub const fn words(self) -> &'static str {
        match self {
            Self::Read => "reading",
            Self::Write => "writing",
            Self::Execute => "executing",
            Self::Access => "accessing",
            Self::Protection => "invalid address or privileged instruction",
            Self::Misaligned => "misaligned access",
            Self::Unbacked => "no file or device behind the mapping",
            Self::StackOverflow => "stack overflow",
            Self::IllegalInstruction => "illegal instruction",
            Self::IntegerDivision => "integer division by zero or overflow",
            Self::Arithmetic => "arithmetic trap",
            Self::Breakpoint => "breakpoint",
            Self::Abort => "abort",
        }
    }

    const fn takes_an_object(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Execute | Self::Access)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.words())
    }
}

/// A caught fault. It prints as `SIGSEGV reading 0x0 at pc 0x7f3a5c49b0d9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    signal: Signal,
    cause: Cause,
    address: Option<usize>,
    pc: Option<usize>,
}

impl Fault {
    /// Describes a fault. Backends call this.
    pub const fn new(
        signal: Signal,
        cause: Cause,
        address: Option<usize>,
        pc: Option<usize>,
    ) -> Self {
        Self { signal, cause, address, pc }
    }

    /// The signal that was raised.
    pub const fn signal(&self) -> Signal {
        self.signal
    }

    /// Why it was raised.
    pub const fn cause(&self) -> Cause {
        self.cause
    }

    /// The memory that was touched, where the platform gives it.
    pub const fn address(&self) -> Option<usize> {
        self.address
    }

    /// The program counter at the fault, where the platform gives it.
    pub const fn pc(&self) -> Option<usize> {
        self.pc
    }

    /// The fault in words without its program counter, such as `SIGSEGV reading 0x0`.
    pub fn summary(&self) -> impl fmt::Display {
        self.summary_naming(|address| fmt::from_fn(move |out| write!(out, "{address:#x}")))
    }

    /// Like [`summary`](Self::summary), with what `name` makes of the address in its place.
    pub fn summary_naming<N: fmt::Display>(&self, name: impl Fn(usize) -> N) -> impl fmt::Display {
        let Self { signal, cause, address, .. } = *self;
        fmt::from_fn(move |out| match (cause.takes_an_object(), address.map(&name)) {
            (true, Some(address)) => write!(out, "{signal} {cause} {address}"),
            (true, None) => write!(out, "{signal} {cause} memory"),
            (false, Some(address)) => write!(out, "{signal} ({cause}) on {address}"),
            (false, None) => write!(out, "{signal} ({cause})"),
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.summary())?;
        self.pc.map_or(Ok(()), |pc| write!(out, " at pc {pc:#x}"))
    }
}

impl core::error::Error for Fault {}
