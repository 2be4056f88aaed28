//! One delivered signal, and its translation into a fault.

use faultpad_hal::{Cause, Fault, Interruption, Signal};

use crate::context;

// From the kernel's include/uapi/asm-generic/siginfo.h. The `libc` crate lacks them on Linux.
const FPE_INTDIV: i32 = 1;
const FPE_INTOVF: i32 = 2;

/// A signal that is being handled.
pub struct Trap {
    pub(crate) signal: Signal,
    pub(crate) info: *mut libc::siginfo_t,
    pub(crate) context: *mut libc::ucontext_t,
    /// Whether another handler called ours.
    pub(crate) forwarded: bool,
}

impl Trap {
    #[inline]
    fn info(&self) -> &libc::siginfo_t {
        // SAFETY: a `Trap` exists only inside the handler that the kernel gave this pointer to.
        unsafe { &*self.info }
    }

    #[inline]
    pub(crate) fn context(&self) -> &libc::ucontext_t {
        // SAFETY: as for `info`.
        unsafe { &*self.context }
    }

    /// Whether something other than the interrupted instruction raised it.
    #[inline]
    pub(crate) fn was_sent(&self) -> bool {
        match (self.signal, self.info().si_code) {
            (Signal::Bus, libc::BUS_MCEERR_AO) | (Signal::Trap, libc::TRAP_PERF) => true,
            (_, code) => code <= libc::SI_USER,
        }
    }

    /// Whether a return from the handler runs the same instruction into the same fault.
    pub(crate) fn repeats(&self) -> bool {
        // Higher codes include faults that are reported late, such as a tag check's.
        let precise = (1..8).contains(&self.info().si_code) && !self.was_sent();
        precise && !matches!(self.signal, Signal::Trap | Signal::Abrt)
    }

    /// The memory that was touched. It means something only after a memory fault.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        // SAFETY: this reads plain bytes.
        unsafe { self.info().si_addr() }.addr()
    }

    #[inline]
    pub(crate) fn interruption(&self) -> Option<Interruption> {
        if self.was_sent() && !self.is_own_abort() {
            return None;
        }
        let context = self.context();
        let touched = Some(self.address());
        let (cause, address) = match (self.signal, self.info().si_code) {
            (Signal::Segv | Signal::Bus, libc::SI_KERNEL) => (Cause::Protection, None),
            (Signal::Segv, _) => (context::access(context), touched),
            (Signal::Bus, libc::BUS_ADRALN) => (Cause::Misaligned, touched.filter(|&at| at != 0)),
            (Signal::Bus, _) => (Cause::Unbacked, touched),
            (Signal::Ill, _) => (Cause::IllegalInstruction, None),
            (Signal::Fpe, FPE_INTDIV | FPE_INTOVF) => (Cause::IntegerDivision, None),
            (Signal::Fpe, _) => (Cause::Arithmetic, None),
            (Signal::Trap, _) => (Cause::Breakpoint, None),
            (Signal::Abrt, _) => (Cause::Abort, None),
        };
        Some(Interruption {
            fault: Fault::new(self.signal, cause, address, Some(context::pc(context))),
            stack_pointer: context::stack_pointer(context),
        })
    }

    /// `abort` sends its signal, so the signal's code alone cannot tell it from a watchdog's.
    fn is_own_abort(&self) -> bool {
        self.signal == Signal::Abrt
            && self.info().si_code == libc::SI_TKILL
            // SAFETY: a signal with this code carries its sender, and `getpid` cannot fail.
            && unsafe { self.info().si_pid() == libc::getpid() }
            && context::is_returning_from_raise(self.context(), libc::SIGABRT)
    }
}
