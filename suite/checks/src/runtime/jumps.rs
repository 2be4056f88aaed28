//! Non-local jumps. Rust does not allow a call that returns twice, so assembly makes both calls.
//!
//! ```text
//! round_trip:  fill the preserved registers
//!              set(buffer, argument)  <------------.
//!              the first time:                     |
//!                  between()                       |
//!                  change every preserved register |
//!                  jump(buffer, value), from lower on the stack
//!              the second time: store the registers, and return
//! ```

use core::arch::naked_asm;
use core::ffi::c_int;

use faultpad_core::Provenance::{Derived, Spec};
use faultpad_core::{ABI, Check, Function, Opaque, Outcome, Probe, Section, functions};

pub static SECTION: Section = Section::new(
    "067-jump",
    "Non-local jumps",
    "What a jump brings back, and what it leaves",
    CHECKS,
);

functions! {
    import "libSceLibcInternal" {
        fn setjmp();
        fn longjmp();
    }
    import "libkernel" {
        fn sigsetjmp();
        fn siglongjmp();
        fn getcontext();
        fn setcontext();
        fn sigaddset(set: &Opaque, signal: c_int) -> c_int;
        fn sigismember(set: &Opaque, signal: c_int) -> c_int;
        fn pthread_sigmask(how: c_int, set: Option<&Opaque>, old: Option<&Opaque>) -> c_int;
    }
    lookup "libc" {
        /// In glibc, `sigsetjmp` is a macro for this.
        fn __sigsetjmp();
    }
}

type Untyped = Function<unsafe extern "C" fn()>;

/// `rbx`, `rbp` and `r12` to `r15`, or `x19` to `x28` and `d8` to `d15`.
const PRESERVED: usize = if cfg!(target_arch = "x86_64") { 6 } else { 18 };

/// The assembly finds these by their offsets, which are multiples of 8 in this order.
#[repr(C)]
struct Trip {
    set: unsafe extern "C" fn(),
    jump: unsafe extern "C" fn(),
    between: extern "C" fn(),
    buffer: *mut u8,
    argument: isize,
    value: isize,
    /// How often `set` has returned.
    returns: usize,
    results: [usize; 2],
    /// What the registers are filled with, and afterwards what they hold.
    registers: [usize; PRESERVED],
}

/// # Safety
///
/// `set` and `jump` are a pair like `setjmp` and `longjmp`, and the buffer suits them.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn round_trip(trip: *mut Trip) {
    naked_asm!(
        ".irp name, rbx, rbp, r12, r13, r14, r15, rdi",
        "push \\name",
        ".endr",
        "lea rax, [rdi + 72]",
        ".irp name, rbx, rbp, r12, r13, r14, r15",
        "mov \\name, [rax]",
        "add rax, 8",
        ".endr",
        "mov rax, [rdi]",
        "mov rsi, [rdi + 32]",
        "mov rdi, [rdi + 24]",
        "call rax",
        "mov rdi, [rsp]",
        "mov rcx, [rdi + 48]",
        "mov [rdi + 56 + 8 * rcx], rax",
        "inc qword ptr [rdi + 48]",
        "test rcx, rcx",
        "jnz 2f",
        // A buffer that was not set must not be jumped to.
        "test eax, eax",
        "jnz 2f",
        "call [rdi + 16]",
        ".irp name, rbx, rbp, r12, r13, r14, r15",
        "not \\name",
        ".endr",
        "mov rax, [rsp]",
        "mov rdi, [rax + 24]",
        "mov rsi, [rax + 40]",
        "sub rsp, 256",
        "call [rax + 8]",
        "add rsp, 256",
        "2: pop rax",
        ".irp name, rbx, rbp, r12, r13, r14, r15",
        "mov [rax + 72], \\name",
        "add rax, 8",
        ".endr",
        ".irp name, r15, r14, r13, r12, rbp, rbx",
        "pop \\name",
        ".endr",
        "ret",
    )
}

/// # Safety
///
/// `set` and `jump` are a pair like `setjmp` and `longjmp`, and the buffer suits them.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn round_trip(trip: *mut Trip) {
    macro_rules! for_each_preserved {
        ($instruction:literal) => {
            concat!(
                ".irp name, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, d8, d9, d10, d11, d12, d13, d14, d15\n",
                $instruction,
                "\n.endr"
            )
        };
    }
    naked_asm!(
        "sub sp, sp, #176",
        "stp x29, x30, [sp, #16]",
        "str x0, [sp]",
        "add x9, sp, #32",
        for_each_preserved!("str \\name, [x9], #8"),
        "add x9, x0, #72",
        for_each_preserved!("ldr \\name, [x9], #8"),
        "ldr x9, [x0]",
        "ldp x0, x1, [x0, #24]",
        "blr x9",
        "ldr x9, [sp]",
        "ldr x10, [x9, #48]",
        "add x11, x9, x10, lsl #3",
        "str x0, [x11, #56]",
        "add x11, x10, #1",
        "str x11, [x9, #48]",
        "cbnz x10, 2f",
        // A buffer that was not set must not be jumped to.
        "cbnz w0, 2f",
        "ldr x9, [x9, #16]",
        "blr x9",
        "ldr x9, [sp]",
        for_each_preserved!("ldr \\name, [x9]"),
        "ldr x0, [x9, #24]",
        "ldr x1, [x9, #40]",
        "ldr x9, [x9, #8]",
        "sub sp, sp, #256",
        "blr x9",
        "add sp, sp, #256",
        "2: ldr x9, [sp]",
        "add x9, x9, #72",
        for_each_preserved!("str \\name, [x9], #8"),
        "add x9, sp, #32",
        for_each_preserved!("ldr \\name, [x9], #8"),
        "ldp x29, x30, [sp, #16]",
        "add sp, sp, #176",
        "ret",
    )
}

