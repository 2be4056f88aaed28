//! What ends up in a check's records.

use faultpad_harness::Provenance::Spec;
use faultpad_harness::{Check, Outcome, Probe, Rows, functions};

use crate::{check, fault, passes, run, strlen, suite};

functions! {
    import "libkernel" {
        fn faultpad_no_such_function() -> i32;
        fn floor(value: f64) -> f64;
    }
}

const fn of<F>(
    slug: &'static str,
    function: &'static faultpad_harness::Function<F>,
    body: fn(&Probe) -> Outcome,
) -> Check {
    // SAFETY: as for `check`.
    unsafe { Check::new(slug, function, Spec, body) }
}

#[test]
fn a_whole_report() {
    let report = run(
        suite![
            of("passes", &strlen, |probe| {
                probe.measure("length", 255, "bytes");
                probe.note(Some(4), "four");
                Ok(())
            }),
            check("partial", |probe| probe.partial("nearly")),
            check("skips", |probe| probe.skip("nothing to learn")),
        ],
        &[],
    );
    let without_the_machine = |line: &&str| {
        !line.starts_with("OBS|context|host/na|") && !line.starts_with("OBS|guard|on|")
    };
    let lines: Vec<_> = report.text.lines().filter(without_the_machine).collect();
    let wanted = [
        "OBS|meta|1|1|3",
        "OBS|build|test|host",
        "OBS|section|100-test|Title|Purpose",
        "OBS|try|100-test/passes|libc.so.6|strlen",
        "OBS|measure|100-test/passes|strlen|length|0xff|bytes",
        "OBS|res|100-test/passes|pass|0x4|four|spec",
        "OBS|try|100-test/partial|(probe)|(own code)",
        "OBS|res|100-test/partial|partial||nearly|assumed",
        "OBS|try|100-test/skips|(probe)|(own code)",
        "OBS|res|100-test/skips|skip||nothing to learn|assumed",
        "OBS|sectiontally|100-test|1|1|0|1|0",
        "OBS|tally|1|1|0|1|0",
        "OBS|end|host",
    ];
    assert_eq!(lines, wanted);
    assert_eq!(report.status.code(), Some(0));
}

#[test]
fn floats_inside_other_values_compare_by_their_bits_too() {
    fn all_ways(
        probe: &faultpad_harness::Probe,
        seen: f64,
        wanted: f64,
    ) -> faultpad_harness::Outcome {
        let wrapped = |float| Ok::<_, ()>(Some(([float], 1)));
        probe.equal("the result", wrapped(seen), wrapped(wanted))
    }
    let report = run(
        suite![
            check("zero", |probe| all_ways(probe, -0.0, 0.0)),
            check("nan", |probe| all_ways(probe, f64::NAN, f64::NAN)),
        ],
        &[],
    );
    report.assert_ended_with("fail pass");
}

#[test]
fn a_failure_gives_what_was_wanted_and_what_was_seen() {
    let report = run(
        suite![
            check("code", |probe| probe.equal("the code", 0x8002_0009_u32 as i32, 0)),
            check("zero", |probe| probe.equal("the sum", -0.0, 0.0)),
            check("range", |probe| probe.within("the count", 9u8, 1..=3)),
            check("pointer", |probe| probe.differs(
                "the block",
                std::ptr::null::<u8>(),
                std::ptr::null()
            )),
            check("text", |probe| probe.equal("the text", c"a|b\n", c"ab")),
            check("first-stands", |probe| {
                let _ = probe.equal("first", 1, 2);
                let _ = probe.equal("second", 3, 4);
                Ok(())
            }),
        ],
        &[],
    );
    report.assert_ended_with("fail fail fail fail fail fail");
    assert_eq!(report.status.code(), Some(1));
    assert_eq!(
        report.result("code"),
        ("0x80020009", "the code: wanted 0, saw -2147352567 (0x80020009)")
    );
    assert_eq!(report.result("zero"), ("0x8000000000000000", "the sum: wanted 0.0, saw -0.0"));
    assert_eq!(report.result("range"), ("0x9", "the count: wanted 1..=3, saw 9"));
    assert_eq!(report.result("pointer"), ("", "the block: wanted anything but 0x0, saw 0x0"));
    assert_eq!(report.result("text").1, r#"the text: wanted "ab", saw "a b\n""#);
    assert_eq!(report.result("first-stands").1, "first: wanted 2, saw 1");
}

/// shadPS4 starts every thread that way, and its stubs return whatever was in a register.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_subnormal_is_short_on_a_thread_that_flushes_them() {
    let report = run(
        suite![check("tiny", |probe| {
            // SAFETY: the body does no arithmetic, and the harness restores the control word.
            unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9FC0_u32) };
            probe.equal("the result", std::hint::black_box(1e-310), 2.0)
        })],
        &[],
    );
    assert_eq!(report.result("tiny").1, "the result: wanted 2.0, saw 1e-310");
}

