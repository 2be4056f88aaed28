//! Signals that no body caused, and the program's own handlers.

use std::ffi::{c_int, c_void};
use std::hint::{black_box, spin_loop};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, thread};

use faultpad::hal::Access;
use libc::{SIGABRT, SIGSEGV, SIGUSR1, siginfo_t};

use crate::expect::{catch, fault_of, provokable, provoke, still_guarded};
use crate::{End, arch, last_step, os};

cases![
    a_fault_with_no_pad_kills_by_its_signal,
    another_threads_pad_is_not_used => End::Signal(SIGSEGV),
    rust_still_reports_its_overflow,
    a_handler_of_either_signature_mends_a_page,
    a_handler_gets_its_own_mask,
    a_handler_edits_the_context,
    a_handler_that_installs_itself_again,
    a_one_shot_handler_runs_once => End::Signal(SIGSEGV),
    a_handler_that_jumps_out,
    a_stack_hungry_handler,
    other_signals_may_come_at_any_moment,
    an_ignored_signal_is_ignored_unless_it_is_a_fault => End::Signal(SIGSEGV),
    a_sent_signal_is_not_blamed_or_swallowed,
    a_sent_signal_reaches_the_handler_and_the_pad_stays,
    an_abort_by_the_handler_is_not_blamed => End::Signal(SIGABRT),
    an_abort_sent_from_elsewhere_is_not_blamed,
    a_later_handler_that_forwards_to_ours,
    an_unguarded_callback_leaves_its_faults_to_the_handler,
];

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LOCKED_PAGE: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    CALLS.fetch_add(1, SeqCst);
}

extern "C" fn mend_plainly(signal: c_int) {
    assert_eq!(signal, SIGSEGV);
    os::protect(LOCKED_PAGE.load(SeqCst), os::PAGE, Access::Read);
    CALLS.fetch_add(1, SeqCst);
}

extern "C" fn mend(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel's description of a segmentation fault has an address.
    assert_eq!(unsafe { (*info).si_addr() }.addr(), LOCKED_PAGE.load(SeqCst));
    mend_plainly(signal);
}

/// Faults with no pad, for a handler to mend, and checks that it ran once and left all in order.
fn touch_a_locked_page() {
    extern "C" fn touch() {
        assert_eq!(arch::read(LOCKED_PAGE.load(SeqCst)), 0);
    }
    let (mask, controls) = (os::blocked(), arch::float_controls());
    LOCKED_PAGE.store(os::map(os::PAGE, Access::None), SeqCst);
    arch::set_float_controls(arch::FLOAT_CONTROLS[0]);
    assert!(arch::preserves_registers(touch));
    assert_eq!(arch::float_controls(), arch::FLOAT_CONTROLS[0]);
    arch::set_float_controls(controls);
    assert_eq!((CALLS.swap(0, SeqCst), os::blocked()), (1, mask));
    still_guarded();
}

/// Runs a case twice on each kind of thread, with the guard installed over this handler.
fn under_the_guard(handler: usize, flags: c_int, blocking: &[c_int], case: fn()) {
    faultpad::uninstall();
    os::set_action(SIGSEGV, handler, flags, blocking);
    faultpad::install();
    let twice = move || (0..2).for_each(|_| case());
    twice();
    thread::spawn(twice).join().unwrap();
    os::on_raw_thread(twice);
}

fn with_each_stack(handler: os::Handler, case: fn()) {
    for stack in [0, libc::SA_ONSTACK] {
        under_the_guard(handler as usize, libc::SA_SIGINFO | stack, &[], case);
    }
}

fn a_fault_with_no_pad_kills_by_its_signal() {
    still_guarded();
    for signal in provokable() {
        let (provoke, number) = (move || provoke(signal), Some(os::number(signal)));
        assert_eq!(os::death_of(provoke), number);
        assert_eq!(os::death_of(|| os::on_raw_thread(provoke)), number);
        assert_eq!(os::death_of(|| _ = thread::spawn(provoke).join()), number);
    }
}

fn another_threads_pad_is_not_used() {
    last_step();
    _ = catch(|| os::on_raw_thread(|| _ = arch::read(0)));
}

