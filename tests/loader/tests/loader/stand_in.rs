//! The stand-in under strain. The conformance suite covers its ordinary behaviour.

use crate::guest::{killed, sce};

#[test]
fn eleven_hundred_threads_run_at_once() {
    let program = guest!(
        "sys pthread_barrier_init, r15, 0, 1101; mov ebx, 1100"
        "2: lea rdx, [rip + 3f]; sys scePthreadCreate, r15+8*rbx+0x1000, 0, rdx, r15, 0; dec ebx; jnz 2b"
        "sys pthread_barrier_wait, r15; mov ebx, 1100; xor ebp, ebp"
        "2: mov r12, [r15 + 8 * rbx + 0x1000]; sys scePthreadJoin, r12, r15+8"
        "cmp r12, [r15 + 8]; jne 4f; inc ebp; 4: dec ebx; jnz 2b; show rbp";
        "3: push rax; sys pthread_barrier_wait; sys scePthreadSelf; pop rcx; ret"
    );
    for profile in ["console", "shadps4-main"] {
        program.run(profile).assert(&[1100], 0);
    }
}

#[test]
fn faults_inside_the_stand_in_leave_it_working() {
    guest!(
        r".macro resume label; lea rax, [rip + \label]; mov [r15 + 32], rax; .endm"
        "handle 11, 3f, 0x50; mov [r15 + 24], rsp"
        "resume 2f; sys scePthreadMutexInit, 8, 0, 0; 2:"
        "resume 2f; sys scePthreadMutexLock, 8; 2:"
        "resume 2f; sys scePthreadCondWait, r15+8, 8; 2:"
        "resume 2f; sys scePthreadCreate, 8, 0, 0, 0, 0; 2:"
        "resume 2f; sys sceKernelCreateEqueue, 8, r15+64; 2:"
        "resume 2f; sys strdup, 8; 2:"
        "show [r15 + 16]; try scePthreadMutexLock, r15; try scePthreadMutexLock, r15"
        "try scePthreadCondTimedwait, r15+8, r15, 1; try sceKernelCreateEqueue, r15, r15+64";
        "3: lea r15, [rip + 7b + 0x4800]; inc qword ptr [r15 + 16]"
        "mov rsp, [r15 + 24]; jmp [r15 + 32]; .purgem resume"
    )
    .run("console")
    .assert(&[6, 0, sce(11), sce(60), 0], 0);
}

#[test]
fn a_guest_may_switch_stacks_and_its_destructors_run_when_it_exits() {
    guest!(
        "lea rsi, [rip + 2f]; sys scePthreadKeyCreate, r15; lea rsp, [r15 + 0x10000]"
        "mov edi, [r15]; try scePthreadSetspecific, rdi, 9; sys scePthreadExit";
        "2: push rax; show rdi; pop rax; ret"
    )
    .run("console")
    .assert(&[0, 9], 0);
}

#[test]
fn memory_is_capped() {
    let program = guest!(
        "sys mmap, 0, 0x18000000, 3, 0x1002, -1, 0; sar rax, 63; show rax"
        "sys malloc, 0x20000000; neg rax; sbb rax, rax; show rax; errno"
    );
    program.run("console").assert(&[0, -1, 0], 0);
    program.run("console --memory 256").assert(&[-1, 0, 12], 0);
}

#[test]
fn pages_have_sixteen_kibibytes() {
    guest!(
        "sys mmap, 0, 0x4001, 3, 0x1002, -1, 0; mov rbx, rax; and eax, 0x3FFF; show rax"
        "mov [rbx + 0x7FFF], al; try mprotect, rbx, 1, 1"
        "sys sceKernelVirtualQuery, rbx+0x5000, 0, r15, 72; mov rax, [r15]; sub rax, rbx; show rax"
        "mov [rbx + 0x4000], al; show 1; mov [rbx + 0x3FFF], al"
    )
    .run("console")
    .assert(&[0, 0, 0x4000, 1], killed(libc::SIGSEGV));
}

#[test]
fn the_emulator_protects_a_page_only_when_mprotect_forbids_everything() {
    let program = guest!(
        "sys mmap, 0, 0x4000, 0, 0x1002, -1, 0; mov rbx, rax; mov [rbx], al"
        "try mprotect, rbx, 0x4000, 1; mov [rbx], al; try mprotect, rbx, 0x4000, 0; mov al, [rbx]"
    );
    program.run("console").assert(&[], killed(libc::SIGSEGV));
    for profile in ["shadps4-main", "shadps4-0.18"] {
        program.run(profile).assert(&[0, 0], killed(libc::SIGTRAP));
    }
}

#[test]
fn direct_memory_is_shared_between_its_mappings_until_it_is_released() {
    guest!(
        "try sceKernelMapDirectMemory, r15, 0x4000, 3, 0, 0, 0"
        "try sceKernelAllocateDirectMemory, 0x4000, 0x1000000, 0x8000, 0x10000, 0, r15+16; show [r15 + 16]"
        "try sceKernelMapDirectMemory, r15, 0x8000, 3, 0, 0x10000, 0"
        "try sceKernelMapDirectMemory, r15+8, 0x4000, 3, 0, 0x14000, 0"
        "mov rbx, [r15]; mov rbp, [r15 + 8]; mov qword ptr [rbx + 0x4000], 7; show [rbp]"
        "try sceKernelReleaseDirectMemory, 0x14000, 0x4000; show [rbx]; show [rbp]"
    )
    .run("console")
    .assert(&[sce(13), 0, 0x10000, 0, 0, 7, 0, 0], killed(libc::SIGSEGV));
}

#[test]
fn the_c_library_gets_variadic_arguments_and_gives_errno() {
    guest!(
        r#"text rdx, "%d%d%d%d%.1f"; mov rax, 0x4004000000000000; movq xmm0, rax; push 4; push 4"#
        "mov eax, 1; try snprintf, r15, 32, rdx, 1, 2, 3; show [r15]"
        r#"text rdi, "99999999999999999999"; sys strtol, rdi, 0, 10; show rax; errno"#
        "mov dword ptr [r15], 0x01000061; mov word ptr [r15 + 4], 0"
        "try wcslen, r15; try wcstombs, r15+8, r15, 8; errno"
    )
    .run("console")
    .assert(&[7, i64::from_le_bytes(*b"12342.5\0"), i64::MAX, 34, 2, -1, 86], 0);
}

#[test]
fn a_plant_breaks_its_function_and_is_in_the_manual() {
    let program = guest!("try getpagesize; try sysconf, 47");
    program.run("console --plant pagesize-4k").assert(&[0x1000, 0x4000], 0);
    let refusal = program.run("console --plant unknown");
    refusal.assert(&[], 2);
    let (_, names) = refusal.stderr.split_once("[possible values: ").unwrap();
    for name in names.split_once(']').unwrap().0.split(", ") {
        let row = format!("| `{name}` |");
        assert!(include_str!("../../../../docs/loader.md").contains(&row), "{name} is not listed");
    }
}
