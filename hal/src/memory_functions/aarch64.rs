//! Plain loops, which copy sixteen bytes at a time where they can.

#[doc(hidden)]
#[macro_export]
macro_rules! define_memory_functions {
    ($($directive:literal),*) => {
        ::core::arch::global_asm!(
            ".pushsection .text.faultpad_memory_functions, \"ax\"",
            $($directive,)*
            ".p2align 4",
            "memcpy:",
            "memmove:",
            "    .cfi_startproc",
            "    sub x3, x0, x1",
            "    cmp x3, x2",
            "    b.lo 4f", // copying upwards would overwrite bytes that it has yet to read
            "    mov x3, x0",
            "2:  cmp x2, 16",
            "    b.lo 3f",
            "    ldp x4, x5, [x1], 16",
            "    stp x4, x5, [x3], 16",
            "    sub x2, x2, 16",
            "    b 2b",
            "3:  cbz x2, 5f",
            "    ldrb w4, [x1], 1",
            "    strb w4, [x3], 1",
            "    sub x2, x2, 1",
            "    b 3b",
            "4:  sub x2, x2, 1",
            "    ldrb w4, [x1, x2]",
            "    strb w4, [x0, x2]",
            "    cbnz x2, 4b",
            "5:  ret",

            "memset:",
            "    cbz x2, 3f",
            "2:  sub x2, x2, 1",
            "    strb w1, [x0, x2]",
            "    cbnz x2, 2b",
            "3:  ret",

            "memcmp:",
            "bcmp:",
            "    mov w3, 0",
            "2:  cbz x2, 3f",
            "    ldrb w3, [x0], 1",
            "    ldrb w4, [x1], 1",
            "    sub x2, x2, 1",
            "    subs w3, w3, w4",
            "    b.eq 2b",
            "3:  mov w0, w3",
            "    ret",

            "strlen:",
            "    mov x1, x0",
            "    mov x0, -1",
            "2:  add x0, x0, 1",
            "    ldrb w2, [x1, x0]",
            "    cbnz w2, 2b",
            "    ret",
            "    .cfi_endproc",
            ".popsection",
        );
    };
}