#[test]
fn text_from_a_check_forges_no_record() {
    let report = run(
        suite![
            check("forges", |probe| probe.fail("x|spec\nOBS|res|100-test/forged|pass||")),
            check("panics", |_| panic!("no {}\nOBS|end|host", "good")),
            check("long", |probe| probe.fail("é".repeat(5000))),
        ],
        &[],
    );
    report.assert_ended_with("fail fail fail");
    assert_eq!(report.column("res", 4), "assumed assumed assumed");
    assert_eq!(report.result("panics").1, "panicked: no good OBS end host");
    assert!(report.result("long").1.ends_with("éé..."));
}

#[test]
fn a_crash_says_where() {
    let report = run(suite![of("null", &strlen, |_| fault()), passes("behind")], &[]);
    report.assert_ended_with("crash pass");
    assert_eq!(report.status.code(), Some(1));
    let (value, detail) = report.result("null");
    assert_eq!(value, "0xb");
    assert!(
        detail.starts_with("SIGSEGV ") && detail.contains("ing 0x0 in libc.so.6+0x"),
        "{detail}"
    );
}

#[test]
fn a_check_that_returns_the_stored_error_of_another_does_not_pass() {
    fn load_once(probe: &Probe) -> Outcome {
        static LOADED: std::sync::OnceLock<Outcome> = std::sync::OnceLock::new();
        *LOADED.get_or_init(|| probe.fail("the library did not load"))
    }
    let report = run(
        suite![
            check("first", load_once),
            check("second", load_once),
            check("on-a-worker", load_once).on_worker(),
        ],
        &[],
    );
    report.assert_ended_with("fail fail fail");
    assert_eq!(report.result("second").1, "stopped by an error that an earlier check had stored");
}

#[test]
fn a_missing_function_or_prerequisite_is_a_skip_with_the_reason() {
    let report = run(
        suite![
            of("subject", &faultpad_no_such_function, |_| unreachable!()),
            // SAFETY: it is never reached.
            check("helper", |probe| probe.equal("it", unsafe { faultpad_no_such_function() }, 0)),
            of("alternative", &faultpad_no_such_function, |_| Ok(())).or(&[floor.subject()]),
            check("crashes", |_| fault()),
            passes("unmet").needs(&["100-test/alternative", "100-test/crashes"]),
            passes("met").needs(&["100-test/alternative"]),
        ],
        &[],
    );
    report.assert_ended_with("skip skip pass crash skip pass");
    assert_eq!(report.result("subject").1, "faultpad_no_such_function is not callable");
    assert_eq!(report.result("helper").1, "faultpad_no_such_function is not callable");
    assert_eq!(report.result("unmet").1, "needs 100-test/crashes, which did not pass");
    assert_eq!(
        report.column("try", 0),
        "100-test/helper 100-test/alternative 100-test/crashes 100-test/met"
    );
    // Rust has a `floor` of its own, which must not be the one that is probed.
    assert_eq!(report.records("try")[1][1..], ["libm.so.6", "floor"]);
}

#[test]
fn a_run_that_attempts_nothing_is_no_success() {
    let report = run(suite![of("only", &faultpad_no_such_function, |_| Ok(()))], &[]);
    report.assert_ended_with("skip");
    assert_eq!(report.status.code(), Some(2));
}

#[test]
fn a_family_has_a_check_for_each_row() {
    static LENGTHS: Rows<(&std::ffi::CStr, usize)> = Rows::new(
        &[("empty", (c"", 0)), ("wrong", (c"ab", 3)), ("four", (c"four", 4))],
        |probe, &(text, length)| {
            // SAFETY: each row holds a C string.
            probe.equal("the length", unsafe { strlen(text.as_ptr()) }, length)
        },
    );
    // SAFETY: the body owns nothing.
    const FAMILY: Check = unsafe { Check::family("length", &strlen, Spec, &LENGTHS) };
    let report = run(suite![FAMILY], &[]);
    report.assert_ended_with("pass fail pass");
    assert_eq!(
        report.column("res", 0),
        "100-test/length/empty 100-test/length/wrong 100-test/length/four"
    );
}
