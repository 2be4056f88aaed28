//! Freestanding C, linked in each usual way.

use std::fs;
use std::path::{Path, PathBuf};

use faultpad_tests::eboot::printed_under;
use faultpad_tests::{Command, bounded, faultpad, printed};
use tempfile::tempdir;

use crate::{assert_refused, source};

const EXPECTED: &str = "call\npointer in data\nsecond pointer\naddend\nslot\nexplicit\nSDK version\nzeroed data in place\n";
const SHARED: &str = "-fPIC -shared -nostdlib";

/// Makes `probe.elf` in `folder`. `-fuse-ld=lld` finds the lld that comes with Rust.
fn link(folder: &Path, source: &Path, flags: &str) {
    let libraries = printed(bounded("rustc").args(["--print", "target-libdir"]), 0);
    let mut gcc = bounded("gcc");
    gcc.args(["-O2", "-ffreestanding", "-fno-stack-protector", "-B"])
        .arg(PathBuf::from(libraries.trim()).join("../bin/gcc-ld"))
        .arg(source)
        .args(flags.split(' '))
        .args(["-o", "probe.elf"]);
    printed(gcc.current_dir(folder), 0);
}

fn pack(folder: &Path) -> Command {
    let mut command = faultpad();
    command.current_dir(folder).args([
        "pack",
        "probe.elf",
        "--out",
        "out",
        "--sdk-version",
        "5500000",
    ]);
    command
}

#[test]
fn what_each_linker_makes_runs() {
    let shared = [
        "-fuse-ld=bfd",
        "-fno-plt",
        "-s -Wl,-z,now,-z,noseparate-code",
        "-fcf-protection -Wl,-z,norelro",
        "-Wl,-Bsymbolic,-z,pack-relative-relocs",
        "-Wl,-z,max-page-size=0x200000",
        "-fuse-ld=lld",
        "-fuse-ld=lld -fno-plt -Wl,--image-base=0x400000",
        "-fuse-ld=lld -Wl,-Bsymbolic,--pack-dyn-relocs=relr",
        // No gap is left for the process parameters.
        "-fuse-ld=lld -Wl,-z,separate-loadable-segments",
    ];
    let executables = [
        "-fPIE -pie -nostdlib -Wl,--unresolved-symbols=ignore-all,-E",
        "-fPIE -pie -nostdlib -fuse-ld=lld -Wl,-z,undefs,-z,dynamic-undefined-weak",
    ];
    let shared = shared.map(|flags| format!("{SHARED} {flags}"));
    for flags in shared.iter().map(String::as_str).chain(executables) {
        println!("linking with {flags}");
        let folder = tempdir().unwrap();
        link(folder.path(), &source("probe.c"), flags);
        printed(&mut pack(folder.path()), 0);
        assert_eq!(printed_under("console", &folder.path().join("out")), EXPECTED);
    }
}

#[test]
fn what_could_not_load_is_refused_and_the_earlier_eboot_stays() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    link(folder, &source("probe.c"), SHARED);
    printed(&mut pack(folder), 0);
    let earlier = fs::read(folder.join("out/eboot.bin")).unwrap();

    let start = |declarations: &str, body: &str| {
        format!("void _exit(int); {declarations} void _start(void) {{ {body} _exit(0); }}")
    };
    let plain = start("", "");
    let chosen = "static void *choose(void) { return _exit; } static void f(void) __attribute__((ifunc(\"choose\")));";
    let ignoring = "-fPIE -pie -nostdlib -Wl,--unresolved-symbols=ignore-all";
    let cases = [
        (start("__thread int n;", "n++;"), SHARED, "thread-local storage"),
        (start("void helper(void);", "helper();"), SHARED, "no library is known for \"helper\""),
        (start(chosen, "f();"), SHARED, "remove ifunc"),
        (start("char big[1] __attribute__((aligned(1 << 15)));", ""), SHARED, "alignment above"),
        (start("", "__asm__(\".quad _start\");"), SHARED, "would change code"),
        ("void _exit(int); void main(void) { _exit(0); }".into(), SHARED, "define `_start`"),
        (plain.clone(), "-c", "link with -shared"),
        ("void _start(void) {}".into(), "-no-pie -nostdlib", "position-independent"),
        (plain.clone(), "-fPIC -shared -nostartfiles", "link with -nostdlib"),
        (plain.clone(), "-fPIC -shared -nostdlib -fuse-ld=lld -Wl,-z,rel", "neither RELA nor RELR"),
        (plain, ignoring, "the program imports nothing"),
    ];
    for (program, flags, cause) in cases {
        fs::write(folder.join("bad.c"), program).unwrap();
        link(folder, "bad.c".as_ref(), flags);
        assert_refused(&mut pack(folder), cause);
        assert_eq!(fs::read(folder.join("out/eboot.bin")).unwrap(), earlier);
    }
}

#[test]
fn another_process_in_another_folder_writes_the_same_bytes() {
    let [first, second] = [(); 2].map(|()| {
        let folder = tempdir().unwrap();
        link(folder.path(), &source("probe.c"), SHARED);
        printed(&mut pack(folder.path()), 0);
        fs::read(folder.path().join("out/eboot.bin")).unwrap()
    });
    assert!(first == second);
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = tempdir().unwrap();
    link(folder.path(), &source("probe.c"), SHARED);
    let input = folder.path().join("eboot.bin");
    fs::rename(folder.path().join("probe.elf"), &input).unwrap();
    let mut command = faultpad();
    command.current_dir(&folder).args(["pack", "eboot.bin", "--out", "."]);
    assert_refused(&mut command, "would replace eboot.bin itself");
    assert!(fs::read(input).unwrap().starts_with(b"\x7fELF"));
}
