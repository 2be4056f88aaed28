//! What Rust cannot say: arming a pad with the registers of our caller, and calling a C function that
//! may be null or throw.
//!
//! The stub for arming leaves no frame, so `jump::enter` saves the C function itself. Its body returns 0 to
//! that function at once, and a fault makes the same call return again.
//!
//! ```text
//!  FAULTPAD_ARM -> faultpad_arm_caller -> prepare (gives the thread's pads, or null)
//!       ^                   `-> enter -> mark_armed -.
//!       `--------------------- 0 --------------------'
//! ```

use core::arch::naked_asm;
use core::ffi::{c_int, c_void};

use faultpad::hal::jump::enter;

use crate::call::on_unwind;
use crate::pad::{MarkedPad, disarm, mark_armed, prepare};

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_arm_caller(pad: *mut MarkedPad) -> c_int {
            naked_asm!(
                ".cfi_startproc",
                "lea rsi, [rsp + 8]",
                "push rdi",
                ".cfi_adjust_cfa_offset 8",
                "call {prepare}",
                "pop rdi",
                ".cfi_adjust_cfa_offset -8",
                "mov rsi, rdi",
                "mov rdx, rax",
                "lea rcx, [rip + {mark_armed}]",
                "test rax, rax",
                "jnz {enter}",
                "ret",
                ".cfi_endproc",
                prepare = sym prepare,
                mark_armed = sym mark_armed,
                enter = sym enter,
            )
        }

        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_disarm(pad: *mut MarkedPad) {
            naked_asm!("lea rsi, [rsp + 8]", "jmp {}", sym disarm)
        }

        /// Calls the function in the first word of `body` with the second, and gives 0.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn call_body(body: *mut c_void) -> usize {
            naked_asm!(
                ".cfi_startproc",
                ".cfi_personality 0x1b, {on_unwind}", // a 32-bit relative address
                "push rax",
                ".cfi_adjust_cfa_offset 8",
                "mov rax, [rdi]",
                "mov rdi, [rdi + 8]",
                "call rax",
                "pop rax",
                ".cfi_adjust_cfa_offset -8",
                "xor eax, eax",
                "ret",
                ".cfi_endproc",
                on_unwind = sym on_unwind,
            )
        }
    } else {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_arm_caller(pad: *mut MarkedPad) -> c_int {
            naked_asm!(
                ".cfi_startproc",
                "mov x1, sp",
                "stp x0, x30, [sp, -16]!",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset x30, -8",
                "bl {prepare}",
                "ldp x1, x30, [sp], 16",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x30",
                "cbz x0, 2f",
                "mov x2, x0",
                "mov x0, x1",
                "adrp x3, {mark_armed}",
                "add x3, x3, :lo12:{mark_armed}",
                "b {enter}",
                "2: ret",
                ".cfi_endproc",
                prepare = sym prepare,
                mark_armed = sym mark_armed,
                enter = sym enter,
            )
        }

        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_disarm(pad: *mut MarkedPad) {
            naked_asm!("mov x1, sp", "b {}", sym disarm)
        }

        /// Calls the function in the first word of `body` with the second, and gives 0.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn call_body(body: *mut c_void) -> usize {
            naked_asm!(
                ".cfi_startproc",
                ".cfi_personality 0x1b, {on_unwind}", // a 32-bit relative address
                "hint 34", // `bti c`
                "stp x29, x30, [sp, -16]!",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset x29, -16",
                ".cfi_offset x30, -8",
                "mov x29, sp",
                "ldp x1, x0, [x0]",
                "blr x1",
                "ldp x29, x30, [sp], 16",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "mov x0, 0",
                "ret",
                ".cfi_endproc",
                on_unwind = sym on_unwind,
            )
        }
    }
}
