//! Where the eboot's report goes, and what the owner of a console is told.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Command;

use faultpad_tests::eboot::App;
use faultpad_tests::{assert_ended, loader};

use crate::{PREVIOUS, REPORT};

const QUICK: &str = "000-boot/";

#[test]
fn the_file_holds_what_was_printed_even_after_a_crash_of_the_system() {
    for words in [&["--self-test", QUICK][..], &["--self-test", "--no-guard", QUICK]] {
        let app = App::suite();
        let run = app.run_with(&["--profile", "console", "--lose-unsynced"], words);
        assert!(run.text.contains("OBS|try|000-boot/fault-guard-self-test|"));
        assert_eq!(app.read(REPORT), run.text);
    }
}

#[test]
fn download0_serves_where_data_cannot_be_written_and_neither_is_needed() {
    let app = App::suite();
    fs::create_dir(app.path(REPORT)).unwrap();
    let run = app.run("console", &[QUICK]);
    run.assert_complete();
    assert!(run.notifications().iter().all(|text| text.contains("no report file")));

    fs::create_dir(app.path("download")).unwrap();
    let run = app.run_with(&["--profile", "console", "--download", "download"], &[QUICK]);
    run.assert_complete();
    assert_eq!(app.read("download/faultpad-report.txt"), run.text);
    assert!(run.notifications()[1].ends_with("/download0/faultpad-report.txt"));
}

#[test]
fn a_new_run_keeps_the_report_before_it() {
    let app = App::suite();
    let [_, second, third] = ["--self-test=1", "--self-test=2", "--self-test=3"]
        .map(|option| app.run("console", &[option, QUICK]).text);
    assert_eq!([app.read(PREVIOUS), app.read(REPORT)], [&*second, &*third]);

    // A start that dies at once has nothing to keep.
    fs::write(app.path(REPORT), "OBS|meta|1|1|1\nOBS|bu").unwrap();
    app.run("console", &[QUICK]).assert_complete();
    assert_eq!(app.read(PREVIOUS), second);
}

#[test]
fn a_report_that_cannot_be_copied_is_not_replaced() {
    let app = App::suite();
    let first = app.run("console", &[QUICK]).text;
    fs::create_dir(app.path(PREVIOUS)).unwrap();
    app.run("console", &["--self-test", QUICK]).assert_complete();
    assert_eq!(app.read(REPORT), first);
}

#[test]
fn a_mistake_a_list_and_a_supervisor_leave_the_report_alone() {
    let app = App::suite();
    let first = app.run("console", &[QUICK]).text;
    for words in [&["--slef-test"][..], &["no-such-check"], &["--launch=a", "--self-test", QUICK]] {
        app.run("console", words);
    }
    let list = app.run("console", &["--list", QUICK]).text;
    assert!(list.starts_with(QUICK));
    assert_eq!(app.read("data/faultpad-list.txt"), list);
    assert_eq!(app.read(REPORT), first);
    assert!(!app.path(PREVIOUS).exists());
}

#[test]
fn notifications_give_the_start_the_tally_and_any_mistake() {
    let app = App::suite();
    let run = app.run("console", &["--self-test=2", "self-test"]);
    let [start, end] = run.notifications()[..] else { panic!("wanted two notifications") };
    assert!(start.starts_with("faultpad: running 3 checks"), "{start}");
    assert!(end.contains("0 pass, 0 partial, 0 fail, 0 skip, 3 crash, 0 lost"), "{end}");
    assert!(end.ends_with("/data/faultpad-report.txt"), "{end}");

    let run = app.run("console", &["--slef-test"]);
    assert_eq!(run.notifications(), [run.text.trim_end()]);
    assert!(app.run("console", &["--launch=a", QUICK]).notifications().is_empty());
}

#[test]
fn a_standard_output_that_nobody_reads_does_not_stall_the_run() {
    let (_unread, mut full) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 4096]).is_ok() {}
    full.set_nonblocking(false).unwrap();

    let app = App::suite();
    let mut command = Command::new("timeout");
    command.arg("120").arg(loader()).current_dir(app.path(""));
    command.args(["--profile", "console", "--data", "data", "eboot.bin", QUICK]);
    let output = command.stdout(std::os::fd::OwnedFd::from(full)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_ended(&app.read(REPORT));
}
