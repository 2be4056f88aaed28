//! The faults of sweeps, grouped by the place in the code where they happened.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::{Check, Run};
use crate::text::{Plain, joined};

/// A place at which sweep cases faulted.
pub(super) struct Site<'a> {
    /// The function and line, or else the address. Safe to print.
    pub name: String,
    pub faults: usize,
    pub first_case: &'a str,
}

/// The sites of a run, the one with the most faults first. A fault with no known place is in none.
pub(super) fn of(run: &Run) -> Vec<Site<'_>> {
    let is_sweep = |check: &Check<'_>| matches!(CheckKind::of(check.id), CheckKind::Sweep { .. });
    let faults = || run.checks().filter(|it| it.outcome == CheckOutcome::Crash).filter(is_sweep);
    // A report may give a backtrace for only one of the faults at an address.
    let mut known_sources = BTreeMap::new();
    for (address, source) in faults().filter_map(|it| address(&it).zip(source(&it))) {
        known_sources.entry(address).or_insert(source);
    }
    let mut sites = BTreeMap::new();
    for fault in faults() {
        let address = address(&fault);
        let source = source(&fault).or_else(|| known_sources.get(address?).cloned());
        if let Some(name) = source.or_else(|| Some(Plain(address?).to_string())) {
            sites.entry(name).or_insert((0, fault.id)).0 += 1;
        }
    }
    let site = |(name, (faults, first_case))| Site { name, faults, first_case };
    let mut sites = Vec::from_iter(sites.into_iter().map(site));
    sites.sort_by_key(|site| Reverse(site.faults));
    sites
}

/// The end of a detail such as `SIGSEGV reading 0x0 in libc.so.6+0x9b0d9`.
fn address<'a>(fault: &Check<'a>) -> Option<&'a str> {
    fault
        .detail
        .rsplit_once(" in ")
        .or_else(|| fault.detail.rsplit_once(" at pc "))
        .map(|(_, address)| address)
}

/// The innermost frame that has a source file, or else the innermost frame.
fn source(fault: &Check<'_>) -> Option<String> {
    let frames = &fault.evidence.frames;
    let frame = frames.iter().find(|frame| !frame.file.is_empty()).or(frames.first())?;
    Some(joined([&frame.function, &frame.place().to_string()], " ").to_string())
}
