//! How much the suite covers, and what it says about itself.

use std::collections::{BTreeMap, BTreeSet};

use faultpad_tests::{checked_in, faultpad, printed};

use crate::libraries::is_of_a_library;
use crate::{CONSOLE, HOST, section_of, tried, verdicts};

/// A flaw of glibc, to which the loader forwards these too. `docs/text-checks.md` lists it.
const FLAW_OF_GLIBC: &str = "scanf-refuses-an-unfinished-field";

#[test]
fn no_check_fails_on_the_host_or_under_the_loader() {
    for verdict in [verdicts(&HOST), verdicts(&CONSOLE)].concat() {
        let is_known_flaw = verdict.id.ends_with(FLAW_OF_GLIBC) && verdict.status == "partial";
        assert!(matches!(verdict.status, "pass" | "skip") || is_known_flaw, "{verdict:?}");
    }
}

/// Such a check has run only under an emulator. Any other skip on both would hide a broken check.
#[test]
fn a_check_that_runs_on_neither_needs_a_function_that_they_lack() {
    let all = [verdicts(&HOST), verdicts(&CONSOLE)].concat();
    let ran: BTreeSet<_> = all.iter().filter(|it| it.status != "skip").map(|it| it.id).collect();
    for verdict in verdicts(&CONSOLE).iter().filter(|it| !ran.contains(it.id)) {
        let lacks =
            verdict.detail.contains("is not callable") || verdict.detail.starts_with("needs ");
        assert!(lacks || is_of_a_library(verdict.id), "{verdict:?}");
    }
}

#[test]
fn no_standard_is_claimed_for_a_vendors_function() {
    let functions: BTreeMap<_, _> = tried(&CONSOLE).collect();
    // The other libraries implement public standards, such as PNG and RFC 3339.
    let of_the_kernel = verdicts(&CONSOLE).into_iter().filter(|it| !is_of_a_library(it.id));
    for verdict in of_the_kernel.filter(|it| it.provenance == "spec") {
        assert!(!functions.get(verdict.id).is_some_and(|it| it.starts_with("sce")), "{verdict:?}");
    }
}

#[test]
fn the_list_gives_each_checks_function_and_provenance() {
    let functions: BTreeMap<_, _> = tried(&HOST).collect();
    let list = printed(faultpad().args(["run", "--list"]), 0);
    assert!(list.contains("011-mutex/lock-holds-until-unlock\tpthread_mutex_lock\tspec\n"));
    assert_eq!(list.lines().count(), verdicts(&HOST).len());
    let named_anywhere = |id, function| {
        functions.get(id) == Some(&function) || tried(&CONSOLE).any(|it| it == (id, function))
    };
    for (line, verdict) in list.lines().zip(verdicts(&HOST)) {
        let [id, function, provenance] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        assert_eq!((id, provenance), (verdict.id, verdict.provenance));
        // The futex checks name the PS5's function, and try whichever the platform has.
        let is_missing = verdict.detail == format!("{function} is not callable");
        assert!(
            named_anywhere(id, function) || is_missing || function.starts_with("sceKernelSyncOn"),
            "{line}"
        );
    }
}

#[test]
fn the_manual_counts_each_section_as_the_baselines_do() {
    let reports = ["data/host.report", "data/console.report"].map(checked_in);
    let [host, console] = reports.each_ref().map(|report| verdicts(report));
    let manual = checked_in("docs/checks.md");
    for section in host.iter().chain(&console).map(|it| section_of(it.id)).collect::<BTreeSet<_>>()
    {
        let [on_host, in_eboot] = [&host, &console].map(|all| {
            let inside = || all.iter().filter(|it| section_of(it.id) == section);
            format!("{} | {}", inside().count(), inside().filter(|it| it.status == "pass").count())
        });
        let counts = format!("| {on_host} | {in_eboot} |");
        let start = format!("| `{section}` |");
        let is_listed = manual.lines().any(|row| row.starts_with(&start) && row.ends_with(&counts));
        assert!(is_listed, "docs/checks.md needs a row {start} … {counts}");
    }
}
