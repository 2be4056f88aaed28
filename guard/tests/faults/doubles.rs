//! The guard's policy on platforms that differ from the host in one way each.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{fmt, thread};

use faultpad::hal::jump::Landing;
use faultpad::hal::{Action, FaultPlatform, Mask, Pads, PlatformError, StrayPolicy, Threads};
use faultpad::{Fault, Guard, Platform, Signal, Signals};

use crate::{End, arch, last_step, os};

cases![
    primitives_that_do_not_resolve => End::Signal(libc::SIGSEGV),
    a_failed_sigaction_leaves_nothing_installed,
    a_thread_that_cannot_be_prepared_is_counted,
    each_of_many_strays_at_once_is_recorded,
    a_second_platform_cannot_install_over_the_first,
    a_stray_fault_ends_its_thread_but_never_the_installer => End::Signal(libc::SIGSEGV),
];

static UNRESOLVED: AtomicBool = AtomicBool::new(false);
static NO_ROOM: AtomicBool = AtomicBool::new(false);
/// How many more signals can be caught before one fails.
static SIGACTIONS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The host, with the failures that the statics above ask for, and a console's way with strays.
struct Double;
static GUARD: Guard<Double> = Guard::new();

fn fail_if(broken: bool, reason: &'static str) -> Result<(), PlatformError> {
    if broken { Err(PlatformError::with_code(reason, 22)) } else { Ok(()) }
}

// SAFETY: the host does the work.
unsafe impl FaultPlatform for Double {
    type Trap = <Platform as FaultPlatform>::Trap;
    const SIGNAL_NUMBERS: [i32; 6] = Platform::SIGNAL_NUMBERS;
    const STRAYS: StrayPolicy = StrayPolicy::EndThread;

    fn resolve() -> Result<(), PlatformError> {
        fail_if(UNRESOLVED.load(SeqCst), "sigaction did not resolve")?;
        Platform::resolve()
    }

    fn describe(out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a double")
    }

    unsafe fn sigaction(signal: Signal, new: Option<&Action>) -> Result<Action, PlatformError> {
        fail_if(new.is_some() && SIGACTIONS_LEFT.fetch_sub(1, SeqCst) == 0, "sigaction failed")?;
        // SAFETY: the guard made this action for the host's own kind of trap.
        unsafe { Platform::sigaction(signal, new) }
    }

    fn mask(replacement: Option<&Mask>) -> Option<Mask> {
        Platform::mask(replacement)
    }

    unsafe fn jump(trap: &mut Self::Trap, landing: *const Landing, value: usize) {
        // SAFETY: the trap is the host's own, and the guard has spent the pad.
        unsafe { Platform::jump(trap, landing, value) }
    }

    unsafe fn thread_exit(trap: &mut Self::Trap) -> bool {
        // SAFETY: the trap is the host's own, and the guard has given up the thread.
        unsafe { Platform::thread_exit(trap) }
    }
}

// SAFETY: the pads are the host's thread-local ones.
unsafe impl Threads for Double {
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError> {
        fail_if(NO_ROOM.load(SeqCst), "no room")?;
        Platform::prepare_thread()
    }

    fn pads() -> Option<NonNull<Pads>> {
        Platform::pads()
    }
}

fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: no body here holds anything.
    unsafe { GUARD.catch(body) }
}

/// Only the double ends threads, and it does so behind libc's back.
fn require_joining_of_ended_threads() {
    if cfg!(target_env = "musl") {
        crate::unsupported("musl never joins a thread that ended by the system call");
    }
}

fn assert_guarded() {
    for address in [1, 2] {
        assert_eq!(catch(|| arch::read(address)).unwrap_err().address(), Some(address));
        assert_eq!(catch(|| address), Ok(address));
    }
}

fn primitives_that_do_not_resolve() {
    let before = os::handlers();
    UNRESOLVED.store(true, SeqCst);
    assert_eq!(catch(|| 7), Ok(7));
    // SAFETY: the body holds nothing, and the stack is new.
    let result = unsafe { GUARD.catch_on_stack(os::pointer(crate::stacks::new_stack()), || 8) };
    assert_eq!(result, Ok(8));
    let installation = GUARD.installation();
    assert!(!installation.is_on());
    assert_eq!(installation.to_string(), "absent: sigaction did not resolve (error 22); a double");
    assert_eq!(os::handlers(), before);
    last_step();
    _ = catch(|| arch::read(0));
}

fn a_failed_sigaction_leaves_nothing_installed() {
    let before = os::handlers();
    for successes in 0..Signal::ALL.len() {
        SIGACTIONS_LEFT.store(successes, SeqCst);
        assert_eq!(GUARD.install(Signals::all()).absence().unwrap().reason, "sigaction failed");
        assert_eq!((os::handlers(), catch(|| 7)), (before, Ok(7)));
    }
    assert!(GUARD.install(Signals::SEGV).is_on());
    assert_guarded();
    SIGACTIONS_LEFT.store(2, SeqCst);
    assert_eq!(GUARD.install(Signals::all()).signals(), Signals::empty());
    assert_eq!(os::handlers(), before);
}

fn a_thread_that_cannot_be_prepared_is_counted() {
    assert_guarded();
    os::on_raw_thread(|| {
        NO_ROOM.store(true, SeqCst);
        assert_eq!((catch(|| 1), catch(|| 2)), (Ok(1), Ok(2)));
        NO_ROOM.store(false, SeqCst);
        assert_guarded();
    });
    assert_eq!(GUARD.unguarded_calls(), 2);
}

fn a_stray_fault_ends_its_thread_but_never_the_installer() {
    require_joining_of_ended_threads();
    assert_guarded();
    assert_eq!(faultpad::strays().count, 0);
    for (count, has_used_the_guard) in [(1, false), (2, true)] {
        os::on_raw_thread(|| {
            has_used_the_guard.then(assert_guarded);
            arch::read(count);
        });
        let strays = faultpad::strays();
        assert_eq!((strays.count, strays.latest.unwrap().address()), (count, Some(count)));
        assert_guarded();
    }
    last_step();
    arch::read(0);
}

fn each_of_many_strays_at_once_is_recorded() {
    require_joining_of_ended_threads();
    let stray_in_groups = |addresses: Range<usize>| {
        thread::scope(|scope| {
            for at in addresses {
                scope.spawn(move || os::on_raw_thread(|| _ = arch::read(at)));
            }
        });
    };
    assert_guarded();
    stray_in_groups(0..40);
    let addresses = (0..40).map(|number| faultpad::stray(number).unwrap().address().unwrap());
    assert_eq!(addresses.collect::<BTreeSet<_>>(), (0..40).collect());
    assert_eq!(faultpad::stray(40), None);

    stray_in_groups(0..faultpad::KEPT_STRAYS);
    assert_eq!(faultpad::strays().count, 40 + faultpad::KEPT_STRAYS);
    assert!(faultpad::stray(39).is_none() && faultpad::stray(40).is_some());
}

fn a_second_platform_cannot_install_over_the_first() {
    assert!(faultpad::install().is_on());
    assert!(GUARD.install(Signals::SEGV).absence().unwrap().reason.contains("another platform"));
    GUARD.uninstall();
    assert_eq!(faultpad::GUARD.installation().signals(), Signals::all());
    crate::expect::still_guarded();
}
