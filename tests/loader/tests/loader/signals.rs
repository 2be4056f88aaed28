//! The three ways of delivering a fault.

use libc::{SIGBUS, SIGKILL, SIGSEGV, SIGTRAP};

use crate::guest::killed;

#[test]
fn a_console_gives_freebsds_signal_code_and_trap_number() {
    guest!(
        ".irp signal, 4, 5, 8, 10, 11" r"handle \signal, 3f, 0x40" ".endr"
        "lea rbx, [rip + 2f]; mov al, [8]; 2:"
        "lea rbx, [rip + 2f]; mov [rbx], al; 2:"
        "lea rbx, [rip + 2f]; mov rax, 1 << 63; mov al, [rax]; 2:"
        "lea rbx, [rip + 2f]; mov rbp, 1 << 63; mov al, [rbp]; 2:"
        "lea rbx, [rip + 2f]; ud2; 2:"
        "lea rbx, [rip + 2f]; int3; 2:"
        "lea rbx, [rip + 2f]; xor ecx, ecx; div ecx; 2:";
        "3: push rax; mov [rdx + 0xE0], rbx; mov r12d, [rsi + 8]; mov r13d, [rdx + 0xC0]"
        "show rdi; show r12; show r13; pop rax; ret"
    )
    .run("console")
    .assert(
        [[11, 1, 12], [11, 2, 12], [10, 3, 9], [10, 2, 27], [4, 5, 1], [5, 1, 3], [8, 2, 18]]
            .as_flattened(),
        0,
    );
}

#[test]
fn the_fault_address_is_where_each_platform_puts_it() {
    let program = guest!(
        "handle 11, 3f, 0x40; mov al, [0x123]"
        "3: push rax; cmp dword ptr [rsi], 11; cmovne rdx, rsi; mov rbx, rdx; mov rbp, rsi"
        "show [rbx + 0xC8]; xor eax, eax; cmp qword ptr [rbp + 0x18], 0x123; sete al; show rax"
        "xor eax, eax; cmp rbx, rbp; sete al; show rax"
    );
    program.run("console").assert(&[0x123, 1, 0], 0);
    program.run("shadps4-main").assert(&[0x123, 0, 0], 0);
    program.run("shadps4-0.18").assert(&[0x123, 0, 1], 0);
}

#[test]
fn edits_to_the_context_are_lost_only_in_0_18() {
    let program = guest!(
        "handle 11, 3f, 0x40; lea rbx, [rip + 2f]; mov al, [0]; 2: and rsp, -16; show [r15]";
        "3: cmp dword ptr [rsi], 11; cmovne rdx, rsi; mov [rdx + 0xE0], rbx"
        "inc qword ptr [r15]; cmp qword ptr [r15], 100; je 2b; ret"
    );
    for (profile, faults) in [("console", 1), ("shadps4-main", 1), ("shadps4-0.18", 100)] {
        program.run(profile).assert(&[faults], 0);
    }
}

#[test]
fn a_jump_out_leaves_the_signal_blocked_until_the_platforms_own_remedy() {
    // The argument is `how`, and then a letter if the set holds SIGSEGV.
    let site = guest!(
        "mov rax, [r14]; mov rax, [r14 + 8 * rax]; movzx r12d, byte ptr [rax]; sub r12d, 48"
        "cmp byte ptr [rax + 1], 0; je 2f; mov dword ptr [r15], 1 << 10; 2:"
        "handle 11, 3f, 0x40; mov [r15 + 16], rsp; mov [r15 + 24], r12"
        "2: mov al, [0]"
        "3: lea r15, [rip + 7b + 0x4800]; mov rsp, [r15 + 16]; inc qword ptr [r15 + 32]"
        "show [r15 + 32]; mov rdi, [r15 + 24]; sys pthread_sigmask, rdi, r15, 0"
        "cmp qword ptr [r15 + 32], 2; jb 2b"
    )
    .site();
    let survivors =
        [("console", "2s"), ("console", "3"), ("shadps4-0.18", "2"), ("shadps4-0.18", "1s")];
    for profile in ["console", "shadps4-main", "shadps4-0.18"] {
        for remedy in ["1s", "2", "2s", "3"] {
            let run = site.run(profile, &[remedy]);
            match survivors.contains(&(profile, remedy)) {
                true => run.assert(&[1, 2], 0),
                false => run.assert(&[1], killed(SIGSEGV)),
            }
        }
    }
}

#[test]
fn bad_arguments_are_answered_in_each_platforms_way() {
    let program = guest!(
        "try sigaction, 0, 0, 0; errno; try _sigaction, 0, 0, 0; try sigaction, 9, 0, 0"
        "try sigprocmask, 99, r15, 0; try _sigprocmask, 99, r15, 0"
        "try pthread_sigmask, 99, r15, 0; try pthread_sigmask, 3, r15, 0; try pthread_sigmask, 0, r15, 0"
        "sys sigaltstack, 0, r15; show [r15 + 8]; mov eax, [r15 + 16]; show rax"
        "mov qword ptr [r15 + 8], 100; mov dword ptr [r15 + 16], 0; try sigaltstack, r15, 0"
        "mov qword ptr [r15 + 8], 0x8000; mov dword ptr [r15 + 16], 8; try sigaltstack, r15, 0"
    );
    program.run("console").assert(&[-1, 22, -1, 0, -1, -1, 22, 0, 22, 0, 4, -1, -1], 0);
    program.run("shadps4-main").assert(&[-1, 22, 0, -1, 22, 0, 22, 0, 22, 0, 0, -1, -1], 0);
    program.run("shadps4-0.18").assert(&[-1, 22, 0, -1, 0, 0, -1, -1, 0, 0x10000, 0, 0, 0], 0);
    program.run("stub-signals").assert(&[0; 13], 0);
}

