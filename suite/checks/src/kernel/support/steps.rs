//! A thread that makes a list of C calls from assembly.
//!
//! glibc cancels a thread by unwinding its stack, which must then hold no Rust frame.

use core::arch::naked_asm;

use super::*;
use crate::kernel::thread::{Thread, start};

/// A function's address and its arguments.
pub type Call = (usize, [usize; 5]);

/// The [`Call`] of a platform function: `step!(usleep(10))`.
macro_rules! step {
    ($function:ident($($argument:expr),*)) => {
        $crate::kernel::support::steps::call(*$function as usize, &[$($argument as usize),*])
    };
}
pub(crate) use step;

pub fn call(function: usize, arguments: &[usize]) -> Call {
    (function, core::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0)))
}

/// 64 bytes. A list ends with a step whose function is 0.
#[repr(C)]
#[derive(Default)]
pub struct Step {
    function: usize,
    arguments: [usize; 5],
    result: AtomicUsize,
    /// 1 once the call has returned.
    pub has_returned: AtomicUsize,
}

/// Starts a joinable thread that makes these calls, and then returns 0.
///
/// # Safety
///
/// Each function may be called with its arguments at any later time.
pub unsafe fn spawn_steps(probe: &Probe, calls: &[Call]) -> Outcome<(Thread, &'static [Step])> {
    let mut steps: [Step; 10] = Default::default();
    for (step, &call) in steps[..calls.len()].iter_mut().zip(calls) {
        (step.function, step.arguments) = call;
    }
    assert!(calls.len() < steps.len(), "the last step must end the list");
    let steps = probe.lasting(steps);
    // SAFETY: the list is lasting, and ends as `run` expects.
    Ok((unsafe { start(probe, None, run, address_of(steps)) }?, &steps[..calls.len()]))
}

#[unsafe(naked)]
unsafe extern "C" fn run(steps: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16",
        "mov rbx, rdi",
        "2: mov r11, [rbx]; xor eax, eax; test r11, r11; jz 3f",
        "mov rdi, [rbx + 8]; mov rsi, [rbx + 16]; mov rdx, [rbx + 24]; mov rcx, [rbx + 32]; mov r8, [rbx + 40]",
        "call r11",
        "mov [rbx + 48], rax; mov qword ptr [rbx + 56], 1; add rbx, 64; jmp 2b",
        "3: pop rbx; .cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x19, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8",
        "mov x19, x0",
        "2: ldr x9, [x19]; cbz x9, 3f",
        "ldp x0, x1, [x19, #8]; ldp x2, x3, [x19, #24]; ldr x4, [x19, #40]",
        "blr x9",
        "str x0, [x19, #48]; mov x9, #1; add x10, x19, #56; stlr x9, [x10]; add x19, x19, #64; b 2b",
        "3: mov x0, #0; ldp x19, x30, [sp], #16; .cfi_def_cfa_offset 0",
        "ret",
        ".cfi_endproc",
    );
}

/// Spins until the word is not 0. It calls nothing, so it may be cancelled at any instruction.
#[unsafe(naked)]
pub unsafe extern "C" fn spin_until(word: &AtomicUsize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(".cfi_startproc", "2: pause; cmp qword ptr [rdi], 0; je 2b; ret", ".cfi_endproc");
    #[cfg(target_arch = "aarch64")]
    naked_asm!(".cfi_startproc", "2: yield; ldar x1, [x0]; cbz x1, 2b; ret", ".cfi_endproc");
}
