//! A suite as a program: `faultpad run`'s options, its supervisor and its views.

mod children;
mod in_process;
mod libtest;
mod process;
mod reviewer;
mod ring;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use faultpad_report::text::shell_word;
pub use faultpad_supervisor::Options;
use faultpad_supervisor::{Isolation, Limits, Outputs, Review, Supervisor};

use children::Children;
use faultpad_core::Suite;
use faultpad_core::plan::Extras;
use faultpad_core::plan::Plan;
pub use libtest::test_main;
use reviewer::Reviewer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The exit status of a run that could not be made, or not be written down.
const CANNOT_RUN: u8 = 2;

/// How long a child may take to reach its first check, however short `--timeout` is.
const STARTUP: Duration = Duration::from_secs(60);

/// Runs this suite, recording each crash and going on
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

/// A whole `main` for a suite, with the options and the exit status of `faultpad run`.
///
/// ```no_run
/// # static SUITE: faultpad_core::Suite = faultpad_core::Suite::new("example", &[]);
/// fn main() -> std::process::ExitCode {
///     faultpad_runner::main(&SUITE)
/// }
/// ```
///
/// Checks run in forked processes, which have only the calling thread. From the first check on,
/// whatever is printed to standard output goes to standard error. An unsupervised run ends the
/// process without returning, because a crash may have left locks held.
pub fn main(suite: &'static Suite) -> ExitCode {
    let program = std::env::args_os().next().unwrap_or_default();
    run_with(suite, &Arguments::parse().options, Some(shell_word(&program.to_string_lossy())))
}

/// Like [`main`], for a program that parses its own command line, with [`Options`] flattened into
/// it. `rerun` is the command that the terminal view suggests, if that is not `faultpad run`.
pub fn run_with(suite: &'static Suite, options: &Options, rerun: Option<String>) -> ExitCode {
    or_complain(run(suite, options, rerun)).into()
}

fn or_complain(outcome: Result<u8>) -> u8 {
    outcome.unwrap_or_else(|error| {
        process::complain(error);
        CANNOT_RUN
    })
}

fn run(suite: &'static Suite, options: &Options, rerun: Option<String>) -> Result<u8> {
    let extras = Extras { self_test: options.self_test, sweep: options.sweep };
    let plan = Plan::new(suite, extras, options.filters.iter().map(String::as_str))?;
    if options.list {
        return print(|out| plan.list(|check| writeln!(out, "{check}")));
    }
    let review = Review::prepare(options, rerun)?;
    let outputs = Outputs::open(options)?;
    let reviewer = review.map(|review| Reviewer::start(|records| Ok(review.follow(records)?)));
    execute(&plan, &options.isolation, outputs, reviewer.transpose()?)
}

/// Prints a list, as far as its reader wants it.
fn print(list: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<u8> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match list(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the list: {error}").into())
        }
        _ => Ok(0),
    }
}

fn execute(
    plan: &Plan,
    isolation: &Isolation,
    mut outputs: Outputs,
    reviewer: Option<Reviewer>,
) -> Result<u8> {
    outputs.0.extend(reviewer.as_ref().map(Reviewer::input).transpose()?);
    process::divert_prints()?;
    if !isolation.is_supervised() {
        return in_process::run(plan, isolation.no_guard, outputs, reviewer);
    }
    let files = outputs.0.iter().map(AsRawFd::as_raw_fd);
    let children = Children::new(plan, files.chain(reviewer.as_ref().map(Reviewer::id)).collect())?;
    let limits = Limits { startup: isolation.timeout.max(STARTUP), check: isolation.timeout };
    let status = Supervisor::start(children, limits).and_then(|it| it.run(&mut outputs));
    let verdict = reviewer.and_then(Reviewer::finish);
    faultpad_supervisor::obey_interrupt();
    Ok(faultpad_supervisor::exit_status(status, verdict)?)
}
