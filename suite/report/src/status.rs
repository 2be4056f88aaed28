//! The words and counts that records are made of.

use core::fmt;
use core::ops::AddAssign;

/// Declares an enum whose variants are words of the format.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every variant, in ascending order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word as a report spells it.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            /// The variant that a report spells this way.
            pub fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

pub(crate) use words;

words! {
    /// The verdict on a check, ordered from worst to best.
    Status {
        /// It faulted, and the run went on. Never a kind of `Fail`.
        Crash = "crash",
        /// Nothing was learned.
        Skip = "skip",
        /// It returned the wrong thing.
        Fail = "fail",
        /// It returned something not quite right.
        Partial = "partial",
        /// Every expectation held.
        Pass = "pass",
    }
}

words! {
    /// What a reader finds has become of a check, ordered from worst to best.
    CheckOutcome {
        /// A `try` with no `res` and no `lost`: the process died, hung or was stopped there.
        Dangling = "dangling",
        /// It did not return, and a supervisor said why.
        Lost = "lost",
        /// See [`Status::Crash`].
        Crash = "crash",
        /// A status that this release does not know.
        Unknown = "unknown",
        /// It could have run, but lacked an input. Only other probes write this.
        Pending = "pending",
        /// See [`Status::Skip`].
        Skip = "skip",
        /// See [`Status::Fail`].
        Fail = "fail",
        /// See [`Status::Partial`].
        Partial = "partial",
        /// See [`Status::Pass`].
        Pass = "pass",
    }
}

impl CheckOutcome {
    /// The outcome of a `res` with this status word.
    pub fn of_status(word: &str) -> Self {
        Self::from_word(word).filter(|outcome| outcome.has_result()).unwrap_or(Self::Unknown)
    }

    /// Whether the check has a `res`.
    pub fn has_result(self) -> bool {
        self > Self::Lost
    }
}

impl From<Status> for CheckOutcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Crash => Self::Crash,
            Status::Skip => Self::Skip,
            Status::Fail => Self::Fail,
            Status::Partial => Self::Partial,
            Status::Pass => Self::Pass,
        }
    }
}

words! {
    /// Where a check's expectation comes from, ordered from weakest to strongest.
    Provenance {
        /// The author's own reasoning.
        Assumed = "assumed",
        /// Two or more implementations agree.
        Implementations = "implementations",
        /// The system that the platform derives from settles it.
        Derived = "derived",
        /// ISO C or POSIX.
        Spec = "spec",
        /// The vendor's documentation.
        Documented = "documented",
        /// Seen on real hardware.
        Hardware = "hardware",
    }
}

words! {
    /// What ended a process or a thread.
    Loss {
        /// The check outlasted its time limit.
        Timeout = "timeout",
        /// A signal ended the process.
        Signal = "signal",
        /// The process exited.
        Exit = "exit",
        /// The program was started again, and cannot know why it had ended.
        Unknown = "unknown",
    }
}

words! {
    /// A fault or a death that is no check's result.
    IncidentKind {
        /// The process died or hung while no check was running.
        Death = "death",
        /// A thread faulted that no check had started as a worker.
        StrayFault = "stray-fault",
        /// A worker faulted after its check had ended.
        LateFault = "late-fault",
    }
}

words! {
    /// How it is known that the platform does not implement a function.
    Absence {
        /// Its name gave no address that can be called.
        Unresolved = "unresolved",
        /// Its name is bound to a placeholder that does nothing.
        Stub = "stub",
    }
}

/// How many results had each status. A lost check has no result and is in no count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The first count.
    pub pass: u64,
    /// The second count.
    pub partial: u64,
    /// The third count.
    pub fail: u64,
    /// The fourth count.
    pub skip: u64,
    /// The fifth count.
    pub crash: u64,
    /// The sixth count, which only other probes use: checks that lacked an input.
    pub pending: u64,
}

impl Tally {
    /// Counts one more [`Status`], or an [`CheckOutcome`] that has a count.
    pub fn record(&mut self, outcome: impl Into<CheckOutcome>) {
        *match outcome.into() {
            CheckOutcome::Pass => &mut self.pass,
            CheckOutcome::Partial => &mut self.partial,
            CheckOutcome::Fail => &mut self.fail,
            CheckOutcome::Skip => &mut self.skip,
            CheckOutcome::Crash => &mut self.crash,
            CheckOutcome::Pending => &mut self.pending,
            CheckOutcome::Dangling | CheckOutcome::Lost | CheckOutcome::Unknown => return,
        } += 1;
    }

    /// The counts in the order of a `tally` record.
    pub const fn counts(&self) -> [u64; 6] {
        [self.pass, self.partial, self.fail, self.skip, self.crash, self.pending]
    }

    /// The sum of all counts.
    pub fn total(&self) -> u64 {
        self.counts().into_iter().fold(0, u64::saturating_add)
    }
}

impl From<[u64; 6]> for Tally {
    fn from([pass, partial, fail, skip, crash, pending]: [u64; 6]) -> Self {
        Self { pass, partial, fail, skip, crash, pending }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        let (ours, theirs) = (self.counts(), other.counts());
        *self = core::array::from_fn(|n| ours[n].saturating_add(theirs[n])).into();
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, partial, fail, skip, crash, pending } = self;
        write!(f, "{pass} pass, {partial} partial, {fail} fail, {skip} skip, {crash} crash")?;
        if *pending > 0 {
            write!(f, ", {pending} pending")?;
        }
        Ok(())
    }
}
