//! Stacks that run out, go wild or are overrun, and the alternate stack that survives them.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::panic::{self, catch_unwind};
use std::{ptr, thread};

use faultpad::hal::{Access, jump};
use faultpad::{Cause, Fault, GUARD, Signal};

use crate::expect::{catch, fault_of, overflows_are_caught, provokable, provoke, still_guarded};
use crate::{End, arch, last_step, os};

cases![
    overflow_on_the_main_thread,
    overflow_on_a_rust_thread,
    overflow_on_a_raw_thread,
    nested_guards_recursing_to_overflow,
    a_wild_stack_pointer,
    an_overrun_is_caught_or_fatal,
    an_overrun_of_the_thread_block_never_hangs,
    overflow_of_a_handler_is_fatal => End::Signal(libc::SIGSEGV),
    our_alternate_stack_is_roomy_and_guarded,
    an_alternate_stack_of_any_size_will_do,
    an_alternate_stack_in_the_callers_frame,
    another_stack_runs_the_body,
    another_stack_contains_overflows_and_overruns,
    another_stack_keeps_the_callers_registers,
    another_stack_passes_panics_on,
];

const STACK_BYTES: usize = 1 << 20;

/// The high end of a new stack.
pub fn new_stack() -> usize {
    os::map(STACK_BYTES, Access::ReadWrite) + STACK_BYTES
}

pub fn catch_on<T>(top: usize, body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: as in `catch`, and cases pass a stack from `new_stack` that is not in use.
    unsafe { GUARD.catch_on_stack(os::pointer(top), body) }
}

fn overflow_on_the_main_thread() {
    overflows_are_caught();
}

fn overflow_on_a_rust_thread() {
    thread::spawn(overflows_are_caught).join().unwrap();
}

fn overflow_on_a_raw_thread() {
    os::on_raw_thread(overflows_are_caught);
}

fn nested_guards_recursing_to_overflow() {
    fn nest() -> Fault {
        catch(black_box(nest)).unwrap_or_else(|fault| fault)
    }
    /// Moves the end of the stack to each place within a level of `nest`.
    fn nest_from(depth: usize) -> Fault {
        black_box(if depth == 0 { nest() } else { black_box(nest_from as fn(_) -> _)(depth - 1) })
    }
    let case = || {
        (0..48).for_each(|depth| assert_eq!(nest_from(depth).cause(), Cause::StackOverflow));
        still_guarded();
    };
    thread::Builder::new().stack_size(256 << 10).spawn(case).unwrap().join().unwrap();
    assert_eq!(nest().cause(), Cause::StackOverflow);
}

fn a_wild_stack_pointer() {
    let case = || {
        for wild in [0, 0x1000, 0x10_0000, arch::NON_CANONICAL, usize::MAX - 15] {
            let fault = fault_of(|| arch::push_at(wild));
            assert!(matches!(fault.signal(), Signal::Segv | Signal::Bus), "{fault}");
            assert_ne!(fault.cause(), Cause::StackOverflow, "{wild:#x}");
        }
    };
    case();
    os::on_raw_thread(case);
}

/// An overrun gives `Err` with the guard in working order, or kills by the signal.
fn overrun_in_a_fork(start: impl FnOnce(&(dyn Fn() + Sync)), bytes: usize, fill: u8) {
    let status = os::in_fork(|| {
        start(&|| {
            fault_of(|| arch::overrun(bytes, fill));
            // SAFETY: this ends the process, whose outer frames are not fit to return to.
            unsafe { libc::_exit(0) }
        });
    });
    let killed = matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS));
    assert!(status.success() || killed, "{bytes} bytes of {fill:#x}: {status}");
}

fn an_overrun_is_caught_or_fatal() {
    for (bytes, fill) in [512, 8192].into_iter().flat_map(|n| [(n, 0), (n, 0x41), (n, 0xff)]) {
        overrun_in_a_fork(|body| body(), bytes, fill);
        overrun_in_a_fork(|body| thread::scope(|scope| _ = scope.spawn(body)), bytes, fill);
        overrun_in_a_fork(|body| os::on_raw_thread(body), bytes, fill);
    }
}

/// libc keeps a thread's own data just above its stack. With that gone the handler itself faults,
/// again and again, until the alternate stack ends, at whichever point its size decides.
fn an_overrun_of_the_thread_block_never_hangs() {
    for size in (32 << 10..38 << 10).step_by(128) {
        let start = |body: &(dyn Fn() + Sync)| {
            os::on_raw_thread(|| {
                assert!(os::set_alternate_stack(size, 0));
                body();
            });
        };
        overrun_in_a_fork(start, 16 << 10, 0); // on other bytes the kernel itself gives up
    }
}

