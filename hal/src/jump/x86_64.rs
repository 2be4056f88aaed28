//! The jump for the System V x86-64 ABI.
//!
//! ```text
//!  the stack in the body                    Pad
//!  | caller's frame, with the Pad |          0  seal = (pc + sp + 0xA5D) ^ outer
//!  +------------------------------+ <- sp    8  outer
//!  | return address               | =  pc   16  rbx rbp r12 r13 r14 r15   \
//!  | body's frames                |         64  MXCSR, x87 control word    | Landing
//!  v                              v         72  sp, pc, after_fault       /
//! ```

use core::arch::naked_asm;
use core::ffi::c_void;

use super::{AfterFault, Body, KnownBody};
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
    pub(crate) after_fault: Option<AfterFault>,
}

static_assertions::const_assert_eq!(size_of::<Landing>(), 80);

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
            "mov r8, [rsp]",
            "mov [rsi + 80], r8",
            "lea rax, [rax + r8 + 0xA5D]",
            "mov r8, [rdx]",
            "mov [rsi + 8], r8",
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

/// Like [`resume`], after a fault. It first runs the [`AfterFault`] function, if the pad has one.
///
/// A backend calls this from its handler, or points the interrupted context at it. The two
/// arguments are then in the first two argument registers, the stack pointer is
/// [`Landing::stack_pointer`], and the trap flag is clear.
///
/// # Safety
///
/// As for `resume`, and [`Pad::spend`] has been called on the pad that holds `landing`.
#[unsafe(naked)]
pub unsafe extern "C" fn land(landing: *const Landing, value: usize) -> ! {
    naked_asm!(
        "cmp qword ptr [rdi + 72], 0",
        "je {resume}",
        "mov rsp, [rdi + 56]",
        "call {clear_flags}",
        "mov rbx, rdi",
        "mov rbp, rsi",
        "call [rdi + 72]",
        "mov rdi, rbx",
        "mov rsi, rbp",
        "jmp {resume}",
        clear_flags = sym clear_flags,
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

/// Calls `body(data)` on another stack. Whatever the body leaves in them, the caller gets back its
/// callee-saved registers, ordinary flags and its floating-point controls.
///
/// Those are saved on the caller's stack. The way back there is stored twice at `top`, and if the
/// body has overwritten a copy, this raises a fault.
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
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        ".cfi_offset rbx, -24",
        ".cfi_offset r12, -32",
        ".cfi_offset r13, -40",
        ".cfi_offset r14, -48",
        ".cfi_offset r15, -56",
        "push rax",
        "stmxcsr [rsp]",
        "fnstcw [rsp + 4]",
        "mov rsp, rsi",
        "xor rsi, rbp",
        "push rsi",
        "push rbp",
        "call rdx",
        "pop rbp",
        "pop rcx",
        "xor rcx, rbp",
        "cmp rcx, rsp",
        "jne 2f",
        "lea rsp, [rbp - 48]",
        "mov rsi, rax",
        "lea rdi, [rsp - 48]", // as if the two control words were in a Landing
        "call {clear_flags}",
        "call {restore_floating_point}",
        "pop rax",
        "mov rax, rsi",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        "ret",
        "2: hlt",
        ".cfi_endproc",
        clear_flags = sym clear_flags,
        restore_floating_point = sym restore_floating_point,
    )
}
