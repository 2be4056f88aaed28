//! The README shows what the command really prints.

use faultpad_tests::{examples, faultpad};

#[test]
fn the_output_on_the_first_screen_is_real() {
    let example = &examples("README.md", "console")[0];
    let (command, shown) = example.strip_prefix("$ faultpad ").unwrap().split_once('\n').unwrap();
    let records = faultpad().args(command.split(' ')).assert().success();
    let view = faultpad().arg("pretty").write_stdin(&*records.get_output().stdout).assert();
    let printed = String::from_utf8_lossy(&view.get_output().stdout);

    // The offset of the faulting instruction differs from build to build.
    let without_offset = |text: &str| {
        let (before, after) = text.split_once("faultpad+0x").unwrap();
        [before, after.trim_start_matches(|digit: char| digit.is_ascii_hexdigit())].concat()
    };
    assert_eq!(without_offset(&printed), without_offset(shown));
}
