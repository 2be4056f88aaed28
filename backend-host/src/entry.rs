//! The two ends of our handler: how it was entered, and leaving it by way of the kernel.
//!
//! A handler that was installed after ours may forward signals to it, with a mask of its own that a
//! jump would leave in place. [`entry`] tells that from the kernel's own call without a system
//! call: the kernel puts its frame right at the stack pointer, and leaves the scratch registers as
//! the context records them. It passes a fourth argument, which is zero if all that holds.

use core::arch::naked_asm;

use faultpad_hal::Receiver;
use faultpad_hal::jump::{self, Landing};
use libc::ucontext_t;

use crate::Trap;
use crate::trap::on_signal;

/// What `sigaction` is given.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry<R: Receiver<Trap>>() {
    naked_asm!(
        ".cfi_startproc",
        "mov r8, rcx",
        "lea rcx, [rsp + 8]",
        "sub rcx, rdx",
        "jnz 2f",
        "xor r8, [rdx + {saved_rcx}]",
        "or rcx, r8",
        "or rcx, rax", // the kernel zeroes this one
        "2: call {clear_flags}",
        "jmp {on_signal}",
        ".cfi_endproc",
        saved_rcx = const core::mem::offset_of!(ucontext_t, uc_mcontext.gregs) + 8 * libc::REG_RCX as usize,
        clear_flags = sym jump::clear_flags,
        on_signal = sym on_signal::<R>,
    )
}

/// What `sigaction` is given.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry<R: Receiver<Trap>>() {
    naked_asm!(
        ".cfi_startproc",
        "hint 34", // `bti c`
        "mov x10, x3",
        "subs x3, sp, x1",
        "b.ne 2f",
        "ldr x9, [x2, {saved} + 8 * 3]",
        "eor x3, x10, x9",
        "ldr x9, [x2, {saved} + 8 * 16]",
        "eor x9, x9, x16",
        "orr x3, x3, x9",
        "2:",
        "b {on_signal}",
        ".cfi_endproc",
        saved = const core::mem::offset_of!(ucontext_t, uc_mcontext.regs),
        on_signal = sym on_signal::<R>,
    )
}

/// Makes the return from the handler a call of [`jump::land`].
#[cfg(target_arch = "x86_64")]
pub fn redirect(context: &mut ucontext_t, landing: &Landing, value: usize) {
    const TRAP_FLAG: i64 = 1 << 8;
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_RIP as usize] = jump::land as *const () as i64;
    registers[libc::REG_RSP as usize] = landing.stack_pointer() as i64;
    registers[libc::REG_RDI as usize] = core::ptr::from_ref(landing) as i64;
    registers[libc::REG_RSI as usize] = value as i64;
    registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
}

/// Makes the return from the handler a call of [`jump::land`].
#[cfg(target_arch = "aarch64")]
pub fn redirect(context: &mut ucontext_t, landing: &Landing, value: usize) {
    const BRANCH_TYPE: u64 = 3 << 10;
    let machine = &mut context.uc_mcontext;
    machine.pc = jump::land as *const () as u64;
    machine.sp = landing.stack_pointer() as u64;
    machine.regs[0] = core::ptr::from_ref(landing) as u64;
    machine.regs[1] = value as u64;
    machine.pstate &= !BRANCH_TYPE;
}
