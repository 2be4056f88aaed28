//! What compiled Rust expects from a C library. They are assembly because the optimiser turns such
//! loops into calls to these very functions. Checks reach the platform's through imports instead.

/// Defines them, local to their object file unless the directives say otherwise.
#[doc(hidden)]
#[macro_export]
macro_rules! builtins {
    ($($directive:literal),* $(,)?) => {
        ::core::arch::global_asm!(
            ".pushsection .text.faultpad_builtins, \"ax\"",
            $($directive,)*
            "memmove:",
            "    mov rax, rdi",
            "    sub rax, rsi",
            "    cmp rax, rdx",
            "    jae memcpy", // copying upwards overwrites nothing that it has yet to read
            "2:  movzx eax, byte ptr [rsi + rdx - 1]",
            "    mov [rdi + rdx - 1], al",
            "    dec rdx",
            "    jnz 2b",
            "    mov rax, rdi",
            "    ret",
            "memcpy:",
            "    mov rax, rdi",
            "    mov rcx, rdx",
            "    rep movsb",
            "    ret",
            "memset:",
            "    mov r8, rdi",
            "    mov eax, esi",
            "    mov rcx, rdx",
            "    rep stosb",
            "    mov rax, r8",
            "    ret",
            "memcmp:",
            "bcmp:",
            "    xor eax, eax",
            "    xor ecx, ecx",
            "2:  cmp rcx, rdx",
            "    je 3f",
            "    movzx eax, byte ptr [rdi + rcx]",
            "    movzx r8d, byte ptr [rsi + rcx]",
            "    inc rcx",
            "    sub eax, r8d",
            "    jz 2b",
            "3:  ret",
            "strlen:",
            "    mov rax, -1",
            "2:  inc rax",
            "    cmp byte ptr [rdi + rax], 0",
            "    jne 2b",
            "    ret",
            // The prebuilt `core` names it. Nothing unwinds, so nothing calls it.
            "rust_eh_personality:",
            "    ud2",
            ".popsection",
        );
    };
}
