//! What the install script makes, and the ways in which a C project finds it.

use std::fs;

use faultpad_tests::{bounded, has_tool, printed};

use crate::{Output, built, compiler, installed, source, symbols};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SONAME: &str = concat!("libfaultpad.so.", env!("CARGO_PKG_VERSION_MAJOR"));

#[test]
fn the_libraries_are_small_and_define_just_what_the_header_declares() {
    let header = fs::read_to_string(installed().join("include/faultpad.h")).unwrap();
    for library in ["lib/libfaultpad.a", "lib/libfaultpad.so"].map(|name| installed().join(name)) {
        assert!(fs::metadata(&library).unwrap().len() < 150 << 10, "{library:?}");
        let (defined, _) = symbols(&library);
        assert!(defined.contains(&"faultpad_call".into()));
        for name in defined {
            assert!(header.contains(&format!("{name}(")), "{library:?} defines {name}");
        }
    }
}

#[test]
fn the_same_libraries_pass_the_cases_with_glibc_and_with_musl() {
    let libraries = installed().join("lib");
    let ways = [("", "-lfaultpad"), ("", "-l:libfaultpad.a"), ("-static", "-lfaultpad")];
    let musl = has_tool("musl-gcc").then_some("musl-gcc");
    let c = ["gcc"].into_iter().chain(musl).flat_map(|it| ways.map(|way| (it, way)));
    // Only C++ shows that an exception passes through a library that has no Rust runtime.
    for (name, (linking, library)) in c.chain([("g++ -xc++", ways[0]), ("g++ -xc++", ways[2])]) {
        for file in ["cases.c", "neighbours.c"] {
            let mut compile = compiler(format!("{name} -O1 -Wl,--fatal-warnings {linking}").trim());
            compile.arg(source(file)).arg("-L").arg(&libraries).args([library, "-lm", "-pthread"]);
            let program = Output::of(&mut compile);
            let run = bounded(&program).env("LD_LIBRARY_PATH", &libraries).assert();
            run.append_context("build", format!("{name} {linking} {library} {file}")).success();
        }
    }
}

#[test]
fn the_header_the_library_and_the_soname_agree_on_the_version() {
    let text = r#"#include <faultpad.h>
        #include <stdio.h>
        int main(void) {
            printf("%s %d.%d.%d", FAULTPAD_VERSION_STRING, FAULTPAD_VERSION_MAJOR,
                   FAULTPAD_VERSION_MINOR, FAULTPAD_VERSION_PATCH);
            return faultpad_version() != FAULTPAD_VERSION_NUMBER;
        }"#;
    for folder in [built(), installed().join("lib")] {
        let mut compile = compiler("gcc -xc -");
        let program =
            Output::of(compile.arg("-L").arg(&folder).arg("-lfaultpad").write_stdin(text));
        let versions = printed(bounded(&program).env("LD_LIBRARY_PATH", &folder), 0);
        assert_eq!(versions, format!("{VERSION} {VERSION}"));
        let needed = printed(bounded("readelf").arg("--dynamic").arg(&program), 0);
        assert!(needed.contains(&format!("[{SONAME}]")), "{needed}");
    }
    let mut query = bounded("pkg-config");
    query.env("PKG_CONFIG_PATH", installed().join("lib/pkgconfig"));
    assert_eq!(printed(query.args(["--modversion", "faultpad"]), 0).trim(), VERSION);
}

#[test]
fn cmake_finds_both_libraries_and_checks_the_version() {
    if !has_tool("cmake") {
        return;
    }
    let project = tempfile::tempdir().unwrap();
    let example = &faultpad_tests::examples("docs/c.md", "c")[0];
    let mut lists = faultpad_tests::examples("docs/c.md", "cmake").remove(0);
    lists += "add_executable(static example.c)
        target_link_libraries(static faultpad::static)
        find_package(faultpad 99 QUIET)
        if(faultpad_FOUND)
            message(FATAL_ERROR \"version 99 was found\")
        endif()";
    fs::write(project.path().join("example.c"), example).unwrap();
    fs::write(project.path().join("CMakeLists.txt"), lists).unwrap();
    for arguments in [["-B", "build"], ["--build", "build"]] {
        let mut cmake = bounded("cmake");
        cmake.current_dir(&project).env("CMAKE_PREFIX_PATH", installed());
        cmake.args(arguments).assert().success();
    }
    for name in ["example", "static"] {
        assert!(
            printed(&mut bounded(project.path().join("build").join(name)), 0)
                .starts_with("SIGSEGV")
        );
    }
}

#[test]
fn addr2line_finds_the_line_from_a_faults_module_and_offset() {
    let text = r#"#include <faultpad.h>
        #include <stdio.h>
        static void crash(void *at) { *(volatile char *)at = 1; }
        int main(void) {
            faultpad_fault fault;
            faultpad_location place;
            char words[256];
            faultpad_call(crash, NULL, &fault);
            if (faultpad_locate(NULL, &place) || *place.path || !faultpad_locate(fault.pc, &place)) return 1;
            printf("%s\n%s\n%#zx\n%s\n", faultpad_describe_located(&fault, words, sizeof words),
                   place.path, place.offset, place.module);
        }"#;
    let musl = has_tool("musl-gcc").then_some(["musl-gcc", "musl-gcc -static"]);
    for name in ["gcc -pie -fPIE", "gcc -no-pie"].into_iter().chain(musl.into_iter().flatten()) {
        let mut compile = compiler(&format!("{name} -g -pthread -xc - -xnone"));
        let program =
            Output::of(compile.arg(installed().join("lib/libfaultpad.a")).write_stdin(text));
        let answer = printed(&mut bounded(&program), 0);
        let [words, path, offset, "output"] = answer.lines().collect::<Vec<_>>()[..] else {
            panic!("{name}: {answer}")
        };
        assert!(words.ends_with(&format!(" 0x0 at output+{offset}")), "{name}: {words}");
        let line = printed(bounded("addr2line").args(["-f", "-e", path, offset]), 0);
        assert!(line.starts_with("crash\n") && line.ends_with(":3\n"), "{name}: {line}");
    }
}
