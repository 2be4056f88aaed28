//! Further ways to send a signal, to handle one and to wait for one.

use faultpad_core::platform;

use super::mask::{
    HOLDS_BACK, change, has, hold_back, last_signal, signal_set, sigpending, sigwait,
};
use super::process::getpid;
use super::scheduling::offered;
use super::signal::*;
use super::support::child::kill;
use super::support::waits::Waiters;
use super::support::*;
use super::thread::{pthread_self, wait_at};

functions! {
    import "libkernel" {
        fn signal(signal: c_int, handler: usize) -> usize;
        fn sigqueue(process: c_int, signal: c_int, value: usize) -> c_int;
        fn sigwaitinfo(set: &Opaque, information: Option<&Opaque>) -> c_int;
        fn sigtimedwait(set: &Opaque, information: Option<&Opaque>, timeout: &Timespec) -> c_int;
        fn setitimer(timer: c_int, new: &Timer, old: Option<&mut Timer>) -> c_int;
        fn getitimer(timer: c_int, current: &mut Timer) -> c_int;
        fn sceKernelInstallExceptionHandler(signal: c_int, handler: Handler) -> c_int;
        fn sceKernelRemoveExceptionHandler(signal: c_int) -> c_int;
    }
}

/// `struct itimerval`: the seconds and microseconds of the interval, and then of the time left.
type Timer = [i64; 4];

const SIG_ERR: usize = usize::MAX;

/// The `si_code`, `si_pid` and `si_value` that the latest handler saw.
static SENDER: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

unsafe extern "C" fn see_sender(_: c_int, information: *const Opaque) {
    // These are in a union, whose layout is the kernel's.
    let fields =
        if ABI.is_console { [(8, 4), (12, 4), (32, 8)] } else { [(8, 4), (16, 4), (24, 8)] };
    for (seen, (offset, size)) in SENDER.iter().zip(fields) {
        // SAFETY: with SA_SIGINFO this is a `siginfo_t`, which is longer than these fields' ends.
        let word = unsafe { information.byte_add(offset).cast::<usize>().read_unaligned() };
        seen.store(word & usize::MAX >> (64 - 8 * size), SeqCst);
    }
    delivered(0);
}

/// Sees the flags of the alternate stack, and above them the error for changing it.
unsafe extern "C" fn see_stack_state(_: c_int, _: *const Opaque) {
    let (stack, errno) = (Opaque::new(), platform::errno());
    // SAFETY: the query writes only `stack`, and the change would install the same memory again.
    unsafe {
        sigaltstack(None, Some(&stack));
        let flags = stack.get(ABI.ss_flags);
        stack.set(ABI.ss_flags, 0);
        delivered(flags | (or_errno(sigaltstack(Some(&stack), None)) as u16 as usize) << 16);
    }
    platform::set_errno(errno);
}

