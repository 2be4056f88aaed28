//! Scenarios about signals on one thread.

use core::ffi::c_int;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad::hal::{Access, FaultPlatform, ProbePlatform};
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

/// A program that has a handler of its own, which mends a page and returns.
pub fn own_handler(_: usize) {
    const PAGE: usize = Abi::PS4.page_size;
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    static MENDED: AtomicUsize = AtomicUsize::new(0);

    fn protect(access: Access) {
        let page = core::ptr::NonNull::new(ADDRESS.load(SeqCst) as *mut u8).expect("mapped");
        // SAFETY: the page is this scenario's own.
        unsafe { Ps4::protect(page, PAGE, access) }.expect("mprotect works");
    }
    extern "C" fn mend(_signal: c_int) {
        protect(Access::Read);
        MENDED.fetch_add(1, SeqCst);
    }
    let touch = || {
        protect(Access::None);
        faults::read(ADDRESS.load(SeqCst));
    };

    ADDRESS.store(Ps4::map(PAGE).expect("mmap works").expose_provenance().get(), SeqCst);
    set_fault_action([mend as *const () as usize, 0, 0, 0]);
    install();
    touch();
    say("mended-beside-the-guard", MENDED.load(SeqCst));
    say("caught-afterwards", catch(touch).is_err());
    GUARD.uninstall();
    touch();
    say("mended-in-all", MENDED.load(SeqCst));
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
