//! What compiled Rust expects from a program, so that the library needs nothing from one.

#![allow(unsafe_code)]

#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the instruction only raises a signal.
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}

// Local to the library's one object. A global `memcpy` would stand in for the platform's in a probe
// that means to test it.
core::arch::global_asm!(
    ".pushsection .text.faultpad_builtins, \"ax\"",
    "memcpy: mov rax, rdi; mov rcx, rdx; rep movsb; ret",
    "memset: mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "bcmp: xor eax, eax; mov rcx, rdx; repe cmpsb; setne al; ret",
    "strlen: xor eax, eax; mov rcx, -1; repne scasb; mov rax, -2; sub rax, rcx; ret",
    "rust_eh_personality: ud2",
    ".popsection",
);
