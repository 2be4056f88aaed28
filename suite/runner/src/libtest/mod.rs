//! A suite as a test binary, with the command line that `cargo test` and `cargo nextest` expect.
//!
//! It makes one supervised run, where a runner that calls each test would need a process for each.

mod results;

use std::process::ExitCode;

use clap::{ColorChoice, Parser, ValueEnum};
use faultpad_report::id::Kind;
use faultpad_report::text::Colour;
use faultpad_supervisor::{Isolation, Outputs};

use super::{Result, Reviewer, execute, or_complain, print};
use faultpad_core::Suite;
use faultpad_core::plan::Extras;
use faultpad_core::plan::Plan;
use results::Results;

/// Runs this suite as tests, recording each crash and going on
#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    /// Run only the checks whose ids contain one of these, with their prerequisites
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the checks whose ids contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Match filters against whole ids
    #[arg(long)]
    exact: bool,
    /// Run only the sweeps
    #[arg(long)]
    ignored: bool,
    /// Run the sweeps too
    #[arg(long, alias = "sweep", conflicts_with = "ignored")]
    include_ignored: bool,
    /// List the checks, and run nothing
    #[arg(long)]
    list: bool,
    /// How results are shown
    #[arg(long, default_value = "pretty")]
    format: Format,
    /// The same as --format terse
    #[arg(short, long)]
    quiet: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    #[command(flatten)]
    isolation: Isolation,
    // Runners pass these to every test binary. Checks run in order, and prints are never held back.
    #[arg(long, hide = true, aliases = ["no-capture", "show-output", "test", "bench"])]
    nocapture: bool,
    #[arg(long, hide = true)]
    test_threads: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Pretty,
    Terse,
}

/// What the command line makes of a check.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Run,
    Ignored,
    FilteredOut,
}

impl Arguments {
    fn choose(&self, id: &str) -> Choice {
        let matches = |filter: &String| if self.exact { id == filter } else { id.contains(filter) };
        let is_sweep = matches!(Kind::of(id), Kind::Sweep { .. });
        let is_wanted = self.filters.is_empty() || self.filters.iter().any(matches);
        if !is_wanted || self.skip.iter().any(matches) || (self.ignored && !is_sweep) {
            Choice::FilteredOut
        } else if is_sweep && !self.ignored && !self.include_ignored {
            Choice::Ignored
        } else {
            Choice::Run
        }
    }

    fn is_terse(&self) -> bool {
        self.quiet || self.format == Format::Terse
    }

    fn is_coloured(&self) -> bool {
        match self.color {
            ColorChoice::Auto => Colour::for_stdout() == Colour::On,
            choice => choice == ColorChoice::Always,
        }
    }
}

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
    let reviewer = Reviewer::start(|records| Ok(Some(results.follow(records)?)))?;
    execute(&plan, &arguments.isolation, Outputs::default(), Some(reviewer))
}

fn list(plan: &Plan, arguments: &Arguments) -> Result<u8> {
    print(|out| {
        let mut count = 0;
        plan.list(|check| match arguments.choose(check.id) {
            Choice::FilteredOut => Ok(()),
            _ => writeln!(out, "{}: test", check.id).inspect(|()| count += 1),
        })?;
        if !arguments.is_terse() {
            writeln!(out, "\n{}, 0 benchmarks", results::tests(count))?;
        }
        Ok(())
    })
}
