//! The built-in sweep, on the host and in the eboot. The harness's own tests declare other sweeps.

mod eboot;
mod host;

use std::collections::{BTreeMap, BTreeSet};

use faultpad_tests::{assert_ended, records};

const SWEEP: [&str; 2] = ["--sweep", "950-sweep/"];

/// The status, the value and the detail of each case, by its id behind `sweep/`.
type Cases<'a> = BTreeMap<&'a str, [&'a str; 3]>;

fn cases(report: &str) -> Cases<'_> {
    let results = records(report, "res").into_iter();
    results
        .filter_map(|res| {
            Some((res[0].strip_prefix("950-sweep/sweep/")?, [res[1], res[2], res[3]]))
        })
        .collect()
}

fn count(cases: &Cases<'_>, status: &str) -> usize {
    cases.values().filter(|case| case[0] == status).count()
}

fn functions<'a>(cases: &Cases<'a>) -> BTreeSet<&'a str> {
    cases.keys().filter_map(|id| id.split('/').next()).collect()
}

/// One process ran every case to the end, and thousands of them faulted.
#[track_caller]
fn assert_whole_sweep(report: &str) {
    let cases = cases(report);
    assert!(cases.len() >= 5000 && functions(&cases).len() >= 30);
    assert_eq!(records(report, "meta")[0][2], cases.len().to_string());
    for kind in ["lost", "retry", "process"] {
        assert_eq!(records(report, kind), [[""; 0]; 0]);
    }
    assert_ended(report);

    let (returned, faulted) = (count(&cases, "pass"), count(&cases, "crash"));
    assert!(returned >= 2000 && faulted >= 2000, "{returned} returned, {faulted} faulted");
    assert_eq!(returned + faulted, cases.len());
    assert_eq!(cases["strlen/text=long"], ["pass", "0xfff", "returned 4095"]);
    assert_eq!(cases["memmove/to=valid,from=edge,size=64"], ["pass", "", "returned to"]);
    assert_eq!(cases["read/file=read-end,to=valid,size=65"][2], "returned 64");
    assert_eq!(cases["write/file=closed,from=valid,size=1"][2], "returned -1, errno EBADF");
    let [status, signal, detail] = cases["strlen/text=unterminated"];
    assert_eq!([status, signal], ["crash", "0xb"]);
    // Not every platform tells a read from a write.
    assert_eq!(detail.split(' ').nth(2), Some("text+0x40"), "{detail}");
}

/// Some cases, run without those between them, go as they did in the whole sweep.
#[track_caller]
fn assert_same_apart(whole: &str, run_filter: impl Fn(&str) -> String) {
    let whole = cases(whole);
    for filter in ["size=64", "=read-only", "strcat/to=read-only,from=empty", "text=edge"] {
        let report = run_filter(filter);
        let some = cases(&report);
        assert!(!some.is_empty());
        some.iter().for_each(|(id, case)| assert_eq!(*case, whole[id], "{id}"));
    }
}
