//! What Rust cannot say: arming a pad with the registers of our caller, and calling null.
//!
//! Each stub leaves no frame, so `jump::enter` saves the C function itself. Its body returns 0 to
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

use crate::pad::{CPad, disarm, mark_armed, prepare};

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_arm_caller(pad: *mut CPad) -> c_int {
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
        unsafe extern "C" fn faultpad_disarm(pad: *mut CPad) {
            naked_asm!("lea rsi, [rsp + 8]", "jmp {}", sym disarm)
        }

        /// Stands in for a null body, which faults in C and is undefined behaviour in Rust.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn jump_to_null(_: *mut c_void) {
            naked_asm!("xor eax, eax", "jmp rax")
        }
    } else {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn faultpad_arm_caller(pad: *mut CPad) -> c_int {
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
        unsafe extern "C" fn faultpad_disarm(pad: *mut CPad) {
            naked_asm!("mov x1, sp", "b {}", sym disarm)
        }

        /// Stands in for a null body, which faults in C and is undefined behaviour in Rust.
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn jump_to_null(_: *mut c_void) {
            naked_asm!("mov x16, 0", "br x16")
        }
    }
}
