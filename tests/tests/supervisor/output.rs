//! Where the report goes: files, pipes and terminals.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use faultpad_tests::{bounded, records};
use tempfile::TempDir;

use crate::run::{Run, built_in, example, hazards, text};
use crate::session::{Session, Terminal, wait_for_text};

const MODES: [&str; 2] = ["--timeout=100", "--in-process"];

#[test]
fn the_list_is_what_would_run() {
    let list = hazards(&["--list", "900-last/passes"]).exits(0).out;
    let ids: Vec<_> = list.lines().map(|line| line.split('\t').next().unwrap()).collect();
    assert_eq!(ids, ["100-first/passes", "900-last/passes"]);

    let selection = ["--self-test=2", "000-boot"];
    let list = built_in(&[&["--list"], &selection[..]].concat()).exits(0).out;
    let listed: Vec<_> = list.lines().map(|line| line.split('\t').collect::<Vec<_>>()).collect();
    let run = built_in(&selection);
    let ran = run.records("res");
    assert!(listed.iter().map(|it| [it[0], it[2]]).eq(ran.iter().map(|it| [it[0], it[4]])));
}

#[test]
fn an_output_file_has_each_record_while_the_run_goes_on() {
    for mode in MODES {
        let folder = TempDir::new().unwrap();
        let report = folder.path().join("report.txt");
        fs::write(&report, "an older, longer report\n".repeat(100)).unwrap();
        let mut command = Command::new(example("hazards"));
        command.args([mode, "100-first", "blocks-in-read", "-o", text(&report)]);
        let session = Session::start(&mut command);
        wait_for_text(&report, "OBS|try|200-losses/blocks-in-read|");
        let so_far = fs::read_to_string(&report).unwrap();
        assert!(so_far.contains("OBS|res|100-first/passes|pass|") && !so_far.contains("older"));
        session.signal(libc::SIGTERM);
        assert_eq!(session.end().signal(), Some(libc::SIGTERM));
    }
}

#[test]
fn a_dash_is_standard_output() {
    let folder = TempDir::new().unwrap();
    let mut command = bounded(example("hazards"));
    Run::of(command.current_dir(&folder).args(["100-first", "-o", "-"])).exits(0).verified();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_full_disk_or_a_missing_folder_gives_2_and_the_cause() {
    for mode in MODES {
        built_in(&[mode, "-o", "/dev/full"]).refuses("cannot write the report: No space left");
        built_in(&[mode, "-o", "/no/such/folder"]).refuses("/no/such/folder: No such file");
    }
}

fn many_checks(mode: &str, out: impl Into<Stdio>) -> Session {
    let mut command = Command::new(example("many_checks"));
    Session::start(command.arg(mode).env("CHECKS", "8000").stdout(out).stderr(Stdio::piped()))
}

fn status_and_errors(mut session: Session) -> (Option<i32>, String) {
    let errors = session.0.stderr.take().unwrap();
    (session.end().code(), io::read_to_string(errors).unwrap())
}

#[test]
fn a_pipe_that_closes_ends_a_run_with_2_and_a_list_quietly() {
    for mode in ["--timeout=100", "--in-process", "--list"] {
        let (mut reader, writer) = io::pipe().unwrap();
        let session = many_checks(mode, writer);
        reader.read_exact(&mut [0; 100]).unwrap();
        drop(reader);
        let (status, errors) = status_and_errors(session);
        if mode == "--list" {
            assert_eq!((status, &*errors), (Some(0), ""));
        } else {
            assert_eq!(status, Some(2));
            assert!(errors.contains("cannot write the report: Broken pipe"), "{errors}");
        }
    }
}

#[test]
fn a_list_on_a_full_disk_gives_2() {
    let (status, errors) =
        status_and_errors(many_checks("--list", File::create("/dev/full").unwrap()));
    assert_eq!(status, Some(2));
    assert!(errors.contains("No space left"), "{errors}");
}

#[test]
fn a_reader_that_pauses_past_the_timeout_costs_no_check() {
    for is_blocking in [true, false] {
        let (reader, writer) = UnixStream::pair().unwrap();
        writer.set_nonblocking(!is_blocking).unwrap();
        reader.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let session = many_checks(crate::run::SHORT, std::os::fd::OwnedFd::from(writer));
        std::thread::sleep(Duration::from_secs(3));
        let report = io::read_to_string(reader).unwrap();
        assert_eq!(records(&report, "tally"), [["7920", "0", "0", "0", "80"]]);
        assert!(records(&report, "retry").is_empty());
        assert_eq!(session.end().code(), Some(1));
    }
}

fn on_a_terminal(arguments: &[&str]) -> Terminal {
    let mut command = Command::new(example("hazards"));
    command.args(arguments);
    Terminal::start(command)
}

#[test]
fn a_terminal_gets_the_view_and_the_file_gets_the_records() {
    let folder = TempDir::new().unwrap();
    let report = folder.path().join("report.txt");
    for mode in MODES {
        let (status, screen) = on_a_terminal(&[mode, "honest/", "-o", text(&report)]).end();
        assert_eq!(status.code(), Some(1));
        assert!(!screen.contains("OBS|") && screen.contains("\x1b["), "it is text, in colour");
        assert!(screen.contains("SIGSEGV") && screen.contains("two and two"));
        let program = example("hazards");
        // A path with a space in it is quoted.
        let rerun = |quote| format!("{quote}{}{quote} 300-damage/honest/culprit", text(&program));
        assert!(screen.contains(&rerun("")) || screen.contains(&rerun("'")));
        Run { out: String::new(), errors: screen, status }.with_report(&report).verified();
    }
}

#[test]
fn a_terminal_shows_the_running_check_and_sums_up_after_ctrl_c() {
    let mut terminal = on_a_terminal(&["--timeout=100", "100-first", "blocks-in-read"]);
    terminal.press_ctrl_c_at("[2/2] 200-losses/blocks-in-read");
    let (status, screen) = terminal.end();
    assert_eq!(status.signal(), Some(libc::SIGINT));
    assert!(screen.split_once("^C").unwrap().1.contains("rerun:"));
}

#[test]
fn a_terminal_gets_the_records_if_they_are_asked_for() {
    let (status, screen) = on_a_terminal(&["100-first", "-o", "-"]).end();
    assert!(status.success() && screen.lines().all(|line| line.starts_with("OBS|")));
    assert!(screen.ends_with("OBS|end|host\r\n"));
}
