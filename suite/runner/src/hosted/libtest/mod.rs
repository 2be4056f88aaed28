//! A suite as a test binary, with the command line that `cargo test` and `cargo nextest` expect.
//!
//! It makes one supervised run, where a runner that calls each test would need a process for each.

mod arguments;
mod json;
mod results;

use std::process::ExitCode;

use faultpad_core::Suite;
use faultpad_core::plan::{Extras, Plan};
use faultpad_supervisor::{Error, Follower, Outputs};

use super::{Result, execute, or_complain, print};
use arguments::{Arguments, Choice};
use results::Results;

/// A whole `main` for a test target with `harness = false`, for `cargo test` and `cargo nextest`.
///
/// ```no_run
/// # static SUITE: faultpad_core::Suite = faultpad_core::Suite::new("example", &[]);
/// fn main() -> std::process::ExitCode {
///     faultpad_runner::test_main(&SUITE)
/// }
/// ```
///
/// Each check is a test, named by its id. It fails for whatever makes `faultpad run` exit with 1.
/// A `skip` is shown as ignored, and so are the sweeps unless `--ignored` or `--include-ignored`
/// asks for them. What [`main`](crate::main) says of processes and prints holds here too.
pub fn test_main(suite: &'static Suite) -> ExitCode {
    or_complain(test(suite, &Arguments::parse())).into()
}

fn test(suite: &'static Suite, arguments: &Arguments) -> Result<u8> {
    let extras = Extras { self_test: None, sweep: true };
    let mut plan = Plan::new(suite, extras, [])?;
    if arguments.list {
        return list(&plan, arguments);
    }
    let mut results = Results::new(arguments);
    let wanted = results.announce(&plan)?;
    if wanted.is_empty() {
        return Ok(results.finish()?);
    }
    if !results.covers_all() {
        plan = Plan::new(suite, extras, wanted.lines())?;
    }
    drop(wanted);
    let follower: Follower<'_> = Box::new(|records| Ok(Some(results.follow(records)?)));
    let status =
        execute(&plan, &arguments.isolation, &|_| None, || Ok(Outputs::default()), Some(follower));
    match status {
        Err(error)
            if arguments.is_part_of_a_run
                && matches!(error.downcast_ref(), Some(Error::NothingAttempted)) =>
        {
            Ok(0)
        }
        status => status,
    }
}

fn list(plan: &Plan, arguments: &Arguments) -> Result<u8> {
    print(|out| {
        let mut count = 0;
        plan.list(|check| match arguments.choose(check.id) {
            Choice::FilteredOut => Ok(()),
            _ => writeln!(out, "{}: test", check.id).inspect(|()| count += 1),
        })?;
        if !arguments.is_terse {
            writeln!(out, "\n{}, 0 benchmarks", results::tests(count))?;
        }
        Ok(())
    })
}
