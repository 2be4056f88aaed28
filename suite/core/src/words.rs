//! Running a suite from plain option words, as an eboot does, with no std.

use core::fmt::{self, Write};

use faultpad::hal::WriteError;
use faultpad_report::{Sink, SinkError};

use crate::platform::services;
use crate::{Extras, Launch, Plan, PlanError, RunError, Start, Suite, text};

/// Runs a suite in this process, and gives the exit status of `faultpad run`.
///
/// The words are filters and `--self-test[=N]`, `--sweep`, `--no-guard` and `--list`. A supervisor
/// adds `--supervised`, `--from=ID`, `--after=ID` and `--passed=ID`. Records, and any error
/// as a line of text, go to the platform's report stream.
pub fn run_words<'a>(suite: &'static Suite, words: impl Iterator<Item = &'a str> + Clone) -> u8 {
    run(suite, words).unwrap_or_else(|error| {
        // If this fails too, nowhere is left to say so.
        let _ = print(format_args!("faultpad: {error}"));
        2
    })
}

#[derive(Debug, thiserror::Error)]
enum Error<'a> {
    #[error(
        "unknown option {0:?}; the options are --self-test[=N], --sweep, --no-guard and --list"
    )]
    UnknownOption(&'a str),
    #[error("--self-test takes a number of faults, not {0:?}")]
    NotANumber(&'a str),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("cannot write the list")]
    List(#[from] fmt::Error),
}

fn run<'a>(
    suite: &'static Suite,
    words: impl Iterator<Item = &'a str> + Clone,
) -> Result<u8, Error<'a>> {
    let (mut extras, mut launch, mut list) = (Extras::default(), Launch::default(), false);
    let is_option = |word: &&str| word.starts_with('-');
    for word in words.clone().filter(is_option) {
        match word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))) {
            ("--self-test", None) => extras.self_test = Some(0),
            ("--self-test", Some(count)) => {
                extras.self_test = Some(count.parse().map_err(|_| Error::NotANumber(count))?);
            }
            ("--sweep", None) => extras.sweep = true,
            ("--no-guard", None) => launch.no_guard = true,
            ("--list", None) => list = true,
            ("--supervised", None) => launch.supervised = true,
            ("--from", Some(id)) => launch.start = Start::From(id),
            ("--after", Some(id)) => launch.start = Start::After(id),
            ("--passed", Some(_)) => {}
            _ => return Err(Error::UnknownOption(word)),
        }
    }
    let plan = Plan::new(suite, extras, words.clone().filter(|word| !is_option(word)))?;
    if list {
        plan.list(|check| print(check))?;
        return Ok(0);
    }
    words.filter_map(|word| word.strip_prefix("--passed=")).for_each(|id| plan.assume_passed(id));
    Ok(plan.run(launch, &mut ReportStream)?.exit_status())
}

/// One write for a line, since an emulator logs each write on its own.
fn print(line: impl fmt::Display) -> fmt::Result {
    let mut whole = heapless::String::<520>::new();
    writeln!(whole, "{}", text::detail(line))?;
    ReportStream.write_all(whole.as_bytes()).map_err(|_| fmt::Error)
}

struct ReportStream;

impl Sink for ReportStream {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        services().write(bytes).map_err(|error| match error {
            WriteError::Interrupted => SinkError::Interrupted,
            WriteError::Failed(errno) => SinkError::Os(errno),
        })
    }
}
