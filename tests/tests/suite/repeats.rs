//! A run leaves nothing behind, and the next one says the same.

use std::path::Path;

use faultpad_tests::eboot::App;
use faultpad_tests::{bounded, faultpad, preloadable, printed, program};
use tempfile::TempDir;

use crate::{CONSOLE, HOST, verdicts};

#[track_caller]
pub fn assert_no_scratch_folder(parent: &Path) {
    let names = parent.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    // An eboot keeps its reports there.
    let left: Vec<_> = names.filter(|name| !name.to_string_lossy().ends_with(".txt")).collect();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn the_host_says_the_same_again_and_leaves_no_file() {
    let [temporary, current] = [(); 2].map(|()| TempDir::new().unwrap());
    let mut command = faultpad();
    command.args(["run", "--in-process"]).env("TMPDIR", temporary.path()).current_dir(&current);
    assert_eq!(verdicts(&printed(&mut command, 0)), verdicts(&HOST));
    assert_no_scratch_folder(temporary.path());
    assert_no_scratch_folder(current.path());
}

#[test]
fn a_check_that_is_lost_leaves_no_file() {
    let [temporary, libraries] = [(); 2].map(|()| TempDir::new().unwrap());
    let source = "void _exit(int); int rename(const char *a, const char *b) { _exit(3); }";
    let library = preloadable(source, libraries.path().join("exits.so"));
    let mut command = faultpad();
    command.args(["run", "041-directory/rename"]).env("TMPDIR", temporary.path());
    assert!(printed(command.env("LD_PRELOAD", library), 1).contains("OBS|lost|041-directory/"));
    assert_no_scratch_folder(temporary.path());
}

#[test]
fn the_console_says_the_same_again_and_leaves_no_file() {
    let app = App::suite();
    assert_eq!(verdicts(&app.run("console", &[]).text), verdicts(&CONSOLE));
    assert_no_scratch_folder(&app.path("data"));
}

#[test]
fn checks_close_their_descriptors() {
    let mut command = bounded("sh");
    command.args(["-c", r#"ulimit -n 64 && exec "$0" run --in-process"#]);
    assert_eq!(verdicts(&printed(command.arg(program("faultpad-cli")), 0)), verdicts(&HOST));
}

#[test]
fn with_no_scratch_folder_the_file_checks_are_skipped_and_say_why() {
    let folder = TempDir::new().unwrap();
    let missing = folder.path().join("missing");
    let report =
        printed(faultpad().args(["run", "000-boot/", "040-file/"]).env("TMPDIR", &missing), 0);
    let files: Vec<_> = verdicts(&report)
        .into_iter()
        .filter(|it| it.id.starts_with("040") && !it.id.ends_with("an-unopened-file"))
        .collect();
    let reason = format!("no folder in {missing:?}: ENOENT");
    assert!(!files.is_empty());
    assert!(files.iter().all(|it| (it.status, it.detail) == ("skip", &reason)), "{files:#?}");
}

#[test]
fn a_crash_names_its_module_in_a_run_that_calls_no_platform_function() {
    let report = printed(faultpad().args(["run", "--self-test", "fault-guard-self-test"]), 0);
    let [verdict] = verdicts(&report).try_into().unwrap();
    assert!(verdict.detail.starts_with("SIGSEGV reading 0x0 in faultpad+0x"), "{verdict:?}");
}
