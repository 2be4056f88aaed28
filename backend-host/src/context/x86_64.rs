//! Layouts from the kernel's arch/x86/include/uapi/asm/sigcontext.h.

use core::arch::asm;
use core::arch::x86_64::__cpuid_count;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad_hal::{Cause, Registers};
use libc::{c_int, ucontext_t};

/// Where a signal frame's XSAVE area holds PKRU, or 0 without protection keys.
static PKRU_OFFSET: AtomicUsize = AtomicUsize::new(0);
const PKRU_COMPONENT: u32 = 9;
/// Where a context points at that area: after its 23 registers. For musl, `libc` hides this field.
const FLOAT_STATE: usize = core::mem::offset_of!(ucontext_t, uc_mcontext.gregs) + 23 * 8;

#[inline]
fn register(context: &ucontext_t, index: c_int) -> usize {
    context.uc_mcontext.gregs[index as usize] as usize
}

#[inline]
pub fn pc(context: &ucontext_t) -> usize {
    register(context, libc::REG_RIP)
}

#[inline]
pub fn stack_pointer(context: &ucontext_t) -> usize {
    register(context, libc::REG_RSP)
}

/// The registers of the code that a signal interrupted, for a handler that takes a backtrace.
#[inline]
pub fn registers(context: &ucontext_t) -> Registers {
    use libc::{REG_R12, REG_R13, REG_R14, REG_R15, REG_RBP, REG_RBX};
    let at = |index| register(context, index);
    let callee_saved = [at(REG_RBX), at(REG_R12), at(REG_R13), at(REG_R14), at(REG_R15)];
    let fp = at(REG_RBP);
    Registers { pc: pc(context), sp: stack_pointer(context), fp, lr: 0, callee_saved }
}

#[inline]
pub fn access(context: &ucontext_t) -> Cause {
    const PAGE_FAULT: usize = 14;
    const WRITE: usize = 1 << 1;
    const FETCH: usize = 1 << 4;
    match (register(context, libc::REG_TRAPNO), register(context, libc::REG_ERR)) {
        (PAGE_FAULT, error) if error & FETCH != 0 => Cause::Execute,
        (PAGE_FAULT, error) if error & WRITE != 0 => Cause::Write,
        (PAGE_FAULT, _) => Cause::Read,
        _ => Cause::Access,
    }
}

pub fn is_returning_from_raise(context: &ucontext_t, signal: c_int) -> bool {
    // The result has replaced the call's number, but its arguments are still there.
    let argument = |index| register(context, index) as c_int;
    // SAFETY: `gettid` takes nothing and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as c_int;
    let killed = argument(libc::REG_RSI) == thread && argument(libc::REG_RDX) == signal;
    let unmasked = argument(libc::REG_RDI) == libc::SIG_SETMASK
        && register(context, libc::REG_RDX) == 0
        && argument(libc::REG_R10) == 8;
    register(context, libc::REG_RAX) == 0 && (killed || (unmasked && super::raise_blocks_signals()))
}

/// Moves the context's pointer into its own signal frame, once the frame has been copied.
pub fn relocate(context: &mut ucontext_t, distance: isize) {
    // SAFETY: the word lies in the context, and holds a pointer.
    unsafe {
        let state = core::ptr::from_mut(context).byte_add(FLOAT_STATE).cast::<*mut u8>();
        *state = (*state).wrapping_offset(distance);
    }
}

/// Asks the processor now, because under a hypervisor `cpuid` costs more than a fault.
pub fn prepare() {
    const KEYS_ENABLED: u32 = 1 << 4;
    if __cpuid_count(0, 0).eax >= 0xD && __cpuid_count(7, 0).ecx & KEYS_ENABLED != 0 {
        PKRU_OFFSET.store(__cpuid_count(0xD, PKRU_COMPONENT).ebx as usize, Relaxed);
    }
}

/// The kernel gives a handler the default key rights, and only a return would undo that.
#[inline(always)]
pub fn restore_protection_keys(context: &ucontext_t) {
    const MAGIC: (usize, u32) = (464, 0x4650_5853);
    const SAVED_COMPONENTS: usize = 512;
    // SAFETY: the word lies in the context, and holds a pointer.
    let area = unsafe { *core::ptr::from_ref(context).byte_add(FLOAT_STATE).cast::<*const u8>() };
    let offset = PKRU_OFFSET.load(Relaxed);
    if offset == 0 || area.is_null() {
        return;
    }
    // SAFETY: the first 512 bytes are always there, the magic number says that the header is, and
    // the header says that PKRU is. An offset was stored only where the instructions exist.
    unsafe {
        let word = |at| area.add(at).cast::<u32>().read();
        if word(MAGIC.0) != MAGIC.1 {
            return;
        }
        let saved = word(SAVED_COMPONENTS) & (1 << PKRU_COMPONENT) != 0;
        let rights = if saved { word(offset) } else { 0 };
        let current: u32;
        asm!("rdpkru", in("ecx") 0, out("eax") current, out("edx") _, options(nomem, nostack));
        if current != rights {
            asm!("wrpkru", in("eax") rights, in("ecx") 0, in("edx") 0, options(nostack));
        }
    }
}
