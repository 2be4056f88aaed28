//! The jump for the AArch64 procedure call standard. The contracts are those in `x86_64.rs`.
//!
//! ```text
//!  the stack in the body                    Pad
//!  | caller's frame, with the Pad |          0  seal = (pc + sp + 0xA5D) ^ outer
//!  +------------------------------+ <- sp    8  outer
//!  | body's frames                |         16  x19 to x29, FPCR   \
//!  v                              v        112  d8 to d15           | Landing
//!                                          176  sp, pc (x30)        |
//!                                          192  after_fault        /
//! ```

use core::arch::naked_asm;
use core::ffi::c_void;

use super::{AfterFault, Body};
use crate::{Pad, Pads};

pub const ADDRESS_BITS: u32 = 48;

/// Everything that the ABI promises a caller across a call.
#[repr(C)]
pub struct Landing {
    callee_saved: [usize; 11],
    fpcr: usize,
    callee_saved_floats: [u64; 8],
    pub(super) stack_pointer: usize,
    pub(super) pc: usize,
    pub(crate) after_fault: Option<AfterFault>,
}

static_assertions::const_assert_eq!(size_of::<Landing>(), 184);

/// Saves the caller in `pad`, makes it the innermost of `pads`, and tail-calls `body(data)`.
///
/// # Safety
///
/// `pad` is writable and stays in place until the caller has unlinked it, `pads` belongs to this
/// thread, and `body` may be called with `data`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn enter(
    data: *mut c_void,
    pad: *mut Pad,
    pads: *const Pads,
    body: Body,
) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "mrs x9, fpcr",
        "stp x19, x20, [x1, 16]",
        "stp x21, x22, [x1, 32]",
        "stp x23, x24, [x1, 48]",
        "stp x25, x26, [x1, 64]",
        "stp x27, x28, [x1, 80]",
        "stp x29, x9, [x1, 96]",
        "stp d8, d9, [x1, 112]",
        "stp d10, d11, [x1, 128]",
        "stp d12, d13, [x1, 144]",
        "stp d14, d15, [x1, 160]",
        "mov x9, sp",
        "stp x9, x30, [x1, 176]",
        "ldr x10, [x2]",
        "add x9, x9, x30",
        "add x9, x9, 0xA5D",
        "eor x9, x9, x10",
        "stp x9, x10, [x1]",
        "str x1, [x2]",
        "mov x16, x3", // branch protection lets a function be entered through x16
        "br x16",
        ".cfi_endproc",
    )
}

/// Like [`resume`], after a fault. It first runs the [`AfterFault`] function, if the pad has one.
///
/// # Safety
///
/// As for `resume`, and [`Pad::spend`] has been called on the pad that holds `landing`.
#[unsafe(naked)]
pub unsafe extern "C" fn land(landing: *const Landing, value: usize) -> ! {
    naked_asm!(
        "ldr x10, [x0, 176]",
        "cbz x10, 2f",
        "ldr x9, [x0, 160]",
        "mov sp, x9",
        "mov x19, x0",
        "mov x20, x1",
        "blr x10",
        "mov x0, x19",
        "mov x1, x20",
        "2: b {resume}",
        resume = sym resume,
    )
}

/// Abandons the current frames, and makes the [`enter`] that filled `landing` return `value`.
///
/// # Safety
///
/// `landing` was filled on this thread, and the frame that called `enter` is still live.
#[unsafe(naked)]
pub unsafe extern "C" fn resume(landing: *const Landing, value: usize) -> ! {
    naked_asm!(
        "ldp x19, x20, [x0]",
        "ldp x21, x22, [x0, 16]",
        "ldp x23, x24, [x0, 32]",
        "ldp x25, x26, [x0, 48]",
        "ldp x27, x28, [x0, 64]",
        "ldp x29, x9, [x0, 80]",
        "msr fpcr, x9",
        "ldp d8, d9, [x0, 96]",
        "ldp d10, d11, [x0, 112]",
        "ldp d12, d13, [x0, 128]",
        "ldp d14, d15, [x0, 144]",
        "ldp x9, x30, [x0, 160]",
        "mov sp, x9",
        "mov x0, x1",
        "ret",
    )
}

/// Does nothing: no flag of this processor outlives a call.
pub extern "C" fn clear_flags() {}

/// Calls `body(data)` on another stack. Whatever the body leaves in them, the caller gets back its
/// callee-saved registers and its floating-point controls.
///
/// # Safety
///
/// `top` is the 16-byte aligned high end of a stack that nothing else uses, and `body` may be
/// called with `data`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_on_stack(
    data: *mut c_void,
    top: *mut u8,
    body: Body,
) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -176]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 176", // unwinders cross from one stack to the other through x29
        ".cfi_offset x29, -176",
        ".cfi_offset x30, -168",
        "stp x19, x20, [x29, 16]",
        "stp x21, x22, [x29, 32]",
        "stp x23, x24, [x29, 48]",
        "stp x25, x26, [x29, 64]",
        "stp x27, x28, [x29, 80]",
        "stp d8, d9, [x29, 96]",
        "stp d10, d11, [x29, 112]",
        "stp d12, d13, [x29, 128]",
        "stp d14, d15, [x29, 144]",
        "mrs x9, fpcr",
        "str x9, [x29, 160]",
        "mov sp, x1",
        "eor x1, x1, x29",
        "stp x29, x1, [sp, -16]!",
        "blr x2",
        "ldp x29, x1, [sp], 16",
        "eor x1, x1, x29",
        "cmp sp, x1",
        "b.ne 2f",
        "mov sp, x29",
        "ldp x19, x20, [x29, 16]",
        "ldp x21, x22, [x29, 32]",
        "ldp x23, x24, [x29, 48]",
        "ldp x25, x26, [x29, 64]",
        "ldp x27, x28, [x29, 80]",
        "ldp d8, d9, [x29, 96]",
        "ldp d10, d11, [x29, 112]",
        "ldp d12, d13, [x29, 128]",
        "ldp d14, d15, [x29, 144]",
        "ldr x9, [x29, 160]",
        "msr fpcr, x9",
        "ldp x29, x30, [sp], 176",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        "2: mov x9, -1",
        "ldr x9, [x9]",
        ".cfi_endproc",
    )
}
