//! A C program with no libc, packed as an eboot and run under the loader.

#![cfg(target_arch = "x86_64")]

use faultpad_tests::eboot::{DELIVERIES, printed_under};
use faultpad_tests::{bounded, faultpad, printed};

use crate::{Output, both, compiler, installed, source, symbols};

const LIBRARY: &str = "lib/ps4/libfaultpad.a";

#[test]
fn the_library_needs_nothing_and_defines_only_its_own_names() {
    let prefix = installed();
    let library = prefix.join(LIBRARY);
    let (defined, undefined) = symbols(&library);
    assert_eq!(undefined, [""; 0]);
    assert!(defined.contains(&"faultpad_init_ps4".into()));
    assert!(defined.iter().all(|name| name.starts_with("faultpad_")), "{defined:?}");

    let sections = printed(bounded("readelf").args(["--sections", "--wide"]).arg(library), 0);
    for unwanted in [".tdata", ".tbss", ".init_array", ".fini_array", ".ctors"] {
        assert!(!sections.contains(&format!("] {unwanted}")), "{sections}");
    }
}

/// Builds `probe.c`, and gives what it prints with each way of delivering a signal.
fn probe(options: &str) -> [String; 3] {
    let prefix = installed();
    let mut compile = compiler(options);
    compile.args(["-fPIC", "-ffreestanding", "-fno-stack-protector", "-nostdlib", "-shared"]);
    let elf = Output::of(compile.arg(source("probe.c")).arg(prefix.join(LIBRARY)));
    let title = Output::of(faultpad().arg("pack").arg(&elf));
    DELIVERIES.map(|profile| printed_under(profile, &title.path))
}

fn catches_everything(options: &str, origin: &str) {
    for printed in probe(options) {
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
