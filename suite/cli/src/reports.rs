//! The commands that read reports.

mod compare;
mod streams;

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use faultpad_report::compare::{Comparison, NamedRun};
use faultpad_report::diff::{self, AllowList, Diff};
use faultpad_report::text::Colour;
use faultpad_report::{export, pretty, read, verify};
use streams::Log;
pub use streams::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the form of a report: exit 0 if it is sound, 1 if not, 2 if unreadable
    #[command(after_help = "Example:\n  faultpad verify emulator.log")]
    Verify(Verify),
    /// Gate on a baseline: exit 0 if nothing got worse, 1 if something did, 2 if not comparable
    #[command(after_help = "Example:\n  faultpad diff baseline.log emulator.log --allow flaky.txt")]
    Diff(Gate),
    /// Show a report by section, with its crashes and how to rerun them
    #[command(
        after_help = "Examples:\n  faultpad pretty emulator.log\n  shadps4 eboot.bin 2>&1 | faultpad pretty"
    )]
    Pretty(Pretty),
    /// Show where several reports disagree, outliers first
    #[command(
        after_help = "Example:\n  faultpad compare host=host.log main=main.log old=old.log --format html > matrix.html"
    )]
    Compare(compare::Compare),
    /// Convert a report to JUnit XML, JSON, an HTML page or Markdown
    #[command(
        after_help = "Examples:\n  faultpad export --format junit emulator.log > junit.xml\n  faultpad export --format html emulator.log > report.html"
    )]
    Export(Export),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let all_is_well = match self {
            Self::Verify(command) => command.run()?,
            Self::Diff(command) => command.run()?,
            Self::Pretty(command) => command.run().map(|()| true)?,
            Self::Compare(command) => command.run().map(|()| true)?,
            Self::Export(command) => command.run().map(|()| true)?,
        };
        Ok(ExitCode::from(u8::from(!all_is_well)))
    }
}

#[derive(clap::Args)]
struct Choice {
    /// Use the Nth run in the log, from 1, instead of the last
    #[arg(long, value_name = "N", value_parser = parse_run)]
    run: Option<NonZeroUsize>,
}

fn parse_run(argument: &str) -> Result<NonZeroUsize, &'static str> {
    argument.parse().map_err(|_| "runs are numbered from 1")
}

#[derive(clap::Args)]
pub struct Verify {
    /// A report, or a log that holds one; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Log,
    #[command(flatten)]
    choice: Choice,
}

impl Verify {
    fn run(self) -> anyhow::Result<bool> {
        let verdict = self.file.with(|log| verify::verify(log, self.choice.run))?;
        print(|out| verdict.write(out, &self.file.to_string(), Colour::for_stdout()))?;
        Ok(verdict.is_sound())
    }
}

#[derive(clap::Args)]
pub struct Gate {
    /// The baseline; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    before: Log,
    /// The later report; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    after: Log,
    /// Overlook what this file lists: ids, prefixes that end in *, and kinds such as @death
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// List every change, however many there are
    #[arg(long)]
    all: bool,
    /// Use the Nth run in AFTER, from 1, instead of the last
    #[arg(long, value_name = "N", value_parser = parse_run)]
    run: Option<NonZeroUsize>,
    /// Use the Nth run in BEFORE
    #[arg(long, value_name = "N", value_parser = parse_run)]
    before_run: Option<NonZeroUsize>,
}

impl Gate {
    fn run(self) -> anyhow::Result<bool> {
        let options = diff_options(self.allow.as_deref())?;
        let runs = streams::read_all(&[(&self.before, self.before_run), (&self.after, self.run)])?;
        let diff = Diff::new(&runs[0], &runs[1], &options)?;
        print(|out| diff.write(out, Colour::for_stdout(), self.all))?;
        Ok(!diff.got_worse())
    }
}

fn diff_options(allow: Option<&Path>) -> anyhow::Result<diff::Options<'static>> {
    let open = |path: &Path| AllowList::open(path).with_context(|| Log::from(path.as_os_str()));
    Ok(diff::Options { allow: allow.map(open).transpose()?.unwrap_or_default(), selected: None })
}

#[derive(clap::Args)]
pub struct Pretty {
    /// A report, or a log that holds one [default: standard input]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Option<Log>,
    #[command(flatten)]
    choice: Choice,
    /// Show only deaths, wrong results by function and missing functions, in at most 150 lines
    #[arg(long)]
    summary: bool,
    /// The command to suggest for rerunning a check, which replaces {id} in it or follows it
    #[arg(long, value_name = "COMMAND")]
    rerun: Option<String>,
}

impl Pretty {
    fn run(self) -> anyhow::Result<()> {
        ensure!(
            self.file.is_some() || !std::io::stdin().is_terminal(),
            "name a report, or pipe a log in; `faultpad pretty -` reads what you paste"
        );
        let file = self.file.unwrap_or_else(|| OsStr::new("-").into());
        let options = pretty::Options {
            rerun: self.rerun,
            summary: self.summary,
            ..pretty::Options::for_stdout()
        };
        if file.is_stored() {
            let run = file.read(self.choice.run)?;
            return print(|out| pretty::show(&run, out, &options));
        }
        let followed = file.with(|log| {
            match pretty::follow(log, self.choice.run, std::io::stdout(), options) {
                Err(read::Error::Output(error)) => Ok(Err(error)),
                other => other.map(Ok),
            }
        })?;
        streams::written(followed.map(|run| file.tell_notes(&run)))
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// The format to write to standard output
    #[arg(long)]
    format: ExportFormat,
    /// A report, or a log that holds one; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Log,
    #[command(flatten)]
    choice: Choice,
    /// With junit, fail only the cases that are worse than in this report
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    baseline: Option<Log>,
    /// With --baseline, overlook what this file lists
    #[arg(long, value_name = "FILE", requires = "baseline")]
    allow: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportFormat {
    Junit,
    Json,
    Html,
    Markdown,
}

impl Export {
    fn run(self) -> anyhow::Result<()> {
        if let Some(baseline) = &self.baseline {
            ensure!(
                self.format == ExportFormat::Junit,
                "--baseline works only with --format junit"
            );
            let options = diff_options(self.allow.as_deref())?;
            let runs = streams::read_all(&[(baseline, None), (&self.file, self.choice.run)])?;
            let diff = Diff::new(&runs[0], &runs[1], &options)?;
            return print(|out| export::write_junit_of_diff(&diff, out));
        }
        let named =
            [NamedRun { name: self.file.to_string(), run: self.file.read(self.choice.run)? }];
        print(|out| match self.format {
            ExportFormat::Junit => export::write_junit(&named[0].run, out),
            ExportFormat::Json => export::write_json(&named[0].run, out),
            ExportFormat::Html => Comparison::new(&named).write_html(out),
            ExportFormat::Markdown => Comparison::new(&named).write_markdown(out),
        })
    }
}