pub static SECTION: Section = Section::new(
    "097-delivery",
    "Sending and taking signals",
    "They carry their sender, and reach a waiter",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and signal only their own process, once a handler is in.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("signal-exchanges-handlers", &signal, Spec, |probe| {
            let handler = see_number as Handler as usize;
            handle(probe, ABI.SIGUSR1, action(probe, see_sender, ABI.SA_SIGINFO))?;
            signal(ABI.SIGUSR1, SIG_IGN);
            probe.equal(
                "the earlier handler is SIG_IGN",
                signal(ABI.SIGUSR1, handler) == SIG_IGN,
                true,
            )?;
            probe.equal(
                "the handler's argument",
                deliver(probe, ABI.SIGUSR1)?,
                ABI.SIGUSR1 as usize,
            )?;
            probe.refuses("SIGKILL", ABI.EINVAL, || {
                -isize::from(signal(ABI.SIGKILL, handler) == SIG_ERR)
            })
        })
        .needs(DELIVERS),
        Check::new("signal-installs-for-good-and-restarts", &signal, Derived, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
            signal(ABI.SIGUSR1, see_number as Handler as usize);
            let flags = installed(probe, ABI.SIGUSR1)?.get(ABI.sa_flags) as c_int;
            probe.equal(
                "its flags",
                flags & (ABI.SA_RESTART | ABI.SA_RESETHAND | ABI.SA_SIGINFO),
                ABI.SA_RESTART,
            )
        }),
        Check::new("old-action-is-whole", &sigaction, Spec, |probe| {
            let all = ABI.SA_RESTART | ABI.SA_ONSTACK | ABI.SA_NODEFER | ABI.SA_RESETHAND;
            let (first, old) = (action(probe, see_number, all), probe.opaque());
            let mask = faultpad_core::abi::Field { size: 8, ..ABI.sa_mask };
            first.set(mask, 1 << (ABI.SIGUSR2 - 1));
            handle(probe, ABI.SIGUSR1, first)?;
            must!(probe, sigaction(ABI.SIGUSR1, Some(action(probe, see_sender, 0)), Some(old)));
            probe.equal(
                "it has the handler",
                old.get(ABI.sa_sigaction) == first.get(ABI.sa_sigaction),
                true,
            )?;
            probe.equal(
                "its flags",
                old.get(ABI.sa_flags) as c_int & (all | ABI.SA_SIGINFO),
                all,
            )?;
            probe.equal("its mask", old.get(mask), first.get(mask))
        }),
        Check::new("action-refuses-the-nearest-unknown-signals", &sigaction, Spec, |probe| {
            [0, -1, last_signal() + 1, ABI.SIGSTOP].into_iter().try_for_each(|number| {
                let status = or_errno(sigaction(number, Some(action(probe, see_number, 0)), None));
                probe.status(format_args!("signal {number}"), status, ABI.EINVAL)
            })?;
            installed(probe, 1).and(installed(probe, 31)).map(drop)
        }),
        Check::new("ignoring-drops-a-pending-signal", &sigaction, Spec, |probe| {
            hold_back(probe)?;
            let (ignoring, pending) = (probe.opaque(), probe.opaque());
            ignoring.set(ABI.sa_sigaction, SIG_IGN);
            must!(probe, sigaction(ABI.SIGUSR1, Some(ignoring), None));
            must!(probe, sigpending(pending));
            probe.equal("it is still pending", has(pending, ABI.SIGUSR1), false)
        })
        .needs(HOLDS_BACK),
        Check::new("null-signal-only-tests-the-thread", &pthread_kill, Spec, |probe| {
            must!(probe, pthread_kill(pthread_self(), 0));
            [-1, last_signal() + 1].into_iter().try_for_each(|number| {
                probe.status(
                    format_args!("signal {number}"),
                    pthread_kill(pthread_self(), number),
                    ABI.EINVAL,
                )
            })
        }),
        Check::new("raise-refuses-an-unknown-signal", &raise, Spec, |probe| {
            probe.refuses("signal 1000", ABI.EINVAL, || raise(1000))
        }),
        Check::new("alternate-stack-knows-that-it-is-in-use", &sigaltstack, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_stack_state, ABI.SA_ONSTACK))?;
            on_alternate_stack(probe, |_| {
                let (seen, stack) = (deliver(probe, ABI.SIGUSR1)?, probe.opaque());
                probe.equal("its flags in a handler", (seen & 0xFFFF) as c_int, ABI.SS_ONSTACK)?;
                probe.status("changing it there", (seen >> 16) as c_int, ABI.EPERM)?;
                stack.set(ABI.ss_flags, ABI.SS_DISABLE as usize);
                must!(probe, sigaltstack(Some(stack), None));
                let current = probe.opaque();
                must!(probe, sigaltstack(None, Some(current)));
                probe.equal(
                    "its flags once it is disabled",
                    current.get(ABI.ss_flags) as c_int,
                    ABI.SS_DISABLE,
                )
            })
        })
        .needs(&["026-signal/onstack-moves-the-handler"]),
        Check::new("kill-names-its-sender", &kill, Spec, |probe| {
            let [code, _] = sent(probe, |number| kill(getpid(), number))?;
            probe.equal("si_code", code as c_int, ABI.SI_USER)
        }),
        Check::new("queued-signal-carries-its-value", &sigqueue, Spec, |probe| {
            let [code, value] =
                sent(probe, |number| sigqueue(getpid(), number, super::thread::TOKEN))?;
            probe.equal(
                "si_code and si_value",
                (code as c_int, value),
                (ABI.SI_QUEUE, super::thread::TOKEN),
            )
        }),
        Check::new("sigwaitinfo-describes-the-signal", &sigwaitinfo, Spec, |probe| {
            takes_a_pending_signal(probe, |set, information| sigwaitinfo(set, Some(information)))
        })
        .needs(HOLDS_BACK),
        Check::new("sigtimedwait-takes-a-pending-signal", &sigtimedwait, Spec, |probe| {
            takes_a_pending_signal(probe, |set, information| {
                sigtimedwait(set, Some(information), &Timespec::default())
            })
        })
        .needs(HOLDS_BACK),
        Check::new("sigtimedwait-times-out", &sigtimedwait, Spec, |probe| {
            change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR1])?;
            let set = signal_set(probe, &[ABI.SIGUSR1])?;
            // Linux ends this wait with EINTR when a stopped process goes on.
            let wait = |time| {
                (0..10)
                    .map(|_| or_errno(sigtimedwait(set, None, &time)))
                    .find(|&error| error != ABI.EINTR)
            };
            // This comes first, so that a stub fails the same way however busy the machine is.
            let poll = wait(Timespec::of(Duration::ZERO)).unwrap_or(ABI.EINTR);
            probe.status("a wait of no time", poll, ABI.EAGAIN)?;
            probe.status(
                "the wait",
                probe
                    .takes_a_moment("the wait", || wait(Timespec::of(MOMENT)))?
                    .unwrap_or(ABI.EINTR),
                ABI.EAGAIN,
            )?;
            probe.status(
                "a malformed time",
                wait(Timespec::MALFORMED).unwrap_or(ABI.EINTR),
                ABI.EINVAL,
            )
        }),
        Check::new("each-sigwait-gets-its-own-signal", &sigwait, Spec, |probe| {
            let (signals, mut waiters) = ([ABI.SIGUSR1, ABI.SIGUSR2], Waiters::new(probe));
            let threads = [probe.counter(), probe.counter()];
            for (number, thread) in signals.into_iter().zip(threads) {
                handle(probe, number, action(probe, see_number, 0))?;
                let set = signal_set(probe, &[number])?;
                waiters.start(move || {
                    let mut taken = 0;
                    super::mask::pthread_sigmask(ABI.SIG_BLOCK, Some(set), None);
                    thread.store(pthread_self(), SeqCst);
                    // Linux ends the wait when a stopped process goes on, and musl passes that on.
                    (0..10).any(|_| or_errno(sigwait(set, &mut taken)) != ABI.EINTR);
                    taken
                })?;
            }
            let threads = threads.map(wait_at);
            waiters.stay_at("before any signal", 0)?;
            [1, 0].into_iter().try_for_each(|index| {
                must!(probe, pthread_kill(threads[index], signals[index]));
                waiters.one_gives("after its signal", index, signals[index])
            })
        })
        .needs(HOLDS_BACK),
        Check::new("timer-is-read", &getitimer, Spec, |probe| {
            let mut seen = [-1; 4];
            arm(probe, ABI.ITIMER_VIRTUAL, [7, 500_000, 1000, 0])?;
            must!(probe, getitimer(ABI.ITIMER_VIRTUAL, &mut seen));
            probe.equal("the interval", [seen[0], seen[1]], [7, 500_000])?;
            probe.equal("about 1000 s are left", (900..=1000).contains(&seen[2]), true)?;
            probe.refuses("timer 99", ABI.EINVAL, || getitimer(99, &mut seen))
        }),
        Check::new("timer-sends-its-signal-once", &setitimer, Spec, |probe| {
            let mut old = [-1; 4];
            probe.status(
                "10^6 microseconds",
                offered(probe, setitimer(ABI.ITIMER_REAL, &[0, 1_000_000, 0, 0], None))?,
                ABI.EINVAL,
            )?;
            handle(probe, ABI.SIGALRM, action(probe, see_number, ABI.SA_RESTART))?;
            arm(probe, ABI.ITIMER_REAL, [0, 0, 0, 500])?;
            probe.eventually("the handler has run", || DELIVERIES.load(SeqCst) == 1)?;
            must!(probe, setitimer(ABI.ITIMER_REAL, &[0; 4], Some(&mut old)));
            probe.equal("the timer afterwards", old, [0; 4])
        }),
        Check::new(
            "exception-handler-gets-the-signal",
            &sceKernelInstallExceptionHandler,
            Implementations,
            |probe| {
                with_exception_handler(probe)?;
                probe.equal(
                    "the handler's argument",
                    deliver(probe, ABI.SIGUSR1)?,
                    ABI.SIGUSR1 as usize,
                )?;
                probe.status(
                    "a second handler",
                    sceKernelInstallExceptionHandler(ABI.SIGUSR1, see_number),
                    sce_error(ABI.EAGAIN),
                )?;
                probe.status(
                    "one for SIGUSR2",
                    sceKernelInstallExceptionHandler(ABI.SIGUSR2, see_number),
                    sce_error(ABI.EINVAL),
                )
            },
        )
        .listed_on(&CONSOLE),
        Check::new(
            "removed-exception-handler-makes-room",
            &sceKernelRemoveExceptionHandler,
            Implementations,
            |probe| {
                with_exception_handler(probe)?;
                must!(probe, sceKernelRemoveExceptionHandler(ABI.SIGUSR1));
                probe.equal(
                    "the action is SIG_DFL",
                    installed(probe, ABI.SIGUSR1)?.get(ABI.sa_sigaction) == SIG_DFL,
                    true,
                )?;
                probe.status(
                    "the next handler",
                    sceKernelInstallExceptionHandler(ABI.SIGUSR1, see_number),
                    0,
                )
            },
        )
        .listed_on(&CONSOLE),
    ]
};

