//! The instructions of x86-64.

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
        asm!("mov {}, [{}]", lateout(reg_byte) byte, in(reg) address, options(nostack, readonly))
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
    unsafe { asm!("mov [{}], {}", in(reg) address, in(reg_byte) byte, options(nostack)) }
}

pub unsafe fn call(address: usize) {
    // SAFETY: the call faults or keeps the C convention, whose scratch registers are given up here.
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
