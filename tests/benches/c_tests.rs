//! A C file of 2,000 tests, of which 1% crash, with `faultpad_test.h` and with Criterion.
//!
//! It needs `libcriterion-dev` and `pkg-config`. Both are compiled with `-g`, run with their default
//! options, and write their output to a file. Each time is the best of several runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use faultpad_tests::cost::{Cost, fresh};

const TESTS: usize = 2000;

struct Framework {
    package: &'static str,
    header: &'static str,
    test: &'static str,
    expect_equal: &'static str,
    /// What its output holds once for each test that crashed.
    crash: &'static str,
}

const FAULTPAD: Framework = Framework {
    package: "faultpad-test",
    header: "faultpad_test.h",
    test: "TEST",
    expect_equal: "EXPECT_EQ",
    crash: "|crash|",
};

const CRITERION: Framework = Framework {
    package: "criterion",
    header: "criterion/criterion.h",
    test: "Test",
    expect_equal: "cr_expect_eq",
    crash: "CRASH!",
};

impl Framework {
    fn compile(&self, folder: &Path) -> Cost {
        let Self { package, header, test, expect_equal, .. } = self;
        let mut source = format!(
            "#include <{header}>\n#include <string.h>\nconst char *texts[] = {{\"four\", 0}};\n"
        );
        for number in 0..TESTS {
            let text = usize::from(number % 100 == 50);
            source += &format!(
                "{test}(many, t{number}) {{ {expect_equal}(4, strlen(texts[{text}])); }}\n"
            );
        }
        fs::write(folder.join("tests.c"), source).unwrap();
        let mut shell = Command::new("sh");
        shell.current_dir(folder).env("PKG_CONFIG_PATH", folder.join("lib/pkgconfig")).arg("-c");
        shell.arg(format!(
            r#"eval "cc -g tests.c -o {package} $(pkg-config --cflags --libs {package})""#
        ));
        Cost::of(&mut shell, 0)
    }

    fn run(&self, folder: &Path) -> Cost {
        let output = folder.join("output.txt");
        let file = fresh(&output);
        let mut program = Command::new(folder.join(self.package));
        let cost = Cost::of(program.stdout(file.try_clone().unwrap()).stderr(file), 1);
        assert_eq!(fs::read_to_string(output).unwrap().matches(self.crash).count(), TESTS / 100);
        cost
    }
}

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = scratch.path();
    faultpad_tests::install_c_tests(folder);
    let compiled = Cost::best(2, [&|| FAULTPAD.compile(folder), &|| CRITERION.compile(folder)]);
    let ran = Cost::best(3, [&|| FAULTPAD.run(folder), &|| CRITERION.run(folder)]);

    println!("{TESTS} C tests, 1% crashing   faultpad    Criterion  Criterion/faultpad");
    for (step, [ours, theirs]) in [("compile and link", compiled), ("run", ran)] {
        let (ratio, [ours, theirs]) = (theirs.over(ours), [ours, theirs].map(Cost::milliseconds));
        println!("{step:24} {ours:9.1} ms {theirs:9.1} ms {ratio:19.1}");
    }
}