#[test]
fn a_query_uninstalls_the_handler_in_0_18_and_a_stub_never_installs_it() {
    let program = guest!(
        "handle 11, 2f, 0x40; sys sigaction, 11, 0, r15; mov al, [0]; 2: and rsp, -16; show 1"
    );
    program.run("console").assert(&[1], 0);
    program.run("shadps4-main").assert(&[1], 0);
    program.run("shadps4-0.18").assert(&[], killed(SIGTRAP));
    program.run("stub-signals").assert(&[], killed(SIGSEGV));
}

#[test]
fn only_main_starts_a_thread_with_an_empty_mask() {
    let program = guest!(
        "mov dword ptr [r15], 1 << 29; sys pthread_sigmask, 2, r15, 0; sys sigprocmask, 1, r15, 0"
        "lea rdx, [rip + 2f]; sys scePthreadCreate, r15+16, 0, rdx, r15, 0"
        "mov rdi, [r15 + 16]; sys scePthreadJoin, rdi, 0; show [r15 + 32]";
        "2: push rax; mov rdx, rdi; sys pthread_sigmask, 1, 0, rdx+32; pop rax; ret"
    );
    program.run("console").assert(&[1 << 29], 0);
    program.run("shadps4-0.18").assert(&[1 << 29], 0);
    program.run("shadps4-main").assert(&[0], 0);
}

#[test]
fn an_unhandled_fault_ends_the_process() {
    let program = guest!("int3; show 1; hlt");
    program.run("shadps4-main").assert(&[1], killed(SIGTRAP));
    program.run("console").assert(&[], killed(SIGTRAP));
    guest!("hlt").run("console").assert(&[], killed(SIGBUS));
}

#[test]
fn onstack_without_an_alternate_stack_is_fatal_only_in_main() {
    let program = guest!(
        "handle 11, 2f, 0x41; mov rbx, rsp; mov al, [0]"
        "2: sub rbx, rsp; and rsp, -16; xor eax, eax; cmp rbx, 0x8000; setb al; show rax"
    );
    program.run("console").assert(&[1], 0);
    program.run("shadps4-0.18").assert(&[0], 0);
    program.run("shadps4-main").assert(&[], killed(SIGSEGV));
}

#[test]
fn a_stack_overflow_needs_a_guard_page_and_a_stack_for_the_handler() {
    // The argument's bits ask for a guard page (1), and for an alternate stack with SA_ONSTACK (2).
    let site = guest!(
        "mov rax, [r14]; mov rax, [r14 + 8 * rax]; mov al, [rax]; mov [r15 + 64], al; mov [r15 + 72], r15"
        "handle 11, 4f, 0x40; test byte ptr [r15 + 64], 2; jz 2f; handle 11, 4f, 0x41; 2:"
        "sys scePthreadAttrInit, r15"
        "test byte ptr [r15 + 64], 1; jz 2f; sys scePthreadAttrSetguardsize, r15, 0x4000; 2:"
        "lea rdx, [rip + 3f]; sys scePthreadCreate, r15+8, r15, rdx, r15, 0"
        "mov rdi, [r15 + 8]; sys scePthreadJoin, rdi, r15; show [r15]";
        "3: push rax; mov r15, rdi; test byte ptr [r15 + 64], 2; jz 2f"
        "lea rax, [r15 + 0x1000]; mov [r15 + 32], rax; mov qword ptr [r15 + 40], 0x10000"
        "sys sigaltstack, r15+32, 0; 2: call 2b"
        "4: push rax; sys scePthreadExit, 77"
    )
    .site();
    site.run("console", &["0"]).assert(&[], killed(SIGSEGV));
    site.run("console", &["2"]).assert(&[77], 0);
    for profile in ["shadps4-main", "shadps4-0.18"] {
        site.run(profile, &["0"]).assert(&[], killed(SIGKILL));
        site.run(profile, &["1"]).assert(&[77], 0);
        site.run(profile, &["3"]).assert(&[77], 0);
    }
}

#[test]
fn a_blocked_signal_is_pending_and_then_handled_or_waited_for() {
    guest!(
        "handle 30, 3f, 0; mov dword ptr [r15], 1 << 29; sys sigprocmask, 1, r15, 0"
        "sys raise, 30; sys sigpending, r15+16; show [r15 + 16]; try sigwait, r15, r15+32; show [r15 + 32]"
        "sys raise, 30; show 0; try sigprocmask, 2, r15, 0";
        "3: push rsi; show rdi; show [rsp]; pop rax; ret"
    )
    .run("console")
    .assert(&[1 << 29, 0, 30, 0, 30, 0x1_0007, 0], 0);
}

#[test]
fn the_stray_thread_faults_once_and_the_futex_wait_every_time() {
    let program = guest!(
        "handle 11, 3f, 0x40; sys sceKernelWrite, 1, r15, 0; sys sceKernelWrite, 1, r15, 0"
        "try _umtx_op, r15, 3, 1, 0, 0; try _umtx_op, r15, 2, 1, 0, 0";
        "3: push rax; show rdi; sys scePthreadExit"
    );
    program.run("console").assert(&[0, 0], 0);
    program.run("futex-faults").assert(&[0, 11], 0);
    for options in ["stray-thread", "shadps4-main --stray-thread", "shadps4-0.18 --stray-thread"] {
        program.run(options).assert(&[11, 0, 0], 0);
    }
}
