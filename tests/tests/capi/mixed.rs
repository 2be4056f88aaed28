//! A Rust program that links C code, set up as `docs/c.md` says.

use std::fs;
use std::path::Path;

use faultpad_tests::{bounded, printed, workspace};

use crate::built;

#[test]
fn c_and_rust_pads_nest_in_each_other() {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mixed");
    let manifest = format!(
        r#"[workspace]
        [package]
        name = "mixed"
        edition = "2024"
        build = {build:?}
        [[bin]]
        name = "mixed"
        path = {main:?}
        [dependencies]
        faultpad.path = {guard:?}
        faultpad-ffi.path = {ffi:?}"#,
        build = workspace().join("tests/tests/capi/mixed/build.rs"),
        main = workspace().join("tests/tests/capi/mixed/program.rs"),
        guard = workspace().join("guard"),
        ffi = workspace().join("guard/capi/ffi"),
    );
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(workspace().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

    // The C code is first compiled in, and then a shared library built against libfaultpad.so.
    for kind in ["static", "dylib"] {
        let mut cargo = bounded(env!("CARGO"));
        cargo.current_dir(&project).args(["run", "--quiet", "--offline", "--target-dir", "target"]);
        cargo
            .env("C_SOURCE", crate::source("mixed.c"))
            .env("C_KIND", kind)
            .env("C_LIBRARIES", built());
        assert_eq!(printed(cargo.env("LD_LIBRARY_PATH", built()), 0), "nested\n", "{kind}");
    }
}
