//! Faults in x86-64 assembly, and the cases that only this processor has.

use std::arch::{asm, naked_asm};

use faultpad::hal::Access;
use faultpad::{Cause, Signal};

use crate::caller::on_each_way_out;
use crate::expect::{assert_access, catch, fault_of};
use crate::{os, stacks};

pub const DIVISION_TRAPS: bool = true;
pub const NON_CANONICAL: usize = 0xdead_beef_dead_beef;
/// MXCSR and the x87 control word: rounding up, and rounding down with less precision.
pub const FLOAT_CONTROLS: [u64; 2] = [0x0b7f_0000_5f80, 0x067f_0000_bf80];

const TRAP_FLAG: u64 = 1 << 8;
const DIRECTION_FLAG: u64 = 1 << 10;
const ALIGNMENT_CHECK: u64 = 1 << 18;

#[unsafe(naked)]
pub extern "C" fn read(address: usize) -> u8 {
    naked_asm!(".cfi_startproc", "movzx eax, byte ptr [rdi]", "ret", ".cfi_endproc")
}

#[unsafe(naked)]
pub extern "C" fn write(address: usize) {
    naked_asm!("mov byte ptr [rdi], 1", "ret")
}

#[unsafe(naked)]
pub extern "C" fn jump(address: usize) {
    naked_asm!("jmp rdi")
}

#[unsafe(naked)]
pub extern "C" fn illegal_instruction() {
    naked_asm!("ud2")
}

#[unsafe(naked)]
pub extern "C" fn breakpoint() {
    naked_asm!("int3", "ret")
}

#[unsafe(naked)]
pub extern "C" fn divide(dividend: i64, divisor: i64) {
    naked_asm!("mov rax, rdi", "cqo", "idiv rsi", "ret")
}

#[unsafe(naked)]
pub extern "C" fn recurse(frame_bytes: usize) {
    naked_asm!("2: sub rsp, rdi", "call 2b")
}

#[unsafe(naked)]
pub extern "C" fn push_at(stack_pointer: usize) {
    naked_asm!("mov rsp, rdi", "push rax", "ud2")
}

/// Fills this many bytes upwards from its own return address, and returns.
#[unsafe(naked)]
pub extern "C" fn overrun(bytes: usize, fill: u8) {
    naked_asm!("mov rcx, rdi", "mov eax, esi", "mov rdi, rsp", "rep stosb", "ret")
}

/// Gives the value that a handler passes to `siglongjmp`. Rust cannot call `sigsetjmp` itself.
#[unsafe(naked)]
pub extern "C" fn read_null_under_sigsetjmp(buffer: usize) -> std::ffi::c_int {
    naked_asm!("push rax", "mov esi, 1", "call {sigsetjmp}@PLT", "test eax, eax", "jnz 2f", "mov al, [0]", "2: pop rcx", "ret", sigsetjmp = sym os::sigsetjmp)
}

/// Ruins all that a callee must preserve, leaves an x87 exception pending, and reads null.
#[unsafe(naked)]
pub extern "C" fn trash_and_fault() {
    naked_asm!(
        ".irp register, rbx, rbp, r12, r13, r14, r15",
        "mov \\register, -1",
        ".endr",
        "push 0x6000", // rounding to zero, with every exception unmasked
        "ldmxcsr [rsp]",
        "push 0x0c40",
        "fldcw [rsp]",
        ".rept 9",
        "fld1",
        ".endr",
        "std",
        "mov al, [0]",
        "ud2",
    )
}

/// Ruins the callee-saved registers, and gives 7.
#[unsafe(naked)]
pub extern "C-unwind" fn trash_and_return(_: *mut std::ffi::c_void) -> usize {
    naked_asm!(
        ".irp register, rbx, rbp, r12, r13, r14, r15",
        "mov \\register, -1",
        ".endr",
        "mov eax, 7",
        "ret",
    )
}

/// Calls `function` with a known value in each callee-saved register, and says if all survive.
#[unsafe(naked)]
pub extern "C" fn preserves_registers(function: extern "C" fn()) -> bool {
    naked_asm!(
        "mov eax, 0x5a00",
        ".irp register, rbx, rbp, r12, r13, r14, r15",
        "push \\register",
        "inc eax",
        "mov \\register, rax",
        ".endr",
        "push rax",
        "call rdi",
        "pop rax",
        "xor ecx, ecx",
        ".irp register, r15, r14, r13, r12, rbp, rbx",
        "xor \\register, rax",
        "or rcx, \\register",
        "dec eax",
        "pop \\register",
        ".endr",
        "test rcx, rcx",
        "sete al",
        "ret",
    )
}

