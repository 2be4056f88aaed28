//! The options of `faultpad run`, for the command and for every other suite's `main`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Which checks run, and where the report goes.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Options {
    /// Run the check with this id, or else every check whose id contains it, with its prerequisites
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Add a check that faults on purpose, and N more that fault in mixed ways
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    pub self_test: Option<usize>,
    /// Add the sweeps, which call functions with bad arguments
    #[arg(long)]
    pub sweep: bool,
    /// Print each check's id, function and provenance, and run nothing
    #[arg(long, conflicts_with_all = ["output", "baseline"])]
    pub list: bool,
    /// Write the records to this file as they happen, or with - to standard output even at a terminal
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Exit with 1 only if something is worse than in this report, which is standard input for -
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// A list of flaky ids, one a line, that may be worse than the baseline
    #[arg(long, value_name = "FILE", requires = "baseline")]
    pub allow: Option<PathBuf>,
    /// What protects the run from its checks.
    #[command(flatten)]
    pub isolation: Isolation,
}

impl Options {
    /// If not, standard output is free for the view and for the difference from the baseline.
    pub(crate) fn has_records_on_stdout(&self) -> bool {
        self.output.as_deref().map_or_else(|| !io::stdout().is_terminal(), is_dash)
    }
}

/// Whether a path stands for a standard stream.
pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What protects a run from its checks.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Isolation {
    /// Give up on a check that has not returned after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// Run in one process with no supervisor, as on a console
    #[arg(long)]
    pub in_process: bool,
    /// Run with no guard and no supervisor, so that a fault ends the process, as a debugger wants
    #[arg(long)]
    pub no_guard: bool,
}

impl Isolation {
    /// Whether the run is resumed past a loss, and suspect results are repeated.
    pub fn is_supervised(&self) -> bool {
        !self.in_process && !self.no_guard
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("wanted a number of seconds above 0, such as 30 or 0.5")
}
