//! What imports and dlsym give under each profile, and what the guest finds at its entry point.

use crate::builder::{JUMP_SLOT, Relocation};
use crate::guest::{killed, sce};
use crate::nid;

#[test]
fn every_published_nid_is_reproduced() {
    assert_eq!(nid::of("sceKernelLoadStartModule"), "wzvqT4UqKX8");
    for row in
        include_str!("../../../../data/imports.tsv").lines().filter(|row| !row.starts_with('#'))
    {
        let fields: Vec<&str> = row.split('\t').collect();
        assert_eq!(nid::of(fields[0]), fields[3]);
    }
    assert_eq!(["A", "-", "BA", "?"].map(nid::id), [Some(0), Some(63), Some(64), None]);
}

#[test]
fn each_profile_binds_its_own_primitives() {
    let program = guest!(
        ".irp name, sigaction, _sigaction, sigaltstack, scePthreadExit"
        r"slot rax, \name; neg rax; sbb rax, rax; neg rax; show rax"
        ".endr"
        r#"text rsi, "sigaction"; try sceKernelDlsym, 0x2001, rsi, r15"#
        r#"text rsi, "getpid"; try sceKernelDlsym, 0x2001, rsi, r15"#
        r#"text rsi, "sigaction"; try sceKernelDlsym, 2, rsi, r15"#
    );
    let absent = sce(3);
    program.run("console").assert(&[1, 1, 1, 1, 0, absent, absent], 0);
    program.run("dlsym-only").assert(&[0, 0, 0, 0, 0, 0, absent], 0);
    program.run("underscore-only").assert(&[0, 1, 0, 1, absent, absent, absent], 0);
    program.run("no-signals").assert(&[0, 0, 0, 1, absent, absent, absent], 0);
    program.run("shadps4-main").assert(&[1, 1, 1, 1, absent, absent, absent], 0);
}

#[test]
fn a_missing_import_is_null_a_placeholder_or_a_stub() {
    let mut program =
        guest!("slot rax, noSuchFunction; show rax" "slot rax, noSuchFunction; show rax");
    let index =
        program.symbols.iter().rposition(|(name, _)| name.starts_with(&nid::of("noSuchFunction")));
    let slot = program.relocations.remove(index.unwrap() + 1);
    program.jump_slots.push(Relocation { kind: JUMP_SLOT, ..slot });
    program.run("console").assert(&[0, 0xEFFF_FFFE_0000_0000_u64 as i64], 0);
    guest!("mov eax, 5; try noSuchFunction" "try _umtx_op, 0, 99")
        .run("shadps4-0.18")
        .assert(&[0, 0], 0);
}

#[test]
fn a_name_binds_only_in_its_own_library_and_as_a_function() {
    for symbol in [("#C#C", 0x12), ("#B#C", 0x12), ("#B#B", 0x10)] {
        let mut program = guest!("slot rax, getpid; show rax");
        program.symbols[1] = (nid::of("getpid") + symbol.0, symbol.1);
        program.run("console").assert(&[0], 0);
    }
}

#[test]
fn calls_are_recorded_by_route_even_if_the_process_dies() {
    let site = guest!(
        "slot rax, getpid"
        r#"text rsi, "getpid"; sys sceKernelDlsym, 0x2001, rsi, r15; call [r15]"#
        "try getpagesize; ud2"
    )
    .site();
    site.run("console --calls calls.tsv", &[]).assert(&[0x4000], killed(libc::SIGILL));
    let calls = std::fs::read_to_string(site.0.path().join("calls.tsv")).unwrap();
    for line in
        ["getpid\timport\t0", "getpid\tdlsym\t1", "getpagesize\timport\t1", "getpagesize\tdlsym\t0"]
    {
        assert!(calls.lines().any(|recorded| recorded == line), "no {line:?} in {calls}");
    }
}

#[test]
fn hollow_functions_return_zero_in_both_registers() {
    let program = guest!(
        r#"text rdi, "four"; try strlen"#
        "mov rax, 0x4004000000000000; movq xmm0, rax; sys floor; movq rax, xmm0; show rax"
    );
    program.run("console").assert(&[4, 2_f64.to_bits() as i64], 0);
    program.run("hollow").assert(&[0, 0], 0);
}

#[test]
fn the_entry_point_gets_arguments_an_aligned_stack_and_the_platforms_state() {
    let site = guest!(
        "show [r14]; mov rax, [r14 + 8]; movzx eax, byte ptr [rax]; show rax"
        "mov eax, esp; and eax, 15; show rax"
        "stmxcsr [r15]; show [r15]"
        "movzx eax, byte ptr [r15 + 0x1000]; show rax"
    )
    .site();
    site.run("console", &["--profile", "x"]).assert(&[3, b'/'.into(), 0, 0x1F80, 0xA5], 0);
    site.run("shadps4-main", &["--profile", "x"]).assert(&[2, b'-'.into(), 0, 0x9FC0, 0], 0);
}

#[test]
fn only_the_emulator_leaves_the_code_writable() {
    let program = guest!("mov byte ptr [rip + 7b], 0; show 1");
    program.run("console").assert(&[], killed(libc::SIGSEGV));
    program.run("shadps4-0.18").assert(&[1], 0);
}

#[test]
fn the_emulator_traps_when_its_last_thread_exits() {
    let program = guest!("sys scePthreadExit, 0");
    program.run("console").assert(&[], 0);
    program.run("shadps4-main").assert(&[], killed(libc::SIGTRAP));
}

#[test]
fn exit_carries_no_status() {
    let program = guest!("handle 5, 2f, 0" "sys _exit, 0"; "2: push rax; show 5; pop rax; ret");
    program.run("console").assert(&[], killed(libc::SIGSYS));
    program.run("shadps4-main").assert(&[], killed(libc::SIGTRAP));
    program.run("shadps4-0.18").assert(&[5], killed(libc::SIGABRT));
}
