//! Signal sets and masks. A mask ends with its check's thread, so none is put back.

use super::signal::{DELIVERIES, DELIVERS, action, handle, pthread_kill, see_number};
use super::support::*;
use super::thread::pthread_self;

spellings! {
    pub fn pthread_sigmask(how: c_int, set: Option<&Opaque>, old: Option<&Opaque>) -> c_int { libScePosix }
    pub fn sigprocmask(how: c_int, set: Option<&Opaque>, old: Option<&Opaque>) -> c_int { underscore }
    pub fn sigsuspend(mask: &Opaque) -> c_int { underscore }
}

functions! {
    import "libkernel" {
        fn sigemptyset(set: &Opaque) -> c_int;
        fn sigfillset(set: &Opaque) -> c_int;
        fn sigaddset(set: &Opaque, signal: c_int) -> c_int;
        fn sigdelset(set: &Opaque, signal: c_int) -> c_int;
        fn sigismember(set: &Opaque, signal: c_int) -> c_int;
        pub fn sigpending(set: &Opaque) -> c_int;
        pub fn sigwait(set: &Opaque, signal: &mut c_int) -> c_int;
    }
}

const BLOCKS: &[&str] = &["027-sigmask/block-adds-to-the-mask"];
pub const HOLDS_BACK: &[&str] = &["027-sigmask/blocked-signal-waits-for-unblock"];

