//! Sets several runs, such as a host's and two emulators', side by side.
//!
//! ```
//! use faultpad_report::compare::{Agreement, Comparison, NamedRun};
//! use faultpad_report::read::Run;
//!
//! let mut runs = Vec::new();
//! for (name, status) in [("host", "pass"), ("stable", "pass"), ("nightly", "crash")] {
//!     let log = format!("OBS|res|035-libc/strlen|{status}||\n");
//!     runs.push(NamedRun { name: name.into(), run: Run::read(log.as_bytes(), None)? });
//! }
//! let comparison = Comparison::new(&runs);
//! let verdicts: Vec<_> = comparison.agreements().collect();
//! assert_eq!(verdicts, [("035-libc/strlen", Agreement::Outlier(2))]);
//! # Ok::<(), faultpad_report::read::Error>(())
//! ```

mod html;
mod markdown;
mod text;

use hashbrown::HashMap;

use crate::CheckOutcome;
use crate::read::{Check, Counts, Run, Section};
use crate::text::{Count, Plain};

/// A run, with a name for the output.
#[derive(Debug)]
pub struct NamedRun {
    /// What the output calls it.
    pub name: String,
    /// Its results.
    pub run: Run,
}

impl NamedRun {
    /// The counts, with the retries and incidents.
    fn totals(&self) -> String {
        let mut totals = self.run.counts().to_string();
        if let retries @ 1.. = self.run.retries.len() {
            totals += &format!("; {retries} retried");
        }
        if let incidents @ 1.. = self.run.incidents.len() {
            totals += &format!("; {}", Count(incidents, "incident"));
        }
        totals
    }

    /// How the run ended, safe to print.
    fn ending(&self) -> String {
        match self.run.died_in() {
            Some(check) => format!("died in {}", Plain(check.id)),
            None if self.run.ended => "finished".into(),
            None => "stopped with no end record".into(),
        }
    }
}

/// How the runs stand on one check, in the order of listing. A `skip` or an absent check is no opinion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    /// The run at this position stands alone against two or more that agree.
    Outlier(usize),
    /// They disagree in any other way.
    Split,
    /// Two or more have an opinion, and it is the same.
    Agreed,
    /// Fewer than two have an opinion.
    TooFewOpinions,
}

impl Agreement {
    /// Whether this is an outlier or a split.
    pub fn is_disagreement(self) -> bool {
        self < Self::Agreed
    }

    /// Takes each opinion with the position of its run.
    fn of(opinions: &[(usize, &str)]) -> Self {
        let others = |than: usize| opinions.iter().filter(move |other| other.1 != opinions[than].1);
        if opinions.len() < 2 {
            return Self::TooFewOpinions;
        }
        match others(0).next() {
            None => Self::Agreed,
            Some(_) if opinions.len() == 2 => Self::Split,
            Some(&(column, _)) if others(0).count() == 1 => Self::Outlier(column),
            Some(_) if others(1).count() == 1 && opinions[0].1 != opinions[1].1 => {
                Self::Outlier(opinions[0].0)
            }
            Some(_) => Self::Split,
        }
    }
}

/// A matrix of checks by run.
pub struct Comparison<'a> {
    runs: &'a [NamedRun],
    groups: Vec<Group<'a>>,
    rows: Vec<Row<'a>>,
    /// For each row and run, the check's position in that run's run.
    cells: Vec<Option<u32>>,
}

/// The rows of one section, which is named by the first run that has it.
struct Group<'a> {
    section: &'a Section,
    rows: Vec<usize>,
    /// By run.
    counts: Vec<Counts>,
}

struct Row<'a> {
    id: &'a str,
    agreement: Agreement,
}

impl<'a> Comparison<'a> {
    /// Lines up the checks of all runs by id.
    pub fn new(runs: &'a [NamedRun]) -> Self {
        let mut comparison = Self { runs, groups: Vec::new(), rows: Vec::new(), cells: Vec::new() };
        let mut groups = HashMap::new();
        let mut placed: Vec<_> = runs.iter().map(|column| vec![false; column.run.len()]).collect();
        let mut guesses = vec![0; runs.len()];
        let mut opinions = Vec::new();
        for (first, NamedRun { run, .. }) in runs.iter().enumerate() {
            for section in run.sections() {
                for position in run.distinct(section.checks.clone()) {
                    if placed[first][position] {
                        continue;
                    }
                    let id = run.check(position).id;
                    let group =
                        *groups.entry(&section.id).or_insert_with(|| comparison.add_group(section));
                    let group = &mut comparison.groups[group];
                    opinions.clear();
                    for (column, NamedRun { run, .. }) in runs.iter().enumerate() {
                        let found = run.locate(id, guesses[column]);
                        comparison.cells.push(found.map(|at| at as u32));
                        let Some(at) = found else { continue };
                        (placed[column][at], guesses[column]) = (true, at + 1);
                        let check = run.check(at);
                        group.counts[column].record(check.outcome);
                        opinions.extend(opinion(&check).map(|opinion| (column, opinion)));
                    }
                    group.rows.push(comparison.rows.len());
                    comparison.rows.push(Row { id, agreement: Agreement::of(&opinions) });
                }
            }
        }
        comparison
    }

