//! Where the eboot takes its options from.

use std::fs;

use faultpad_tests::eboot::{App, DELIVERIES, Run};
use faultpad_tests::{faultpad, loader, printed, records};

const SELF_TEST: &str = "000-boot/fault-guard-self-test";

fn run_with_file(contents: impl AsRef<[u8]>, words: &[&str]) -> Run {
    let app = App::suite();
    fs::write(app.path("faultpad.args"), contents).unwrap();
    app.run("console", words)
}

#[track_caller]
fn assert_refused(run: &Run, cause: &str) {
    assert!(run.text.starts_with("faultpad: ") && run.text.contains(cause));
    assert_eq!(run.text.lines().count(), 1);
    assert!(!run.status.success());
}

#[test]
fn arguments_select_checks_however_the_loader_passes_them() {
    for profile in DELIVERIES {
        let run = App::suite().run(profile, &["--self-test", SELF_TEST]);
        assert_eq!(run.records("res").len(), 1);
        assert_eq!(run.ids("crash"), [SELF_TEST]);
    }
}

#[test]
fn a_file_gives_the_same_report_however_it_was_saved() {
    let wanted = App::suite().run("console", &["--self-test=2", "self-test"]);
    assert_eq!(wanted.ids("crash").len(), 3);
    let windows = "\u{FEFF}# Only the self-test\r\n--self-test=2  # twice more\r\n\r\nself-test";
    let files = [
        b"--self-test=2 self-test\n".to_vec(),
        windows.as_bytes().to_vec(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for file in files {
        assert_eq!(run_with_file(file, &[]).ids("crash"), wanted.ids("crash"));
    }
}

#[test]
fn arguments_add_to_the_file_and_have_the_last_word() {
    let run = run_with_file("--self-test=9 self-test", &["--self-test=1"]);
    assert_eq!(run.ids("crash").len(), 2);
}

#[test]
fn a_file_may_name_thousands_of_checks() {
    let listed = App::suite().run("console", &["--self-test=5000", "--list", "self-test/"]);
    let ids: Vec<_> =
        listed.text.lines().step_by(2).filter_map(|line| line.split('\t').next()).collect();
    assert_eq!(ids.len(), 2500);
    assert_eq!(run_with_file(ids.join("\n"), &["--self-test=5000"]).ids("crash"), ids);
}

#[test]
fn what_cannot_run_is_one_clear_line() {
    assert_refused(&App::suite().run("console", &["--slef-test"]), "\"--slef-test\"");
    assert_refused(&run_with_file("--self-test=many", &[]), "\"many\"");
    assert_refused(&run_with_file("no-such-check", &[]), "no-such-check");
    assert_refused(&run_with_file(b"0\x002\x000\x00", &[]), "byte-order mark");
    assert_refused(&run_with_file(vec![b' '; (4 << 20) + 1], &[]), "larger than 4 MiB");

    let app = App::suite();
    fs::create_dir(app.path("faultpad.args")).unwrap();
    assert_refused(&app.run("console", &[]), "cannot read /app0/faultpad.args");
}

#[test]
fn the_file_in_data_adds_to_the_applications_but_not_to_a_supervisors() {
    let app = App::suite();
    fs::write(app.path("faultpad.args"), "--self-test=9 self-test").unwrap();
    fs::write(app.path("data/faultpad.args"), "--self-test=2").unwrap();
    assert_eq!(app.run("console", &[]).ids("crash").len(), 3);
    assert_eq!(app.run("console", &["--self-test=1"]).ids("crash").len(), 2);

    fs::write(app.path("data/faultpad.args"), "--mistyped 050-time").unwrap();
    assert_refused(&app.run("console", &[]), "--mistyped");
    for mode in [&[][..], &["--in-process"]] {
        let mut command = faultpad();
        command.args(["run", "--self-test=1", "self-test", "--eboot"]).arg(app.path("eboot.bin"));
        command.args(mode).arg("--").arg(loader()).args(["--profile", "console", "--data"]);
        let report = printed(command.arg(app.path("data")), 0);
        assert_eq!(records(&report, "res").len(), 2);
    }
}