/// Rust's handler then aborts, on an alternate stack that has no room for a second signal.
fn rust_still_reports_its_overflow() {
    still_guarded();
    let ways: [fn(); 2] = [|| arch::recurse(16), || _ = thread::spawn(|| arch::recurse(16)).join()];
    // On musl, Rust does not recognise an overflow of the main thread, with or without the guard.
    for way in ways.into_iter().skip(cfg!(target_env = "musl").into()) {
        let (reader, writer) = io::pipe().unwrap();
        let death = os::death_of(move || {
            // SAFETY: both descriptors are open.
            unsafe { libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO) };
            way();
        });
        assert_eq!(death, Some(SIGABRT));
        assert!(io::read_to_string(reader).unwrap().contains("has overflowed its stack"));
    }
}

fn a_handler_of_either_signature_mends_a_page() {
    with_each_stack(mend, touch_a_locked_page);
    under_the_guard(mend_plainly as *const () as usize, 0, &[], touch_a_locked_page);
}

fn a_handler_gets_its_own_mask() {
    extern "C" fn deferring(signal: c_int) {
        assert_eq!(os::blocked(), [SIGUSR1, SIGSEGV]);
        mend_plainly(signal);
    }
    extern "C" fn not_deferring(signal: c_int) {
        assert_eq!(os::blocked(), []);
        mend_plainly(signal);
    }
    under_the_guard(deferring as *const () as usize, 0, &[SIGUSR1], touch_a_locked_page);
    under_the_guard(
        not_deferring as *const () as usize,
        libc::SA_NODEFER,
        &[],
        touch_a_locked_page,
    );
}

fn a_handler_edits_the_context() {
    extern "C" fn handler(signal: c_int, _: *mut siginfo_t, context: *mut c_void) {
        // SAFETY: the context is this signal's.
        unsafe {
            libc::sigaddset(&raw mut (*context.cast::<libc::ucontext_t>()).uc_sigmask, SIGUSR1)
        };
        mend_plainly(signal);
    }
    with_each_stack(handler, || {
        LOCKED_PAGE.store(os::map(os::PAGE, Access::None), SeqCst);
        arch::read(LOCKED_PAGE.load(SeqCst));
        assert_eq!(os::blocked(), [SIGUSR1]);
        os::set_blocked(&[]);
        still_guarded();
    });
}

fn a_handler_that_installs_itself_again() {
    extern "C" fn handler(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        os::handle(signal, handler, libc::SA_RESETHAND);
        mend(signal, info, context);
    }
    let flags = libc::SA_SIGINFO | libc::SA_RESETHAND;
    under_the_guard(handler as *const () as usize, flags, &[], touch_a_locked_page);
}

fn a_one_shot_handler_runs_once() {
    os::handle(SIGSEGV, mend, libc::SA_RESETHAND);
    still_guarded();
    touch_a_locked_page();
    last_step();
    touch_a_locked_page();
}

fn a_handler_that_jumps_out() {
    extern "C" fn handler(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: the frame that filled the buffer is live, and those in between hold nothing.
        unsafe { os::siglongjmp(os::pointer(JUMP_BUFFER.load(SeqCst)).as_ptr(), 5) }
    }
    static JUMP_BUFFER: AtomicUsize = AtomicUsize::new(0);
    JUMP_BUFFER.store(os::map(os::PAGE, Access::ReadWrite), SeqCst);
    with_each_stack(handler, || {
        assert_eq!(arch::read_null_under_sigsetjmp(JUMP_BUFFER.load(SeqCst)), 5);
        assert_eq!(os::blocked(), []);
        still_guarded();
    });
}

extern "C" fn scribble(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    black_box(&mut [0xaa_u8; 2048]);
}

/// It did not ask for an alternate stack, so it gets the thread's, and another signal that does
/// ask can come meanwhile.
fn a_stack_hungry_handler() {
    extern "C" fn handler(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        // musl gives a new thread only 128 KiB.
        black_box(&mut [0x55_u8; if cfg!(target_env = "musl") { 64 << 10 } else { 600 << 10 }]);
        os::kill_thread(os::this_thread(), SIGUSR1);
        mend(signal, info, context);
    }
    os::handle(SIGUSR1, scribble, libc::SA_ONSTACK);
    under_the_guard(handler as *const () as usize, libc::SA_SIGINFO, &[], touch_a_locked_page);
}

