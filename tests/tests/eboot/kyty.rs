//! The unchanged eboot on a young emulator, as the loader's `kyty` profile models one.

use std::fs;

use faultpad_tests::eboot::App;
use faultpad_tests::{assert_ended, faultpad, loader, printed, records};

#[test]
fn the_suite_completes_and_only_what_kyty_cannot_do_is_lost() {
    let app = App::suite();
    let mut command = faultpad();
    command.arg("run").arg("--eboot").arg(app.path("eboot.bin")).arg("--").arg(loader());
    let report = printed(command.args(["--profile", "kyty"]), 1);
    assert_ended(&report);
    assert_eq!(records(&report, "guard")[0][0], "off");
    assert!(records(&report, "res").iter().filter(|res| res[1] == "pass").count() > 50);
    // Any other status would come from a call through an unbound import.
    let losses = records(&report, "lost");
    assert!(!losses.is_empty() && losses.iter().all(|lost| lost[1..3] == ["exit", "0x41"]));
}

#[test]
fn options_come_from_the_file_and_a_missing_function_is_a_skip() {
    let app = App::suite();
    fs::write(app.path("faultpad.args"), "strlen memset").unwrap();
    let run = app.run("kyty", &[]);
    run.assert_complete();
    let results = run.records("res");
    assert!(results.iter().any(|res| res[1] == "skip" && res[3] == "strlen is not callable"));
    assert!(run.called("_write", "import") && run.called("sceKernelMapFlexibleMemory", "import"));
    assert!(!run.called("sceKernelMprotect", "import"));
    assert!(!app.path(crate::REPORT).exists());
}