/// The kernel then starts again at the top of the alternate stack, on the handler's live frames.
fn overflow_of_a_handler_is_fatal() {
    extern "C" fn handler(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
        let out_of_the_way = black_box([0_u8; 16 << 10]);
        let result = catch(|| arch::recurse(24 << 10));
        black_box((&out_of_the_way, &result));
        std::process::exit(1);
    }
    assert!(os::set_alternate_stack(os::PAGE, 0));
    still_guarded();
    os::handle(libc::SIGUSR1, handler, libc::SA_ONSTACK);
    last_step();
    os::kill_self(libc::SIGUSR1);
}

fn our_alternate_stack_is_roomy_and_guarded() {
    os::on_raw_thread(|| {
        still_guarded();
        let (start, size, _) = os::alternate_stack();
        assert!(size >= os::signal_frame_bytes() + (64 << 10));
        let below = os::mappings().into_iter().find(|&(_, end, _)| end == start);
        assert_eq!(below.unwrap().2, "---");
    });
}

/// One that is too small for the kernel's frame and our handler is replaced, and no other.
fn an_alternate_stack_of_any_size_will_do() {
    for size in (2 << 10..24 << 10).step_by(256) {
        os::on_raw_thread(|| {
            if os::set_alternate_stack(size, 0) {
                let own = os::alternate_stack();
                for signal in provokable() {
                    assert_eq!(fault_of(|| provoke(signal)).signal(), signal);
                }
                let ample = size >= os::signal_frame_bytes().max(libc::SIGSTKSZ / 2) + 4096;
                assert!(!ample || os::alternate_stack() == own, "{size}");
            }
        });
    }
}

/// As a local array at the very bottom of the caller's frame would be.
fn an_alternate_stack_in_the_callers_frame() {
    fault_with_a_local_alternate_stack();
    assert!(os::set_alternate_stack(os::PAGE, 0));
    still_guarded();
}

#[inline(never)]
fn fault_with_a_local_alternate_stack() {
    const BYTES: usize = 2 * os::PAGE; // AArch64 refuses a stack of one page
    let mut array = [0_u8; BYTES];
    let end = black_box(&mut array).as_mut_ptr_range().end.expose_provenance();
    let body = || {
        // SAFETY: these are this thread's pads, and the innermost is that of the call below.
        let start =
            unsafe { &*GUARD.pads().unwrap().as_ref().innermost.get() }.landing.stack_pointer();
        assert!(os::set_alternate_stack_at(start, end - start, 0));
        arch::read(9)
    };
    assert_eq!(catch(body).unwrap_err().address(), Some(9));
    black_box(&array);
}

fn another_stack_runs_the_body() {
    let (top, controls) = (new_stack(), arch::float_controls());
    let local = catch_on(top, || {
        arch::set_float_controls(arch::FLOAT_CONTROLS[0]);
        still_guarded();
        let local = 0_u8;
        black_box(&raw const local).addr()
    });
    assert!((top - STACK_BYTES..top).contains(&local.unwrap()));
    assert_eq!(arch::float_controls(), controls);
    for signal in provokable() {
        assert_eq!(catch_on(top, || provoke(signal)).unwrap_err().signal(), signal);
        still_guarded();
    }
}

fn another_stack_contains_overflows_and_overruns() {
    let top = new_stack();
    for bytes in [512, 8192, 512] {
        let overflow = catch_on(top, || arch::recurse(16)).unwrap_err();
        assert_eq!(overflow.cause(), Cause::StackOverflow);
        let overrun = catch_on(top, || arch::overrun(bytes, 0x41)).unwrap_err();
        assert_ne!(overrun.cause(), Cause::StackOverflow);
        // The inner pad is ruined, so the outer one gets the fault.
        catch_on(top, || catch(|| arch::overrun(8192, 0x41))).unwrap_err();
        still_guarded();
    }
}

/// An overrun of a few bytes changes a saved register, and the body then returns normally.
fn another_stack_keeps_the_callers_registers() {
    extern "C" fn call_the_assembly() {
        // SAFETY: the stack is new, and the body takes any argument.
        let result = unsafe {
            jump::call_on_stack(
                ptr::null_mut(),
                os::pointer(new_stack()).as_ptr(),
                arch::trash_and_return,
            )
        };
        assert_eq!(result, 7);
    }
    extern "C" fn call_the_guard() {
        // Where the closure's own frame needs one of those registers, it faults inside the guard.
        let result = catch_on(new_stack(), || arch::trash_and_return(ptr::null_mut()));
        assert!(result == Ok(7) || result.is_err(), "{result:?}");
    }
    assert!(arch::preserves_registers(call_the_assembly));
    assert!(arch::preserves_registers(call_the_guard));
    still_guarded();
}

fn another_stack_passes_panics_on() {
    let top = new_stack();
    let fault = fault_of(|| {
        catch_unwind(|| catch_on(top, || panic::resume_unwind(Box::new(())))).unwrap_err();
        arch::read(4)
    });
    assert_eq!(fault.address(), Some(4));
}
