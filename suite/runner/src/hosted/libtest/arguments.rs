//! The command line of a test binary.

use std::collections::HashSet;

use clap::{Arg, ArgAction, Args, Command, FromArgMatches, value_parser};
use faultpad_report::filter::Substrings;
use faultpad_report::id::CheckKind;
use faultpad_report::text::Colour;
use faultpad_supervisor::Isolation;

pub struct Arguments {
    /// `None` selects every check.
    filters: Option<Filters>,
    skip: Option<Filters>,
    ignored: bool,
    include_ignored: bool,
    pub list: bool,
    pub is_terse: bool,
    pub is_json: bool,
    pub is_coloured: bool,
    /// Nextest starts a process for each check, so one that only skips is no empty run.
    pub is_part_of_a_run: bool,
    pub isolation: Isolation,
}

enum Filters {
    Ids(HashSet<String>),
    Parts(Substrings<Vec<u64>>),
}

/// What the command line makes of a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Run,
    Ignored,
    FilteredOut,
}

fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
    };
    let filters = |name, help: &'static str| {
        Arg::new(name).value_name("FILTER").help(help).action(ArgAction::Append)
    };
    let command = Command::new("faultpad").args_override_self(true).args([
        filters(
            "filters",
            "Run only the checks whose ids contain one of these, with their prerequisites",
        ),
        filters("skip", "Leave out the checks whose ids contain this").long("skip"),
        flag("exact", "Match filters against whole ids"),
        flag("ignored", "Run only the sweeps"),
        flag("include-ignored", "Run the sweeps too").alias("sweep").conflicts_with("ignored"),
        flag("list", "List the checks, and run nothing"),
        Arg::new("format")
            .long("format")
            .help("How results are shown")
            .value_parser(["pretty", "terse", "json"]),
        flag("quiet", "The same as --format terse").short('q'),
        Arg::new("color")
            .long("color")
            .value_name("WHEN")
            .help("When to use colour")
            .value_parser(["auto", "always", "never"]),
        // Runners pass these to every test binary. Checks share a process unless `--jobs` says
        // otherwise.
        flag("test", "").hide(true).alias("bench"),
        // Editors pass these with `--format json`, which the standard harness counts as unstable.
        Arg::new("unstable").short('Z').hide(true).value_parser(["unstable-options"]),
        flag("report-time", "").hide(true),
        Arg::new("test-threads").long("test-threads").hide(true).value_parser(value_parser!(usize)),
    ]);
    Isolation::augment_args(command)
        .about("Runs this suite as tests, recording each crash and going on")
}

impl Arguments {
    pub fn parse() -> Self {
        let matches = command().get_matches();
        let word = |name| matches.get_one::<String>(name).map(String::as_str);
        let filters = |name| {
            let words = matches.get_many::<String>(name)?;
            let parts = words.clone().map(String::as_str);
            Some(match matches.get_flag("exact") {
                true => Filters::Ids(words.cloned().collect()),
                false => Filters::Parts(Substrings::new(
                    vec![0; Substrings::slots_for(parts.clone())],
                    parts,
                )),
            })
        };
        Self {
            filters: filters("filters"),
            skip: filters("skip"),
            ignored: matches.get_flag("ignored"),
            include_ignored: matches.get_flag("include-ignored"),
            list: matches.get_flag("list"),
            is_terse: word("format").map_or(matches.get_flag("quiet"), |it| it == "terse"),
            is_json: word("format") == Some("json"),
            is_coloured: match word("color") {
                None | Some("auto") => Colour::for_stdout() == Colour::On,
                choice => choice == Some("always"),
            },
            is_part_of_a_run: std::env::var_os("NEXTEST").is_some(),
            isolation: Isolation::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()),
        }
    }

    pub fn choose(&self, id: &str) -> Choice {
        let matches = |filters: &Filters| match filters {
            Filters::Ids(ids) => ids.contains(id),
            Filters::Parts(parts) => parts.matches(id),
        };
        let is_sweep = matches!(CheckKind::of(id), CheckKind::Sweep { .. });
        let is_wanted =
            self.filters.as_ref().is_none_or(matches) && !self.skip.as_ref().is_some_and(matches);
        if !is_wanted || (self.ignored && !is_sweep) {
            Choice::FilteredOut
        } else if is_sweep && !self.ignored && !self.include_ignored {
            Choice::Ignored
        } else {
            Choice::Run
        }
    }
}
