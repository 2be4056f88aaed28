//! Each name by which a game can reach a function is the subject of a check.

use std::collections::BTreeSet;

use faultpad_tests::eboot::App;
use faultpad_tests::{checked_in, faultpad, loader, records};

use crate::{CONSOLE, HOST, verdicts};

fn exports(library: &str) -> BTreeSet<String> {
    let tables = checked_in("data/imports.tsv") + &checked_in("data/other-exports.tsv");
    let rows = tables.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    rows.filter(|row| row.get(1) == Some(&library)).map(|row| row[0].to_owned()).collect()
}

#[test]
fn at_least_400_functions_of_libkernel_and_130_of_libsceposix_are_subjects() {
    let list = App::suite().run("console", &["--list"]).text;
    let subjects = |is_posix: bool| -> BTreeSet<String> {
        let rows =
            list.lines().filter_map(|row| row.split('\t').collect::<Vec<_>>().try_into().ok());
        let rows = rows.filter(|[id, ..]: &[&str; 3]| id.ends_with("/libScePosix") == is_posix);
        rows.map(|[_, function, _]| function.to_owned()).collect()
    };
    let (kernel, posix) = (&subjects(false) & &exports("libkernel"), subjects(true));
    println!("libkernel: {}, libScePosix: {}", kernel.len(), posix.len());
    assert_eq!(&posix - &exports("libScePosix"), BTreeSet::new(), "a console lacks these");
    assert!(kernel.len() >= 400 && posix.len() >= 130, "{} and {}", kernel.len(), posix.len());
}

#[test]
fn a_further_spelling_names_its_own_export_and_only_in_an_eboot() {
    let id = "011-mutex/lock-holds-until-unlock";
    let tries = |report| {
        let tries = records(report, "try").into_iter().filter(|fields| fields[0].starts_with(id));
        tries.map(|fields| fields[..3].join(" ").replace(id, "")).collect::<Vec<_>>()
    };
    let wanted = [
        " libkernel pthread_mutex_lock",
        "/libScePosix libScePosix pthread_mutex_lock",
        "/sce libkernel scePthreadMutexLock",
    ];
    assert_eq!(tries(&CONSOLE), wanted);
    assert_eq!(verdicts(&HOST).iter().filter(|it| it.id.starts_with(id)).count(), 1);
}

#[test]
fn the_gate_is_red_without_libsceposix() {
    let app = App::suite();
    let baseline = app.path("baseline.report");
    let run = |options: &[&str], loader_options: &[&str]| {
        let mut run = faultpad();
        run.args(["run", "011-mutex/lock-holds", "--eboot"]).arg(app.path("eboot.bin"));
        run.args(options).arg(&baseline).arg("--").arg(loader());
        run.args(["--profile", "console"]).args(loader_options).assert()
    };
    run(&["-o"], &[]).code(0);
    run(&["--baseline"], &[]).code(0);
    run(&["--baseline"], &["--without", "libScePosix"]).code(1);
}
