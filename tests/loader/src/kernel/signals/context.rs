//! The `siginfo_t` and `ucontext_t` that a guest's handler gets.

use libc::*;

use crate::boundary::Ptr;

/// Where each register lies in the console's `ucontext_t`, whose `uc_mcontext` starts at 0x40.
#[rustfmt::skip]
const REGISTERS: [(usize, i32); 17] = [
    (0x48, REG_RDI), (0x50, REG_RSI), (0x58, REG_RDX), (0x60, REG_RCX), (0x68, REG_R8),
    (0x70, REG_R9), (0x78, REG_RAX), (0x80, REG_RBX), (0x88, REG_RBP), (0x90, REG_R10),
    (0x98, REG_R11), (0xA0, REG_R12), (0xA8, REG_R13), (0xB0, REG_R14), (0xB8, REG_R15),
    (0xE0, REG_RIP), (0xF8, REG_RSP),
];
const ADDRESS: usize = 0xC8;

/// The console's `ucontext_t`.
#[repr(C, align(16))]
pub struct Context([u64; 0x500 / 8]);

impl Context {
    /// A context whose every word is `filler`.
    pub const fn filled(filler: u64) -> Self {
        Self([filler; _])
    }

    /// Fills in what every platform does: the general registers and the fault address.
    pub fn capture(&mut self, host: &ucontext_t, address: usize) {
        for (offset, index) in REGISTERS {
            self.0[offset / 8] = register(host, index) as u64;
        }
        self.0[ADDRESS / 8] = address as u64;
    }

    /// Makes the thread resume with this context's general registers.
    pub fn apply(&self, host: &mut ucontext_t) {
        for (offset, index) in REGISTERS {
            host.uc_mcontext.gregs[index as usize] = self.0[offset / 8] as i64;
        }
    }

    /// The field at this offset.
    pub fn field<T: Copy>(&mut self, offset: usize) -> Ptr<T> {
        Ptr::at(self.address() + offset)
    }

    /// The pointer that a handler gets.
    pub fn address(&mut self) -> usize {
        std::ptr::from_mut(self) as usize
    }
}

/// The console's `siginfo_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Info {
    pub signal: i32,
    pub error: i32,
    pub code: i32,
    pub sender: [u32; 3],
    pub address: usize,
    pub value: usize,
    pub trap: i32,
    pub spare: [u32; 9],
}
const _: () = assert!(size_of::<Info>() == 0x50 && std::mem::offset_of!(Info, address) == 0x18);

impl Info {
    /// Describes a signal that the process sent itself.
    pub fn sent(host: &siginfo_t) -> Self {
        let signal = super::numbers::from_host(host.si_signo);
        Self { signal, code: code(host), sender: [std::process::id(), 0, 0], ..Self::default() }
    }
}

/// `SI_USER`: sent to the process.
pub const SENT_TO_PROCESS: i32 = 0x1_0001;
/// `SI_LWP`: sent to one thread.
pub const SENT_TO_THREAD: i32 = 0x1_0007;

/// One of the interrupted thread's registers.
pub fn register(host: &ucontext_t, index: i32) -> usize {
    host.uc_mcontext.gregs[index as usize] as usize
}

/// The mask that the interrupted thread resumes with.
pub fn saved_mask(host: &mut ucontext_t) -> Ptr<u64> {
    Ptr::at(&raw mut host.uc_sigmask as usize)
}

/// Linux's `si_addr`, or 0 for a signal that was sent.
pub fn fault_address(info: &siginfo_t) -> usize {
    if info.si_code > 0 { Ptr::at(std::ptr::from_ref(info) as usize + 16).read() } else { 0 }
}

/// FreeBSD's code for Linux's. Only the first two of SIGFPE differ.
pub fn code(info: &siginfo_t) -> i32 {
    match (info.si_signo, info.si_code) {
        (_, SI_TKILL) => SENT_TO_THREAD,
        (_, ..=0) => SENT_TO_PROCESS,
        (_, SI_KERNEL) => 0,
        (SIGFPE, code @ (1 | 2)) => 3 - code,
        (_, code) => code,
    }
}
