//! Scenarios about signals on one thread.

use core::ffi::c_int;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad::hal::{Access, FaultPlatform, ProbePlatform};
use faultpad::{Guard, Signals};
use faultpad_core::abi::Abi;
use faultpad_ps4::Ps4;

use crate::{GUARD, catch, faults, import, install, say};

/// A name, the code that faults, and its operand.
type Way = (&'static str, fn(usize), usize);

const WAYS: [Way; 8] = [
    ("read", faults::read, 0x10),
    ("write", faults::write, 0x20),
    ("call", faults::call, 0x30),
    ("non-canonical", faults::read, 1 << 63),
    ("illegal", faults::illegal, 0),
    ("divide", faults::divide, 0),
    ("breakpoint", faults::breakpoint, 0),
    ("wild-stack", faults::wild_stack, 0x48),
];

/// Raises every kind of fault `rounds` times over.
pub fn each_fault(rounds: usize) {
    install();
    let mask = Ps4::mask(None);
    for round in 1..=rounds {
        for (name, provoke, operand) in WAYS {
            let fault = catch(|| provoke(operand)).expect_err(name);
            if round == rounds {
                say(name, fault.summary());
            }
        }
    }
    say("mask-kept", mask.is_some() && Ps4::mask(None) == mask);
}

/// Raises the fault of this number outside any guarded call, on the thread that installed the guard.
pub fn unguarded(way: usize) {
    install();
    let (_, provoke, operand) = WAYS[way];
    provoke(operand);
}

const PAGE: usize = 0x4000;
static LOCKED_PAGE: AtomicUsize = AtomicUsize::new(0);
static MENDED: AtomicUsize = AtomicUsize::new(0);

fn protect(access: Access) {
    let page = core::ptr::NonNull::new(LOCKED_PAGE.load(SeqCst) as *mut u8).expect("mapped");
    // SAFETY: `touch_a_locked_page` mapped the page, and nothing else uses it.
    unsafe { Ps4::protect(page, PAGE, access) }.expect("mprotect works");
}

/// A handler that makes the page readable, and returns.
extern "C" fn mend(_signal: c_int) {
    protect(Access::Read);
    MENDED.fetch_add(1, SeqCst);
}

fn touch_a_locked_page() {
    LOCKED_PAGE.store(Ps4::map(PAGE).expect("mmap works").expose_provenance().get(), SeqCst);
    protect(Access::None);
    faults::read(LOCKED_PAGE.load(SeqCst));
}

/// A program that has a handler of its own.
pub fn own_handler(_: usize) {
    set_fault_action([mend as *const () as usize, 0, 0, 0]);
    install();
    touch_a_locked_page();
    say("mended-beside-the-guard", MENDED.load(SeqCst));
    say("caught-afterwards", catch(touch_a_locked_page).is_err());
    GUARD.uninstall();
    touch_a_locked_page();
    say("mended-in-all", MENDED.load(SeqCst));
}

/// A program whose handler restores the default action before it returns.
pub fn resetting_handler(_: usize) {
    extern "C" fn mend_and_reset(signal: c_int) {
        mend(signal);
        set_fault_action([0; 4]);
    }
    set_fault_action([mend_and_reset as *const () as usize, 0, 0, 0]);
    install();
    touch_a_locked_page();
    say("mended", MENDED.load(SeqCst));
    say("caught-afterwards", catch(touch_a_locked_page).is_err());
}

/// A program that installs a handler over the guard's, and also has a second `Guard` value.
pub fn later_handler(_: usize) {
    let second = Guard::<Ps4>::new();
    install();
    set_fault_action([mend as *const () as usize, 0, 0, 0]);
    say("noticed", GUARD.installation().replaced() == Signals::SEGV);
    second.install(Signals::all());
    say("taken-back", GUARD.installation().is_on() && catch(touch_a_locked_page).is_err());
    touch_a_locked_page();
    second.uninstall();
    say("one-state", !GUARD.installation().is_on());

    set_fault_action([0; 4]);
    install();
    set_fault_action([mend as *const () as usize, 0, 0, 0]);
    GUARD.uninstall();
    say("left", catch(touch_a_locked_page).is_ok());
    say("mended", MENDED.load(SeqCst));
}

/// A program whose handler logs a crash and returns, relying on SA_RESETHAND to end the process.
pub fn one_shot_handler(_: usize) {
    const SIGUSR1_BIT: u32 = 1 << (Abi::PS4.SIGUSR1 - 1);
    static RUNS: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn log(_signal: c_int) {
        assert_eq!(RUNS.fetch_add(1, SeqCst), 0, "the handler ran again");
        let mut mask = [0; 4];
        import!("pthread_sigmask": extern "C" fn(c_int, usize, &mut [u32; 4]) -> c_int)(
            Abi::PS4.SIG_BLOCK,
            0,
            &mut mask,
        );
        say("blocks-its-mask", mask[0] & SIGUSR1_BIT != 0);
    }

    let flags_and_mask = Abi::PS4.SA_RESETHAND as usize | (SIGUSR1_BIT as usize) << 32;
    set_fault_action([log as *const () as usize, flags_and_mask, 0, 0]);
    install();
    faults::read(0);
}

fn set_fault_action(action: [usize; 4]) {
    const SIGSEGV: c_int = 11;
    let sigaction = import!("sigaction": extern "C" fn(c_int, &[usize; 4], usize) -> c_int);
    assert_eq!(sigaction(SIGSEGV, &action, 0), 0);
}
