//! The calls that can crash a console end the run, and their harmless neighbours do not.

use crate::builder::Program;

fn assert_forbidden(guest: &Program, words: &str) {
    let run = guest.run("console");
    run.assert(&[0], 3);
    assert!(run.stderr.contains(words) && run.stderr.contains("crash a console"), "{}", run.stderr);
}

#[test]
fn a_file_is_not_shared_for_writing_when_it_is_read_only() {
    let mapped = guest!(
        r#"text rdi, "/app0/eboot.bin"; sys sceKernelOpen, rdi, 0; mov rbx, rax"#
        "sys mmap, 0, 0x4000, 3, 2, rbx, 0; sar rax, 63; show rax"
        "sys mmap, 0, 0x4000, 3, 1, rbx, 0; show 1"
    );
    assert_forbidden(&mapped, "shared, writable mapping of a read-only file");
    let protected = guest!(
        r#"text rdi, "/app0/eboot.bin"; sys sceKernelOpen, rdi, 0; mov rbx, rax"#
        "sys mmap, 0, 0x4000, 1, 1, rbx, 0; mov rbx, rax; try mprotect, rbx, 0x4000, 1"
        "try mprotect, rbx, 0x4000, 3"
    );
    assert_forbidden(&protected, "shared, writable mapping of a read-only file");
}

#[test]
fn the_gpu_gets_no_file_and_no_reservation() {
    let file = guest!(
        r#"text rdi, "/app0/eboot.bin"; sys sceKernelOpen, rdi, 0; mov rbx, rax"#
        "sys mmap, 0, 0x4000, 0x33, 0x1002, -1, 0; sar rax, 63; show rax"
        "sys mmap, 0, 0x4000, 0x11, 2, rbx, 0; show 1"
    );
    assert_forbidden(&file, "gave the GPU a mapping of a file");
    let reservation = guest!(
        "sys mmap, 0, 0x4000, 0, 0x100, -1, 0; mov rbx, rax; try mprotect, rbx, 0x4000, 7"
        "try mprotect, rbx, 0x4000, 0x10"
    );
    assert_forbidden(&reservation, "gave the GPU a reserved range");
}

#[test]
fn direct_memory_is_sought_from_a_page_and_into_a_variable() {
    let misaligned = guest!(
        "try sceKernelAllocateDirectMemory, 0x10000, 0x100000, 0x4000, 0, 0, r15"
        "try sceKernelAllocateDirectMemory, 0x10001, 0x100000, 0x4000, 0, 0, r15"
    );
    assert_forbidden(&misaligned, "from within a page");
    let null = guest!(
        "try sceKernelAllocateMainDirectMemory, 0x4000, 0, 0, r15"
        "try sceKernelAllocateMainDirectMemory, 0x4000, 0, 0, 0"
    );
    assert_forbidden(&null, "null result pointer");
}
