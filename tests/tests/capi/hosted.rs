//! Ordinary Linux programs.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use faultpad_tests::{bounded, examples, printed};

use crate::{Output, both, built, compiler, installed, source, symbols};

/// Runs both files of cases at both levels of optimisation, against both libraries.
fn passes_the_cases(language: &str) {
    for (level, file) in
        ["-O0", "-O2"].into_iter().flat_map(|it| [(it, "cases.c"), (it, "neighbours.c")])
    {
        let object =
            Output::of(compiler(language).args([level, "-Wpedantic", "-c"]).arg(source(file)));
        for library in ["libfaultpad.a", "libfaultpad.so"] {
            let mut linker = bounded(language.split(' ').next().unwrap());
            let program = Output::of(
                linker.arg(&object).args(["-lm", "-pthread"]).arg(built().join(library)),
            );
            let run = bounded(&program).env("LD_LIBRARY_PATH", built()).assert();
            run.append_context("build", format!("{file} {level} {library}")).success();
        }
    }
}

#[test]
fn the_cases_pass_as_c99() {
    both("gcc -std=c99", "clang -std=c99").for_each(passes_the_cases);
}

#[test]
fn the_cases_pass_as_cxx() {
    both("g++ -std=c++11 -xc++", "clang++ -std=c++17 -xc++").for_each(passes_the_cases);
}

#[test]
fn every_header_compiles_alone() {
    let c = both("gcc -std=c99 -xc", "clang -std=c99 -xc");
    for language in c.chain(both("g++ -xc++", "clang++ -xc++")) {
        for header in ["faultpad.h", "faultpad_ps4.h", "faultpad_obscene.h"] {
            let arguments = ["-Wpedantic", "-Wconversion", "-fsyntax-only", "-"];
            let text = format!("#include <{header}>\n#include <{header}>\n");
            compiler(language).args(arguments).write_stdin(text).assert().success();
        }
    }
}

#[test]
fn the_compiler_knows_that_arming_returns_twice() {
    let text = "#include <faultpad.h>\nint arm(faultpad_pad *pad) { return FAULTPAD_ARM(pad); }";
    let gcc = "gcc -xc -S -o /dev/null -fdump-tree-cfg=stdout -";
    for language in both(gcc, "clang -xc -S -emit-llvm -o - -") {
        let code = printed(compiler(language).write_stdin(text), 0);
        assert!(code.contains("ABNORMAL_DISPATCHER") || code.contains("returns_twice"), "{code}");
    }
}

#[test]
fn the_shared_library_and_a_plugin_work_through_dlopen_and_outlive_dlclose() {
    let program = Output::of(compiler("gcc -O2 -pthread").arg(source("dlopen.c")).arg("-ldl"));
    let mut link = compiler("gcc -shared -pthread -Wl,--undefined=faultpad_call");
    let plugin = Output::of(link.arg(built().join("libfaultpad.a")));
    for library in
        [&built().join("libfaultpad.so"), &installed().join("lib/libfaultpad.so"), &plugin.path]
    {
        let play = |scene| bounded(&program).arg(library).arg(scene).output().unwrap().status;
        assert_eq!(play("guarded").code(), Some(42));
        assert_eq!(play("handled").code(), Some(42));
        assert_eq!(play("unhandled").signal(), Some(libc::SIGSEGV));
    }
}

/// Compiles with the flags that the `faultpad.pc` in a folder gives, as a makefile would.
fn with_pkg_config(folder: &Path, options: &str, text: &str) -> Output {
    let script = format!(
        r#"eval "gcc -Wall -Werror {options} -xc - $(pkg-config --cflags --libs faultpad) -lm" '"$@"'"#
    );
    let mut shell = bounded("sh");
    Output::of(shell.env("PKG_CONFIG_PATH", folder).args(["-c", &script, "sh"]).write_stdin(text))
}

#[test]
fn the_examples_in_the_docs_run() {
    for page in ["guard/capi/README.md", "docs/c.md"] {
        let mut examples = examples(page, "c");
        examples.retain(|block| block.contains("int main("));
        assert!(!examples.is_empty(), "{page} has an example");
        for example in examples {
            let program = with_pkg_config(&built(), "-O2", &example);
            let printed = printed(bounded(&program).env("LD_LIBRARY_PATH", built()), 0);
            assert!(printed.starts_with("SIGSEGV reading 0x0 at "), "{page}: {printed}");
        }
    }
}

#[test]
fn a_probe_gets_the_platforms_mathematics_from_a_static_link() {
    let text = "#include <faultpad.h>\n#include <math.h>\n\
                int main(int count, char **_) { return fmod(count, 1) + !faultpad_init(); }";
    let prefix = installed();
    for (folder, libraries) in
        [(built(), built()), (prefix.join("lib/pkgconfig"), prefix.join("lib"))]
    {
        // A folder with only the archive, searched first.
        let archive_alone = tempfile::tempdir().unwrap();
        let archive = archive_alone.path().join("libfaultpad.a");
        std::os::unix::fs::symlink(libraries.join("libfaultpad.a"), archive).unwrap();
        let options = format!("-L{}", archive_alone.path().display());
        let program = with_pkg_config(&folder, &options, text);
        let (defined, undefined) = symbols(&program);
        assert!(defined.contains(&"faultpad_init".into()) && undefined.contains(&"fmod".into()));
        bounded(&program).assert().success();
    }
}
