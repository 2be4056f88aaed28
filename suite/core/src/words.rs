//! Running a suite from plain option words, as an eboot does, with no std.

use core::fmt::{self, Write};
use core::time::Duration;

use faultpad::hal::WriteError;
use faultpad_report::resume::{Assignment, KnownResult, Message};
use faultpad_report::{Sink, SinkError, Writer};

#[cfg(feature = "ps4")]
use crate::eboot;
use crate::plan::{Extras, Plan, PlanError};
use crate::platform::{port, services};
use crate::run::{Launch, RunError};
use crate::{Suite, scratch, settings, text};

/// The word that keeps an eboot from continuing an unfinished report.
pub(crate) const FRESH: &str = "--fresh";

/// Runs a suite in this process, and gives the exit status of `faultpad run`.
///
/// The words are filters and `--self-test[=N]`, `--sweep`, `--timeout=SECONDS`, `--no-guard`,
/// `--fresh` and `--list`. A supervisor adds words of its own. Records, and any error as a line of
/// text, go to the platform's report stream. An eboot with no supervisor also keeps its report in a
/// file, and continues an unfinished one.
pub fn run_words<'a>(suite: &'static Suite, words: impl Iterator<Item = &'a str> + Clone) -> u8 {
    run(suite, words).unwrap_or_else(|error| {
        #[cfg(feature = "ps4")]
        faultpad_ps4::notify(format_args!("faultpad: {error}"));
        // If this fails too, nowhere is left to say so.
        let _ = print(format_args!("faultpad: {error}"), &mut ReportStream);
        2
    })
}

fn run<'a>(
    suite: &'static Suite,
    words: impl Iterator<Item = &'a str> + Clone,
) -> Result<u8, Error<'a>> {
    let Request { plan, launch, list } = Request::parse(suite, words.clone())?;
    let Assignment { name, leftovers, .. } = launch.assignment;
    let keeps_own_files = name.is_empty() && cfg!(faultpad_eboot);
    if list {
        let print_to = |sink: &mut dyn Sink| plan.list(|check| print(check, sink));
        let printed = match keeps_own_files {
            #[cfg(feature = "ps4")]
            true => print_to(&mut eboot::list_output()),
            _ => print_to(&mut ReportStream),
        };
        printed.map_err(|_| Error::List)?;
        if !name.is_empty() {
            let mut writer = Writer::new(ReportStream);
            writer
                .end(port().labels.channel)
                .and_then(|()| Message::pad(&mut writer))
                .map_err(|_| Error::List)?;
        }
        return Ok(0);
    }
    // A fault whose signal was inherited as blocked would end the process with no handler called.
    // An emulator's mask is its own business, and its supervisor clears that.
    if !crate::ABI.is_console && services().save_mask().is_some() {
        services().restore_mask(&faultpad::hal::Mask::EMPTY);
    }
    scratch::place_own(name);
    // Before the end of the report, after which the supervisor waits only a moment.
    leftovers.split_terminator(',').for_each(scratch::remove_leftover);
    let summary = match keeps_own_files {
        #[cfg(feature = "ps4")]
        true => eboot::run(&plan, launch, words),
        _ => plan.run(launch, &mut ReportStream),
    };
    let summary = summary.map_err(Error::Run)?;
    scratch::remove_own();
    Ok(summary.verdict.exit_status())
}

/// What a list of option words asks for.
pub struct Request<'a> {
    /// The checks.
    pub plan: Plan,
    /// How to run them.
    pub launch: Launch<'a>,
    /// They are only to be listed.
    pub list: bool,
}

impl<'a> Request<'a> {
    /// Reads the words of [`run_words`], and sets the timeout if they give one.
    pub fn parse(
        suite: &'static Suite,
        words: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Self, Error<'a>> {
        let (mut extras, mut launch, mut list) = (Extras::default(), Launch::default(), false);
        let is_option = |word: &&str| word.starts_with('-');
        let mut previous = "";
        for word in words.clone() {
            // As a filter, the number would silently leave most checks out of the run.
            if core::mem::replace(&mut previous, word) == "--self-test"
                && word.parse::<usize>().is_ok()
            {
                return Err(Error::NoEqualsSign(word));
            }
            match word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))) {
                _ if !is_option(&word) => {}
                ("--self-test", None) => extras.self_test = Some(0),
                ("--self-test", Some(count)) => {
                    extras.self_test = Some(count.parse().map_err(|_| Error::NotACount(count))?);
                }
                ("--timeout", Some(text)) => {
                    settings::set_timeout(whole_seconds(text).ok_or(Error::NotSeconds(text))?);
                }
                ("--sweep", None) => extras.sweep = true,
                ("--no-guard", None) => launch.no_guard = true,
                ("--list", None) => list = true,
                (FRESH, None) => {}
                _ if KnownResult::parse(word).is_some()
                    || launch.assignment.take(word) == Ok(true) => {}
                _ => return Err(Error::UnknownOption(word)),
            }
        }
        let filters = words.clone().filter(|word| !is_option(word));
        let plan = Plan::new(suite, extras, filters).map_err(Error::Plan)?;
        words.filter_map(KnownResult::parse).for_each(|known| plan.expect(known));
        Ok(Self { plan, launch, list })
    }
}

/// A fraction makes no difference worth the code that reads floats, since deadlines only grow.
fn whole_seconds(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    fraction.parse::<u64>().ok().and(whole.parse().ok()).map(Duration::from_secs)
}

/// Why the words could not be followed.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs)] // the messages say it
pub enum Error<'a> {
    UnknownOption(&'a str),
    NotACount(&'a str),
    NotSeconds(&'a str),
    NoEqualsSign(&'a str),
    Plan(PlanError),
    Run(RunError),
    List,
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownOption(word) => write!(
                out,
                "unknown option {word:?}; the options are --self-test[=N], --sweep, --timeout=SECONDS, --no-guard, --fresh and --list"
            ),
            Self::NotACount(word) => {
                write!(out, "--self-test takes a number of faults, not {word:?}")
            }
            Self::NotSeconds(word) => {
                write!(out, "--timeout takes a number of seconds, not {word:?}")
            }
            Self::NoEqualsSign(word) => write!(
                out,
                "write --self-test={word} for that many faults, or put the filter {word} before --self-test"
            ),
            Self::Plan(error) => error.fmt(out),
            Self::Run(error) => error.fmt(out),
            Self::List => out.write_str("cannot write the list"),
        }
    }
}

/// One write for a line, since an emulator logs each write on its own.
fn print(line: impl fmt::Display, sink: &mut dyn Sink) -> fmt::Result {
    let mut whole = arrayvec::ArrayString::<520>::new();
    writeln!(whole, "{}", text::detail(line))?;
    sink.write_all(whole.as_bytes()).map_err(|_| fmt::Error)
}

/// The platform's report stream.
pub struct ReportStream;

impl Sink for ReportStream {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        services().write(bytes).map_err(sink_error)
    }
}

pub(crate) fn sink_error(error: WriteError) -> SinkError {
    match error {
        WriteError::Interrupted => SinkError::Interrupted,
        WriteError::Failed(errno) => SinkError::Os(errno),
    }
}
