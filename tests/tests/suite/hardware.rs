//! The checks that restate what the community's tests saw on consoles.

use std::collections::BTreeSet;

use faultpad_tests::eboot::{App, build, builder};
use faultpad_tests::{checked_in, workspace};

use crate::{CONSOLE, HOST, verdicts};

fn sourced_checks(table: &str) -> Vec<&str> {
    let rows = table.lines().filter(|row| !row.starts_with('#'));
    rows.map(|row| {
        let [id, revision, file, line] = row.split('\t').collect::<Vec<_>>().try_into().expect(row);
        assert!(revision.len() >= 7 && file.contains('/') && line.parse::<u32>().is_ok(), "{row}");
        id
    })
    .collect()
}

#[test]
fn a_check_claims_hardware_exactly_if_the_table_gives_its_source() {
    let table = checked_in("data/hardware.tsv");
    let sourced = BTreeSet::from_iter(sourced_checks(&table));
    let all = [verdicts(&HOST), verdicts(&CONSOLE)].concat();
    let claiming = all.iter().filter(|it| it.provenance == "hardware").map(|it| it.id).collect();
    assert_eq!(Vec::from_iter(sourced.symmetric_difference(&claiming)), [&""; 0]);
    assert!(sourced.len() >= 200);
    assert!(all.iter().all(|it| it.provenance != "documented"), "we have no vendor's documents");
}

/// The versions are the first of each behaviour that the hardware tests tell apart.
#[test]
fn the_loader_contradicts_none_of_them_under_any_sdk_version() {
    let table = checked_in("data/hardware.tsv");
    let sections = ["021-direct/", "022-flexible/", "081-", "082-", "083-", "084-", "085-"];
    for version in
        ["0x01700000", "0x02000000", "0x02500000", "0x03000000", "0x03500000", "0x05500000"]
    {
        let app = App::new(&build(builder(workspace()).args(["--sdk-version", version])));
        let run = app.run("console", &sections);
        run.assert_complete();
        let is_right =
            |it: &crate::Verdict| it.status == "pass" || it.detail.ends_with("is not callable");
        assert_eq!(verdicts(&run.text).iter().find(|it| !is_right(it)), None, "SDK {version}");
    }
    let unproved = verdicts(&CONSOLE).into_iter().filter(|it| it.status != "pass").map(|it| it.id);
    let sourced = sourced_checks(&table);
    // The loader has no memory pools.
    let expected = ["082-budget/pool-fixed-at-null-is-refused"];
    assert_eq!(unproved.filter(|id| sourced.contains(id)).collect::<Vec<_>>(), expected);
}