extern "C" fn nothing() {}

/// Sets a buffer and jumps to it with `value`. It gives the second result.
fn jump_back(
    probe: &Probe,
    [set, jump]: [&Untyped; 2],
    argument: c_int,
    between: extern "C" fn(),
    value: c_int,
) -> Outcome<c_int> {
    // AArch64's `ucontext_t` is the largest, with about 4.5 KiB.
    let buffer = probe.lasting_bytes(8192);
    let registers = core::array::from_fn(|index| 0x0101_0101_0101_0101 * (index + 1));
    let (argument, value) = (argument as isize, value as isize);
    let (set_name, jump_name, start) = (set.name(), jump.name(), buffer.as_mut_ptr());
    let (set, jump) = (**set, **jump);
    let mut trip = Trip {
        set,
        jump,
        between,
        buffer: start,
        argument,
        value,
        returns: 0,
        results: [0; 2],
        registers,
    };
    // SAFETY: the two are a pair, and the buffer is aligned and large enough for any of them.
    unsafe { round_trip(&mut trip) };
    probe.equal(format_args!("the first result of {set_name}"), trip.results[0] as c_int, 0)?;
    probe.equal(format_args!("the returns of {set_name} with one {jump_name}"), trip.returns, 2)?;
    for (index, (seen, wanted)) in trip.registers.into_iter().zip(registers).enumerate() {
        probe.equal(
            format_args!("preserved register {index} is as it was"),
            seen == wanted,
            true,
        )?;
    }
    Ok(trip.results[1] as c_int)
}

fn passes_values(probe: &Probe, pair: [&Untyped; 2], argument: c_int) -> Outcome {
    [1, 2, -1, 0x100, c_int::MIN, 0].into_iter().try_for_each(|value| {
        let seen = jump_back(probe, pair, argument, nothing, value)?;
        probe.equal(
            format_args!("the result after a jump with {value}"),
            seen,
            value | c_int::from(value == 0),
        )
    })
}

fn signal_pair() -> [&'static Untyped; 2] {
    [
        if sigsetjmp.is_callable() || !__sigsetjmp.is_callable() {
            &sigsetjmp
        } else {
            &__sigsetjmp
        },
        &siglongjmp,
    ]
}

/// Blocks one of the two user signals, and unblocks the other.
fn block_only(blocked: c_int) {
    for signal in [ABI.SIGUSR1, ABI.SIGUSR2] {
        let (set, how) =
            (Opaque::new(), if signal == blocked { ABI.SIG_BLOCK } else { ABI.SIG_UNBLOCK });
        // SAFETY: a set of zeros is empty, and only this thread's mask changes.
        unsafe { (sigaddset(&set, signal), pthread_sigmask(how, Some(&set), None)) };
    }
}

/// `SIGUSR1` is blocked when the buffer is set, and `SIGUSR2` at the jump. It needs its own thread.
fn mask_comes_back(probe: &Probe, pair: [&Untyped; 2], argument: c_int, wanted: bool) -> Outcome {
    extern "C" fn change_the_mask() {
        block_only(ABI.SIGUSR2);
    }
    // SAFETY: the calls write only `mask`.
    let blocked = || unsafe {
        let mask = Opaque::new();
        pthread_sigmask(ABI.SIG_BLOCK, None, Some(&mask));
        [ABI.SIGUSR1, ABI.SIGUSR2].map(|signal| sigismember(&mask, signal) == 1)
    };
    block_only(ABI.SIGUSR1);
    if blocked() != [true, false] {
        return probe.skip("the signal mask cannot be set");
    }
    jump_back(probe, pair, argument, change_the_mask, 1)?;
    probe.equal(
        "whether SIGUSR1 and SIGUSR2 are blocked after the jump",
        blocked(),
        [wanted, !wanted],
    )
}

const PASSES_VALUES: &[&str] = &["067-jump/siglongjmp-passes-its-value-but-never-0"];

// SAFETY: no jump crosses a frame of Rust's, and the bodies own nothing.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("setjmp-keeps-the-registers", &setjmp, Spec, |probe| {
            jump_back(probe, [&setjmp, &longjmp], 0, nothing, 1).map(drop)
        }),
        Check::new("longjmp-passes-its-value-but-never-0", &longjmp, Spec, |probe| {
            passes_values(probe, [&setjmp, &longjmp], 0)
        }),
        Check::new("siglongjmp-passes-its-value-but-never-0", &siglongjmp, Spec, |probe| {
            [0, 1].into_iter().try_for_each(|saves| passes_values(probe, signal_pair(), saves))
        }),
        Check::new("sigsetjmp-saves-the-mask-only-if-asked", &sigsetjmp, Spec, |probe| {
            [1, 0, 0x100]
                .into_iter()
                .try_for_each(|saves| mask_comes_back(probe, signal_pair(), saves, saves != 0))
        })
        .or(const { &[__sigsetjmp.subject()] })
        .needs(PASSES_VALUES)
        .on_worker(),
        Check::new("setcontext-brings-back-registers-and-mask", &setcontext, Derived, |probe| {
            mask_comes_back(probe, [&getcontext, &setcontext], 0, true)
        })
        // No source says whether a title may make these system calls.
        .expected_on(&crate::platforms::HOST)
        .on_worker(),
    ]
};
