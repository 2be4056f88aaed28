//! Layouts from the kernel's arch/arm64/include/uapi/asm/sigcontext.h.

use faultpad_hal::{Cause, Registers};
use libc::{c_int, c_long, mcontext_t, ucontext_t};

pub fn pc(context: &ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}

pub fn stack_pointer(context: &ucontext_t) -> usize {
    context.uc_mcontext.sp as usize
}

/// The registers of the code that a signal interrupted, for a handler that takes a backtrace.
#[inline]
pub fn registers(context: &ucontext_t) -> Registers {
    let x = |number: usize| context.uc_mcontext.regs[number] as usize;
    let callee_saved = core::array::from_fn(|index| x(19 + index));
    Registers { pc: pc(context), sp: stack_pointer(context), fp: x(29), lr: x(30), callee_saved }
}

pub fn access(context: &ucontext_t) -> Cause {
    const DATA_ABORT: u64 = 0x24;
    const WRITE: u64 = 1 << 6;
    let machine = &context.uc_mcontext;
    match syndrome(machine) {
        _ if machine.fault_address == machine.pc => Cause::Execute,
        Some(esr) if (esr >> 26) & 0x3F != DATA_ABORT => Cause::Access,
        Some(esr) if esr & WRITE != 0 => Cause::Write,
        Some(_) => Cause::Read,
        None => Cause::Access,
    }
}

/// Finds the exception syndrome among the records that end the context.
fn syndrome(machine: &mcontext_t) -> Option<u64> {
    const RECORD_WORDS: usize = 512;
    const ESR_MAGIC: u32 = 0x4553_5201;
    // SAFETY: the records are the struct's last 4,096 bytes, a field that `libc` keeps private.
    let mut records = unsafe {
        let end = core::ptr::from_ref(machine).add(1).cast::<u64>();
        core::slice::from_raw_parts(end.sub(RECORD_WORDS), RECORD_WORDS)
    };
    loop {
        let header = *records.first()?;
        match (header as u32, (header >> 32) as usize / 8) {
            (ESR_MAGIC, _) => return records.get(1).copied(),
            (_, 0) => return None,
            (_, words) => records = records.get(words..)?,
        }
    }
}

pub fn is_returning_from_raise(context: &ucontext_t, signal: c_int) -> bool {
    let registers = &context.uc_mcontext.regs;
    let call = registers[8] as c_long;
    let killed = call == libc::SYS_tgkill && registers[2] as c_int == signal;
    let unmasked =
        call == libc::SYS_rt_sigprocmask && registers[2] == 0 && super::raise_blocks_signals();
    registers[0] == 0 && (killed || unmasked)
}

/// The context holds no pointer into its own signal frame that a handler needs.
pub fn relocate(_: &mut ucontext_t, _: isize) {}

pub fn prepare() {}

pub fn restore_protection_keys(_: &ucontext_t) {}