    fn add_group(&mut self, section: &'a Section) -> usize {
        self.groups.push(Group {
            section,
            rows: Vec::new(),
            counts: vec![Counts::default(); self.runs.len()],
        });
        self.groups.len() - 1
    }

    /// Each check's id, and how the runs stand on it.
    pub fn agreements(&self) -> impl Iterator<Item = (&'a str, Agreement)> {
        self.rows.iter().map(|row| (row.id, row.agreement))
    }

    /// A row's check in each run.
    fn checks(&self, row: usize) -> impl Iterator<Item = (&'a NamedRun, Option<Check<'a>>)> {
        let cells = &self.cells[row * self.runs.len()..];
        self.runs
            .iter()
            .zip(cells)
            .map(|(column, cell)| (column, cell.map(|at| column.run.check(at as usize))))
    }

    /// Where a row's expectation comes from, by the first run that says.
    fn provenance(&self, row: usize) -> &'a str {
        let mut stated = self.checks(row).filter_map(|(_, check)| Some(check?.provenance));
        stated.find(|provenance| !provenance.is_empty()).unwrap_or_default()
    }

    fn title(&self) -> &'static str {
        if self.runs.len() == 1 { "Report" } else { "Comparison" }
    }

    /// The rows that disagree, under a heading for each run that stands alone and then one for splits.
    fn disagreements(&self) -> Vec<(String, Agreement, Vec<usize>)> {
        let outliers = self.runs.iter().enumerate().map(|(at, column)| {
            (format!("Outlier: {}", Plain(&column.name)), Agreement::Outlier(at))
        });
        let kinds = outliers.chain([("Split".to_owned(), Agreement::Split)]);
        let lists = kinds.map(|(heading, kind)| {
            let rows = Vec::from_iter(
                (0..self.rows.len()).filter(|&row| self.rows[row].agreement == kind),
            );
            (format!("{heading} ({})", rows.len()), kind, rows)
        });
        lists.filter(|(.., rows)| !rows.is_empty()).collect()
    }

    /// What was seen on a row: by the run that stands alone, or else by each that did not pass; and any retry.
    fn remarks(&self, row: usize) -> Vec<String> {
        let mut remarks = Vec::new();
        for (at, (column, check)) in self.checks(row).enumerate() {
            let Some(check) = check else { continue };
            let explanation = check.explanation().to_string();
            let stands_out = self.rows[row].agreement == Agreement::Outlier(at)
                || !matches!(check.outcome, CheckOutcome::Pass | CheckOutcome::Skip);
            if stands_out && !explanation.is_empty() {
                remarks.push(format!("{}: {explanation}", Plain(&column.name)));
            }
            if column.run.retries.contains_key(check.id) {
                remarks.push(format!(
                    "{}: {}",
                    Plain(&column.name),
                    column.run.retry_line(check.id)
                ));
            }
        }
        remarks
    }

    fn summary(&self) -> String {
        let count = |wanted: fn(Agreement) -> bool| {
            self.rows.iter().filter(|row| wanted(row.agreement)).count()
        };
        format!(
            "{} in {}: {}, {}, {} agreed, {} with fewer than two opinions. {} absent from some report.",
            Count(self.rows.len(), "check"),
            Count(self.runs.len(), "report"),
            Count(count(|agreement| matches!(agreement, Agreement::Outlier(_))), "outlier"),
            Count(count(|agreement| agreement == Agreement::Split), "split"),
            count(|agreement| agreement == Agreement::Agreed),
            count(|agreement| agreement == Agreement::TooFewOpinions),
            self.cells.chunks(self.runs.len().max(1)).filter(|row| row.contains(&None)).count(),
        )
    }
}

fn opinion<'a>(check: &Check<'a>) -> Option<&'a str> {
    match check.outcome {
        CheckOutcome::Skip => None,
        // Whether a supervisor stood by is no difference between platforms.
        CheckOutcome::Dangling => Some(CheckOutcome::Lost.as_str()),
        _ => Some(check.status),
    }
}
