//! The commands and files of `docs/running.md`, as they stand there.

use std::fs;
use std::path::Path;

use faultpad_tests::{BUILD_LIMIT, bounded, checked_in, examples, loader, program, workspace};
use tempfile::TempDir;

use crate::run::{Run, text};

const PAGE: &str = "docs/running.md";
const CHECKOUT: &str = "/path/to/faultpad";

/// Runs a script in a folder whose `bin` comes first on the path, with `faultpad` behind it.
fn shell(folder: &Path, script: &str, variables: &[(&str, &str)]) -> Run {
    let (own, command) = (folder.join("bin"), program("faultpad-cli"));
    let inherited = std::env::var("PATH").unwrap();
    let path = [text(&own), text(command.parent().unwrap()), &inherited].join(":");
    let mut shell = bounded("sh");
    shell
        .current_dir(folder)
        .env("PATH", path)
        .env("CHECKOUT", workspace())
        .envs(variables.iter().copied());
    Run::of(shell.args(["-ec", script]).timeout(BUILD_LIMIT))
}

#[test]
fn the_first_commands_succeed() {
    let folder = TempDir::new().unwrap();
    let run = shell(folder.path(), &examples(PAGE, "sh")[0], &[]).exits(0);
    assert!(run.out.contains("fault-guard-self-test|crash|") && run.errors.contains("unchanged"));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_gate_passes_the_same_emulator_and_stops_a_worse_one() {
    let [_, first_baseline, gate] = &examples(PAGE, "sh")[..] else { panic!() };
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("bin")).unwrap();
    // Another process writes it: a file that a thread here has open for writing may not be run.
    let stand_in = r#"printf '%s\n' '#!/bin/sh' 'exec "$LOADER" --profile "$PROFILE" "$1"' > bin/shadps4
        chmod +x bin/shadps4"#;
    let loader = loader();
    let under = |profile, script: &str| {
        shell(folder.path(), script, &[("LOADER", text(&loader)), ("PROFILE", profile)])
    };
    under("", stand_in).exits(0);
    let own_probe = first_baseline.replace("suite/eboot", "tests/hazards");
    under("shadps4-main", &own_probe.replace(CHECKOUT, r#""$CHECKOUT""#)).exits(0);
    under("shadps4-main", gate).exits(0);
    assert!(under("no-signals", gate).exits(1).out.contains("300-damage/culprit"));
    assert!(fs::read_to_string(folder.path().join("junit.xml")).unwrap().contains("<error"));
}

#[test]
fn the_suite_of_your_own_builds_from_an_empty_folder() {
    let page = checked_in(PAGE);
    let folder = TempDir::new().unwrap();
    // A file is a block below a line that holds only its name.
    for (start, _) in page.match_indices("`\n\n```") {
        let name = page[..start].rsplit_once("\n`").unwrap().1;
        let block = page[start..].split("```").nth(1).unwrap().split_once('\n').unwrap().1;
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, block.replace(CHECKOUT, text(workspace()))).unwrap();
    }
    fs::copy(workspace().join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("own-suite");
    let variables = [("CARGO_TARGET_DIR", text(&target)), ("CARGO_PROFILE_DEV_DEBUG", "false")];
    let cargo = |words| shell(folder.path(), &format!("'{}' {words}", env!("CARGO")), &variables);

    let run = cargo("run").exits(1).verified();
    assert_eq!(run.story(), ["no-equals-sign: crash 0xb", "number: pass"]);
    let shown = examples(PAGE, "text").remove(0);
    assert!(cargo("test").exits(101).out.contains(shown.split_once(" reading").unwrap().0));
}
