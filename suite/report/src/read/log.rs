//! A whole log: its encoding, and the runs in it.

use std::fmt;
use std::io::{self, Read};
use std::num::NonZeroUsize;

use hashbrown::HashMap;

use super::{Damage, Event, Quoting, Record, Scanner, decoded};
use crate::FORMAT_VERSION;

/// Why a log cannot be read at all.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    Io(io::Error),
    /// A live view could not be written.
    Output(io::Error),
    /// It is empty, or all noise.
    NoReport,
    /// It has no readable record, and this is the first line that might have been one.
    OnlyDamage(u64, Damage),
    /// It has no record, and this is the first line that quotes one.
    OnlyQuoted(u64, Quoting),
    /// The run that was asked for is not there.
    NoSuchRun {
        /// The number that was asked for.
        wanted: usize,
        /// How many runs there are.
        runs: usize,
    },
    /// The run is in another version of the format.
    Version {
        /// The line of the `meta` record.
        line: u64,
        /// The version it gives.
        version: u64,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) | Self::Output(error) => error.fmt(f),
            Self::NoReport => f.write_str("no report found: no line holds an OBS| record of a run"),
            Self::OnlyDamage(line, cause) => write!(f, "no report found: line {line}: {cause}"),
            Self::OnlyQuoted(line, cause) => write!(f, "no report found: line {line}: {cause}"),
            Self::NoSuchRun { wanted, runs } => {
                write!(f, "there is no run {wanted}: the log holds {runs}")
            }
            Self::Version { line, version } => write!(
                f,
                "line {line}: the report has format version {version}, and this release reads version {FORMAT_VERSION}"
            ),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Where in its log a run was found.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// Which run this is, from 1.
    pub run: usize,
    /// How many runs the log holds.
    pub runs: usize,
}

impl Origin {
    /// What to tell the user when the log holds other runs too.
    pub fn note(&self) -> Option<String> {
        let Self { run, runs } = self;
        (*runs > 1)
            .then(|| format!("the log holds {runs} runs; this is run {run} (choose with --run N)"))
    }
}

/// Gathers the records of one run.
pub(crate) trait Collector: Default {
    fn record(&mut self, line: u64, record: &Record<'_>);
    fn damage(&mut self, line: u64, damage: Damage);
}

/// Gathers the `wanted` run of a log, or its last.
pub(crate) fn collect<C: Collector>(
    input: impl Read,
    wanted: Option<NonZeroUsize>,
) -> Result<(C, Origin), Error> {
    let mut collector = C::default();
    let mut splitter = Splitter::new(wanted);
    let quotation = pump(input, |event| {
        match event {
            Some(Event::Record { line, record, .. }) => {
                if splitter.starts_another(line, &record) && splitter.is_wanted() {
                    collector = C::default();
                }
                if splitter.is_wanted() {
                    collector.record(line, &record);
                }
            }
            Some(Event::Damaged { line, damage }) if splitter.wants_damage(line, damage) => {
                collector.damage(line, damage)
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok((collector, splitter.finish(quotation)?))
}

/// Scans all of `input`. `on_event` also gets `None` before each read, which may block.
///
/// Gives the first line that quotes a record, which explains a log with no report.
pub(crate) fn pump(
    input: impl Read,
    mut on_event: impl FnMut(Option<Event<'_>>) -> io::Result<()>,
) -> Result<Option<(u64, Quoting)>, Error> {
    let mut on_event = |event: Option<Event<'_>>| on_event(event).map_err(Error::Output);
    let mut input = decoded(input)?;
    let mut scanner = Scanner::default();
    let mut buffer = vec![0; 64 << 10];
    loop {
        on_event(None)?;
        match input.read(&mut buffer) {
            Ok(0) => {
                scanner.finish(|event| on_event(Some(event)))?;
                return Ok(scanner.first_quotation());
            }
            Ok(count) => scanner.feed(&buffer[..count], |event| on_event(Some(event)))?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Tells where one run stops and the next starts, even when the next has lost its header.
pub(crate) struct Splitter {
    wanted: Option<NonZeroUsize>,
    /// The number of the current run, from 1.
    run: usize,
    seen: Seen,
    foreign_version: Option<Error>,
    first_damage: Option<Error>,
}

/// What the current run has had so far.
#[derive(Default)]
struct Seen {
    anything: bool,
    end: bool,
    check_records: u64,
    /// Each section, with `check_records` at its start.
    sections: HashMap<String, u64>,
    first_check: String,
    other_check: bool,
}

impl Splitter {
    pub(crate) fn new(wanted: Option<NonZeroUsize>) -> Self {
        Self { wanted, run: 1, seen: Seen::default(), foreign_version: None, first_damage: None }
    }

    pub(crate) fn run(&self) -> usize {
        self.run
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.wanted.is_none_or(|wanted| wanted.get() == self.run)
    }

    /// Takes in the next record, and says whether it is the first of a further run.
    pub(crate) fn starts_another(&mut self, line: u64, record: &Record<'_>) -> bool {
        let another = self.seen.is_followed_by_another(record);
        if another {
            self.run += 1;
            self.seen = Seen::default();
            if self.is_wanted() {
                self.foreign_version = None;
            }
        }
        if let Record::Meta { version, .. } = *record
            && version != FORMAT_VERSION
            && self.is_wanted()
        {
            self.foreign_version = Some(Error::Version { line, version });
        }
        self.seen.add(record);
        another
    }

    /// Takes in a damaged line, and says whether it lies in a wanted run.
    pub(crate) fn wants_damage(&mut self, line: u64, damage: Damage) -> bool {
        self.first_damage.get_or_insert(Error::OnlyDamage(line, damage));
        self.is_wanted()
    }

    pub(crate) fn finish(self, quotation: Option<(u64, Quoting)>) -> Result<Origin, Error> {
        let quoted = quotation.map(|(line, quoting)| Error::OnlyQuoted(line, quoting));
        let runs = self.run;
        let run = self.wanted.map_or(runs, NonZeroUsize::get);
        match self.foreign_version {
            Some(error) => Err(error),
            None if !self.seen.anything => {
                Err(self.first_damage.or(quoted).unwrap_or(Error::NoReport))
            }
            None if run > runs => Err(Error::NoSuchRun { wanted: run, runs }),
            None => Ok(Origin { run, runs }),
        }
    }
}

impl Seen {
    fn is_followed_by_another(&self, record: &Record<'_>) -> bool {
        match *record {
            Record::Meta { .. } => self.anything,
            Record::Build { .. } => self.end || self.check_records > 0,
            Record::Section { id, .. } => {
                self.end || self.sections.get(id).is_some_and(|&start| start < self.check_records)
            }
            // Within a section, a repeated id is a duplicate, for `verify` to report.
            Record::Try { id, .. } | Record::Res { id, .. } => {
                self.end || self.sections.is_empty() && self.other_check && id == self.first_check
            }
            _ => false,
        }
    }

    fn add(&mut self, record: &Record<'_>) {
        match *record {
            Record::Try { id, .. } | Record::Res { id, .. } | Record::Lost { id, .. } => {
                if self.check_records == 0 {
                    id.clone_into(&mut self.first_check);
                }
                self.other_check = self.other_check || id != self.first_check;
                self.check_records += 1;
            }
            Record::Section { id, .. } => {
                self.sections.insert(id.to_owned(), self.check_records);
            }
            Record::End { .. } => self.end = true,
            Record::Meta { .. } | Record::Build { .. } | Record::Tally(_) => {}
            _ => return,
        }
        self.anything = true;
    }
}
