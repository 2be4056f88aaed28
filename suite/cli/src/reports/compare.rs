//! `faultpad compare`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::ensure;
use faultpad_report::compare::{Comparison, Leg};
use faultpad_report::text::{Colour, Plain};

use super::parse_run;
use super::streams::{Log, print, read_all};

#[derive(clap::Args)]
pub struct Compare {
    /// Two or more reports, each with the name of its leg; a bare FILE is its own name
    #[arg(value_name = "NAME=FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    legs: Vec<String>,
    /// The format to write to standard output
    #[arg(long, default_value = "text")]
    format: Format,
    /// Use the Nth run, from 1, instead of the last: in one leg's log, or in every log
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
        ensure!(self.legs.len() > 1, "give two or more reports; `faultpad pretty` shows one");
        let (names, logs): (Vec<_>, Vec<_>) = self.legs.iter().map(|leg| parse_leg(leg)).unzip();
        let mut known = HashSet::new();
        for name in &names {
            ensure!(!name.is_empty(), "a leg has no name before its '='");
            ensure!(known.insert(name), "two legs are named '{}'", Plain(name));
        }
        for name in self.run.iter().filter_map(|(name, _)| name.as_ref()) {
            ensure!(known.contains(name), "--run names '{}', which is no leg", Plain(name));
        }
        let choice_for =
            |leg| self.run.iter().rfind(|(name, _)| name.as_ref() == leg).map(|&(_, run)| run);
        let wanted = names.iter().map(|name| choice_for(Some(name)).or(choice_for(None)));
        let runs = read_all(&Vec::from_iter(logs.iter().zip(wanted)))?;
        let legs = Vec::from_iter(names.into_iter().zip(runs).map(|(name, run)| Leg { name, run }));
        let comparison = Comparison::new(&legs);
        print(|out| match self.format {
            Format::Text => comparison.write_text(out, Colour::for_stdout()),
            Format::Markdown => comparison.write_markdown(out),
            Format::Html => comparison.write_html(out),
        })
    }
}

fn parse_leg(argument: &str) -> (String, Log) {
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
