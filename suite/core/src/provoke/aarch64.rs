//! The instructions of AArch64.

use core::arch::asm;

/// Loads a byte from an address that may fault.
///
/// # Safety
///
/// The address is in no Rust object. A fault abandons frames, as one in a C function does.
pub unsafe fn peek(address: usize) -> u8 {
    let byte;
    // SAFETY: this loads one byte that no Rust object holds, and assembly is allowed to fault.
    unsafe {
        asm!("ldrb {:w}, [{}]", lateout(reg) byte, in(reg) address, options(nostack, readonly))
    };
    byte
}

/// Stores a byte at an address that may fault.
///
/// # Safety
///
/// As for [`peek`].
pub unsafe fn poke(address: usize, byte: u8) {
    // SAFETY: this stores one byte that no Rust object holds, and assembly is allowed to fault.
    unsafe { asm!("strb {1:w}, [{0}]", in(reg) address, in(reg) byte, options(nostack)) }
}

pub unsafe fn call(address: usize) {
    // SAFETY: the call faults or keeps the C convention, whose scratch registers are given up here.
    unsafe { asm!("blr {}", in(reg) address, clobber_abi("C")) }
}

pub unsafe fn illegal_instruction() {
    // SAFETY: it only faults.
    unsafe { asm!("udf 0", options(nostack)) }
}

pub unsafe fn breakpoint() {
    // SAFETY: it only traps.
    unsafe { asm!("brk 0", options(nostack)) }
}

pub unsafe fn grow_stack_to(limit: usize) {
    // SAFETY: the caller owns the memory down to the limit, and the stack pointer is put back.
    unsafe {
        asm!(
            "mov {saved}, sp",
            "2: sub sp, sp, 4096",
            "str xzr, [sp]",
            "cmp sp, {limit}",
            "b.hi 2b",
            "mov sp, {saved}",
            limit = in(reg) limit,
            saved = out(reg) _,
        );
    }
}
