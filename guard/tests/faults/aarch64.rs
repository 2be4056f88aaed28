//! Faults in AArch64 assembly, and the cases that only this processor has. See `x86_64.rs`.

use std::arch::naked_asm;

use faultpad::{Cause, Signal};

use crate::expect::fault_of;
use crate::os;

pub const DIVISION_TRAPS: bool = false;
pub const NON_CANONICAL: usize = 0x00ad_beef_dead_bee0;
/// FPCR: rounding up, and rounding down with subnormals flushed.
pub const FLOAT_CONTROLS: [u64; 2] = [1 << 22, 2 << 22 | 1 << 24];

#[unsafe(naked)]
pub extern "C" fn read(address: usize) -> u8 {
    naked_asm!(".cfi_startproc", "ldrb w0, [x0]", "ret", ".cfi_endproc")
}

#[unsafe(naked)]
pub extern "C" fn write(address: usize) {
    naked_asm!("strb wzr, [x0]", "ret")
}

#[unsafe(naked)]
pub extern "C" fn jump(address: usize) {
    naked_asm!("br x0")
}

#[unsafe(naked)]
pub extern "C" fn illegal_instruction() {
    naked_asm!("udf 0")
}

#[unsafe(naked)]
pub extern "C" fn breakpoint() {
    naked_asm!("brk 0")
}

#[unsafe(naked)]
pub extern "C" fn divide(dividend: i64, divisor: i64) {
    naked_asm!("sdiv x0, x0, x1", "ret")
}

#[unsafe(naked)]
pub extern "C" fn recurse(frame_bytes: usize) {
    naked_asm!("2: sub sp, sp, x0", "str x30, [sp]", "bl 2b")
}

#[unsafe(naked)]
pub extern "C" fn push_at(stack_pointer: usize) {
    naked_asm!("mov sp, x0", "str x0, [sp, -16]!", "udf 0")
}

/// Fills this many bytes upwards from its own return address, and returns.
#[unsafe(naked)]
pub extern "C" fn overrun(bytes: usize, fill: u8) {
    naked_asm!(
        "str x30, [sp, -16]!",
        "mov x9, sp",
        "2: strb w1, [x9], 1",
        "subs x0, x0, 1",
        "b.ne 2b",
        "ldr x30, [sp], 16",
        "and x30, x30, -4", // a misaligned address would be a SIGBUS
        "ret",
    )
}

/// Gives the value that a handler passes to `siglongjmp`. Rust cannot call `sigsetjmp` itself.
#[unsafe(naked)]
pub extern "C" fn read_null_under_sigsetjmp(buffer: usize) -> std::ffi::c_int {
    naked_asm!("str x30, [sp, -16]!", "mov w1, 1", "bl {sigsetjmp}", "cbnz w0, 2f", "mov x0, 0", "ldr x0, [x0]", "2: ldr x30, [sp], 16", "ret", sigsetjmp = sym os::sigsetjmp)
}

/// Ruins all that a callee must preserve, and reads null.
#[unsafe(naked)]
pub extern "C" fn trash_and_fault() {
    naked_asm!(
        "mov x9, 3 << 22",
        "msr fpcr, x9",
        ".irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30",
        "mov \\register, -1",
        ".endr",
        ".irp register, d8, d9, d10, d11, d12, d13, d14, d15",
        "fmov \\register, x9",
        ".endr",
        "mov x0, 0",
        "ldr x0, [x0]",
        "udf 0",
    )
}

/// Ruins the callee-saved registers, and gives 7.
#[unsafe(naked)]
pub extern "C-unwind" fn trash_and_return(_: *mut std::ffi::c_void) -> usize {
    naked_asm!(
        ".irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29",
        "mov \\register, -1",
        ".endr",
        ".irp register, d8, d9, d10, d11, d12, d13, d14, d15",
        "fmov \\register, x19",
        ".endr",
        "mov x0, 7",
        "ret",
    )
}

/// Calls `function` with a known value in each callee-saved register, and says if all survive.
#[unsafe(naked)]
pub extern "C" fn preserves_registers(function: extern "C" fn()) -> bool {
    naked_asm!(
        "mov x9, 0x5a00",
        ".irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29",
        "str \\register, [sp, -16]!",
        "add x9, x9, 1",
        "mov \\register, x9",
        ".endr",
        ".irp register, d8, d9, d10, d11, d12, d13, d14, d15",
        "str \\register, [sp, -16]!",
        "add x9, x9, 1",
        "fmov \\register, x9",
        ".endr",
        "stp x9, x30, [sp, -16]!",
        "blr x0",
        "ldp x9, x30, [sp], 16",
        "mov x0, 0",
        ".irp register, d15, d14, d13, d12, d11, d10, d9, d8",
        "fmov x10, \\register",
        "eor x10, x10, x9",
        "orr x0, x0, x10",
        "sub x9, x9, 1",
        "ldr \\register, [sp], 16",
        ".endr",
        ".irp register, x29, x28, x27, x26, x25, x24, x23, x22, x21, x20, x19",
        "eor x10, \\register, x9",
        "orr x0, x0, x10",
        "sub x9, x9, 1",
        "ldr \\register, [sp], 16",
        ".endr",
        "cmp x0, 0",
        "cset w0, eq",
        "ret",
    )
}

#[unsafe(naked)]
pub extern "C" fn float_controls() -> u64 {
    naked_asm!("mrs x0, fpcr", "ret")
}

#[unsafe(naked)]
pub extern "C" fn set_float_controls(controls: u64) {
    naked_asm!("msr fpcr, x0", "ret")
}

/// This ABI promises nothing beyond the registers and FPCR.
pub fn assert_clean_state() {}

cases![a_misaligned_jump];

fn a_misaligned_jump() {
    let fault = fault_of(|| jump(read as *const () as usize + 2));
    assert_eq!((fault.signal(), fault.cause()), (Signal::Bus, Cause::Misaligned));
}
