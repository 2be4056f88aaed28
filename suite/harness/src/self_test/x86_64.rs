//! Faults in assembly, where the compiler cannot reason them away.
//!
//! Each function is unsafe for one reason: it faults, or else it touches the address it is given.

use core::arch::asm;

pub unsafe fn read(address: usize) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("mov {0}, [{0}]", inout(reg) address => _, options(nostack, readonly)) }
}

pub unsafe fn write(address: usize) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("mov byte ptr [{}], 0", in(reg) address, options(nostack)) }
}

pub unsafe fn call(address: usize) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("call {}", in(reg) address, clobber_abi("C")) }
}

pub unsafe fn illegal_instruction() {
    // SAFETY: it only faults.
    unsafe { asm!("ud2", options(nostack)) }
}

pub unsafe fn breakpoint() {
    // SAFETY: it only traps.
    unsafe { asm!("int3", options(nostack)) }
}

pub unsafe fn division_by_zero() {
    // SAFETY: it only faults.
    unsafe {
        asm!("div {:e}", in(reg) 0, inout("eax") 1 => _, inout("edx") 0 => _, options(nostack))
    }
}

/// Moves the stack pointer down to `limit`, touching every page, and then back.
pub unsafe fn grow_stack_to(limit: usize) {
    // SAFETY: the caller owns the memory down to the limit, and the stack pointer is put back.
    unsafe {
        asm!(
            "mov {saved}, rsp",
            "2: sub rsp, 4088",
            "push rax",
            "cmp rsp, {limit}",
            "ja 2b",
            "mov rsp, {saved}",
            limit = in(reg) limit,
            saved = out(reg) _,
        );
    }
}
