//! The console's signal numbers and structs.
//!
//! They are FreeBSD 9's (`sys/signal.h`, `amd64/ucontext.h`), except that 48 more bytes come before
//! the machine context. shadPS4 (`threads/exception.h`) and fpPS4 (`sys/ucontext.pas`) agree on
//! every offset. OpenOrbis's headers hold Linux's values, and are no source for these.

use core::ffi::c_int;
use core::mem::offset_of;

use faultpad_hal::{Action, ActionFlags, FlagValues, Mask};
use static_assertions::const_assert_eq;

use crate::abi;

/// SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP and SIGABRT.
pub const SIGNAL_NUMBERS: [c_int; 6] = [11, 10, 4, 8, 5, 6];
pub const SIGWINCH: c_int = 28;

pub const SS_DISABLE: c_int = abi::SS_DISABLE;

pub const SI_NOINFO: c_int = 0;
/// Sent with `kill`. Every higher code is also sent by software.
pub const SI_USER: c_int = 0x10001;
pub const BUS_ADRALN: c_int = 1;
pub const BUS_OBJERR: c_int = 3;
pub const FPE_INTOVF: c_int = 1;
pub const FPE_INTDIV: c_int = 2;

pub const T_PAGEFLT: u32 = 12;
pub const PAGE_FAULT_WRITE: usize = 0x2;
pub const USER_CODE_SEGMENT: usize = 0x43;
pub const TRAP_FLAG: usize = 0x100;

const FLAGS: FlagValues = FlagValues([
    (ActionFlags::INFO, abi::SA_SIGINFO),
    (ActionFlags::ALTERNATE_STACK, abi::SA_ONSTACK),
    (ActionFlags::NO_DEFER, abi::SA_NODEFER),
    (ActionFlags::ONE_SHOT, abi::SA_RESETHAND),
    (ActionFlags::RESTART, abi::SA_RESTART),
]);

/// `sigset_t`: four 32-bit words, lowest signal first.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct SigSet(pub u128);

/// `struct sigaction`. SIG_DFL is 0 and SIG_IGN is 1, as in the portable form.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SigAction {
    handler: usize,
    flags: c_int,
    mask: SigSet,
}

impl From<Action> for SigAction {
    fn from(Action { handler, flags, mask }: Action) -> Self {
        Self { handler, flags: FLAGS.to_native(flags), mask: SigSet(mask.0) }
    }
}

impl From<SigAction> for Action {
    fn from(SigAction { handler, flags, mask }: SigAction) -> Self {
        Self { handler, flags: FLAGS.to_portable(flags), mask: Mask(mask.0) }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct SigStack {
    pub start: usize,
    pub size: usize,
    pub flags: c_int,
}

impl SigStack {
    pub const DISABLED: Self = Self { start: 0, size: 0, flags: SS_DISABLE };
}

#[repr(C)]
pub struct SigInfo {
    pub signal: c_int,
    _errno: c_int,
    pub code: c_int,
    // This holds `si_addr`, which shadPS4 fills with the program counter. The context is right.
    _rest: [u32; 17],
}

/// `ucontext_t`.
#[repr(C)]
pub struct Context {
    _mask_and_onstack: [usize; 9],
    pub rdi: usize,
    pub rsi: usize,
    pub rdx: usize,
    pub rcx: usize,
    _r8_and_r9: [usize; 2],
    pub rax: usize,
    pub rbx: usize,
    pub rbp: usize,
    _r10_and_r11: [usize; 2],
    pub r12_to_r15: [usize; 4],
    pub trap_number: u32,
    pub address: usize,
    _flags: u32,
    pub error: usize,
    pub rip: usize,
    pub cs: usize,
    pub rflags: usize,
    pub rsp: usize,
    _rest: [usize; 128],
}

macro_rules! assert_layout {
    ($type:ty: $size:expr $(, $field:ident: $offset:expr)*) => {
        const_assert_eq!(size_of::<$type>(), $size);
        $(const_assert_eq!(offset_of!($type, $field), $offset);)*
    };
}

assert_layout!(SigSet: 16);
assert_layout!(SigAction: 32, handler: 0, flags: 8, mask: 12);
assert_layout!(SigStack: 24, start: 0, size: 8, flags: 16);
assert_layout!(SigInfo: 0x50, signal: 0, code: 8);
assert_layout!(Context: 0x500, rdi: 0x48, rsi: 0x50, rdx: 0x58, rcx: 0x60, rax: 0x78, rbx: 0x80,
    rbp: 0x88, r12_to_r15: 0xA0, trap_number: 0xC0, address: 0xC8, error: 0xD8,
    rip: 0xE0, cs: 0xE8, rflags: 0xF0, rsp: 0xF8);
