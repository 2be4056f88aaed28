//! The AArch64 forms of the faults in `x86_64.rs`, with the same contracts.

use core::arch::asm;

pub unsafe fn read(address: usize) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("ldr {0}, [{0}]", inout(reg) address => _, options(nostack, readonly)) }
}

pub unsafe fn write(address: usize) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("strb wzr, [{}]", in(reg) address, options(nostack)) }
}

pub unsafe fn call(address: usize) {
    // SAFETY: the caller vouches for the address.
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
