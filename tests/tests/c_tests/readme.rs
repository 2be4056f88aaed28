//! The README shows what its first example really prints.

use faultpad_tests::{examples, faultpad, printed};

use crate::Program;

#[test]
fn the_output_on_the_first_screen_is_real() {
    let source = format!("#line 1 \"tests.c\"\n{}", examples("README.md", "c")[0]);
    let program = Program::with_package("gcc -g -x c -", "faultpad-test", &source);
    let view = printed(faultpad().arg("pretty").write_stdin(printed(&mut program.run(&[]), 1)), 0);

    // The README shortens what depends on the machine to "…".
    let shown = &examples("README.md", "console")[0];
    let mut rest = view.as_str();
    for piece in shown.lines().filter(|line| !line.starts_with('$')).flat_map(|it| it.split('…'))
    {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is not in:\n{view}")).1;
    }
}
