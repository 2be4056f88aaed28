//! Choosing the signals, and switching the guard off and on.

use std::ffi::{c_int, c_void};
use std::thread;

use faultpad::{GUARD, Signal, Signals};

use crate::expect::{catch, fault_of, provokable, provoke, still_guarded};
use crate::{arch, os};

cases![
    install_says_what_is_caught,
    only_the_selected_signals_are_caught,
    uninstalling_puts_the_earlier_handlers_back,
    uninstalling_lasts_until_the_next_install,
];

fn install_says_what_is_caught() {
    let installation = faultpad::install();
    assert!(installation.is_on());
    assert_eq!((installation.signals(), installation.absence()), (Signals::all(), None));
    let words = installation.to_string();
    assert!(words.starts_with("catches SIGSEGV SIGBUS SIGILL SIGFPE SIGTRAP SIGABRT; "), "{words}");
}

fn only_the_selected_signals_are_caught() {
    let before = os::handlers();
    for selected in provokable() {
        assert_eq!(faultpad::install_for(selected.into()).signals(), selected.into());
        for signal in provokable() {
            if signal == selected {
                assert_eq!(catch(|| provoke(signal)).unwrap_err().signal(), signal);
            } else {
                assert_eq!(os::handlers()[signal as usize], before[signal as usize]);
                assert_eq!(
                    os::death_of(|| _ = catch(|| provoke(signal))),
                    Some(os::number(signal))
                );
            }
        }
    }
    faultpad::install();
    assert_eq!(fault_of(|| provoke(Signal::Ill)).signal(), Signal::Ill);
}

fn uninstalling_puts_the_earlier_handlers_back() {
    extern "C" fn handler(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
    let flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_RESETHAND;
    os::set_action(libc::SIGILL, handler as *const () as usize, flags, &[libc::SIGUSR1]);
    os::set_action(libc::SIGTRAP, libc::SIG_IGN, 0, &[]);
    let (before, action) = (os::handlers(), os::action(libc::SIGILL));
    for _ in 0..2 {
        faultpad::install();
        faultpad::install();
        assert!(os::handlers().iter().zip(before).all(|(&ours, earlier)| ours != earlier));
        faultpad::uninstall();
        assert_eq!(os::handlers(), before);
        let restored = os::action(libc::SIGILL);
        assert_eq!(restored.sa_flags, action.sa_flags);
        assert!(os::is_member(&restored.sa_mask, libc::SIGUSR1));
    }
}

fn uninstalling_lasts_until_the_next_install() {
    let before = os::handlers();
    // First before any use, then after one.
    for _ in 0..2 {
        faultpad::uninstall();
        assert_eq!(catch(|| 1), Ok(1));
        assert_eq!(thread::spawn(|| catch(|| 2)).join().unwrap(), Ok(2));
        assert_eq!(GUARD.installation().to_string(), "switched off");
        assert_eq!(os::handlers(), before);
        assert_eq!(os::death_of(|| _ = catch(|| arch::read(0))), Some(libc::SIGSEGV));
        assert!(faultpad::install().is_on());
        still_guarded();
    }
}