/// A fast timer, whose handler wants the alternate stack, interrupts landing and passing on.
fn other_signals_may_come_at_any_moment() {
    os::handle(libc::SIGALRM, scribble, libc::SA_ONSTACK);
    os::handle(SIGSEGV, count, 0);
    assert!(os::set_alternate_stack(os::PAGE, 0));
    let period =
        libc::timeval { tv_sec: 0, tv_usec: if crate::runner().is_empty() { 100 } else { 5000 } };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: this reads only `timer`.
    assert_eq!(unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) }, 0);
    crate::caller::on_each_way_out(|| {
        for _ in 0..10_000 {
            assert_eq!(fault_of(|| (os::kill_self(SIGSEGV), arch::read(5))).address(), Some(5));
        }
        assert_eq!(CALLS.swap(0, SeqCst), 10_000);
    });
}

fn an_ignored_signal_is_ignored_unless_it_is_a_fault() {
    os::set_action(SIGSEGV, libc::SIG_IGN, 0, &[]);
    assert_eq!(catch(|| os::kill_self(SIGSEGV)), Ok(()));
    still_guarded();

    // Nor does it interrupt a system call, except that qemu-user never restarts one for SIGSEGV.
    let signals = if crate::runner().is_empty() { 20 } else { 0 };
    let ((mut reader, mut writer), reading) = (io::pipe().unwrap(), os::this_thread());
    thread::spawn(move || {
        for _ in 0..signals {
            thread::sleep(Duration::from_millis(2));
            os::kill_thread(reading, SIGSEGV);
        }
        writer.write_all(b"x")
    });
    assert_eq!(reader.read(&mut [0]).unwrap(), 1);
    last_step();
    arch::read(0);
}

/// Rust's own handler, which is under ours for two of these, would swallow them.
fn a_sent_signal_is_not_blamed_or_swallowed() {
    for number in faultpad::Signal::ALL.map(os::number) {
        assert_eq!(os::death_of(|| _ = catch(|| os::kill_self(number))), Some(number));
    }
}

fn a_sent_signal_reaches_the_handler_and_the_pad_stays() {
    let numbers = faultpad::Signal::ALL.map(os::number);
    numbers.into_iter().for_each(|number| os::handle(number, count, 0));
    for number in numbers {
        assert_eq!(fault_of(|| (os::kill_self(number), arch::read(6))).address(), Some(6));
        assert_eq!(CALLS.swap(0, SeqCst), 1);
    }
}

fn an_abort_by_the_handler_is_not_blamed() {
    extern "C" fn crash_reporter(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        std::process::abort();
    }
    os::handle(SIGSEGV, crash_reporter, 0);
    last_step();
    _ = catch(|| os::kill_self(SIGSEGV));
}

fn an_abort_sent_from_elsewhere_is_not_blamed() {
    fn from_a_thread() {
        let target = os::this_thread();
        thread::spawn(move || os::kill_thread(target, SIGABRT)).join().unwrap();
    }
    let ways: [fn(); 4] = [
        from_a_thread,
        || _ = os::in_fork(|| os::kill(parent_id(), SIGABRT)),
        || {
            let target = os::this_thread();
            thread::spawn(move || os::kill_thread(target, SIGABRT));
            loop {
                spin_loop();
            }
        },
        || {
            os::set_blocked(&[SIGABRT]);
            from_a_thread();
            os::set_blocked(&[]);
        },
    ];
    for (index, way) in ways.into_iter().enumerate() {
        assert_eq!(os::in_fork(|| _ = catch(way)).signal(), Some(SIGABRT), "way {index}");
    }
}

fn an_unguarded_callback_leaves_its_faults_to_the_handler() {
    with_each_stack(mend, || {
        let body = || (faultpad::unguarded(touch_a_locked_page), arch::read(8));
        assert_eq!(fault_of(body).address(), Some(8));
    });
}

/// It blocks the signal while it runs, which a jump straight out would never undo.
fn a_later_handler_that_forwards_to_ours() {
    static OURS: AtomicUsize = AtomicUsize::new(0);
    static FORWARDED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn later(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        FORWARDED.fetch_add(1, SeqCst);
        // SAFETY: this is the handler that `sigaction` gave, and it takes three arguments.
        unsafe { mem::transmute::<usize, os::Handler>(OURS.load(SeqCst))(signal, info, context) }
    }
    assert!(os::set_alternate_stack(os::PAGE, 0));
    os::handle(SIGSEGV, mend, 0);
    faultpad::install();
    OURS.store(os::action(SIGSEGV).sa_sigaction, SeqCst);
    os::handle(SIGSEGV, later, libc::SA_ONSTACK);
    (0..2).for_each(|_| touch_a_locked_page());
    assert_eq!((FORWARDED.load(SeqCst), os::blocked()), (4, vec![]));
}
