//! A C program with no libc, packed as an eboot and run under the loader.

#![cfg(target_arch = "x86_64")]

use faultpad_tests::{bounded, faultpad, program};

use crate::{Output, both, compiler, installed, source, stdout, symbols};

const LIBRARY: &str = "lib/ps4/libfaultpad.a";

#[test]
fn the_library_needs_nothing_and_defines_only_its_own_names() {
    let prefix = installed();
    let library = prefix.path().join(LIBRARY);
    let (defined, undefined) = symbols(&library);
    assert_eq!(undefined, [""; 0]);
    assert!(defined.contains(&"faultpad_init_ps4".into()));
    assert!(defined.iter().all(|name| name.starts_with("faultpad_")), "{defined:?}");

    let sections = stdout(bounded("readelf").args(["--sections", "--wide"]).arg(library));
    for unwanted in [".tdata", ".tbss", ".init_array", ".fini_array", ".ctors"] {
        assert!(!sections.contains(&format!("] {unwanted}")), "{sections}");
    }
}

/// Builds `probe.c`, and gives what it prints under each profile.
fn probe_under<const N: usize>(options: &str, profiles: [&str; N]) -> [String; N] {
    let prefix = installed();
    let mut compile = compiler(options);
    compile.args(["-fPIC", "-ffreestanding", "-fno-stack-protector", "-nostdlib", "-shared"]);
    let elf = Output::of(compile.arg(source("probe.c")).arg(prefix.path().join(LIBRARY)));
    let title = Output::of(faultpad().arg("pack").arg(&elf));
    profiles.map(|profile| {
        let mut loader = bounded(program("faultpad-loader"));
        stdout(loader.args(["--profile", profile]).arg(title.path.join("eboot.bin")))
    })
}

fn catches_everything(options: &str, origin: &str) {
    for printed in probe_under(options, ["console", "shadps4-main", "shadps4-0.18"]) {
        for expected in [
            "before init: 00",
            &format!("sigaction={origin}"),
            "available: 01",
            "clean: 00",
            "in libkernel: 11",
            "inner: 11",
            "outer: 04",
            "in a row: 90",
            "worker: 11",
            "strays: 01",
            " 0x18 at pc 0x",
        ] {
            assert!(printed.contains(expected), "no `{expected}` in:\n{printed}");
        }
    }
}

#[test]
fn a_probe_with_obscene_names_catches_its_faults() {
    both("gcc -O0", "clang -O2").for_each(|compiler| catches_everything(compiler, "import"));
}

#[test]
fn a_probe_may_bring_only_a_lookup() {
    catches_everything("gcc -O2 -DBY_LOOKUP", "dlsym");
}
