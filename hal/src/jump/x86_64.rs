//! The jump for the System V x86-64 ABI.
//!
//! ```text
//!  the stack in the body                    Pad
//!  | caller's frame, with the Pad |          0  seal = pad ^ outer ^ pc
//!  +------------------------------+ <- sp    8  outer
//!  | return address               | =  pc   16  rbx rbp r12 r13 r14 r15   \
//!  | body's frames                |         64  MXCSR, x87 control word    | Landing
//!  v                              v         72  sp, pc                    /
//! ```

use core::arch::naked_asm;
use core::ffi::c_void;

use super::{Body, KnownBody};
use crate::{Pad, Pads};

pub const ADDRESS_BITS: u32 = 47;

/// Everything that the ABI promises a caller across a call.
#[repr(C)]
pub struct Landing {
    callee_saved: [usize; 6],
    mxcsr: u32,
    x87_control: u16,
    pub(super) stack_pointer: usize,
    pub(super) pc: usize,
}

static_assertions::const_assert_eq!(size_of::<Landing>(), 72);

/// The whole of [`enter`] or [`enter_directly`], given its last instruction.
macro_rules! arm_and {
    ($tail_call:literal $($operands:tt)*) => {
        naked_asm!(
            ".cfi_startproc",
            "stmxcsr [rsi + 64]",
            "fnstcw [rsi + 68]",
            "mov [rsi + 16], rbx",
            "mov [rsi + 24], rbp",
            "mov [rsi + 32], r12",
            "mov [rsi + 40], r13",
            "mov [rsi + 48], r14",
            "mov [rsi + 56], r15",
            "lea rax, [rsp + 8]",
            "mov [rsi + 72], rax",
            "mov rax, [rsp]",
            "mov [rsi + 80], rax",
            "mov r8, [rdx]",
            "mov [rsi + 8], r8",
            "xor rax, rsi",
            "xor rax, r8",
            "mov [rsi], rax",
            "mov [rdx], rsi",
            $tail_call,
            ".cfi_endproc" $($operands)*
        )
    };
}

/// Saves the caller in `pad`, makes it the innermost of `pads`, and tail-calls `body(data)`.
///
/// The pad is linked last, so that a handler never finds it half written.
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
    arm_and!("jmp rcx")
}

/// [`enter`] for a body that is known when compiling, which saves two indirect branches.
///
/// # Safety
///
/// As for `enter`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn enter_directly<B: KnownBody>(
    data: *mut c_void,
    pad: *mut Pad,
    pads: *const Pads,
) -> usize {
    arm_and!("jmp {body}", body = sym B::run)
}

/// Abandons the current frames, and makes the [`enter`] that filled `landing` return `value`.
///
/// A backend calls this from its handler, or points the interrupted context at it with the two
/// arguments in `rdi` and `rsi`, `rsp` at [`Landing::stack_pointer`] and the trap flag clear.
///
/// # Safety
///
/// `landing` was filled on this thread, and the frame that called `enter` is still live.
#[unsafe(naked)]
pub unsafe extern "C" fn resume(landing: *const Landing, value: usize) -> ! {
    naked_asm!(
        "mov rsp, [rdi + 56]",
        "call {clear_flags}",
        "call {restore_floating_point}",
        "mov rbx, [rdi]",
        "mov rbp, [rdi + 8]",
        "mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]",
        "mov r14, [rdi + 32]",
        "mov r15, [rdi + 40]",
        "mov rax, rsi",
        "jmp [rdi + 64]",
        clear_flags = sym clear_flags,
        restore_floating_point = sym restore_floating_point,
    )
}

/// Clears the direction, trap and alignment-check flags. Changes no register but `rax`.
///
/// A handler calls this first: kernels leave the alignment check on, and it would fault again.
#[unsafe(naked)]
pub extern "C" fn clear_flags() {
    naked_asm!(
        "pushfq",
        "pop rax",
        "test eax, 0x40500",
        "jz 2f", // `popfq` is slow and nearly never needed
        "push 0x202",
        "popfq",
        "2: ret",
    )
}

/// Empties the x87 stack and loads both control words from the [`Landing`] at `rdi`.
#[unsafe(naked)]
unsafe extern "C" fn restore_floating_point() {
    naked_asm!(
        "fnstsw ax",
        "test ax, ax",
        "jz 2f", // `fninit` is slow; `emms` is enough unless an exception is pending
        "fninit",
        "2: emms",
        "fldcw [rdi + 52]",
        "ldmxcsr [rdi + 48]",
        "ret",
    )
}

/// Calls `body(data)` on another stack, then undoes what it left in the flags and control words.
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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp", // unwinders cross from one stack to the other through rbp
        "sub rsp, 16",
        "stmxcsr [rsp]",
        "fnstcw [rsp + 4]",
        "mov rsp, rsi",
        "call rdx",
        "lea rsp, [rbp - 16]",
        "mov rsi, rax",
        "lea rdi, [rsp - 48]", // as if the two words were in a Landing
        "call {clear_flags}",
        "call {restore_floating_point}",
        "mov rax, rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        clear_flags = sym clear_flags,
        restore_floating_point = sym restore_floating_point,
    )
}
