// The start of every guest; guest.rs describes the macros. Called in the test program, it only
// returns the bounds of the guest's code.
    lea rax, [rip + 7f]
    lea rdx, [rip + 8f]
    ret

.macro text register, string
    lea \register, [rip + 91f]
    jmp 92f
91: .asciz "\string"
92:
.endm

// The builder finds this displacement, reads the name, and points it at the import's slot.
.macro slot register, name
    mov \register, [rip + 0x7F7F7F7F]
    .byte 0xEB, 94f - 93f
93: .ascii "\name"
94:
.endm

.macro pass register, value
    .ifnb \value
    lea \register, [\value]
    .endif
.endm

.macro sys name, a, b, c, d, e, f
    pass rdi, \a
    pass rsi, \b
    pass rdx, \c
    pass rcx, \d
    pass r8, \e
    pass r9, \f
    slot r11, \name
    call r11
.endm

.macro show value:vararg
    mov rax, \value
    push rax
    push rax
    sys sceKernelWrite, 3, rsp, 8
    pop rax
    pop rax
.endm

.macro try arguments:vararg
    sys \arguments
    cdqe
    show rax
.endm

.macro errno
    sys __error
    movsxd rax, dword ptr [rax]
    show rax
.endm

.macro handle signal, label, flags
    lea rax, [rip + \label]
    mov [r15 + 0x7E0], rax
    mov dword ptr [r15 + 0x7E8], \flags
    sys sigaction, \signal, r15+0x7E0, 0
.endm

7:  push rax
    mov r14, rdi
    lea r15, [rip + 7b + 0x4800]
    text rdi, "/data/shown"
    sys sceKernelOpen, rdi, 0x601, 0x1A4
