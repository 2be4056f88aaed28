//! A run as test cases that fail exactly where the gate does.

use std::borrow::Cow;
use std::time::Duration;

use hashbrown::HashMap;

use crate::diff::{Change, Diff, Item};
use crate::read::{Check, Incident, Run};
use crate::text::{Colour, Detail, Plain};
use crate::{CheckOutcome, gate};

/// All text here is safe to print.
pub(super) struct Suite<'a> {
    pub name: Cow<'a, str>,
    pub cases: Vec<Case<'a>>,
}

pub(super) struct Case<'a> {
    pub name: Cow<'a, str>,
    pub time: Duration,
    pub mark: Option<Mark>,
    /// The status, or the kind of trouble that fails the case.
    pub kind: Cow<'a, str>,
    /// The message, and then the rest of what is known.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Failure,
    Error,
    Skipped,
}

impl Mark {
    /// A wrong answer is a failure, and no answer is an error.
    fn failing(outcome: CheckOutcome) -> Self {
        if outcome >= CheckOutcome::Pending { Self::Failure } else { Self::Error }
    }
}

pub(super) fn without_baseline(run: &Run) -> Vec<Suite<'_>> {
    let mut suites = sections(run, |_, check, case| {
        if gate::outcome_fails(check.id, check.outcome) {
            case.mark = Some(Mark::failing(check.outcome));
        } else if let Some(retry) =
            run.retries.get(check.id).filter(|_| gate::retry_fails(check.id))
        {
            (case.mark, case.kind) = (Some(Mark::failing(retry.outcome())), "retry".into());
        }
    });
    let mut extra = Vec::from_iter(run.incidents.iter().map(|incident| Case {
        mark: gate::incident_fails(incident.id.as_deref()).then_some(Mark::Error),
        ..incident_case(incident)
    }));
    let orphans = run.retries.keys().filter(|id| run.find(id).is_none());
    extra.extend(orphans.map(|id| run_error("retry", run.retry_line(id).to_string())));
    // A check in which the run died has an error of its own.
    let shortfall = run.shortfall().filter(|_| run.died_in().is_none());
    extra.extend(
        shortfall.map(|cause| run_error("finished", format!("The run is incomplete: {cause}."))),
    );
    if run.ended && !run.attempted_any() {
        extra.push(run_error("attempted", "The run attempted no check.".to_owned()));
    }
    suites.extend(run_suite(extra));
    suites
}

pub(super) fn with_baseline<'a>(diff: &Diff<'a>) -> Vec<Suite<'a>> {
    let run = diff.run();
    let mut by_position = HashMap::new();
    let mut extra = Vec::new();
    for (change, item) in diff.regressions() {
        let message = format!("{}: {}", change.heading(), diff.describe(item, Colour::Off));
        let position = match item {
            Item::Check { new: at, .. } | Item::Sweep { first: at, .. } => Some(at),
            Item::Retry { id } => run.locate(id, 0),
            Item::Absent { .. } | Item::Incident(_) | Item::Symbol { .. } => None,
        };
        match (position, item) {
            (Some(position), _) => _ = by_position.entry(position).or_insert((change, message)),
            (None, Item::Incident(incident)) => extra.push(incident_case(incident)),
            (None, _) => extra.push(run_error("unreported", message)),
        }
    }
    extra.extend(diff.obstacles().map(|obstacle| run_error("finished", obstacle)));
    let mut suites = sections(run, |position, check, case| {
        if let Some((change, message)) = by_position.remove(&position) {
            let is_wrong_answer = matches!(change, Change::Worse | Change::BecameStub);
            case.mark = Some(if is_wrong_answer { Mark::Failure } else { Mark::Error });
            case.lines.insert(0, message);
        } else if gate::outcome_fails(check.id, check.outcome) {
            case.mark = Some(Mark::Skipped);
            case.lines[0].insert_str(0, "known or allowed: ");
        }
    });
    suites.extend(run_suite(extra));
    suites
}

/// A suite for each section. `judge` gets each check's position, and marks its case if it fails.
fn sections<'a>(
    run: &'a Run,
    mut judge: impl FnMut(usize, &Check<'a>, &mut Case<'a>),
) -> Vec<Suite<'a>> {
    let mut case_at = |position| {
        let check = run.check(position);
        let is_skip = matches!(check.outcome, CheckOutcome::Skip | CheckOutcome::Pending);
        let mut case = Case {
            name: Plain(check.id).to_str(),
            time: check.evidence.time.unwrap_or_default(),
            mark: is_skip.then_some(Mark::Skipped),
            kind: Plain(check.status).to_str(),
            lines: run.account(&check),
        };
        judge(position, &check, &mut case);
        case
    };
    let suites = run.sections().iter().map(|section| Suite {
        name: Plain(section.name()).to_str(),
        cases: section.checks.clone().map(&mut case_at).collect(),
    });
    suites.collect()
}

/// The suite for what belongs to no check's result. CI services need each name to be unique.
fn run_suite(mut cases: Vec<Case<'_>>) -> Option<Suite<'_>> {
    let mut seen = HashMap::<_, usize>::new();
    for case in &mut cases {
        let count = seen.entry(case.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            case.name = format!("{}/{count}", case.name).into();
        }
    }
    (!cases.is_empty()).then_some(Suite { name: "run".into(), cases })
}

fn incident_case(incident: &Incident) -> Case<'static> {
    let mut case = run_error(&Plain(&incident.kind).to_str(), incident.to_string());
    case.lines
        .extend(incident.evidence.lines(Detail::Full).iter().map(|line| format!("    {line}")));
    case
}

fn run_error(kind: &str, message: String) -> Case<'static> {
    Case {
        name: format!("run/{kind}").into(),
        time: Duration::ZERO,
        mark: Some(Mark::Error),
        kind: if kind == "finished" { "unfinished".into() } else { kind.to_owned().into() },
        lines: vec![message],
    }
}
