//! However the supervisor ends, it leaves its report and nothing else.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use tempfile::TempDir;

use crate::run::{SHORT, example, text};
use crate::session::{Session, wait_for_text};

pub const SIGNALS: [libc::c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL];

#[test]
fn a_signal_ends_the_check_and_the_process_that_it_started() {
    for signal in SIGNALS {
        let folder = TempDir::new().unwrap();
        let [report, errors, baseline] =
            ["report", "errors", "known"].map(|it| folder.path().join(it));
        fs::write(&baseline, "OBS|res|100-first/passes|pass||\nOBS|end|host\n").unwrap();
        // The loss and the baseline bring in every helper process that a run can have.
        let session = Session::start(
            Command::new(example("hazards"))
                .args(["--timeout=100", "--nocapture", "100-first", "exits", "starts-a-process"])
                .args(["--baseline", text(&baseline)])
                .stdout(File::create(&report).unwrap())
                .stderr(File::create(&errors).unwrap()),
        );
        wait_for_text(&errors, "started a process");
        wait_for_text(&report, "OBS|try|200-losses/starts-a-process-and-hangs|");
        assert!(session.members().len() >= 3);
        session.signal(signal);
        assert_eq!(session.end().signal(), Some(signal));
        let report = fs::read_to_string(report).unwrap();
        assert!(report.contains("OBS|lost|200-losses/exits|") && report.ends_with('\n'));
        assert!(!report.contains("OBS|end|"));
    }
}

#[test]
fn a_timeout_ends_the_process_that_the_check_started() {
    let mut command = Command::new(example("hazards"));
    let session = Session::start(command.args([SHORT, "starts-a-process", "-o", "/dev/null"]));
    assert_eq!(session.end().code(), Some(1));
}

#[test]
fn a_supervisor_whose_output_is_blocked_still_obeys_a_signal() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let session = Session::start(Command::new(example("many_checks")).stdout(writer));
    std::io::Read::read_exact(&mut reader, &mut [0]).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    session.signal(libc::SIGTERM);
    assert_eq!(session.end().signal(), Some(libc::SIGTERM));
}
