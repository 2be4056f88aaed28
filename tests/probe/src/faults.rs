//! Real faults. In Rust they would be undefined behaviour, so each is assembly.

use core::arch::asm;

macro_rules! faults {
    ($($name:ident: [$($instruction:literal),+];)*) => {
        $(pub fn $name(operand: usize) {
            // SAFETY: the instructions fault, and change nothing that a call may not.
            unsafe { asm!($($instruction,)+ in("rdi") operand, clobber_abi("C")) }
        })*
    };
}

faults! {
    read: ["mov al, [rdi]"];
    write: ["mov [rdi], al"];
    call: ["call rdi"];
    illegal: ["ud2"];
    divide: ["div rdi"];
    breakpoint: ["int3"];
    // Bounded by the operand, in case the stack has no guard page.
    overflow: ["mov rax, rsp", "2: push rax", "dec rdi", "jnz 2b", "mov rsp, rax"];
    wild_stack: ["mov rsp, rdi", "push rax"];
}

/// How many words overflow the stack of a spawned thread.
pub const OVERFLOWING: usize = 1 << 17;
