//! Commands that cannot make a run: each is exit status 2, with the cause.

use std::fs;

use faultpad_tests::{faultpad, loader};

use super::{Bench, LOAD};
use crate::run::Run;

#[test]
fn the_eboots_path_replaces_the_braces_or_comes_last() {
    let bench = Bench::new("console");
    let mut last = bench.command(&["900-last"]);
    last.arg(loader()).args(["--data", "data", "--profile", "console"]);
    bench.finish(last).exits(0).verified();

    let mut inside = bench.command(&["900-last"]);
    inside.args(["sh", "-c", &format!(r#"set -- "${{1#--game=}}"; {LOAD}"#), "sh", "--game={}"]);
    bench.finish(inside).exits(0).verified();
}

#[test]
fn a_missing_command_is_named_and_the_old_report_is_kept() {
    let bench = Bench::new("console");
    fs::write(bench.path("report.txt"), "the last run").unwrap();
    let mut command = bench.command(&["-o", "report.txt"]);
    command.arg("./no such emulator");
    bench.finish(command).refuses("cannot run ./no such emulator: No such file");
    assert_eq!(fs::read_to_string(bench.path("report.txt")).unwrap(), "the last run");
}

#[test]
fn a_command_that_prints_no_record_leaves_the_output_file_as_it_was() {
    let bench = Bench::new("console");
    fs::write(bench.path("baseline.txt"), "the last run").unwrap();
    for output in ["baseline.txt", "new.txt"] {
        bench.run_script(&["-o", output], r#""$LOADER" --mistyped"#).refuses("no record came");
    }
    assert_eq!(fs::read_to_string(bench.path("baseline.txt")).unwrap(), "the last run");
    assert!(!bench.path("new.txt").exists());
}

#[test]
fn a_probe_that_reads_no_options_still_makes_a_run() {
    let report = "meta|1|1|2 section|a try|a/b res|a/b|pass| try|a/c res|a/c|fail| end|log";
    let script = format!("echo >> launches; printf 'OBS|%s\\n' $(echo '{report}')");
    for jobs in ["-j1", "-j2"] {
        let bench = Bench::new("console");
        assert_eq!(bench.run_script(&[jobs], &script).exits(1).story(), ["b: pass", "c: fail"]);
        assert_eq!(fs::read_to_string(bench.path("launches")).unwrap(), "\n");
    }
}

#[test]
fn a_missing_eboot_is_named() {
    let mut command = faultpad();
    Run::of(command.args(["run", "--eboot", "none.bin", "--", "true"]))
        .refuses("cannot read the eboot none.bin: No such file");
}

#[test]
fn a_command_that_prints_no_record_is_shown_with_its_output_as_plain_text() {
    let script = r"printf 'no \033]0;title\007Vulkan\ndevice' >&2; exit 7";
    for options in [&[][..], &["--in-process"], &["--list"]] {
        let run = Bench::new("console").run_script(options, script);
        let run = run.refuses("no record came: the emulator exited with status 7");
        assert!(run.errors.ends_with("Vulkan\n  device\n") && !run.errors.contains('\x1b'));
    }
}

#[test]
fn a_silent_command_is_stopped_at_the_start_up_limit() {
    let run = Bench::new("console").run_script(&["--startup-timeout=1"], "sleep 200");
    run.refuses("no record came: the emulator was silent for 1 s");
}

#[test]
fn a_filter_that_selects_nothing_is_refused_in_the_eboots_words() {
    let bench = Bench::new("shadps4-main");
    let run = bench.run(&["no-such-check"]);
    let run = run.refuses("the probe says: no check matches \"no-such-check\"");
    assert_eq!(run.errors.lines().count(), 1);
    bench.run(&["two words"]).refuses("'two words' cannot be passed to an eboot");
}

#[test]
fn relaunching_stops_when_no_check_is_finished() {
    let bench = Bench::new("console");
    let script = "echo >> launches; echo 'OBS|meta|1|1|1'; echo 'out of memory'; exit 1";
    let run = bench.run_script(&[], script).refuses("gave up after 4 launches");
    assert!(run.errors.contains("out of memory"));
    assert_eq!(fs::read_to_string(bench.path("launches")).unwrap().len(), 4);
}

#[test]
fn an_emulator_that_starts_over_is_not_relaunched_for_ever() {
    let script = format!(r#"rm "${{1%/*}}/faultpad.args"; {LOAD}"#);
    Bench::new("console").run_script(&[], &script).refuses("a relaunch did not resume the run");
}

#[test]
fn a_log_that_hides_a_whole_check_or_section_gives_no_verdict() {
    for hidden in ["|300-damage.culprit|", "OBS|section|900"] {
        let script = format!("{LOAD} | sed '/{hidden}/d'");
        Bench::new("console")
            .run_script(&["culprit", "900-last"], &script)
            .refuses("drops records");
    }
}

#[test]
fn a_report_that_cannot_be_written_ends_the_run() {
    let bench = Bench::new("console").stalling();
    bench.run(&["--timeout=200", "-o", "/dev/full"]).refuses("No space left");
    let eboot = fs::read(bench.path("my app/eboot.bin")).unwrap();
    bench.run(&["-o", "my app/eboot.bin"]).refuses("it is the eboot");
    assert!(fs::read(bench.path("my app/eboot.bin")).unwrap() == eboot);
}