pub static SECTION: Section = Section::new(
    "027-sigmask",
    "Signal masks",
    "Sets hold signals, and masks hold them back",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, block none of the guard's signals, and signal only themselves.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("filled-set-has-every-signal", &sigfillset, Spec, |probe| {
            let set = probe.opaque();
            must!(probe, sigfillset(set));
            probe.equal("a signal that it lacks", (1..32).find(|&signal| !has(set, signal)), None)
        }),
        Check::new("emptied-set-has-none", &sigemptyset, Spec, |probe| {
            let set = signal_set(probe, &[1, ABI.SIGUSR1, ABI.SIGUSR2])?;
            must!(probe, sigemptyset(set));
            probe.equal("a signal that it has", (1..32).find(|&signal| has(set, signal)), None)
        }),
        Check::new("add-adds-one-signal", &sigaddset, Spec, |probe| {
            let set = signal_set(probe, &[ABI.SIGUSR1])?;
            probe.equal("its signals", (1..32).filter(|&signal| has(set, signal)).count(), 1)
        }),
        Check::new("delete-removes-one-signal", &sigdelset, Spec, |probe| {
            let set = signal_set(probe, &[ABI.SIGUSR1, ABI.SIGUSR2])?;
            must!(probe, sigdelset(set, ABI.SIGUSR1));
            has_users(probe, "the set", set, [false, true])
        }),
        Check::new("add-refuses-an-unknown-signal", &sigaddset, Derived, |probe| {
            probe.refuses("signal 1000", ABI.EINVAL, || sigaddset(probe.opaque(), 1000))
        }),
        Check::new("block-adds-to-the-mask", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR1])?;
            change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR2])?;
            has_users(probe, "the mask", &blocked_now(), [true, true])
        }),
        Check::new("unblock-takes-from-the-mask", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_SETMASK, &[ABI.SIGUSR1, ABI.SIGUSR2])?;
            change(probe, ABI.SIG_UNBLOCK, &[ABI.SIGUSR1])?;
            has_users(probe, "the mask", &blocked_now(), [false, true])
        }),
        Check::new("setmask-replaces-the-mask", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR1])?;
            change(probe, ABI.SIG_SETMASK, &[ABI.SIGUSR2])?;
            has_users(probe, "the mask", &blocked_now(), [false, true])
        }),
        Check::new("change-gives-the-old-mask", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_SETMASK, &[ABI.SIGUSR1])?;
            has_users(
                probe,
                "the old mask",
                change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR2])?,
                [true, false],
            )
        }),
        Check::new("unknown-change-is-refused", &pthread_sigmask, Spec, |probe| {
            probe.status("a how of 99", pthread_sigmask(99, Some(probe.opaque()), None), ABI.EINVAL)
        }),
        Check::new("sigkill-cannot-be-blocked", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_BLOCK, &[ABI.SIGKILL, ABI.SIGUSR1])?;
            let blocked = [ABI.SIGKILL, ABI.SIGUSR1].map(|signal| has(&blocked_now(), signal));
            probe.equal("SIGKILL and SIGUSR1 are blocked", blocked, [false, true])
        })
        .needs(BLOCKS),
        Check::new("mask-is-per-thread", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_SETMASK, &[ABI.SIGUSR1])?;
            let set = signal_set(probe, &[ABI.SIGUSR2])?;
            probe.elsewhere(|| pthread_sigmask(ABI.SIG_SETMASK, Some(set), None))?;
            has_users(probe, "this thread's mask", &blocked_now(), [true, false])
        })
        .needs(BLOCKS),
        Check::new("new-thread-inherits-the-mask", &pthread_sigmask, Spec, |probe| {
            change(probe, ABI.SIG_SETMASK, &[ABI.SIGUSR2])?;
            has_users(
                probe,
                "its mask",
                probe
                    .start_worker(|probe| probe.lasting(blocked_now()))?
                    .returns_within(PATIENCE)?,
                [false, true],
            )
        })
        .needs(BLOCKS),
        // POSIX leaves it open in a process with threads.
        Check::new("sigprocmask-sets-the-threads-mask", &sigprocmask, Derived, |probe| {
            let (set, mask) = (signal_set(probe, &[ABI.SIGUSR2])?, probe.opaque());
            must!(probe, sigprocmask(ABI.SIG_SETMASK, Some(set), None));
            must!(probe, sigprocmask(ABI.SIG_BLOCK, None, Some(mask)));
            has_users(probe, "the mask", mask, [false, true])
        }),
        Check::new("blocked-signal-waits-for-unblock", &pthread_sigmask, Spec, |probe| {
            hold_back(probe)?;
            change(probe, ABI.SIG_UNBLOCK, &[ABI.SIGUSR1])?;
            probe.equal("the handler's runs, once it is unblocked", DELIVERIES.load(SeqCst), 1)
        })
        .needs(DELIVERS),
        Check::new("blocked-signal-is-pending", &sigpending, Spec, |probe| {
            hold_back(probe)?;
            let pending = probe.opaque();
            must!(probe, sigpending(pending));
            has_users(probe, "the pending set", pending, [true, false])
        })
        .needs(HOLDS_BACK),
        Check::new("sigwait-takes-a-pending-signal", &sigwait, Spec, |probe| {
            hold_back(probe)?;
            let (set, mut signal) = (signal_set(probe, &[ABI.SIGUSR1])?, 0);
            must!(probe, sigwait(set, &mut signal));
            probe.equal("the signal", signal, ABI.SIGUSR1)?;
            change(probe, ABI.SIG_UNBLOCK, &[ABI.SIGUSR1])?;
            probe.equal("the handler's runs", DELIVERIES.load(SeqCst), 0)
        })
        .needs(HOLDS_BACK),
        Check::new("sigsuspend-opens-the-mask-for-a-while", &sigsuspend, Spec, |probe| {
            hold_back(probe)?;
            probe.refuses("sigsuspend", ABI.EINTR, || sigsuspend(probe.opaque()))?;
            probe.equal("the handler's runs", DELIVERIES.load(SeqCst), 1)?;
            probe.equal("the signal is blocked again", has(&blocked_now(), ABI.SIGUSR1), true)
        })
        .needs(HOLDS_BACK),
        Check::new("each-signal-has-its-own-member", &sigismember, Spec, |probe| {
            let (few, most) = (probe.opaque(), probe.opaque());
            usable_signals().try_for_each(|signal| {
                must!(probe, sigfillset(most));
                must!(probe, sigemptyset(few));
                // Twice each, since the second call must change nothing.
                for _ in 0..2 {
                    must!(probe, sigaddset(few, signal));
                    must!(probe, sigdelset(most, signal));
                }
                let is_wrong = |&other: &c_int| {
                    [sigismember(few, other), sigismember(most, other)]
                        != if other == signal { [1, 0] } else { [0, 1] }
                };
                probe.equal(
                    format_args!("a wrong member after changing {signal}"),
                    usable_signals().find(is_wrong),
                    None,
                )?;
                must!(probe, sigfillset(few));
                must!(probe, sigemptyset(few));
                probe.equal(
                    format_args!("an emptied set has {signal}"),
                    sigismember(few, signal),
                    0,
                )
            })
        }),
        Check::new(
            "changes-refuse-the-nearest-unknown-signals",
            &sigdelset,
            Implementations,
            |probe| {
                [0, -1, last_signal() + 1].into_iter().try_for_each(|signal| {
                    let set = probe.opaque();
                    probe.refuses("sigdelset", ABI.EINVAL, || sigdelset(set, signal))?;
                    probe.refuses("sigaddset", ABI.EINVAL, || sigaddset(set, signal))?;
                    must!(probe, sigfillset(set));
                    probe.differs("sigismember", sigismember(set, signal), 1)
                })
            },
        ),
        Check::new("mask-keeps-high-signals", &pthread_sigmask, Spec, |probe| {
            let high = if ABI.is_console { 70 } else { last_signal().min(40) };
            change(probe, ABI.SIG_SETMASK, &[high, ABI.SIGUSR1])?;
            // With no set, `how` does not count.
            let mask = probe.opaque();
            must!(probe, pthread_sigmask(99, None, Some(mask)));
            let wrong =
                usable_signals().find(|&it| has(mask, it) != (it == high || it == ABI.SIGUSR1));
            probe.equal("a signal that is wrong in the mask", wrong, None)?;
            probe.status(
                "a how of 3 or 4",
                pthread_sigmask(ABI.SIG_SETMASK + 1, Some(mask), None),
                ABI.EINVAL,
            )
        }),
    ]
};

