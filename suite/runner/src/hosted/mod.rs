//! A suite as a program: `faultpad run`'s options, its supervisor and its views.

#![allow(unsafe_code)]

mod in_process;
mod libtest;
mod other_program;
mod reviewer;
mod servers;
mod started_program;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use faultpad_core::Suite;
use faultpad_core::plan::{Extras, Plan};
use faultpad_report::CheckOutcome;
use faultpad_report::text::shell_word;
use faultpad_supervisor::{
    DeferredInterrupts, Error, Follower, Isolation, Limits, Options, Outputs, Review, Settings,
    supervise, with_follower,
};

use crate::server::{self, Channel};
use crate::{CANNOT_RUN, process};
pub use libtest::test_main;
pub use other_program::run_program;
use servers::Servers;
use servers::StartServer;
pub use started_program::supervise_if_asked;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How long a launch may take to reach its first check, however short `--timeout` is.
const STARTUP: Duration = Duration::from_secs(60);

/// A whole `main` for a suite, with the options and the exit status of `faultpad run`.
///
/// ```no_run
/// # static SUITE: faultpad_core::Suite = faultpad_core::Suite::new("example", &[]);
/// # use faultpad_runner as faultpad_harness;
/// fn main() -> std::process::ExitCode {
///     faultpad_harness::main(&SUITE)
/// }
/// ```
///
/// Checks run in forked processes, which have only the calling thread. From the first check on,
/// whatever is printed goes into the report if its check goes badly. With `--nocapture`, or with no
/// supervisor, it goes to standard error. An unsupervised run ends the
/// process without returning, because a crash may have left locks held.
pub fn main(suite: &'static Suite) -> ExitCode {
    let program = std::env::args_os().next().unwrap_or_default();
    let options = options_or_exit(std::env::args_os());
    run_with(suite, &options, Some(shell_word(&program.to_string_lossy())))
}

/// Reads a suite's command line, which starts with the program's name.
fn options_or_exit(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> Options {
    let mut command = Options::augment_args(Command::new("faultpad"))
        .about("Runs this suite, recording each crash and going on");
    let matches = command.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    Options::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

/// Like [`main`], for a program that parses its own command line, with [`Options`] flattened into
/// it. `rerun` is the command that the terminal view suggests, if that is not `faultpad run`.
pub fn run_with(suite: &'static Suite, options: &Options, rerun: Option<String>) -> ExitCode {
    or_complain(run(suite, options, rerun)).into()
}

/// Makes a supervised run of a suite that lives in another program, and gives its exit status.
///
/// `start` is called once for each job. It gives that program the options that select its checks,
/// `--timeout`, and the review's [`known_results`](Review::known_results).
fn run_servers(
    options: &Options,
    review: &Review<'_>,
    start: &mut StartServer<'_>,
) -> std::result::Result<u8, Error> {
    let servers =
        Servers::start(options.isolation.job_count(), !options.isolation.no_capture, start)?;
    supervised(
        servers,
        options.isolation.job_count(),
        &options.isolation,
        &|id| review.known(id),
        Outputs::open(options)?,
        review.follower(),
    )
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
    review.known_results().for_each(|known| plan.expect(known));
    execute(
        &plan,
        &options.isolation,
        &|id| review.known(id),
        || Outputs::open(options),
        review.follower(),
    )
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
    known: &dyn Fn(&str) -> Option<CheckOutcome>,
    open_outputs: impl FnOnce() -> std::result::Result<Outputs, Error>,
    follower: Option<Follower<'_>>,
) -> Result<u8> {
    faultpad_core::settings::set_timeout(isolation.timeout);
    crate::c_library::identify(None)?;
    // A copy of this process would write its copy of what is buffered.
    flush_prints();
    process::flush_streams();
    if !isolation.is_supervised() {
        return in_process::run(plan, isolation.no_guard, open_outputs()?, follower);
    }
    let jobs =
        isolation.job_count().min(plan.check_count().max(1).try_into().unwrap_or(usize::MAX));
    // Before the outputs are opened, so that no check has a descriptor of the report.
    let servers = Servers::start(jobs, !isolation.no_capture, &mut |file| fork_server(plan, file))?;
    let status = supervised(servers, jobs, isolation, known, open_outputs()?, follower);
    process::divert_prints();
    Ok(status?)
}

fn supervised(
    mut servers: Servers,
    jobs: usize,
    isolation: &Isolation,
    known: &dyn Fn(&str) -> Option<CheckOutcome>,
    outputs: Outputs,
    follower: Option<Follower<'_>>,
) -> std::result::Result<u8, Error> {
    let limits = Limits { startup: isolation.timeout.max(STARTUP), check: isolation.timeout };
    let settings = Settings { jobs, known, ..Settings::for_isolation(isolation, limits) };
    let interrupts = DeferredInterrupts::start();
    let status =
        with_follower(outputs, follower, |outputs| supervise(&mut servers, &settings, outputs));
    drop((servers, interrupts));
    faultpad_supervisor::obey_interrupt();
    status
}

fn fork_server(plan: &Plan, file: OwnedFd) -> io::Result<u32> {
    fork(|| {
        let channel = Channel::map(file.as_fd())?;
        drop(file);
        // SAFETY: this is a fresh fork of the supervisor, so it has one thread.
        unsafe { server::serve(plan, &channel, flush_prints) }
    })
}

/// Runs `child` in a copy of this process, which exits with its result, and gives the copy's id.
fn fork(child: impl FnOnce() -> Result<u8>) -> io::Result<u32> {
    // SAFETY: the copy never returns to our callers.
    match unsafe { process::fork() }? {
        Some(copy) => Ok(copy.as_raw_pid().cast_unsigned()),
        None => {
            process::leave(catch_unwind(AssertUnwindSafe(child)).map_or(CANNOT_RUN, or_complain))
        }
    }
}

/// Writes out an unfinished line of `print!`.
fn flush_prints() {
    let _ = io::stdout().flush();
}
