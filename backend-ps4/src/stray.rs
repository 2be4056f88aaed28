//! Ending a thread that faulted with no pad.
//!
//! An emulator runs the handler on an alternate stack of its own, and `scePthreadExit` frees that
//! under the caller. So there the thread first goes back to its own stack, if that has room.

#![allow(unsafe_code)]

use core::arch::naked_asm;

use crate::abi::PAGE_SIZE;
use crate::{Trap, action, thread};

/// As much as the thread would have had on an alternate stack.
const ROOM: usize = 0x10000;

/// # Safety
///
/// `trap` is being handled now, and the thread's frames may be abandoned.
pub unsafe fn end(trap: &mut Trap) {
    // SAFETY: the caller's promise, and `end_on_own_stack` takes any stack.
    unsafe {
        if trap.is_emulated() && !is_ending(trap) && thread::can_exit() {
            return trap.divert(end_on_own_stack);
        }
        thread::exit();
        action::pass_on(trap);
    }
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
