//! The registers that the System V ABI has a call preserve, even one that runs another fiber.

use core::ops::Range;

use super::*;

/// `rbx`, `rbp` and `r12` to `r15`, then `mxcsr`, then the x87 control word.
type Registers = [u64; 8];

pub const PRESERVED: &[(&str, Range<usize>)] =
    &[("integer-registers", 0..6), ("sse-rounding", 6..7), ("x87-rounding", 7..8)];

/// The thread rounds down, and the fiber rounds up.
const OF_THE_THREAD: Registers = [1, 2, 3, 4, 5, 6, 0x3F80, 0x077F];
const OF_THE_FIBER: Registers = [11, 12, 13, 14, 15, 16, 0x5F80, 0x0B7F];

/// The thread and a fiber each make their call with values of their own, and must get those back.
pub fn keeps(probe: &Probe, part: &Range<usize>) -> Outcome {
    let (run, suspend) = (*sceFiberRun as usize, *sceFiberReturnToThread as usize);
    let in_the_fiber = probe.lasting(Cell::new([0; 8]));
    let fiber = fiber(probe, move |_| {
        // SAFETY: a fiber may return to its thread, and asks for no number back.
        in_the_fiber.set(unsafe { call_with(OF_THE_FIBER, suspend, 0) });
        0
    })?;
    // The first run starts the fiber, and the second resumes it.
    for _ in 0..2 {
        // SAFETY: the fiber is lasting, and the thread asks for no number back.
        let seen = unsafe { call_with(OF_THE_THREAD, run, fiber) };
        probe.equal("the thread's", &seen[part.clone()], &OF_THE_THREAD[part.clone()])?;
    }
    probe.equal("the fiber's", &in_the_fiber.get()[part.clone()], &OF_THE_FIBER[part.clone()])
}

/// Calls `function(argument, 0, 0)` with these registers, and gives what they hold afterwards.
///
/// # Safety
///
/// That call is sound.
#[cfg(target_arch = "x86_64")]
unsafe fn call_with(mut registers: Registers, function: usize, argument: usize) -> Registers {
    // SAFETY: the block restores `rbx`, `rbp` and both control registers from its stack, declares
    // the other registers, and keeps the stack aligned with its four words.
    unsafe {
        core::arch::asm!(
            "push rbx",
            "push rbp",
            "push rcx",
            "push rcx",
            "stmxcsr [rsp]",
            "fnstcw [rsp + 4]",
            "mov rbx, [rcx]",
            "mov rbp, [rcx + 8]",
            "ldmxcsr [rcx + 48]",
            "fldcw [rcx + 56]",
            "call rax",
            "mov rcx, [rsp + 8]",
            "mov [rcx], rbx",
            "mov [rcx + 8], rbp",
            "stmxcsr [rcx + 48]",
            "fnstcw [rcx + 56]",
            "ldmxcsr [rsp]",
            "fldcw [rsp + 4]",
            "add rsp, 16",
            "pop rbp",
            "pop rbx",
            in("rax") function,
            in("rdi") argument,
            in("rsi") 0_usize,
            in("rdx") 0_usize,
            in("rcx") &raw mut registers,
            inout("r12") registers[2],
            inout("r13") registers[3],
            inout("r14") registers[4],
            inout("r15") registers[5],
            clobber_abi("C"),
        );
    }
    // The low bits of `mxcsr` record exceptions, and a call need not preserve them.
    registers[6] &= !0x3F;
    registers
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn call_with(_: Registers, _: usize, _: usize) -> Registers {
    unreachable!("only an x86-64 platform has libSceFiber")
}
