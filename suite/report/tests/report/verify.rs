use faultpad_report::verify::verify;

use crate::{cut_at, report};

fn problems(log: &str) -> Vec<String> {
    let verdict = verify(log.as_bytes(), None).unwrap();
    verdict
        .problems
        .iter()
        .map(|problem| format!("{}: {}", problem.line.unwrap_or(0), problem.message))
        .collect()
}

#[test]
fn results_are_not_judged() {
    assert_eq!(
        problems(&report(&["s/a fail", "s/b crash", "s/c lost", "s/d pending", "s/e flaky"])),
        [""; 0]
    );
}

#[test]
fn a_run_that_died_has_each_problem_listed() {
    assert_eq!(
        problems(cut_at(&report(&["s/a crash", "s/b pass"]), "OBS|res|s/b")),
        [
            "1: meta announces 2 checks, but the report has 1",
            "6: dangling try: s/b did not return, and no fault was caught",
            "6: no tally record",
            "6: no end record: the run died, or the log was cut",
        ]
    );
}

#[test]
fn each_fault_of_form_is_found_on_its_line() {
    let sound = report(&["s/a pass", "s/b lost"]);
    let (none, one) = (
        "0 pass, 0 partial, 0 fail, 0 skip, 1 crash",
        "1 pass, 0 partial, 0 fail, 0 skip, 0 crash",
    );
    for (from, to, problem) in [
        ("OBS|meta|1|1|2", "", "2: no meta record: the capture may have started late"),
        ("1|1|2\n", "1|2|2\nOBS|section|t||\n", "4: section s follows t, out of ascending order"),
        ("OBS|build|dev|host", "", "1: no build record"),
        ("meta|1|1", "meta|1|3", "1: meta announces 3 sections, but the report has 1"),
        ("s/b", "s/a", "6: check id s/a is repeated"),
        ("OBS|try|s/b|libc|f", "", "7: s/b is lost, but has no unanswered try"),
        (
            "|tally|1|0|0|0|0",
            "|tally|0|0|0|0|1",
            &format!("9: the tally says {none}, but the results are {one}"),
        ),
        (
            "|s|1|0|0|0|0",
            "|s|0|0|0|0|1",
            &format!("8: the tally of section s says {none}, but the results are {one}"),
        ),
        (
            "sectiontally|s",
            "sectiontally|t",
            "8: a tally for section t, which is not the open section",
        ),
        ("|s|1|0", "|s|one|0", "8: a count in the record is missing or is not a decimal number"),
        ("OBS|end", "OBS|res|s/c\nOBS|end", "10: the record has no status"),
        (
            "OBS|end",
            "OBS|retry|s/c|fail||\nOBS|end",
            "10: a retry of s/c, which is not in the report",
        ),
        (
            "OBS|end",
            "OBS|sym|l|f|present\nOBS|sym|l|f|absent\nOBS|end",
            "11: symbol f of l is repeated",
        ),
        ("OBS|end", "OBS|end|host\nOBS|end", "11: a second end; the first is on line 10"),
    ] {
        assert_eq!(problems(&sound.replace(from, to)), [problem]);
    }
}

#[test]
fn a_log_with_no_report_is_not_sound() {
    assert_eq!(problems("noise\n"), ["0: no report found: no line holds an OBS| record of a run"]);
}
