//! A suite as a program: `faultpad run`'s options, its supervisor and its views.

mod in_process;
mod process;
mod reviewer;

use std::boxed::Box;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;
use std::string::String;

use clap::Parser;
use faultpad_report::text::shell_word;
pub use faultpad_supervisor::Options;
use faultpad_supervisor::{Isolation, Outputs, Review};

use crate::{Extras, Plan, Suite};
use reviewer::Reviewer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The exit status of a run that could not be made, or not be written down.
const CANNOT_RUN: u8 = 2;

/// Runs this suite, recording each crash and going on
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

/// A whole `main` for a suite, with the options and the exit status of `faultpad run`.
///
/// ```no_run
/// # static SUITE: faultpad_harness::Suite = faultpad_harness::Suite::new("example", &[]);
/// fn main() -> std::process::ExitCode {
///     faultpad_harness::main(&SUITE)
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
    exit_status(run(suite, options, rerun)).into()
}

fn exit_status(outcome: Result<u8>) -> u8 {
    outcome.unwrap_or_else(|error| {
        process::complain(error);
        CANNOT_RUN
    })
}

fn run(suite: &'static Suite, options: &Options, rerun: Option<String>) -> Result<u8> {
    let extras = Extras { self_test: options.self_test, sweep: options.sweep };
    let plan = Plan::new(suite, extras, options.filters.iter().map(String::as_str))?;
    if options.list {
        return print_list(|out| plan.list(|check| writeln!(out, "{check}")));
    }
    let review = Review::prepare(options, rerun)?;
    let outputs = Outputs::open(options)?;
    let reviewer = review.map(|review| Reviewer::start(|records| Ok(review.follow(records)?)));
    execute(&plan, &options.isolation, outputs, reviewer.transpose()?)
}

fn print_list(print: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<u8> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match print(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(std::format!("cannot write the list: {error}").into())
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
    outputs.0 = outputs.0.into_iter().map(process::out_of_the_way).collect::<std::vec::Vec<File>>();
    process::divert_prints()?;
    in_process::run(plan, isolation.no_guard, outputs, reviewer)
}
