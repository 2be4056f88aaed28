//! Handlers that are installed over the guard's, and second handles to the one guard.

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad::{GUARD, Guard, Platform, Signal, Signals};
use libc::{SIGSEGV, siginfo_t};

use crate::expect::{catch, fault_of, overflows_are_caught, provokable, provoke, still_guarded};
use crate::{arch, os};

cases![
    a_replaced_signal_is_reported_and_taken_back,
    a_new_threads_first_call_takes_nothing_back,
    handlers_that_forward_each_run_once,
    a_handler_that_removes_itself_is_forgotten,
    the_guard_survives_being_restored_by_signal,
    any_number_of_handlers_can_be_taken_from,
    uninstalling_leaves_a_later_handler,
    every_handle_has_the_same_state,
];

/// The digits of the handlers that have run, in order.
static ORDER: AtomicUsize = AtomicUsize::new(0);
/// What each handler found installed.
static FOUND: [AtomicUsize; 10] = [const { AtomicUsize::new(0) }; _];

/// Notes its digit, and calls the handler that it found. Number 1 calls nothing.
extern "C" fn handler<const DIGIT: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    ORDER.store(ORDER.load(SeqCst) * 10 + DIGIT, SeqCst);
    if DIGIT > 1 {
        // SAFETY: `hook` stored a handler of three arguments.
        unsafe {
            mem::transmute::<usize, os::Handler>(FOUND[DIGIT].load(SeqCst))(signal, info, context)
        }
    }
}

fn hook<const DIGIT: usize>() -> libc::sigaction {
    let found = os::action(SIGSEGV);
    FOUND[DIGIT].store(found.sa_sigaction, SeqCst);
    os::handle(SIGSEGV, handler::<DIGIT>, 0);
    found
}

/// The handlers that a signal which is not the guard's passes through.
fn order() -> usize {
    os::kill_self(SIGSEGV);
    ORDER.swap(0, SeqCst)
}

fn a_replaced_signal_is_reported_and_taken_back() {
    still_guarded();
    hook::<1>();
    os::set_action(libc::SIGILL, libc::SIG_DFL, 0, &[]);
    let installation = GUARD.installation();
    assert!(!installation.is_on());
    assert_eq!(installation.replaced(), Signals::SEGV | Signals::ILL);
    assert_eq!(installation.signals(), Signals::all() - installation.replaced());
    assert!(installation.to_string().contains("; another handler has SIGSEGV SIGILL; "));

    assert!(faultpad::install().is_on() && GUARD.installation().is_on());
    assert_eq!(fault_of(|| provoke(Signal::Ill)).signal(), Signal::Ill);
    assert_eq!(order(), 1);
    faultpad::uninstall();
    assert_eq!(os::action(SIGSEGV).sa_sigaction, handler::<1> as *const () as usize);
}

/// A runtime that started after the guard must keep its handler.
fn a_new_threads_first_call_takes_nothing_back() {
    still_guarded();
    hook::<1>();
    os::on_raw_thread(|| assert_eq!(catch(|| 1), Ok(1)));
    assert_eq!(GUARD.installation().replaced(), Signals::SEGV);
}

fn handlers_that_forward_each_run_once() {
    hook::<1>();
    for (add, wanted) in [(hook::<2> as fn() -> _, 21), (hook::<3>, 321), (hook::<4>, 4321)] {
        faultpad::install();
        add();
        assert_eq!(order(), wanted);
        faultpad::install();
        still_guarded();
        assert_eq!((ORDER.load(SeqCst), order()), (0, wanted));
    }
}

fn a_handler_that_removes_itself_is_forgotten() {
    hook::<1>();
    faultpad::install();
    for _ in 0..20 {
        let found = hook::<2>();
        faultpad::install();
        assert_eq!(order(), 21);
        os::set_action(SIGSEGV, found.sa_sigaction, found.sa_flags, &[]);
        assert!(GUARD.installation().is_on());
        still_guarded();
        assert_eq!(order(), 1);
    }
}

/// As cmocka does after each test. `signal` drops SA_SIGINFO and SA_ONSTACK.
fn the_guard_survives_being_restored_by_signal() {
    // SAFETY: the handler that was there is put straight back.
    let save_and_restore = |signal| unsafe {
        libc::signal(os::number(signal), libc::signal(os::number(signal), libc::SIG_DFL))
    };
    still_guarded();
    for signal in provokable() {
        save_and_restore(signal);
        assert_eq!(GUARD.installation().replaced(), signal.into());
        assert_eq!(fault_of(|| provoke(signal)).signal(), signal);
        assert!(GUARD.installation().is_on() && os::blocked().is_empty());
    }
    save_and_restore(Signal::Segv);
    assert_eq!(fault_of(|| arch::read(6)).address(), Some(6));
    save_and_restore(Signal::Segv);
    faultpad::install();
    overflows_are_caught();
}

fn any_number_of_handlers_can_be_taken_from() {
    faultpad::install();
    // None of these is ever called.
    for address in (0x1000..).step_by(16).take(30) {
        os::set_action(SIGSEGV, address, 0, &[]);
        assert!(faultpad::install().is_on());
        still_guarded();
    }
    hook::<1>();
    faultpad::install();
    assert_eq!(order(), 1);
}

fn uninstalling_leaves_a_later_handler() {
    let before = (hook::<1>(), os::handlers()).1;
    faultpad::install();
    hook::<2>();
    faultpad::uninstall();
    assert_eq!(os::handlers()[1..], before[1..]);
    assert_eq!(order(), 21);
    // The guard's handler is still reached, and must catch nothing.
    assert!(faultpad::install_for(Signals::ILL).is_on());
    extern "C" fn leave(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: this ends the process.
        unsafe { libc::_exit(9) }
    }
    let status = os::in_fork(|| {
        os::handle(SIGSEGV, leave, 0);
        faultpad::install();
        hook::<3>();
        faultpad::uninstall();
        _ = catch(|| arch::read(0));
    });
    assert_eq!(status.code(), Some(9));

    faultpad::install();
    still_guarded();
    assert_eq!(order(), 21);
}

fn every_handle_has_the_same_state() {
    let (before, second) = (os::handlers(), Guard::<Platform>::new());
    still_guarded();
    assert!(second.install(Signals::all()).is_on());
    second.uninstall();
    assert!(!GUARD.installation().is_on());
    assert_eq!(os::handlers(), before);
    second.install(Signals::SEGV);
    assert_eq!(GUARD.installation().signals(), Signals::SEGV);
    still_guarded();
}
