//! The console's signal numbers and structs.
//!
//! They are FreeBSD 9's (`sys/signal.h`, `amd64/ucontext.h`), except that 48 more bytes come before
//! the machine context. shadPS4 (`threads/exception.h`) and fpPS4 (`sys/ucontext.pas`) agree on
//! every offset. OpenOrbis's headers hold Linux's values, and are no source for these.

use core::ffi::c_int;
use core::mem::offset_of;

use faultpad_hal::Signal;
use static_assertions::const_assert_eq;

use crate::abi;

pub const fn number(signal: Signal) -> c_int {
    match signal {
        Signal::Ill => 4,
        Signal::Trap => 5,
        Signal::Abrt => 6,
        Signal::Fpe => 8,
        Signal::Bus => 10,
        Signal::Segv => 11,
    }
}

pub const SIGWINCH: c_int = 28;

pub const SIG_DFL: usize = 0;
pub const SIG_IGN: usize = 1;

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

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    #[repr(transparent)]
    pub struct ActionFlags: c_int {
        const ONSTACK = abi::SA_ONSTACK;
        const RESETHAND = abi::SA_RESETHAND;
        const SIGINFO = abi::SA_SIGINFO;
    }
}

/// A set of signals: the console's `sigset_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct SigSet(pub(crate) [u32; 4]);

impl SigSet {
    /// `signal` is below 33, as all that the guard names are.
    pub(crate) fn contains(self, signal: c_int) -> bool {
        self.0[0] >> (signal - 1) & 1 != 0
    }

    pub(crate) fn with(mut self, signal: c_int, member: bool) -> Self {
        self.0[0] = self.0[0] & !(1 << (signal - 1)) | u32::from(member) << (signal - 1);
        self
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct SigAction {
    pub handler: usize,
    pub flags: ActionFlags,
    pub mask: SigSet,
}

impl SigAction {
    pub const DEFAULT: Self = Self::new(SIG_DFL, ActionFlags::empty());

    pub const fn new(handler: usize, flags: ActionFlags) -> Self {
        Self { handler, flags, mask: SigSet([0; 4]) }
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
    _rdx_to_r15: [usize; 13],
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
assert_layout!(Context: 0x500, rdi: 0x48, rsi: 0x50, trap_number: 0xC0, address: 0xC8, error: 0xD8,
    rip: 0xE0, cs: 0xE8, rflags: 0xF0, rsp: 0xF8);
