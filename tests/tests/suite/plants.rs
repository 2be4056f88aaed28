//! In every section, a plausible bug in the stand-in is caught by the check that is about it.

use std::collections::BTreeSet;

use faultpad_tests::eboot::App;
use faultpad_tests::{bounded, loader};

use crate::repeats::assert_no_scratch_folder;
use crate::{CONSOLE, section_of, verdicts};

/// Each plant, the check that catches it, and a part of that check's detail.
pub fn catches() -> impl Iterator<Item = [&'static str; 3]> {
    let rows = include_str!("plants.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.map(|row| row.split('\t').collect::<Vec<_>>().try_into().expect(row))
}

#[test]
fn each_plant_is_caught_by_its_check_which_says_what_went_wrong() {
    let honest = verdicts(&CONSOLE);
    for [plant, id, detail] in catches() {
        assert!(honest.iter().any(|it| (it.id, it.status) == (id, "pass")), "{id}");
        let app = App::suite();
        let run = app.run_with(&["--profile", "console", "--plant", plant], &[id]);
        run.assert_complete();
        let verdict = *verdicts(&run.text).iter().find(|it| it.id == id).unwrap();
        let status = if detail.starts_with("SIG") { "crash" } else { "fail" };
        assert_eq!((verdict.id, verdict.status), (id, status), "{plant}");
        assert!(verdict.detail.contains(detail), "{plant}: {verdict:?}");
        assert_no_scratch_folder(&app.path("data"));
    }
}

/// A sweep judges nothing, so there a bug shows as a case that starts to fault.
#[test]
fn a_plant_changes_the_outcome_of_a_sweep_case() {
    let case = "950-sweep/sweep/strnlen/text=unterminated,limit=1";
    let app = App::suite();
    assert_eq!(app.run("console", &["--sweep", case]).ids("pass"), [case]);
    let planted = ["--profile", "console", "--plant", "strnlen-reads-past-limit"];
    assert_eq!(app.run_with(&planted, &["--sweep", case]).ids("crash"), [case]);
}

#[test]
fn every_section_that_the_loader_serves_has_a_plant() {
    let served = verdicts(&CONSOLE).into_iter().filter(|it| it.status == "pass");
    let sections: BTreeSet<_> = served.map(|it| section_of(it.id)).collect();
    assert_eq!(catches().map(|[_, id, _]| section_of(id)).collect::<BTreeSet<_>>(), sections);
}

#[test]
fn every_plant_has_a_check() {
    let help = bounded(loader()).args(["--plant", "unknown"]).assert().code(2);
    let help = String::from_utf8_lossy(&help.get_output().stderr);
    let (_, names) = help.split_once("[possible values: ").unwrap();
    let plants: BTreeSet<_> = names.split_once(']').unwrap().0.split(", ").collect();
    assert_eq!(catches().map(|[plant, ..]| plant).collect::<BTreeSet<_>>(), plants);
}
