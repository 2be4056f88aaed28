//! The options of `faultpad run`, for the command and for every other suite's `main`.
//!
//! They use clap's builder, since its derive macro would double the first build of a user's suite.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

/// Far more than any machine has use for.
const MAX_JOBS: usize = 1024;

/// Which checks run, and where the report goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Each is a check's id, or else a part of ids. With none, every check runs.
    pub filters: Vec<String>,
    /// `--self-test`, with the number of further faults.
    pub self_test: Option<usize>,
    /// `--sweep`.
    pub sweep: bool,
    /// `--list`.
    pub list: bool,
    /// `-o`.
    pub output: Option<PathBuf>,
    /// `--baseline`.
    pub baseline: Option<PathBuf>,
    /// `--allow`.
    pub allow: Option<PathBuf>,
    /// `--all`, which shows the whole difference from the baseline.
    pub all: bool,
    /// `--accept`, which makes this run the baseline.
    pub accept: bool,
    /// What protects the run from its checks.
    pub isolation: Isolation,
}

/// What protects a run from its checks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Isolation {
    /// `--timeout`.
    pub timeout: Duration,
    /// `--jobs`, where 0 stands for the number of cores.
    pub jobs: Option<usize>,
    /// `--in-process`.
    pub in_process: bool,
    /// `--no-guard`.
    pub no_guard: bool,
    /// `--nocapture`.
    pub no_capture: bool,
}

impl Options {
    /// The words that give these options to a suite in another program.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let flags = [
            (self.sweep, "--sweep"),
            (self.list, "--list"),
            (self.isolation.no_guard, "--no-guard"),
        ];
        let flags =
            flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, flag)| flag.to_owned());
        let self_test = self.self_test.map(|count| format!("--self-test={count}"));
        let timeout = format!("--timeout={}", self.isolation.timeout.as_secs_f64().ceil());
        flags.chain(self_test).chain([timeout]).chain(self.filters.iter().cloned())
    }

    /// If not, standard output is free for the view and for the difference from the baseline.
    pub(crate) fn has_records_on_stdout(&self) -> bool {
        self.output.as_deref().map_or_else(|| !io::stdout().is_terminal(), is_dash)
    }
}

impl Isolation {
    /// Whether the run is resumed past a loss, and bad results are repeated.
    pub fn is_supervised(&self) -> bool {
        !self.in_process && !self.no_guard
    }

    /// How many processes run checks at once.
    pub fn job_count(&self) -> usize {
        match self.jobs.filter(|_| self.is_supervised()) {
            Some(0) => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            jobs => jobs.unwrap_or(1),
        }
    }
}

/// Whether a path stands for a standard stream.
pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

fn file(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).value_name("FILE").value_parser(value_parser!(PathBuf))
}

impl Args for Options {
    fn augment_args(command: Command) -> Command {
        let filters = Arg::new("filters").value_name("FILTER").action(ArgAction::Append).help(
            "Run the check with this id, or else every check whose id contains it, with its prerequisites",
        );
        let self_test = Arg::new("self-test")
            .long("self-test")
            .help("Add a check that faults on purpose, and N more that fault in mixed ways")
            .value_name("N")
            .value_parser(value_parser!(usize))
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("0");
        Isolation::augment_args(command.args([
            filters,
            self_test,
            flag("sweep", "Add the sweeps, which call functions with bad arguments"),
            flag("list", "Print each check's id, function and provenance, and run nothing")
                .conflicts_with_all(["output", "baseline"]),
            file("output", "Write the records to this file as they happen, or with - to standard output even at a terminal")
                .short('o'),
            file("baseline", "Exit with 1 only if something is worse than in this report, which is standard input for -"),
            file("allow", "A list of flaky ids, one a line, that may be worse than the baseline")
                .requires("baseline"),
            flag("all", "Show every difference from the baseline, however many there are").requires("baseline"),
            flag("accept", "Show the difference, then replace the baseline with this run and exit with 0")
                .requires("baseline"),
        ]))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let options = Self {
            filters: matches.get_many("filters").unwrap_or_default().cloned().collect(),
            self_test: matches.get_one("self-test").copied(),
            sweep: matches.get_flag("sweep"),
            list: matches.get_flag("list"),
            output: matches.get_one("output").cloned(),
            baseline: matches.get_one("baseline").cloned(),
            allow: matches.get_one("allow").cloned(),
            all: matches.get_flag("all"),
            accept: matches.get_flag("accept"),
            isolation: Isolation::from_arg_matches(matches)?,
        };
        // As a filter, the number would silently leave most checks out of the run.
        let after_option = matches.index_of("self-test").map(|index| index + 1);
        let mut filters = matches.indices_of("filters").into_iter().flatten().zip(&options.filters);
        if options.self_test == Some(0)
            && let Some((_, word)) = filters.find(|&(index, _)| Some(index) == after_option)
            && word.parse::<usize>().is_ok()
        {
            let advice = format!(
                "write --self-test={word} for that many faults, or put the filter {word} before --self-test\n"
            );
            return Err(clap::Error::raw(ErrorKind::NoEquals, advice));
        }
        Ok(options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Isolation {
    fn augment_args(command: Command) -> Command {
        command.args([
            Arg::new("timeout")
                .long("timeout")
                .help("Give up on a check that has not returned after this long")
                .value_name("SECONDS")
                .value_parser(seconds)
                .default_value("10"),
            Arg::new("jobs")
                .long("jobs")
                .short('j')
                .help("Run checks in this many processes at once, or with 0 in one for each core")
                .value_name("N")
                .value_parser(jobs)
                .conflicts_with_all(["in-process", "no-guard"]),
            flag("nocapture", "Let what checks print go to standard error at once, not into the report of a failure")
                .aliases(["no-capture", "show-output"]),
            flag("in-process", "Run in one process with no supervisor, as on a console"),
            flag("no-guard", "Run with no guard and no supervisor, so that a fault ends the process, as a debugger wants"),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Isolation {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self {
            timeout: *matches.get_one("timeout").expect("it has a default"),
            jobs: matches.get_one("jobs").copied(),
            in_process: matches.get_flag("in-process"),
            no_guard: matches.get_flag("no-guard"),
            no_capture: matches.get_flag("nocapture"),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("wanted a number of seconds above 0, such as 30 or 0.5")
}

fn jobs(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|&count| count <= MAX_JOBS);
    count.ok_or_else(|| format!("wanted a number of processes from 0 to {MAX_JOBS}"))
}
