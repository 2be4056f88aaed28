//! A check is not failed for what another function lacks, or for what the platform forbids.

use faultpad_tests::eboot::App;
use faultpad_tests::{faultpad, preloadable, printed};
use tempfile::TempDir;

use crate::{tried, verdicts};

/// Functions that shadPS4 leaves as stubs, and that checks of other functions call.
#[test]
fn a_hollow_helper_fails_only_its_own_checks() {
    for helper in ["malloc", "mktime", "dup", "pipe"] {
        let run = App::suite().run_with(&["--profile", "console", "--hollow", helper], &[]);
        let failed = run.ids("fail");
        assert!(!failed.is_empty(), "{helper}");
        let blamed =
            tried(&run.text).filter(|(id, function)| failed.contains(id) && *function != helper);
        assert_eq!(Vec::from_iter(blamed), [], "with a hollow {helper}");
    }
}

#[test]
fn a_process_that_may_not_copy_descriptors_skips_those_checks() {
    let folder = TempDir::new().unwrap();
    let library =
        preloadable(include_str!("forbidden_dup.c"), folder.path().join("libforbidden_dup.so"));
    let report = printed(faultpad().args(["run", "042-descriptor/"]).env("LD_PRELOAD", library), 0);
    let skipped = verdicts(&report).into_iter().filter(|it| it.status == "skip");
    let needs = "needs 042-descriptor/dup-shares-the-offset, which did not pass";
    let [dup, dup2] = ["this process may not call dup", "this process may not call dup2"];
    assert_eq!(
        Vec::from_iter(skipped.map(|it| it.detail)),
        [dup, dup, dup2, needs, needs, dup2, needs]
    );
}
