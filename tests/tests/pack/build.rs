//! `faultpad build`, on a crate with no dependencies.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use faultpad_tests::eboot::printed_under;
use faultpad_tests::{Command, bounded, faultpad, printed};
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, source};

const PACKAGE: &str = "[package]\nname = 'mini'\nedition = '2024'\n";
const NEEDS: &str = "needs a checkout of faultpad, or a probe crate";

fn write(folder: &Path, name: &str, contents: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn probe_crate(manifest_end: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let program = fs::read_to_string(source("probe.rs")).unwrap();
    write(folder.path(), "Cargo.toml", &format!("{PACKAGE}{manifest_end}"));
    write(folder.path(), "src/main.rs", &program);
    folder
}

fn build(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = faultpad();
    command.current_dir(folder).env_remove("CARGO_TARGET_DIR");
    command.args(["build", "--out", "out"]).args(arguments);
    command
}

#[test]
fn rust_alone_builds_a_probe() {
    let folder = probe_crate("");
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    printed(build(folder.path(), &["-p", "mini"]).env("PATH", toolchain), 0);
    assert_eq!(printed_under("console", &folder.path().join("out")), "right\n");
}

#[test]
fn a_build_script_gets_no_flags_for_its_c_compiler() {
    let folder = probe_crate("");
    let script = r#"fn main() { assert!(std::env::vars().all(|(_, value)| value != "-mavx2")) }"#;
    write(folder.path(), "build.rs", script);
    write(folder.path(), ".cargo/config.toml", "env.TARGET_CFLAGS = '-mavx2'");
    let flags = ["CFLAGS", "CXXFLAGS", "CFLAGS_x86_64_unknown_linux_gnu"];
    printed(build(folder.path(), &["-p", "mini"]).envs(flags.map(|name| (name, "-mavx2"))), 0);
}

#[test]
fn no_setting_brings_in_a_newer_instruction() {
    const NEWER: &str = "-Ctarget-feature=+avx2,+bmi2,+fma";
    let folder = probe_crate("[profile.release]\npanic = 'unwind'\nopt-level = 0\nlto = false\n");
    let folder = folder.path();
    let wrapper = folder.join("wrapper");
    write(folder, "wrapper", &format!("#!/bin/sh\nexec \"$@\" {NEWER}\n"));
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let configuration = format!(
        "build.rustflags = ['{NEWER}']
        build.rustc-wrapper = './wrapper'
        build.target = 'aarch64-unknown-linux-gnu'
        target.x86_64-unknown-linux-gnu = {{ rustflags = ['{NEWER}'], linker = 'false' }}
        profile.release.overflow-checks = true"
    );
    write(folder, ".cargo/config.toml", &configuration);
    let flags = [
        "RUSTFLAGS",
        "CARGO_ENCODED_RUSTFLAGS",
        "CARGO_BUILD_RUSTFLAGS",
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUSTFLAGS",
    ];
    let mut command = build(folder, &["--manifest-path", "Cargo.toml"]);
    command.envs(flags.map(|name| (name, NEWER)));
    printed(command.env("RUSTC_WORKSPACE_WRAPPER", wrapper), 0);
    assert_eq!(printed_under("console", &folder.join("out")), "right\n");

    let has_newer = |file: &str| {
        let code = printed(bounded("objdump").arg("-d").arg(folder.join(file)), 0);
        code.contains("%ymm") || code.contains("shrx")
    };
    assert!(!has_newer("target/eboot/x86_64-unknown-linux-gnu/release/mini"));

    // Cargo refuses a profile's own flags, which only this variable would have let through.
    command.env("CARGO_UNSTABLE_PROFILE_RUSTFLAGS", "true");
    command.env("CARGO_PROFILE_RELEASE_RUSTFLAGS", NEWER);
    assert_refused(command.env("RUSTC_BOOTSTRAP", "1"), "profile-rustflags");

    // The same source does use them when it may.
    let mut rustc = bounded("rustc");
    rustc.args(["src/main.rs", "--edition=2024", "--emit=obj", "-O", NEWER]);
    printed(rustc.args(["--cfg=faultpad_eboot", "-Cpanic=abort"]).current_dir(folder), 0);
    assert!(has_newer("main.o"));
}

#[test]
fn the_probe_is_found_from_its_own_folder_or_its_workspace() {
    let folder = probe_crate("[dependencies]\nfaultpad-ps4.path = 'backend'\n[workspace]\n");
    let folder = folder.path();
    write(folder, "backend/Cargo.toml", &PACKAGE.replace("mini", "faultpad-ps4"));
    write(folder, "backend/src/lib.rs", "#![no_std]");
    for start in ["src", "backend"].map(|name| folder.join(name)) {
        printed(&mut build(&start, &[]), 0);
        assert_eq!(printed_under("console", &start.join("out")), "right\n");
    }
    assert_refused(&mut build(folder, &["-p", "faultpad-ps4"]), "has 0 programs");
    assert_refused(&mut build(folder, &["-p", "other"]), "no package \"other\"");
}

#[test]
fn without_a_probe_or_cargo_it_says_what_it_needs() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    assert_refused(&mut build(folder, &[]), NEEDS);
    assert_refused(build(folder, &[]).env_remove("CARGO").env("PATH", folder), "needs Rust");

    write(folder, "Cargo.toml", PACKAGE);
    write(folder, "src/main.rs", "fn main() {}");
    assert_refused(&mut build(folder, &[]), NEEDS);
    assert_refused(&mut build(folder, &["-p", "mini"]), "A probe is a no_std, no_main program");
    assert!(!folder.join("out").exists());
}
