//! `faultpad compare`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::ensure;
use faultpad_report::compare::{Comparison, NamedRun};
use faultpad_report::text::{Colour, Plain};

use super::parse_run;
use super::streams::{Log, print, read_all};

#[derive(clap::Args)]
pub struct Compare {
    /// Two or more reports, each with a name for the output; a bare FILE is its own name
    #[arg(value_name = "NAME=FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    reports: Vec<String>,
    /// The format to write to standard output
    #[arg(long, default_value = "text")]
    format: Format,
    /// Use the Nth run, from 1, instead of the last: in the named log, or in every log
    #[arg(long, value_name = "[NAME=]N", value_parser = parse_choice)]
    run: Vec<(Option<String>, NonZeroUsize)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Html,
}

impl Compare {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(
            self.reports.len() > 1,
            "give two or more reports; `faultpad pretty` and `faultpad export` show one"
        );
        let (names, logs): (Vec<_>, Vec<_>) =
            self.reports.iter().map(|report| parse_report(report)).unzip();
        let mut known = HashSet::new();
        for name in &names {
            ensure!(!name.is_empty(), "a report has no name before its '='");
            ensure!(known.insert(name), "two reports are named '{}'", Plain(name));
        }
        for name in self.run.iter().filter_map(|(name, _)| name.as_ref()) {
            ensure!(
                known.contains(name),
                "--run names '{}', which is not one of the reports",
                Plain(name)
            );
        }
        let choice_for = |report| {
            self.run.iter().rfind(|(name, _)| name.as_ref() == report).map(|&(_, run)| run)
        };
        let wanted = names.iter().map(|name| choice_for(Some(name)).or(choice_for(None)));
        let runs = read_all(&Vec::from_iter(logs.iter().zip(wanted)))?;
        let reports =
            Vec::from_iter(names.into_iter().zip(runs).map(|(name, run)| NamedRun { name, run }));
        let comparison = Comparison::new(&reports);
        print(|out| match self.format {
            Format::Text => comparison.write_text(out, Colour::for_stdout()),
            Format::Markdown => comparison.write_markdown(out),
            Format::Html => comparison.write_html(out),
        })
    }
}

fn parse_report(argument: &str) -> (String, Log) {
    let named = argument.split_once('=').filter(|_| !Path::new(argument).exists());
    let (name, file) = named.unwrap_or((argument, argument));
    (name.to_owned(), OsStr::new(file).into())
}

fn parse_choice(argument: &str) -> Result<(Option<String>, NonZeroUsize), &'static str> {
    match argument.rsplit_once('=') {
        Some((name, run)) => Ok((Some(name.to_owned()), parse_run(run)?)),
        None => Ok((None, parse_run(argument)?)),
    }
}
