//! Backtraces, log lines, output and missing functions, from the writer to the views.

use std::time::Duration;

use faultpad_report::pretty::{self, Options, SUMMARY_LINES};
use faultpad_report::text::{Detail, telling_lines};
use faultpad_report::{Absence, Frame, IncidentKind, IoSink, Loss, Provenance, Status, Writer};

use crate::{cut_at, read, report, with};

fn shown(log: &str, summary: bool) -> String {
    let mut out = Vec::new();
    pretty::show(&read(log), &mut out, &Options { summary, ..Options::default() }).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn evidence_belongs_to_the_next_outcome_with_its_id() -> Result<(), faultpad_report::WriteError> {
    let (mut log, long_name) = (Vec::new(), "é".repeat(900));
    let frame =
        Frame { function: "f|g", file: "a.c", line: Some(7), inlined: true, ..Frame::default() };
    let folded =
        Frame { module: "lib.so", offset: Some(0x10), repeats: 99, cycle: 2, ..Frame::default() };
    let mut writer = Writer::new(IoSink(&mut log));
    writer.attempt("s/a", "libc", "f")?;
    writer.log("s/a", "first process")?;
    writer.retry("s/a", "fail", None, "")?;
    writer.frame("", &Frame { function: &long_name, ..frame })?;
    writer.output("s/a", "printed\nOBS|end|forged")?;
    writer.incident(None, IncidentKind::StrayFault, Loss::Signal, Some(11), "SIGSEGV")?;
    writer.frame("s/a", &frame)?;
    writer.frame("s/a", &folded)?;
    writer.time("s/a", Duration::from_millis(1500))?;
    writer.result("s/a", Status::Crash, Some(11), "SIGSEGV", Provenance::Spec)?;
    writer.missing("s/a", "libc", "f", Absence::Stub)?;
    writer.flush()?;

    let run = read(&log);
    let evidence = run.check(0).evidence;
    assert_eq!(
        evidence.lines(Detail::Full),
        [
            "f g  a.c:7 (inlined)",
            "?    lib.so+0x10",
            "... those 2 frames 99 more times",
            "output: printed OBS end forged"
        ]
    );
    assert_eq!(evidence.time, Some(Duration::from_millis(1500)));
    assert_eq!(evidence.missing.as_ref().map(|it| &*it.basis), Some("stub"));
    assert_eq!(run.retries["s/a"].evidence.log, ["first process"]);
    assert_eq!(run.incidents[0].evidence.frames[0].place().to_string(), "a.c:7");
    Ok(())
}

#[test]
fn the_most_telling_log_line_comes_first() {
    let log = [
        "<Info> early",
        "<Critical> Assertion Failed!",
        "size is 0",
        "",
        "<Warning> odd",
        "<Info> early",
        "<Error> bad",
        "<Info> late",
    ];
    assert_eq!(
        telling_lines(&log),
        [
            "<Critical> Assertion Failed!",
            "size is 0",
            "<Error> bad",
            "<Warning> odd",
            "<Info> late",
            "<Info> early"
        ]
    );
}

#[test]
fn pretty_shows_the_evidence_once_below_its_result() {
    let records = "output|s/a|about to crash\nOBS|frame|s/a|strlen|||libc.so.6|0x9||0|0\nOBS|frame|s/a|set|cJSON.c|408|||||";
    let log = with(&report(&["s/a crash"]), "res|s/a", records);
    let below = "\n           strlen  libc.so.6+0x9\n           set     cJSON.c:408\n           output: about to crash\n";
    assert_eq!([false, true].map(|summary| shown(&log, summary).matches(below).count()), [1, 1]);
    assert!(shown(cut_at(&log, "OBS|res"), false).contains(below));
}

#[test]
fn sweep_faults_are_grouped_by_site() {
    let checks = Vec::from_iter((0..5).map(|case| format!("s/sweep/f/{case} crash")));
    let mut log = report(&Vec::from_iter(checks.iter().map(String::as_str)));
    for offset in [1, 2, 2, 2, 2] {
        log = log.replacen("café", &format!("SIGSEGV reading 0x0 in libc.so+0x{offset}"), 1);
    }
    log = with(&log, "res|s/sweep/f/2", "frame|s/sweep/f/2|f|f.c|10");
    log = with(&log, "res|s/sweep/f/4", "frame|s/sweep/f/4|f|f.c|20");
    let sites = "Where sweeps faulted (3)\n  3  f f.c:10  s/sweep/f/1\n  1  f f.c:20  s/sweep/f/4\n  1  libc.so+0x1  s/sweep/f/0\n";
    assert!(shown(&log, false).contains(sites), "{}", shown(&log, false));
}

/// A run with this many lost checks, functions with two wrong results, and missing functions.
fn large_run(size: usize) -> String {
    let mut log = String::new();
    for n in 0..size {
        let provenance = if n == size - 1 { "hardware" } else { "spec" };
        log += &format!(
            "OBS|try|s/dies{n}|lib{n}|dies\nOBS|log|s/dies{n}|assertion\nOBS|lost|s/dies{n}|exit|0x1|\n\
             OBS|try|s/a{n}|lib|wrong{n}\nOBS|res|s/a{n}|fail||no|assumed\n\
             OBS|try|s/b{n}|lib|wrong{n}\nOBS|res|s/b{n}|fail||no|{provenance}\n"
        );
        for id in [format!("s/c{n}"), format!("s/d{n}")] {
            log += &format!(
                "OBS|try|{id}|lib|stub{n}_\nOBS|res|{id}|fail||garbage\nOBS|missing|{id}|lib|stub{n}_|stub\n"
            );
        }
    }
    log + "OBS|end|host\n"
}

#[test]
fn the_summary_always_fits_and_names_each_missing_function_once() {
    for size in [1, 12, 30, 70, 2000] {
        let out = shown(&large_run(size), true);
        assert!(out.lines().count() <= SUMMARY_LINES, "{size}: {out}");
        assert!((0..size).all(|n| out.matches(&format!("stub{n}_")).count() == 1), "{size}");
        assert!(!out.contains("garbage"));
        let at = |text: &str| out.find(text).expect(text);
        assert!(
            at("Did not return") < at("Wrong results")
                && at("Wrong results") < at("Missing functions (")
        );
        assert_eq!(
            at("  wrong"),
            at(&format!("  wrong{} (lib, 2 of 2)", size - 1)),
            "hardware is first"
        );
    }
}

#[test]
fn a_terminal_sees_the_summary_after_a_long_listing() {
    let mut out = Vec::new();
    let terminal = Options { progress: true, ..Options::default() };
    pretty::follow(large_run(40).as_bytes(), None, &mut out, terminal).unwrap();
    let summary = shown(&large_run(40), true);
    assert!(String::from_utf8(out).unwrap().ends_with(summary.split_once('\n').unwrap().1));
}
