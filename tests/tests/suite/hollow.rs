//! A function that returns 0 and does nothing passes none of its checks.

use std::collections::{BTreeMap, BTreeSet};

use faultpad_tests::eboot::App;

use crate::{CONSOLE, tried, verdicts};

/// What the `hollow` profile leaves working, of the functions that checks name.
const NEEDED_BY_THE_HARNESS: &[&str] = &[
    "(own code)",
    "__error",
    "pthread_sigmask",
    "sceKernelClose",
    "sceKernelDlsym",
    "sceKernelGetModuleList",
    "sceKernelGetProcessTime",
    "sceKernelMmap",
    "sceKernelMprotect",
    "sceKernelMunmap",
    "sceKernelOpen",
    "sceKernelRead",
    "sceKernelUsleep",
    "sceKernelWrite",
    "scePthreadAttrDestroy",
    "scePthreadAttrInit",
    "scePthreadAttrSetdetachstate",
    "scePthreadAttrSetguardsize",
    "scePthreadAttrSetstacksize",
    "scePthreadCreate",
    "scePthreadDetach",
    "scePthreadExit",
    "scePthreadGetspecific",
    "scePthreadKeyCreate",
    "scePthreadSelf",
    "scePthreadSetspecific",
    "scePthreadYield",
    "_sigaction",
    "_sigprocmask",
    "sigaction",
    "sigaltstack",
    "sigprocmask",
];

/// A program has no way to tell that one of these did nothing.
const WITHOUT_VISIBLE_EFFECT: &[&str] = &["free", "pthread_yield", "sched_yield"];

#[test]
fn under_the_hollow_profile_only_what_the_harness_needs_passes() {
    let run = App::suite().run("hollow", &[]);
    run.assert_complete();
    let (passed, failed) = (run.ids("pass"), run.ids("fail"));
    for (id, function) in tried(&run.text).filter(|(id, _)| passed.contains(id)) {
        assert!(
            [NEEDED_BY_THE_HARNESS, WITHOUT_VISIBLE_EFFECT].concat().contains(&function),
            "{id} passed with a hollow {function}"
        );
    }
    // The eboot has copies of these, which would pass.
    for copied in ["strlen", "memcpy", "memmove", "memset", "memcmp", "floor", "sqrt", "fmod"] {
        let caught = |(id, function)| function == copied && failed.contains(&id);
        assert!(tried(&run.text).any(caught), "no check of {copied} failed");
    }
    for verdict in verdicts(&run.text).iter().filter(|it| it.status == "fail") {
        let after_wanted = verdict.detail.split_once("wanted ").map(|(_, rest)| rest);
        assert!(after_wanted.is_some_and(|rest| rest.contains(", saw ")), "{verdict:?}");
    }
}

/// With everything hollow, a check may fail while it is still setting up. Here only its own
/// function can fail it.
#[test]
fn a_function_that_alone_is_hollow_passes_none_of_its_checks() {
    let mut checks = BTreeMap::<_, Vec<_>>::new();
    let passing = BTreeSet::from_iter(
        verdicts(&CONSOLE).into_iter().filter(|it| it.status == "pass").map(|it| it.id),
    );
    for (id, function) in tried(&CONSOLE).filter(|(id, _)| passing.contains(id)) {
        checks.entry(function).or_default().push(id);
    }
    checks.retain(|function, _| !NEEDED_BY_THE_HARNESS.contains(function));
    checks.retain(|function, _| !WITHOUT_VISIBLE_EFFECT.contains(function));
    let checks = Vec::from_iter(checks);
    assert!(checks.len() > 200);

    // Side by side, since some of these runs wait for a deadline.
    std::thread::scope(|scope| {
        for share in checks.chunks(checks.len().div_ceil(24)) {
            scope.spawn(move || {
                let passed =
                    share.iter().flat_map(|(function, ids)| passed_when_hollow(function, ids));
                assert_eq!(Vec::from_iter(passed), [""; 0]);
            });
        }
    });
}

fn passed_when_hollow<'a>(function: &str, ids: &[&'a str]) -> Vec<&'a str> {
    let run = App::suite().run_with(&["--profile", "console", "--hollow", function], ids);
    run.assert_complete();
    let passed = BTreeSet::from_iter(run.ids("pass"));
    ids.iter().copied().filter(|id| passed.contains(id)).collect()
}