#[unsafe(naked)]
pub extern "C" fn float_controls() -> u64 {
    naked_asm!("push 0", "stmxcsr [rsp]", "fnstcw [rsp + 4]", "pop rax", "ret")
}

#[unsafe(naked)]
pub extern "C" fn set_float_controls(controls: u64) {
    naked_asm!("push rdi", "ldmxcsr [rsp]", "fldcw [rsp + 4]", "pop rax", "ret")
}

/// Asserts the rest of what the ABI promises: ordinary flags, and an empty x87 stack.
pub fn assert_clean_state() {
    let (flags, mut x87): (u64, _) = (flags(), [0_u32; 7]);
    // SAFETY: this writes 28 bytes to `x87`, and reloads the control word that the store changes.
    unsafe { asm!("fnstenv [{0}]", "fldcw [{0}]", in(reg) &mut x87) };
    assert_eq!(flags & (TRAP_FLAG | DIRECTION_FLAG | ALIGNMENT_CHECK), 0);
    assert_eq!((x87[1] as u8, x87[2] as u16), (0, 0xffff), "x87 exceptions and tags");
}

#[unsafe(naked)]
extern "C" fn flags() -> u64 {
    naked_asm!("pushfq", "pop rax", "ret")
}

#[unsafe(naked)]
extern "C" fn read_misaligned_with_flags(flags: u64) {
    naked_asm!("pushfq", "or [rsp], rdi", "popfq", "mov eax, [rsp + 1]", "nop", "ret")
}

cases![
    the_alignment_check_flag,
    the_trap_flag,
    a_privileged_instruction,
    a_misaligned_vector,
    an_unmasked_float_exception,
    mmx_state_left_behind,
    flags_left_by_a_clean_return_on_another_stack,
    protection_keys_survive_a_fault,
];

fn the_alignment_check_flag() {
    on_each_way_out(|| {
        let fault = fault_of(|| read_misaligned_with_flags(ALIGNMENT_CHECK));
        assert_eq!((fault.signal(), fault.cause()), (Signal::Bus, Cause::Misaligned));
        assert_clean_state();
    });
}

fn the_trap_flag() {
    on_each_way_out(|| {
        assert_eq!(fault_of(|| read_misaligned_with_flags(TRAP_FLAG)).cause(), Cause::Breakpoint);
        assert_clean_state();
    });
}

fn a_privileged_instruction() {
    // SAFETY: it faults, and does nothing else.
    let fault = fault_of(|| unsafe { asm!("hlt") });
    assert_eq!((fault.cause(), fault.address()), (Cause::Protection, None));
}

fn a_misaligned_vector() {
    // SAFETY: it faults, and does nothing else.
    let fault = fault_of(|| unsafe { asm!("movaps xmm0, [rsp + 1]", out("xmm0") _) });
    assert_eq!((fault.cause(), fault.address()), (Cause::Protection, None));
}

fn an_unmasked_float_exception() {
    #[unsafe(naked)]
    extern "C" fn divide_zero_by_zero() {
        naked_asm!("push 0", "ldmxcsr [rsp]", "xorps xmm0, xmm0", "divss xmm0, xmm0", "ud2")
    }
    let fault = fault_of(|| divide_zero_by_zero());
    assert_eq!((fault.signal(), fault.cause()), (Signal::Fpe, Cause::Arithmetic));
}

fn mmx_state_left_behind() {
    #[unsafe(naked)]
    extern "C" fn fault_in_mmx_code() {
        naked_asm!("pxor mm0, mm0", "ud2")
    }
    on_each_way_out(|| {
        catch(|| fault_in_mmx_code()).unwrap_err();
        assert_clean_state();
    });
}

fn flags_left_by_a_clean_return_on_another_stack() {
    stacks::catch_on(stacks::new_stack(), || read_misaligned_with_flags(DIRECTION_FLAG)).unwrap();
    assert_clean_state();
}

fn protection_keys_survive_a_fault() {
    const DENY_ACCESS: usize = 1;
    let [open, closed] = [0, DENY_ACCESS].map(|rights| {
        let page = os::map(os::PAGE, Access::ReadWrite);
        // SAFETY: the key and the page are new.
        unsafe {
            let key = libc::syscall(libc::SYS_pkey_alloc, 0, rights);
            if key < 0 {
                crate::unsupported("no protection keys");
            }
            let both = libc::PROT_READ | libc::PROT_WRITE;
            assert_eq!(libc::syscall(libc::SYS_pkey_mprotect, page, os::PAGE, both, key), 0);
        }
        page
    });
    on_each_way_out(|| {
        for _ in 0..2 {
            assert_access(fault_of(|| read(closed)), Cause::Read, closed);
            assert_eq!(catch(|| write(open)), Ok(()));
        }
    });
}
