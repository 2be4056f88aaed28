//! Each kind of fault, and what its `Err` says.

use std::ffi::{c_char, c_int, c_uint};
use std::hint::black_box;
use std::thread;

use faultpad::hal::Access;
use faultpad::{Cause, Signal};

use crate::expect::{assert_access, catch, fault_of, provokable, provoke, still_guarded};
use crate::{arch, os};

cases![
    a_null_read,
    a_write_to_a_read_only_page,
    a_call_to_null_or_to_data,
    a_non_canonical_address,
    a_bad_pointer_given_to_libc,
    a_truncated_file,
    an_illegal_instruction,
    integer_division,
    a_breakpoint,
    aborts_and_failed_asserts_on_several_threads,
    three_thousand_mixed_faults,
];

fn a_null_read() {
    let (fault, pc) = (fault_of(|| arch::read(0)), arch::read as *const () as usize);
    assert_access(fault, Cause::Read, 0);
    let error: Box<dyn std::error::Error> = fault.into();
    assert_eq!(error.to_string(), format!("SIGSEGV {} 0x0 at pc {pc:#x}", fault.cause()));
}

fn a_write_to_a_read_only_page() {
    let address = os::map(os::PAGE, Access::Read) + 5;
    assert_eq!(catch(|| arch::read(address)), Ok(0));
    let fault = fault_of(|| arch::write(address));
    assert_access(fault, Cause::Write, address);
    assert_eq!(fault.pc(), Some(arch::write as *const () as usize));
}

fn a_call_to_null_or_to_data() {
    for address in [0, os::map(os::PAGE, Access::ReadWrite)] {
        let fault = fault_of(|| arch::jump(address));
        assert_access(fault, Cause::Execute, address);
        assert_eq!(fault.pc(), Some(address));
    }
}

fn a_non_canonical_address() {
    let fault = fault_of(|| arch::read(arch::NON_CANONICAL));
    assert_eq!(
        (fault.signal(), fault.pc()),
        (Signal::Segv, Some(arch::read as *const () as usize))
    );
    // Where the processor gives no address, the kernel's zero must not pass for a null pointer.
    // qemu-user reports its own host's zero as if it were the address.
    let true_address = fault.address().is_none_or(|address| address == arch::NON_CANONICAL);
    assert!(true_address || !crate::runner().is_empty(), "{fault}");
    assert_eq!(fault_of(|| arch::jump(arch::NON_CANONICAL)).signal(), Signal::Segv);
}

fn a_bad_pointer_given_to_libc() {
    let text = os::map(os::PAGE, Access::None);
    // SAFETY: it faults on its first read, holding nothing.
    let fault = fault_of(|| unsafe { libc::strlen(black_box(os::pointer(text).as_ptr().cast())) });
    assert_access(fault, Cause::Read, text);
}

fn a_truncated_file() {
    let address = os::truncated_mapping() + 9;
    let fault = fault_of(|| arch::read(address));
    assert_eq!((fault.signal(), fault.cause()), (Signal::Bus, Cause::Unbacked));
    assert_eq!(fault.address(), Some(address));
}

fn an_illegal_instruction() {
    let fault = fault_of(|| arch::illegal_instruction());
    assert_eq!((fault.signal(), fault.cause()), (Signal::Ill, Cause::IllegalInstruction));
    assert_eq!(fault.pc(), Some(arch::illegal_instruction as *const () as usize));
}

fn integer_division() {
    if !arch::DIVISION_TRAPS {
        crate::unsupported("division does not trap on this processor");
    }
    for (dividend, divisor) in [(1, 0), (i64::MIN, -1)] {
        let fault = fault_of(|| arch::divide(dividend, divisor));
        assert_eq!((fault.signal(), fault.cause()), (Signal::Fpe, Cause::IntegerDivision));
    }
}

fn a_breakpoint() {
    let fault = fault_of(|| arch::breakpoint());
    assert_eq!((fault.signal(), fault.cause()), (Signal::Trap, Cause::Breakpoint));
}

fn aborts_and_failed_asserts_on_several_threads() {
    unsafe extern "C" {
        /// What C's `assert` calls, in glibc and in musl.
        fn __assert_fail(_: *const c_char, _: *const c_char, _: c_uint, _: *const c_char) -> c_int;
    }
    let abort_repeatedly = || {
        for _ in 0..20 {
            let text = c"expected".as_ptr();
            // SAFETY: the arguments are C strings, and libc lets go of its locks before it aborts.
            let asserted = fault_of(|| unsafe { __assert_fail(text, text, 1, text) });
            for fault in [asserted, fault_of(|| provoke(Signal::Abrt))] {
                assert_eq!((fault.signal(), fault.cause()), (Signal::Abrt, Cause::Abort));
            }
        }
    };
    abort_repeatedly();
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(abort_repeatedly)));
}

fn three_thousand_mixed_faults() {
    for signal in provokable().cycle().take(3000) {
        assert_eq!(catch(|| provoke(signal)).unwrap_err().signal(), signal);
    }
    still_guarded();
}
