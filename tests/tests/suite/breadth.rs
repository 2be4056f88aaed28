//! How much the suite covers, and what it says about itself.

use std::collections::{BTreeMap, BTreeSet};

use faultpad_tests::{checked_in, faultpad, printed};

use crate::libraries::is_of_a_library;
use crate::{CONSOLE, HOST, Verdict, section_of, tried, verdicts};

/// Each check's verdicts on the host and on the console.
fn on_both() -> Vec<[Verdict<'static>; 2]> {
    let (host, console) = (verdicts(&HOST), verdicts(&CONSOLE));
    assert!(host.iter().map(|it| it.id).eq(console.iter().map(|it| it.id)));
    host.into_iter().zip(console).map(Into::into).collect()
}

/// How many checks were written to make these ids: the rows of a family count as one.
fn written<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    ids.map(|id| id.split('/').take(2).collect::<Vec<_>>()).collect::<BTreeSet<_>>().len()
}

#[test]
fn it_has_250_checks_in_20_sections_and_170_pass_on_both_platforms() {
    let checks = on_both();
    let ids = checks.iter().map(|[host, _]| host.id);
    let portable = checks.iter().filter(|both| both.iter().all(|it| it.status == "pass"));
    assert!(written(ids.clone()) >= 250);
    assert!(ids.map(section_of).collect::<BTreeSet<_>>().len() >= 20);
    assert!(written(portable.map(|[host, _]| host.id)) >= 170);
}

#[test]
fn every_check_passes_on_one_platform_and_at_worst_is_skipped_on_the_other() {
    for both in on_both() {
        let statuses = both.map(|it| it.status);
        // A flaw of glibc, to which the loader forwards these too. `docs/text-checks.md` lists it.
        if both[0].id.ends_with("scanf-refuses-an-unfinished-field") && statuses[0] == "partial" {
            continue;
        }
        assert!(matches!(statuses, ["pass", "pass" | "skip"] | ["skip", "pass"]), "{both:#?}");
    }
}

#[test]
fn no_check_claims_a_console_or_the_vendors_documents() {
    for verdict in on_both().concat() {
        let ours = ["assumed", "implementations", "derived", "spec"];
        assert!(ours.contains(&verdict.provenance), "{verdict:?}");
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
        assert!(named_anywhere(id, function) || function.starts_with("sceKernelSyncOn"), "{line}");
    }
}

#[test]
fn the_manual_counts_each_section_as_the_baselines_do() {
    let reports = ["data/host.report", "data/console.report"].map(checked_in);
    let [host, console] = reports.each_ref().map(|report| verdicts(report));
    let manual = checked_in("docs/checks.md");
    for section in host.iter().map(|it| section_of(it.id)).collect::<BTreeSet<_>>() {
        let inside = |it: &&Verdict| section_of(it.id) == section;
        let passes =
            |all: &[Verdict]| all.iter().filter(inside).filter(|it| it.status == "pass").count();
        let checks = host.iter().filter(inside).count();
        let counts = format!("| {checks} | {} | {} |", passes(&host), passes(&console));
        let start = format!("| `{section}` |");
        let is_listed = manual.lines().any(|row| row.starts_with(&start) && row.ends_with(&counts));
        assert!(is_listed, "docs/checks.md needs a row {start} … {counts}");
    }
}
