//! The backend by itself, driven by `tests/probe`.

use std::os::unix::process::ExitStatusExt;

use faultpad_tests::eboot::{App, DELIVERIES};

#[test]
fn one_thread_recovers_again_and_again_and_keeps_its_mask() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["each-fault", "1000"]);
        assert!(run.value("read").ends_with(" 0x10"));
        assert!(run.value("write").ends_with(" 0x20"));
        assert_eq!(run.value("call"), "SIGSEGV executing 0x30");
        assert_eq!(run.value("illegal"), "SIGILL (illegal instruction)");
        assert!(run.value("divide").starts_with("SIGFPE"));
        assert_eq!(run.value("breakpoint"), "SIGTRAP (breakpoint)");
        assert!(run.value("wild-stack").ends_with(" 0x40"));
        assert_eq!(run.value("mask-kept"), "true");
    }
}

#[test]
fn a_console_says_more_about_the_cause() {
    let run = App::probe().run("console", &["each-fault", "1"]);
    assert_eq!(run.value("read"), "SIGSEGV reading 0x10");
    assert_eq!(run.value("write"), "SIGSEGV writing 0x20");
    assert_eq!(run.value("non-canonical"), "SIGBUS (invalid address or privileged instruction)");
    assert_eq!(run.value("divide"), "SIGFPE (integer division by zero or overflow)");
}

#[test]
fn each_of_many_armed_threads_gets_its_own_fault() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["armed-at-once", "1100"]);
        assert_eq!((run.value("caught-their-own"), run.value("unguarded")), ("1100", "0"));
    }
}

#[test]
fn threads_beyond_the_limit_are_counted() {
    let options = ["--profile", "console", "--memory", "8192"];
    let run = App::probe().run_with(&options, &["armed-at-once", "4100"]);
    // The thread that installed the guard holds the 4,096th slot.
    assert_eq!((run.value("caught-their-own"), run.value("unguarded")), ("4095", "5"));
}

/// More threads than the registry holds. A third of them end while armed, and a third as strays.
#[test]
fn threads_that_come_and_go_start_clean_and_catch_a_stack_overflow() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["come-and-go", "6000"]);
        assert_eq!(run.value("clean-and-caught"), "6000");
        assert_eq!((run.value("strays"), run.value("unguarded")), ("2000", "0"));
        assert_eq!(run.value("still-guarded"), "true");
    }
}

/// shadPS4 frees the stack that it runs handlers on while the thread is ending.
#[test]
fn an_emulators_stray_ends_on_its_own_stack_if_it_has_one_and_counts_once() {
    for profile in DELIVERIES {
        for way in 0..5 {
            let run = App::probe().run(profile, &["stray", &way.to_string()]);
            assert_eq!(run.value("strays"), "1");
            let wanted = profile != "console" && way < 3;
            assert_eq!(run.value("ended-on-its-own-stack"), wanted.to_string(), "{profile} {way}");
        }
    }
}

#[test]
fn an_earlier_handler_gets_what_is_not_ours_and_comes_back() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["own-handler"]);
        assert_eq!(run.value("mended-beside-the-guard"), "1");
        assert_eq!(run.value("caught-afterwards"), "true");
        assert_eq!(run.value("mended-in-all"), "2");
    }
}

/// shadPS4 0.18 ignores a fault handler's flags and mask, with or without the guard.
#[test]
fn an_earlier_one_shot_handler_runs_once_with_its_mask_and_the_fault_ends_the_process() {
    for (profile, signal) in [("console", libc::SIGSEGV), ("shadps4-main", libc::SIGTRAP)] {
        let run = App::probe().run(profile, &["one-shot-handler"]);
        assert_eq!(run.value("blocks-its-mask"), "true");
        assert!(!run.text.contains("ran again"));
        assert_eq!(run.status.signal(), Some(signal));
    }
}

#[test]
fn an_unguarded_fault_on_the_installing_thread_ends_the_process_by_that_signal() {
    let ways =
        [("0", libc::SIGSEGV), ("4", libc::SIGILL), ("5", libc::SIGFPE), ("6", libc::SIGTRAP)];
    for (way, signal) in ways {
        let run = App::probe().run("console", &["unguarded", way]);
        assert!(run.value("guard").starts_with("catches"));
        assert_eq!(run.status.signal(), Some(signal));
    }
}

#[test]
fn the_main_thread_is_never_ended_alone() {
    let run = App::probe().run("console", &["main-thread-stray"]);
    assert!(run.value("guard").starts_with("catches"));
    assert_eq!(run.status.signal(), Some(libc::SIGSEGV));
}

#[test]
fn the_guard_stays_when_an_earlier_handler_resets_the_action() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["resetting-handler"]);
        assert_eq!((run.value("mended"), run.value("caught-afterwards")), ("1", "true"));
    }
}

#[test]
fn a_later_handler_is_noticed_taken_from_and_left_by_uninstall() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["later-handler"]);
        for fact in ["noticed", "taken-back", "one-state", "left"] {
            assert_eq!(run.value(fact), "true", "{profile} {fact}");
        }
        assert_eq!(run.value("mended"), "2");
    }
}

#[test]
fn only_the_threads_own_abort_is_the_bodys() {
    for profile in DELIVERIES {
        let run = App::probe().run(profile, &["abort-from-another-thread"]);
        assert_eq!(run.value("own"), "SIGABRT (abort)");
        assert!(!run.text.contains("blamed-on-the-body=true"), "{profile}");
        assert!(profile != "console" || run.status.signal() == Some(libc::SIGABRT));
    }
}