/// Signals the process, and gives the `si_code` and the `si_value` that arrive.
fn sent(probe: &Probe, send: impl Fn(c_int) -> c_int) -> Outcome<[usize; 2]> {
    probe.status("sending signal 1000", offered(probe, send(1000))?, ABI.EINVAL)?;
    // It restarts calls, since any thread may get the signal.
    handle(probe, ABI.SIGUSR1, action(probe, see_sender, ABI.SA_SIGINFO | ABI.SA_RESTART))?;
    probe.status("sending it", offered(probe, send(ABI.SIGUSR1))?, 0)?;
    probe.eventually("the handler has run", || DELIVERIES.load(SeqCst) == 1)?;
    let [code, process, value] = SENDER.each_ref().map(|field| field.load(SeqCst));
    // SAFETY: it takes nothing.
    probe.equal("si_pid is this process", process as c_int == unsafe { getpid() }, true)?;
    Ok([code, value])
}

fn takes_a_pending_signal(probe: &Probe, take: impl FnOnce(&Opaque, &Opaque) -> c_int) -> Outcome {
    hold_back(probe)?;
    let information = probe.opaque();
    probe.equal(
        "the signal",
        take(signal_set(probe, &[ABI.SIGUSR1])?, information),
        ABI.SIGUSR1,
    )?;
    probe.equal("si_signo", information.get(ABI.si_signo) as c_int, ABI.SIGUSR1)?;
    change(probe, ABI.SIG_UNBLOCK, &[ABI.SIGUSR1])?;
    probe.equal("the handler's runs", DELIVERIES.load(SeqCst), 0)
}

/// Sets a timer until the check ends.
fn arm(probe: &Probe, timer: c_int, value: Timer) -> Outcome {
    let mut old = [0; 4];
    // SAFETY: the calls touch only these timers.
    unsafe {
        probe.status("setitimer", offered(probe, setitimer(timer, &value, Some(&mut old)))?, 0)?;
        probe.defer(move || setitimer(timer, &old, None));
    }
    Ok(())
}

fn with_exception_handler(probe: &Probe) -> Outcome {
    // This handler stays in if the call is a stub, and gives another answer.
    handle(probe, ABI.SIGUSR1, action(probe, see_sender, ABI.SA_SIGINFO))?;
    // SAFETY: the signal is not one of the guard's.
    unsafe {
        must!(probe, sceKernelInstallExceptionHandler(ABI.SIGUSR1, see_number));
        probe.defer(|| sceKernelRemoveExceptionHandler(ABI.SIGUSR1));
    }
    Ok(())
}
