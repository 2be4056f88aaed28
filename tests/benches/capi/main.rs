//! Times the C forms of the guard against a bare call and the classic `sigsetjmp` guard.

use std::process::Command;

use faultpad_tests::{build, workspace};

fn main() {
    let program = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for library in build(&["--release", "--package", "faultpad-capi"]) {
        let mut compile = Command::new("gcc");
        compile.current_dir(workspace()).args(["-O2", "-pthread", "-Iguard/capi/include"]);
        compile.arg("tests/benches/capi/timing.c").arg(&library).arg("-o").arg(&program);
        assert!(compile.status().unwrap().success());

        println!("{}", library.file_name().unwrap().display());
        let mut run = Command::new(&program);
        assert!(run.env("LD_LIBRARY_PATH", library.parent().unwrap()).status().unwrap().success());
    }
}
