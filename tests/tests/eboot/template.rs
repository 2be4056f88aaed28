//! A user's own probe, made outside the workspace as `docs/ps4.md` says.

use std::fs;
use std::path::Path;

use faultpad_tests::eboot::{App, DELIVERIES, build, builder};
use faultpad_tests::{checked_in, examples, workspace};

#[test]
fn the_probe_in_the_manual_builds_from_the_template_and_runs() {
    let manifest = checked_in("suite/eboot/Cargo.toml")
        .replace("faultpad-eboot", "my-probe")
        .replace("../..", workspace().to_str().unwrap());
    let source = &examples("docs/ps4.md", "rust")[0];

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("src/main.rs"), source).unwrap();
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.path().join("Cargo.lock"), checked_in("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("my-probe");
    let eboot =
        build(builder(folder.path()).args(["-p", "my-probe"]).env("CARGO_TARGET_DIR", target));

    for profile in DELIVERIES {
        let run = App::new(&eboot).run(profile, &[]);
        assert_eq!(run.record("build")[0], "my-probe");
        assert_eq!(run.ids("crash"), ["010-mine/strlen-of-null"]);
        assert_eq!(run.ids("fail"), ["010-mine/a-panic-is-a-fail"]);
        assert_eq!(run.ids("pass"), ["010-mine/tsc-has-a-frequency"]);
        run.assert_complete();
    }
}
