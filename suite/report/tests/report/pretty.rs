use faultpad_report::pretty::{self, Options, Pretty};
use faultpad_report::read::Record;

use crate::{cut_at, read, report};

fn shown(log: &str, rerun: Option<&str>) -> String {
    let mut out = Vec::new();
    pretty::show(
        &read(log),
        &mut out,
        &Options { rerun: rerun.map(Into::into), ..Options::default() },
    )
    .unwrap();
    String::from_utf8(out).unwrap()
}

fn reruns(log: &str, rerun: Option<&str>) -> Vec<String> {
    shown(log, rerun)
        .lines()
        .filter_map(|line| Some(line.split_once("rerun: ")?.1.to_owned()))
        .collect()
}

#[test]
fn the_rerun_command_fits_the_check_and_the_suite() {
    let dying_in = |id: &str| cut_at(&report(&[&format!("{id} pass")]), "OBS|res").to_owned();
    for (id, arguments) in [
        ("s/a", "s/a"),
        ("s/$(x);y", "'s/$(x);y'"),
        ("s/sweep/f/null", "s/sweep/f/null --sweep"),
        ("000-boot/fault-guard-self-test", "000-boot/fault-guard-self-test --self-test"),
        (
            "000-boot/fault-guard-self-test/7-bus",
            "000-boot/fault-guard-self-test/7-bus --self-test=7",
        ),
    ] {
        assert_eq!(reruns(&dying_in(id), None), [format!("PROGRAM {arguments}")]);
    }
    assert_eq!(reruns(&dying_in("s/a"), Some("./suite")), ["./suite s/a"]);
    assert_eq!(reruns(&dying_in("s/a"), Some("run {id} -- emu {}")), ["run s/a -- emu {}"]);
    let built_in = dying_in("s/a").replace("dev|host", "faultpad-0.1.0|host");
    assert_eq!(reruns(&built_in, None), ["faultpad run s/a"]);
    let module = dying_in("s/a").replace("dev|host", "dev|module");
    assert_eq!(reruns(&module, None), ["faultpad run s/a --eboot eboot.bin -- EMULATOR {}"]);
    assert_eq!(reruns(&dying_in("-o/etc/x"), None), [""; 0]);
}

#[test]
fn only_bad_results_after_a_crash_in_their_own_process_are_marked() {
    let log = report(&[
        "s/a fail",
        "s/b crash",
        "s/c pass",
        "s/d fail",
        "s/e fail",
        "s/f crash",
        "s/g lost",
        "s/h fail",
    ]);
    let out = shown(&log.replace("OBS|try|s/e", "OBS|process|2\nOBS|try|s/e"), None);
    let marked = cut_at(&out, "Did not return")
        .lines()
        .filter(|line| line.ends_with("(after a crash in the same process)"));
    assert_eq!(
        Vec::from_iter(marked.filter_map(|line| line.split_whitespace().nth(1))),
        ["s/d", "s/g"]
    );
}

#[test]
fn a_check_that_was_repeated_in_a_fresh_process_is_not_marked() {
    let log =
        report(&["s/a crash", "s/b fail"]).replace("OBS|res|s/b", "OBS|process|2\nOBS|res|s/b");
    assert!(!shown(&log, None).contains("after a crash"));
}

#[test]
fn a_sweep_is_summed_up_but_a_lost_case_is_named_and_a_skip_explained() {
    let cases = ["f/a pass", "f/b crash", "f/c lost", "long/a skip", "long/b skip"];
    let cases = cases.map(|case| format!("s/sweep/{case}"));
    let log = report(&cases.each_ref().map(String::as_str));
    let out = shown(&log, None);
    assert!(out.contains("  sweep    f     3 cases: 1 returned, 1 faulted, 1 lost\n"), "{out}");
    assert!(out.contains("  sweep    long  2 cases: 2 skipped (café)\n"), "{out}");
    assert!(out.contains("Sweeps: 1 of 2 cases faulted."), "{out}");
    assert!(!out.contains("crash    s/sweep/f/b"), "{out}");
    assert_eq!(reruns(&log, None), ["PROGRAM s/sweep/f/c --sweep"]);
}

#[test]
fn faults_outside_any_check_are_shown() {
    let stray =
        |n| format!("OBS|measure|000-boot/fault-guard|SIGBUS|stray-threads-ended|{n:#x}|count\n");
    let log =
        report(&["s/a pass"]).replace("OBS|res", &format!("{}{}OBS|res", stray(1), stray(17)));
    assert!(shown(&log, None).contains(
        "(2)\n  a stray thread faulted: SIGBUS\n  a stray thread faulted, 16 times: SIGBUS\n\n"
    ));
}

#[test]
fn progress_names_the_running_check_and_is_erased() {
    let mut out = Vec::new();
    let mut view = Pretty::new(&mut out, Options { progress: true, ..Options::default() });
    let log = report(&["s/a pass"]);
    for line in log.lines() {
        view.record(&Record::parse(line).unwrap()).unwrap();
        view.refresh().unwrap();
    }
    view.finish().unwrap();
    let out = String::from_utf8(out).unwrap();
    assert!(out.contains("[1/1] s/a\r         \r"), "{out:?}");
    let on_screen: String =
        out.split_inclusive('\n').filter_map(|line| line.rsplit('\r').next()).collect();
    assert_eq!(on_screen, shown(&log, None));
}

#[test]
fn a_live_view_shows_each_run_or_the_wanted_one() {
    let (first, second) = (report(&["s/a pass"]), report(&["s/a fail"]));
    let follow = |wanted| {
        let mut out = Vec::new();
        pretty::follow(
            [&*first, &second].concat().as_bytes(),
            std::num::NonZero::new(wanted),
            &mut out,
            Options::default(),
        )
        .unwrap();
        String::from_utf8(out).unwrap()
    };
    assert_eq!(
        follow(0),
        format!("{}\n--- Run 2 of this log ---\n\n{}", shown(&first, None), shown(&second, None))
    );
    assert_eq!([follow(1), follow(2)], [shown(&first, None), shown(&second, None)]);
}

#[test]
fn a_value_that_closes_the_detail_is_not_shown_again() {
    let out = shown(&report(&["s/a fail"]).replace("café", "saw EPERM (0x1)"), None);
    assert!(out.contains("s/a  saw EPERM (0x1)  [spec]"), "{out}");
}
