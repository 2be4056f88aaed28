//! Ending a thread that faulted with no pad.
//!
//! An emulator runs the handler on an alternate stack of its own, and `scePthreadExit` frees that
//! under the caller. So there the thread first goes back to its own stack, if that has room.

#![allow(unsafe_code)]

use core::arch::naked_asm;

use crate::abi::PAGE_SIZE;
use crate::{Trap, thread};

/// As much as the thread would have had on an alternate stack.
const ROOM: usize = 0x10000;

/// Gives true if the thread will end when the handler returns, and false if it cannot be ended.
///
/// # Safety
///
/// The thread's frames may be abandoned.
pub unsafe fn end(trap: &mut Trap) -> bool {
    let can_divert = trap.is_emulated() && !is_ending(trap) && thread::can_exit();
    // SAFETY: both ways abandon the frames, and `end_on_own_stack` copes with any stack.
    unsafe { if can_divert { trap.divert(end_on_own_stack) } else { thread::exit() } };
    can_divert
}

/// Whether this trap only says that a thread which is being ended cannot end on its own stack.
pub fn is_ending(trap: &Trap) -> bool {
    trap.pc() == end_on_own_stack as *const () as usize
}

/// Touches each page of [`ROOM`] below the stack pointer, and ends the thread. If it cannot, its
/// first instruction faults. `rdi` is zero on entry.
#[unsafe(naked)]
unsafe extern "C" fn end_on_own_stack() -> ! {
    naked_asm!(
        "2: lock or byte ptr [rsp + rdi - 1], 0",
        "sub rdi, {page}",
        "cmp rdi, -{room}",
        "jge 2b",
        "call {exit}",
        "mov rdi, rsp", // it returned, so aim at the last address of all
        "neg rdi",
        "jmp 2b",
        page = const PAGE_SIZE,
        room = const ROOM,
        exit = sym thread::exit,
    )
}