/// The number of the last signal. A platform that is not known has at least the classic ones.
pub fn last_signal() -> c_int {
    if ABI.is_console {
        128
    } else if (LINUX.is_current)() {
        64
    } else {
        31
    }
}

/// Every signal but the three after the classic ones, which thread libraries keep for themselves.
fn usable_signals() -> impl Iterator<Item = c_int> {
    (1..32).chain(35..=last_signal())
}

pub fn signal_set(probe: &Probe, signals: &[c_int]) -> Outcome<&'static Opaque> {
    let set = probe.opaque();
    for &signal in signals {
        // SAFETY: it writes only `set`.
        unsafe { must!(probe, sigaddset(set, signal)) };
        probe.equal("sigismember finds what sigaddset added", has(set, signal), true)?;
    }
    Ok(set)
}

pub fn has(set: &Opaque, signal: c_int) -> bool {
    // SAFETY: it only reads the set.
    unsafe { sigismember(set, signal) == 1 }
}

/// The calling thread's mask. It may be asked for in a handler.
pub fn blocked_now() -> Opaque {
    let mask = Opaque::new();
    // SAFETY: it writes only `mask`.
    unsafe { pthread_sigmask(ABI.SIG_BLOCK, None, Some(&mask)) };
    mask
}

fn has_users(probe: &Probe, what: &str, set: &Opaque, wanted: [bool; 2]) -> Outcome {
    let seen = [has(set, ABI.SIGUSR1), has(set, ABI.SIGUSR2)];
    probe.equal(format_args!("{what} has SIGUSR1 and SIGUSR2"), seen, wanted)
}

/// Changes this thread's mask, and gives the old one.
pub fn change(probe: &Probe, how: c_int, signals: &[c_int]) -> Outcome<&'static Opaque> {
    let (set, old) = (signal_set(probe, signals)?, probe.opaque());
    // SAFETY: it writes only `old`.
    unsafe { must!(probe, pthread_sigmask(how, Some(set), Some(old))) };
    Ok(old)
}

/// Leaves `SIGUSR1` blocked and pending, with a handler.
pub fn hold_back(probe: &Probe) -> Outcome {
    handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
    change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR1])?;
    // SAFETY: the signal has a handler.
    unsafe { must!(probe, pthread_kill(pthread_self(), ABI.SIGUSR1)) };
    probe.equal("the handler's runs, while it is blocked", DELIVERIES.load(SeqCst), 0)
}
