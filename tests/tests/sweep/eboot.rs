//! The eboot's sweep, under the loader.

use faultpad_tests::eboot::App;
use faultpad_tests::{faultpad, loader, printed};

use crate::{SWEEP, assert_same_apart, assert_whole_sweep, cases};

/// Sweeps in one process, twice, and gives the report.
fn sweep(profile: &str) -> String {
    let app = App::suite();
    let run = app.run(profile, &SWEEP);
    run.assert_complete();
    assert_whole_sweep(&run.text);
    assert!(app.run(profile, &SWEEP).text == run.text);
    assert_same_apart(&run.text, |filter| app.run(profile, &["--sweep", filter]).text);
    run.text
}

const READ_ONLY_WRITE: &str = "bzero/to=read-only,size=1";

#[test]
fn the_console_model_survives_the_sweep() {
    let report = sweep("console");
    assert_eq!(cases(&report)[READ_ONLY_WRITE], ["crash", "0xb", "SIGSEGV writing to"]);
}

#[test]
fn the_shadps4_models_survive_it_and_let_a_read_only_page_be_written() {
    for profile in ["shadps4-main", "shadps4-0.18"] {
        assert_eq!(cases(&sweep(profile))[READ_ONLY_WRITE][0], "pass", "{profile}");
    }
}

#[test]
fn a_supervisor_needs_one_launch_for_it() {
    let app = App::suite();
    let mut command = faultpad();
    command.arg("run").args(SWEEP).arg("--eboot").arg(app.path("eboot.bin")).arg("--");
    command.arg(loader()).args(["--profile", "shadps4-main", "{}"]);
    assert_whole_sweep(&printed(&mut command, 0));
}

#[test]
fn a_stub_for_pipe_skips_the_cases_that_need_one() {
    let run = App::suite().run("hollow", &["--sweep", "/fstat/"]);
    run.assert_complete();
    let cases = cases(&run.text);
    let skip = ["skip", "", "the case needs a pipe, and pipe does not work"];
    assert_eq!(cases["fstat/file=closed,status=valid"], skip);
    assert_eq!(cases["fstat/file=-1,status=valid"], ["pass", "0x0", "returned 0"]);
}
