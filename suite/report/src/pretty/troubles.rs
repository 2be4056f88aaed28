//! The deaths and crashes of a run, which close every view and open the summary.

use super::listing::check_line;
use super::{Options, rerun};
use crate::CheckOutcome;
use crate::read::{Check, Evidence, Run};
use crate::text::{BAD, DIM, Detail};

/// What stands below each entry.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    /// At most this many lines of its evidence.
    pub evidence_lines: usize,
    pub rerun: bool,
    /// The checks' own evidence has been shown already.
    pub follows_listing: bool,
}

/// The lines for what did not return, what crashed, the incidents and the retries.
pub(super) fn lines(run: &Run, options: &Options, extras: Extras) -> Vec<String> {
    let colour = options.colour;
    let entry = |first: String, id: Option<&str>, evidence: Option<&Evidence>| {
        let detail = if extras.follows_listing { Detail::Full } else { Detail::Brief };
        let evidence = evidence.into_iter().flat_map(|evidence| evidence.lines(detail));
        let rerun = id.filter(|_| extras.rerun).and_then(|id| rerun::command(run, id, options));
        let rerun = rerun.map(|command| format!("{} {command}", colour.paint(DIM, "rerun:")));
        let below = evidence.take(extras.evidence_lines).chain(rerun);
        Vec::from_iter([first].into_iter().chain(below.map(|line| format!("{:11}{line}", ""))))
    };
    let checks = |is_wanted: fn(&Check<'_>) -> bool| {
        Vec::from_iter(run.checks().filter(is_wanted).map(|check| {
            let evidence = Some(check.evidence).filter(|_| !extras.follows_listing);
            entry(check_line(&check, colour).to_string(), Some(check.id), evidence)
        }))
    };
    let incidents = run
        .incidents
        .iter()
        .map(|it| entry(format!("  {it}"), it.id.as_deref(), Some(&it.evidence)));
    let retries = run.retries.iter().map(|(id, retry)| {
        entry(format!("  {:8} {}", "retry", run.retry_line(id)), Some(id), Some(&retry.evidence))
    });
    let groups = [
        ("Did not return", checks(|check| !check.outcome.has_result())),
        (
            "Crashed, and the run went on",
            checks(|check| check.outcome == CheckOutcome::Crash && !check.is_expected()),
        ),
        ("Faults and deaths outside a result", incidents.collect()),
        ("Went differently in a fresh process", retries.collect()),
    ];
    let mut lines = Vec::new();
    for (heading, entries) in groups.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        lines
            .extend([String::new(), format!("{} ({})", colour.paint(BAD, heading), entries.len())]);
        lines.extend(entries.into_iter().flatten());
    }
    lines
}
