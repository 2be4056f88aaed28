//! What the caller of `catch` keeps: registers, signal state, outer guards, panics and backtraces.

use std::backtrace::Backtrace;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::panic::{self, catch_unwind};
use std::process::Command;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad::GUARD;

use crate::expect::{catch, fault_of, overflows_are_caught, provokable, provoke, still_guarded};
use crate::{End, arch, last_step, os, stacks};

cases![
    registers_and_float_controls_are_as_at_this_call,
    results_and_captures_are_moved_once,
    the_mask_is_untouched,
    a_change_that_the_body_made_to_the_mask_stays,
    the_alternate_stack_is_untouched,
    a_self_disarming_alternate_stack_is_armed_again,
    the_innermost_guard_gets_the_fault,
    a_panic_passes_through,
    an_escape_disarms_the_pads_that_it_passes,
    no_pad_outlives_its_call => End::Signal(libc::SIGSEGV),
    catch_works_inside_a_signal_handler,
    a_backtrace_sees_the_callers,
    a_debugger_sees_the_callers,
];

/// Runs a case as the handler jumps out, and again as it returns through the kernel.
pub fn on_each_way_out(case: impl Fn()) {
    case();
    if os::set_alternate_stack(os::PAGE, os::SS_AUTODISARM) {
        case();
    }
}

fn registers_and_float_controls_are_as_at_this_call() {
    extern "C" fn catch_a_vandal() {
        assert_eq!(catch(|| arch::trash_and_fault()).unwrap_err().address(), Some(0));
    }
    on_each_way_out(|| {
        let usual = arch::float_controls();
        for controls in [usual, arch::FLOAT_CONTROLS[0], arch::FLOAT_CONTROLS[1], usual] {
            arch::set_float_controls(controls);
            assert!(arch::preserves_registers(catch_a_vandal));
            assert_eq!(arch::float_controls(), controls);
            arch::assert_clean_state();
        }
        still_guarded();
    });
}

fn results_and_captures_are_moved_once() {
    #[derive(Debug, PartialEq)]
    #[repr(align(128))]
    struct Large([u64; 100]);
    assert_eq!(catch(|| Large([7; 100])), Ok(Large([7; 100])));

    let counted = Rc::new(());
    let (returned, dropped) = (counted.clone(), counted.clone());
    let result = catch(move || (drop(dropped), returned));
    assert_eq!(Rc::strong_count(&counted), 2);
    drop(result);
    assert_eq!(Rc::strong_count(&counted), 1);
}

fn the_mask_is_untouched() {
    let mask = [libc::SIGUSR1, libc::SIGTERM];
    os::set_blocked(&mask);
    on_each_way_out(|| {
        assert_eq!(catch(os::blocked).unwrap(), mask);
        for signal in provokable() {
            fault_of(|| provoke(signal));
            assert_eq!(os::blocked(), mask);
        }
    });
}

fn a_change_that_the_body_made_to_the_mask_stays() {
    on_each_way_out(|| {
        os::set_blocked(&[]);
        fault_of(|| (os::set_blocked(&[libc::SIGUSR2]), arch::read(0)));
        assert_eq!(os::blocked(), [libc::SIGUSR2]);
    });
}

fn keeps_an_alternate_stack_with(flags: c_int) {
    if !os::set_alternate_stack(os::PAGE, flags) {
        crate::unsupported("sigaltstack refuses these flags");
    }
    let own = os::alternate_stack();
    assert_eq!(catch(os::alternate_stack), Ok(own));
    overflows_are_caught();
    assert_eq!(os::alternate_stack(), own);
}

fn the_alternate_stack_is_untouched() {
    keeps_an_alternate_stack_with(0);
}

fn a_self_disarming_alternate_stack_is_armed_again() {
    keeps_an_alternate_stack_with(os::SS_AUTODISARM);
}

fn the_innermost_guard_gets_the_fault() {
    static LANDED: AtomicUsize = AtomicUsize::new(0);
    fn nest(depth: usize) {
        let fault = fault_of(|| {
            if depth < 100 {
                nest(depth + 1);
            }
            arch::read(depth)
        });
        assert_eq!(fault.address(), Some(depth));
        LANDED.fetch_add(1, SeqCst);
    }
    nest(1);
    assert_eq!(LANDED.load(SeqCst), 100);
}

fn panic_through_catch() {
    let payload = catch_unwind(|| catch(|| panic::resume_unwind(Box::new(7_u8)))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7_u8));
}

fn a_panic_passes_through() {
    panic_through_catch();
    assert_eq!(fault_of(|| (panic_through_catch(), arch::read(3))).address(), Some(3));
}

fn an_escape_disarms_the_pads_that_it_passes() {
    let escape = faultpad::Escape::new();
    // SAFETY: no body holds anything, and each escapes only from inside its own `escapable`.
    let case = || unsafe {
        assert_eq!(GUARD.escapable(&escape, || 5), Some(5));
        let leave = || catch(|| stacks::catch_on(stacks::new_stack(), || GUARD.escape(&escape)));
        assert!(GUARD.escapable(&escape, leave).is_none());
    };
    faultpad::uninstall();
    case();
    faultpad::install();
    assert_eq!(fault_of(|| (case(), arch::read(3))).address(), Some(3));
}

fn no_pad_outlives_its_call() {
    still_guarded();
    panic_through_catch();
    last_step();
    arch::read(0);
}

fn catch_works_inside_a_signal_handler() {
    static HANDLED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn handler(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
        assert_eq!(fault_of(|| arch::read(1)).address(), Some(1));
        assert!(os::is_blocked(signal));
        HANDLED.fetch_add(1, SeqCst);
    }
    assert!(os::set_alternate_stack(os::PAGE, 0));
    on_each_way_out(|| {
        for flags in [0, libc::SA_ONSTACK] {
            os::handle(libc::SIGUSR1, handler, flags);
            let outer = fault_of(|| (os::kill_self(libc::SIGUSR1), arch::read(2)));
            assert_eq!((outer.address(), HANDLED.swap(0, SeqCst)), (Some(2), 1));
            assert_eq!(os::blocked(), []);
        }
    });
}

/// Calls `body` under `catch`, and then under `catch_on_stack`.
#[inline(never)]
fn distant_caller(body: fn()) {
    black_box((catch(body).is_ok(), stacks::catch_on(stacks::new_stack(), body).is_ok()));
}

fn a_backtrace_sees_the_callers() {
    distant_caller(|| {
        let trace = Backtrace::force_capture().to_string();
        assert!(trace.contains("distant_caller") && trace.contains("faults::main"), "{trace}");
        arch::read(0); // where the debugger stops
    });
}

fn a_debugger_sees_the_callers() {
    if !crate::runner().is_empty() || Command::new("gdb").arg("--version").output().is_err() {
        crate::unsupported("no gdb for this program");
    }
    let gdb = "gdb -nx -batch -ex run -ex backtrace -ex continue -ex backtrace -ex continue --args";
    let gdb: Vec<_> = gdb.split(' ').map(String::from).collect();
    let mut command = crate::child(&gdb, "caller::a_backtrace_sees_the_callers");
    command.env_remove("DEBUGINFOD_URLS");
    let (_, output) = crate::run(command);
    // Some ways of mangling names put a hash after the crate's.
    for frame in ["distant_caller", "::main"] {
        let frames = output.lines().filter(|line| line.starts_with('#') && line.contains(frame));
        assert!(frames.count() >= 2, "{output}");
    }
    assert!(output.contains("exited normally"), "{output}");
}
