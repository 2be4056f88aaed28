//! One record, split into its fields.

use std::fmt;
use std::time::Duration;

// Fields are too short to repay the vector search its call.
use memchr::arch::all::memchr::One;

use crate::{Frame, Tally};

pub(super) const MARKER: &str = "OBS|";

/// A record, borrowed from its line. Missing text fields are empty and extra ones are ignored.
///
/// `docs/OUTPUT.md` defines each field. Text is as the log had it: print it through
/// [`Plain`](crate::text::Plain).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the format's, under the same names")]
pub enum Record<'a> {
    /// Opens a run.
    Meta { version: u64, sections: u64, checks: u64 },
    /// Which build ran, and for which target.
    Build { id: &'a str, target: &'a str },
    /// How the probe was delivered, and to what.
    Context { name: &'a str, basis: &'a str },
    /// Whether faults are caught.
    Guard { on: bool, detail: &'a str },
    /// Which C library is under test.
    Libc { name: &'a str, basis: &'a str },
    /// The filters that selected the run's checks.
    Filter { words: &'a str },
    /// Opens a section.
    Section { id: &'a str, title: &'a str, purpose: &'a str },
    /// A call is about to be made.
    Try { id: &'a str, library: &'a str, symbol: &'a str },
    /// The verdict on a check. See [`CheckOutcome::of_status`](crate::CheckOutcome::of_status) and [`parse_value`].
    Res { id: &'a str, status: &'a str, value: &'a str, detail: &'a str, provenance: &'a str },
    /// A number with no verdict.
    Measure { id: &'a str, symbol: &'a str, quantity: &'a str, value: &'a str, unit: &'a str },
    /// Why a `try` never returned.
    Lost { id: &'a str, cause: &'a str, value: &'a str, detail: &'a str },
    /// How a check went before it went differently in a fresh process.
    /// With `later`, these fields are the fresh outcome, and the check's `res` is the first.
    Retry { id: &'a str, first: &'a str, value: &'a str, detail: &'a str, later: bool },
    /// The earlier check without which this one does not go wrong.
    Culprit { id: &'a str, culprit: &'a str },
    /// A fault or a death that is no check's result. With no id, it is charged to the run.
    Incident { id: Option<&'a str>, kind: &'a str, cause: &'a str, value: &'a str, detail: &'a str },
    /// One frame of a backtrace.
    Frame { id: &'a str, frame: Frame<&'a str> },
    /// An expectation that failed, other than the one in the check's detail.
    Failure { id: &'a str, text: &'a str },
    /// One line of the emulator's log.
    Log { id: &'a str, text: &'a str },
    /// One line that the check printed.
    Output { id: &'a str, text: &'a str },
    /// The function whose absence explains the check's result.
    Missing { id: &'a str, library: &'a str, symbol: &'a str, basis: &'a str },
    /// How long a check took.
    Time { id: &'a str, time: Duration },
    /// The outcomes that follow come from a fresh process.
    Process,
    /// Whether a symbol is `present` or `absent`.
    Sym { library: &'a str, symbol: &'a str, state: &'a str },
    /// Closes a section.
    SectionTally { id: &'a str, tally: Tally },
    /// The counts of the whole run.
    Tally(Tally),
    /// Closes a run.
    End { channel: &'a str },
    /// Any other kind, with its fields still joined by `|`.
    Other { kind: &'a str, fields: &'a str },
}

/// What is wrong with a line that should have been a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Damage {
    /// A field that the record cannot do without is empty.
    Missing(&'static str),
    /// A count is not a decimal number.
    Count,
    /// The log stops in the middle of a line.
    Torn,
    /// Another record starts in the middle of this one, or straight after it.
    Joined,
    /// The line holds several records with only carriage returns between them.
    CarriageReturns,
    /// A report starts behind `# `, in a log that has records with no such prefix.
    CommentedOut,
    /// The line is longer than [`MAX_LINE`](super::MAX_LINE), and was skipped unread.
    Overlong,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing(field) => return write!(f, "the record has no {field}"),
            Self::Count => "a count in the record is missing or is not a decimal number",
            Self::Torn => "the log stops in this record, before its line feed",
            Self::Joined => "a record runs into the next, with no line feed between them",
            Self::CarriageReturns => {
                "records are separated by carriage returns alone; save the log with LF or CRLF"
            }
            Self::CommentedOut => {
                "a report behind '# ' is taken for a comment, since other records have no '#'"
            }
            Self::Overlong => {
                return write!(
                    f,
                    "skipped, because it is longer than {} MiB",
                    super::MAX_LINE >> 20
                );
            }
        })
    }
}

impl std::error::Error for Damage {}

/// The number in a value field such as `0xb`.
pub fn parse_value(value: &str) -> Option<u64> {
    u64::from_str_radix(value.strip_prefix("0x")?, 16).ok()
}

impl<'a> Record<'a> {
    /// Splits a clean line that starts with `OBS|`. For lines out of a log, use a [`Scanner`](super::Scanner).
    pub fn parse(line: &'a str) -> Result<Self, Damage> {
        Self::read(&mut Fields::of(line))
    }

    /// For a record that only says more about an outcome that follows it, the id of that outcome.
    pub fn describes(&self) -> Option<&'a str> {
        match *self {
            Self::Measure { id, .. }
            | Self::Frame { id, .. }
            | Self::Failure { id, .. }
            | Self::Log { id, .. }
            | Self::Output { id, .. }
            | Self::Missing { id, .. }
            | Self::Time { id, .. } => Some(id),
            _ => None,
        }
    }

    /// Where a second record starts in `line`, if a lost line feed has joined one to it.
    ///
    /// Text may end in `OBS`, so only a line with more fields than its kind has is ever split.
    #[cold]
    pub(super) fn joint(line: &'a str) -> Option<usize> {
        let mut fields = Fields::of(line);
        let first = Self::read(&mut fields);
        let has_surplus = !fields.0.is_empty() && !matches!(first, Ok(Self::Other { .. }));
        let is_known =
            |&at: &usize| !matches!(Self::parse(&line[at..]), Err(_) | Ok(Self::Other { .. }));
        has_surplus.then(|| line.match_indices(MARKER).skip(1).map(|(at, _)| at).find(is_known))?
    }

    fn read(f: &mut Fields<'a>) -> Result<Self, Damage> {
        Ok(match f.required("kind")? {
            "try" => Self::Try { id: f.required("id")?, library: f.text(), symbol: f.text() },
            "res" => Self::Res {
                id: f.required("id")?,
                status: f.required("status")?,
                value: f.text(),
                detail: f.text(),
                provenance: f.text(),
            },
            "meta" => Self::Meta { version: f.count()?, sections: f.count()?, checks: f.count()? },
            "build" => Self::Build { id: f.text(), target: f.text() },
            "context" => Self::Context { name: f.text(), basis: f.text() },
            "guard" => Self::Guard { on: f.text() == "on", detail: f.text() },
            "section" => {
                Self::Section { id: f.required("id")?, title: f.text(), purpose: f.text() }
            }
            "measure" => Self::Measure {
                id: f.text(),
                symbol: f.text(),
                quantity: f.text(),
                value: f.text(),
                unit: f.text(),
            },
            "lost" => Self::Lost {
                id: f.required("id")?,
                cause: f.text(),
                value: f.text(),
                detail: f.text(),
            },
            "retry" => Self::Retry {
                id: f.required("id")?,
                first: f.text(),
                value: f.text(),
                detail: f.text(),
                later: f.text() == "later",
            },
            "filter" => Self::Filter { words: f.text() },
            "libc" => Self::Libc { name: f.text(), basis: f.text() },
            "culprit" => Self::Culprit { id: f.required("id")?, culprit: f.required("culprit")? },
            "incident" => Self::Incident {
                id: Some(f.text()).filter(|id| !id.is_empty()),
                kind: f.required("kind of incident")?,
                cause: f.text(),
                value: f.text(),
                detail: f.text(),
            },
            "frame" => Self::Frame { id: f.text(), frame: f.frame() },
            "failure" => Self::Failure { id: f.text(), text: f.text() },
            "log" => Self::Log { id: f.text(), text: f.text() },
            "output" => Self::Output { id: f.text(), text: f.text() },
            "missing" => Self::Missing {
                id: f.required("id")?,
                library: f.text(),
                symbol: f.required("symbol")?,
                basis: f.text(),
            },
            "time" if f.0.starts_with("check|") => {
                f.text();
                Self::Time { id: f.required("id")?, time: Duration::from_micros(f.count()?) }
            }
            "process" => Self::Process,
            "sym" => {
                Self::Sym { library: f.text(), symbol: f.required("symbol")?, state: f.text() }
            }
            "sectiontally" => Self::SectionTally { id: f.required("id")?, tally: f.tally()? },
            "tally" => Self::Tally(f.tally()?),
            "end" => Self::End { channel: f.text() },
            kind => Self::Other { kind, fields: f.0 },
        })
    }

    /// Whether what this says about a check holds even if `line` lost its tail.
    pub(super) fn survives_tear(&self, line: &str) -> bool {
        let whole_fields = line.matches('|').count().saturating_sub(2);
        match self {
            Self::Try { .. } | Self::Section { .. } => whole_fields >= 1,
            Self::Res { .. } | Self::Lost { .. } | Self::Retry { .. } => whole_fields >= 3,
            Self::Incident { .. } => whole_fields >= 2,
            Self::End { channel } => !channel.is_empty(),
            _ => false,
        }
    }
}

/// The fields that are still to be read.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn of(line: &'a str) -> Self {
        Self(line.strip_prefix(MARKER).unwrap_or_default())
    }

    #[inline]
    fn text(&mut self) -> &'a str {
        let end = One::new(b'|').find(self.0.as_bytes()).unwrap_or(self.0.len());
        let (field, rest) = self.0.split_at(end);
        self.0 = rest.strip_prefix('|').unwrap_or(rest);
        field
    }

    #[inline]
    fn required(&mut self, name: &'static str) -> Result<&'a str, Damage> {
        Some(self.text()).filter(|field| !field.is_empty()).ok_or(Damage::Missing(name))
    }

    fn count(&mut self) -> Result<u64, Damage> {
        self.text().parse().map_err(|_| Damage::Count)
    }

    fn frame(&mut self) -> Frame<&'a str> {
        Frame {
            function: self.text(),
            file: self.text(),
            line: self.text().parse().ok(),
            module: self.text(),
            offset: parse_value(self.text()),
            inlined: self.text() == "inlined",
            repeats: self.text().parse().unwrap_or(0),
            cycle: self.text().parse().unwrap_or(0),
        }
    }

    /// Four counts, and up to two more. What follows them and is no number is a newer field.
    fn tally(&mut self) -> Result<Tally, Damage> {
        let mut counts = [0; 6];
        for (position, slot) in counts.iter_mut().enumerate() {
            match self.count() {
                Ok(count) => *slot = count,
                Err(damage) if position < 4 => return Err(damage),
                Err(_) => break,
            }
        }
        Ok(counts.into())
    }
}
