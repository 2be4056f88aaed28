//! The expected results in `data/`, as gates.

use faultpad_tests::eboot::App;
use faultpad_tests::{Command, checked_in, faultpad, loader, printed, workspace};

use crate::{CONSOLE, HOST, verdicts};

const HOST_BASELINE: &str = "data/host.report";
const CONSOLE_BASELINE: &str = "data/console.report";
const STALE: &str = "is stale: data/README.md says how to make it again";

fn in_the_checkout() -> Command {
    let mut command = faultpad();
    command.current_dir(workspace());
    command
}

#[test]
fn the_baselines_are_well_formed_and_hold_no_failure() {
    for baseline in [HOST_BASELINE, CONSOLE_BASELINE] {
        in_the_checkout().args(["verify", baseline]).assert().success();
        for verdict in verdicts(&checked_in(baseline)) {
            assert!(
                ["pass", "partial", "skip"].contains(&verdict.status),
                "{baseline}: {verdict:?}"
            );
        }
    }
}

#[test]
fn nothing_is_worse_than_its_baseline() {
    for (baseline, report) in [(HOST_BASELINE, &HOST), (CONSOLE_BASELINE, &CONSOLE)] {
        let mut diff = in_the_checkout();
        diff.args(["diff", baseline, "-"]).write_stdin(report.as_str()).assert().success();
    }
}

/// `diff` lets a new check that passes or skips through, so one that a baseline lacks would never be gated.
#[test]
fn the_baselines_have_every_check() {
    for (baseline, report) in [(HOST_BASELINE, &HOST), (CONSOLE_BASELINE, &CONSOLE)] {
        let checks = |report| verdicts(report).into_iter().map(|it| (it.id, it.provenance));
        let expected = checked_in(baseline);
        let difference = checks(report).zip(checks(&expected)).find(|(ran, kept)| ran != kept);
        assert_eq!(difference, None, "{baseline} {STALE}");
        assert_eq!(checks(report).count(), checks(&expected).count(), "{baseline} {STALE}");
    }
}

#[test]
fn a_run_is_gated_on_its_baseline() {
    printed(in_the_checkout().args(["run", "--baseline", HOST_BASELINE]), 0);

    let app = App::suite();
    for (plant, status) in [(&[][..], 0), (&["--plant", "append-ignored"], 1)] {
        let mut run = in_the_checkout();
        run.args(["run", "--baseline", CONSOLE_BASELINE, "--eboot"]).arg(app.path("eboot.bin"));
        run.arg("--").arg(loader()).args(["--profile", "console"]).args(plant);
        run.assert().code(status);
    }
}
