//! What a process tells its supervisor, as records that are kept out of the report.

use core::fmt;

use crate::status::words;
use crate::{Sink, Status, WriteError, Writer};

/// A verdict that is no `res` record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding<'a> {
    /// The status.
    pub status: Status,
    /// The value.
    pub value: Option<u64>,
    /// The detail.
    pub detail: &'a str,
}

words! {
    /// What a function did with a series of arguments.
    Response {
        /// It faulted, blocked, or gave an answer that a placeholder would not.
        Reacts = "reacts",
        /// It did nothing that a stub would not, but a real function with its signature might do the same.
        Unclear = "unclear",
        /// It ignored them all, which no real function with its signature does.
        Stub = "stub",
    }
}

/// A record of the kind [`KIND`](Self::KIND).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// Follows `meta`: the process runs only the checks of its [`Assignment`](super::Assignment).
    Accepted,
    /// Another check needs the one whose records come next.
    Needed,
    /// A prerequisite is about to run again, with no records of its own.
    Prerequisite {
        /// Its number.
        number: u64,
        /// Its id.
        id: &'a str,
    },
    /// That prerequisite did not pass this time.
    PrerequisiteFailed(Finding<'a>),
    /// From here on, a fault or a thread left running may have damaged the process.
    Untrusted,
    /// The running check's result, which must be [confirmed at once](super::Confirmation::AtOnce).
    Suspect(Finding<'a>),
    /// The running check has a deadline of its own, which may be longer than the run's timeout.
    Deadline {
        /// The deadline, rounded up.
        seconds: u64,
    },
    /// The process ends before its last check, and a fresh one is to go on.
    Leaving,
    /// The answer to [`finds_stubs`](super::Assignment::finds_stubs) for one check.
    Examined {
        /// The check's number.
        number: u64,
        /// What its function did.
        response: Response,
    },
    /// The next words of a [snapshot](super::snapshot), in hexadecimal with spaces between them.
    Snapshot(&'a str),
    /// That snapshot is whole.
    SnapshotEnd {
        /// How many words it has.
        length: usize,
        /// The id of the outcome or the incident that it belongs to, which follows.
        id: &'a str,
    },
    /// The launch's scratch folder is about to be made.
    ScratchMade,
    /// It has been removed.
    ScratchRemoved,
    /// Filler. See [`Padding`](super::Padding).
    Padding,
    /// The last line of a [test of the log](super::Padding::Test).
    Flushed,
}

impl<'a> Message<'a> {
    /// The kind of these records.
    pub const KIND: &'static str = "control";

    const PLAIN: [(Message<'static>, &'static str); 8] = [
        (Message::Accepted, "accepted"),
        (Message::Needed, "needed"),
        (Message::Untrusted, "untrusted"),
        (Message::Leaving, "leaving"),
        (Message::ScratchMade, "scratch-made"),
        (Message::ScratchRemoved, "scratch-removed"),
        (Message::Padding, "padding"),
        (Message::Flushed, "flushed"),
    ];

    /// Adds the record to those that the writer holds.
    pub fn write(&self, writer: &mut Writer<impl Sink>) -> Result<(), WriteError> {
        let mut finding = |word: &str, Finding { status, value, detail }| {
            let value = fmt::from_fn(|out| value.map_or(Ok(()), |value| write!(out, "{value}")));
            writer.extra(Self::KIND, &[&word, &status, &value, &detail])
        };
        match *self {
            Self::Suspect(it) => finding("suspect", it),
            Self::PrerequisiteFailed(it) => finding("prerequisite-failed", it),
            Self::Prerequisite { number, id } => {
                writer.extra(Self::KIND, &[&"prerequisite", &number, &id])
            }
            Self::Deadline { seconds } => writer.extra(Self::KIND, &[&"deadline", &seconds]),
            Self::Examined { number, response } => {
                writer.extra(Self::KIND, &[&"examined", &number, &response])
            }
            Self::Snapshot(words) => writer.extra(Self::KIND, &[&"snapshot", &words]),
            Self::SnapshotEnd { length, id } => {
                writer.extra(Self::KIND, &[&"snapshot-end", &length, &id])
            }
            plain => {
                let word = Self::PLAIN.iter().find(|it| it.0 == plain).map_or("", |it| it.1);
                let width = if plain == Self::Padding { 256 } else { 0 };
                writer.extra(Self::KIND, &[&word, &format_args!("{:.<width$}", "")])
            }
        }
    }

    /// Sends enough filler to push what came before it through a buffer of 8 KiB, or through a
    /// log that is some lines behind.
    pub fn pad(writer: &mut Writer<impl Sink>) -> Result<(), WriteError> {
        (0..32).try_for_each(|_| Self::Padding.write(writer).and_then(|()| writer.flush()))
    }

    /// Reads the fields that follow the record's kind.
    pub fn parse(fields: &'a str) -> Option<Self> {
        let mut fields = fields.split('|');
        let word = fields.next()?;
        let mut finding = || {
            let status = Status::from_word(fields.next()?)?;
            Some(Finding { status, value: fields.next()?.parse().ok(), detail: fields.next()? })
        };
        Some(match word {
            "suspect" => Self::Suspect(finding()?),
            "prerequisite-failed" => Self::PrerequisiteFailed(finding()?),
            "prerequisite" => {
                Self::Prerequisite { number: fields.next()?.parse().ok()?, id: fields.next()? }
            }
            "deadline" => Self::Deadline { seconds: fields.next()?.parse().ok()? },
            "snapshot" => Self::Snapshot(fields.next()?),
            "snapshot-end" => Self::SnapshotEnd {
                length: fields.next()?.parse().ok()?,
                id: fields.next().unwrap_or_default(),
            },
            "examined" => Self::Examined {
                number: fields.next()?.parse().ok()?,
                response: Response::from_word(fields.next()?)?,
            },
            _ => Self::PLAIN.iter().find(|it| it.1 == word)?.0,
        })
    }
}
