//! Logs that hold lines back, and emulators that die of no check.

use std::fs;

use super::{Bench, LOAD, STORY, log_of, outline};
use crate::run::SHORT;

/// Filters that never pass on what they still hold when the emulator ends.
const ONE_LINE_BEHIND: &str =
    r#"{ read -r held; while read -r line; do echo "$held"; held=$line; done; }"#;
const IN_BLOCKS: &str = r#"{ while read -r line; do
    held="$held$line
"; if [ ${#held} -ge 4096 ]; then printf %s "$held"; held=; fi; done; }"#;

#[test]
fn the_right_check_is_lost_however_the_log_holds_lines_back() {
    for filter in [ONE_LINE_BEHIND, IN_BLOCKS] {
        let run = Bench::new("console")
            .run_script(&[], &format!("{LOAD} 2>&1 | {filter}"))
            .exits(1)
            .verified();
        assert_eq!(outline(&run), STORY);
        assert!(run.records("incident").is_empty());
    }
}

#[test]
fn an_emulator_that_buffers_unless_it_has_a_terminal_gets_one() {
    let bench = Bench::new("console").stalling();
    let script = format!("[ -t 1 ] && {LOAD} | sed ''");
    let run = bench.run_script(&[SHORT, "--in-process", "stalls"], &script).exits(1);
    assert!(run.out.contains("OBS|try|200-losses/stalls-on-request|"));
}

#[test]
fn a_failure_carries_the_lines_that_were_logged_during_its_check() {
    // Also where the emulator's own lines go to the other stream.
    let split = r#"| while read -r line; do case $line in OBS*) echo "$line";; *) echo "$line" >&2;; esac; done"#;
    for routing in ["", split] {
        let script = format!("echo starting up; {LOAD} {routing}");
        let run = Bench::new("console")
            .run_script(&["victim", "fails-anywhere"], &script)
            .exits(1)
            .verified();
        assert_eq!(log_of(&run, "300-damage/fails-anywhere"), "adding up");
        assert_eq!(run.records("log").len(), 1);
    }
}

/// The first launch dies as soon as it has logged a line like this.
fn dying_after(line: &str) -> String {
    format!(
        r#"if [ -e died ]; then exec {LOAD}; fi; touch died; {LOAD} | sed -u '/{line}/q'; exit 9"#
    )
}

#[test]
fn a_death_that_does_not_repeat_fails_the_gate_unless_it_is_allowed() {
    let checks = ["100-first", "victim", "900-last"];
    for (line, record, excuse) in
        [("res|100-first", "incident", "@death"), ("try|300-damage", "retry", "@retry")]
    {
        let bench = Bench::new("console");
        bench.run(&[&["-o", "known.txt"], &checks[..]].concat()).exits(0);
        fs::write(bench.path("flaky.txt"), excuse).unwrap();
        let gate = ["--baseline", "known.txt", "--allow", "flaky.txt"];
        for (options, status) in [(&gate[..0], 1), (&gate[..2], 1), (&gate[..], 0)] {
            let run = bench
                .run_script(&[options, &checks].concat(), &dying_after(line))
                .exits(status)
                .verified();
            assert_eq!(run.records("tally"), [["3", "0", "0", "0", "0"]]);
            assert_eq!(run.records(record).len(), 1);
            fs::remove_file(bench.path("died")).unwrap();
        }
    }
}

#[test]
fn several_emulators_give_the_report_of_one() {
    let checks = ["100-first", "200-losses", "culprit", "fails-anywhere", "900-last"];
    let bench = Bench::new("shadps4-main");
    let story = |jobs| bench.run(&[&[jobs], &checks[..]].concat()).exits(1).verified().story();
    assert_eq!(story("-j3"), story("-j1"));
}

#[test]
fn the_eboot_is_told_the_timeout() {
    let bench = Bench::new("console");
    let script = format!(r#"cp "${{1%/*}}/faultpad.args" words; {LOAD}"#);
    bench.run_script(&["--timeout=59.5", "100-first"], &script).exits(0);
    assert!(fs::read_to_string(bench.path("words")).unwrap().contains("--timeout=60\n"));
}

#[test]
fn a_culprit_is_looked_for_on_request() {
    // The emulator dies in one check, but only in a launch that has run another.
    let filter =
        r#"sed -u -e '/try|200-losses.stalls/h' -e '/try|300-damage.victim/{x;/./{x;q};x}'"#;
    let (checks, script) =
        (["100-first", "leaves", "stalls", "victim"], format!("{LOAD} | {filter}"));
    let run = |option| {
        Bench::new("console")
            .run_script(&[&[option], &checks[..]].concat(), &script)
            .exits(1)
            .verified()
    };
    assert!(run("-j1").records("culprit").is_empty());
    assert_eq!(
        run("--find-culprits").records("culprit"),
        [["300-damage/victim", "200-losses/stalls-on-request"]]
    );
}
