//! No process and no scratch folder outlives a run, and the user's folder is as it was.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use faultpad_tests::bounded;

use super::{Bench, LOAD};
use crate::endings::SIGNALS;
use crate::run::Run;
use crate::session::{Session, Terminal, wait_for_text};

#[test]
fn an_emulator_that_lingers_after_the_end_is_stopped_with_its_helpers() {
    let bench = Bench::new("console");
    for script in [format!("sleep 200 & {LOAD}; sleep 200"), format!("sleep 200 & {LOAD}")] {
        let options = ["--timeout=200", "900-last", "-o", "report.txt"];
        assert!(Session::start(&mut bench.scripted(&options, &script)).end().success());
        bench.assert_no_scratch();
    }
}

#[test]
fn a_signal_ends_the_emulator_and_removes_the_scratch_folder() {
    for signal in SIGNALS {
        let bench = Bench::new("console").stalling();
        let script = format!("trap '' INT TERM HUP; sleep 200 & {LOAD}");
        let options = ["--timeout=200", "-o", "report.txt"];
        let session = Session::start(&mut bench.scripted(&options, &script));
        wait_for_text(&bench.path("report.txt"), "OBS|try|200-losses/stalls-on-request|");
        assert_eq!(fs::read_dir(bench.path("scratch space")).unwrap().count(), 1);
        session.signal(signal);
        assert_eq!(session.end().signal(), Some(signal));
        bench.assert_no_scratch();
        let report = fs::read_to_string(bench.path("report.txt")).unwrap();
        assert!(report.contains("OBS|res|100-first/passes|pass|"));
    }
}

#[test]
fn a_kill_while_the_application_is_copied_leaves_no_scratch_folder() {
    let bench = Bench::new("console");
    for file in 0..9000 {
        fs::write(bench.path(&format!("my app/assets/{file}")), "texture").unwrap();
    }
    let session = Session::start(&mut bench.scripted(&["-o", "report.txt"], "sleep 200"));
    crate::session::wait_until("the copy had begun", || {
        let mut scratch = fs::read_dir(bench.path("scratch space")).unwrap();
        scratch.any(|folder| folder.unwrap().path().join("0/app").exists())
    });
    session.signal(libc::SIGKILL);
    session.end();
    bench.assert_no_scratch();
}

#[test]
fn ctrl_c_on_a_terminal_shows_how_to_rerun_the_check() {
    let bench = Bench::new("console").stalling();
    let mut terminal = Terminal::start(bench.scripted(&["--timeout=200"], LOAD));
    terminal.press_ctrl_c_at("] 200-losses/stalls-on-request");
    let (status, screen) = terminal.end();
    assert_eq!(status.signal(), Some(libc::SIGINT));
    assert!(
        screen
            .contains("faultpad run --eboot 'my app/eboot.bin' 200-losses/stalls-on-request -- sh")
    );
    bench.assert_no_scratch();
}

#[test]
fn the_application_folder_is_left_unchanged() {
    let bench = Bench::new("console");
    fs::write(bench.path("my app/faultpad.args"), "--no-guard 100-first").unwrap();
    let contents = || {
        let listing = ["my app", "-printf", "%p %s %T@ %C@\n"];
        Run::of(bounded("find").current_dir(&bench.folder).args(listing)).exits(0).out
    };
    let before = contents();
    let run = bench.run_script(&[], &format!(r#"touch "${{1%/*}}/shader-cache"; {LOAD}"#));
    assert!(run.errors.contains("the command line replaces the folder's faultpad.args"));
    assert_eq!(run.verified().records("meta")[0][2], "8");
    assert_eq!(contents(), before);
}

#[test]
fn an_emulator_that_leaves_its_process_group_is_ended_too() {
    let is_alive = |bench: &Bench| {
        let process = fs::read_to_string(bench.path("process")).unwrap();
        fs::exists(format!("/proc/{}", process.trim())).unwrap()
    };
    let inner = format!("echo $$ > process; exec {LOAD}");
    for wrapper in ["timeout 600", "setsid --wait"] {
        let script = format!(r#"{wrapper} sh -c '{inner}' sh "$1"; true"#);
        let bench = Bench::new("console").stalling();
        bench.run_script(&["--in-process", "--timeout=0.5", "stalls"], &script).exits(1);
        assert!(!is_alive(&bench));

        let session =
            Session::start(&mut bench.scripted(&["--timeout=200", "-o", "report.txt"], &script));
        wait_for_text(&bench.path("report.txt"), "OBS|try|200-losses/stalls-on-request|");
        assert!(is_alive(&bench));
        session.signal(libc::SIGKILL);
        session.end();
        assert!(!is_alive(&bench));
    }
}

#[test]
fn the_scratch_folders_of_an_eboot_go_even_if_their_launch_dies() {
    let bench = Bench::new("console");
    for options in
        [&["--in-process", "leaves-files"][..], &["leaves-files"], &["leaves-files", "ends-the"]]
    {
        let run = bench.run(options).verified();
        assert_eq!(run.story()[0], "leaves-files: pass");
        assert!(fs::read_dir(bench.path("data")).unwrap().all(|it| it.unwrap().path().is_file()));
    }
}
