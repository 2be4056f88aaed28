//! A delivered signal: what it says, and how to leave its handler.
//!
//! | Delivered by | A handler's arguments | Edits to the context | Jumping out |
//! |---|---|---|---|
//! | a console | signal, info, context | apply | works |
//! | shadPS4 after 0.18 | signal, info, context | apply | leaves the signal blocked for good |
//! | shadPS4 0.18 | signal, context | are ignored | works once the signal is unblocked |

#![allow(unsafe_code)]

use core::arch::asm;
use core::ffi::{c_int, c_void};
use core::ptr;

use faultpad_hal::jump::{self, Landing};
use faultpad_hal::{Cause, Fault, Interruption, Signal};

use crate::mask;
use crate::sys::{self, Context, SigInfo};

/// One delivered signal. It exists only while its handler runs.
pub struct Trap {
    signal: Signal,
    info: Option<*mut SigInfo>,
    context: *mut Context,
}

impl Trap {
    /// # Safety
    ///
    /// The pointers are the arguments of a handler that outlives the result.
    pub(crate) unsafe fn new(signal: Signal, second: *mut c_void, third: *mut c_void) -> Self {
        let info = second.cast::<SigInfo>();
        // SAFETY: it is an info, which starts with the signal, or a context with a zeroed mask.
        if unsafe { (*info).signal } == sys::number(signal) {
            Self { signal, info: Some(info), context: third.cast() }
        } else {
            Self { signal, info: None, context: second.cast() }
        }
    }

    pub(crate) fn signal(&self) -> Signal {
        self.signal
    }

    pub(crate) fn pc(&self) -> usize {
        // SAFETY: the context outlives the trap.
        unsafe { (*self.context).rip }
    }

    pub(crate) fn is_emulated(&self) -> bool {
        // SAFETY: the context outlives the trap.
        !is_complete(unsafe { &*self.context })
    }

    fn code(&self) -> Option<c_int> {
        // SAFETY: `new` saw that it is an info.
        self.info.map(|info| unsafe { (*info).code })
    }

    pub(crate) fn was_sent(&self) -> bool {
        self.code().is_some_and(|code| code >= sys::SI_USER)
    }

    /// The second and third arguments that another handler would have been given.
    pub(crate) fn arguments(&self, wants_info: bool) -> (*mut c_void, *mut c_void) {
        let second = match self.info.zip(self.code()) {
            None => self.context.cast(),
            Some((info, _)) if wants_info => info.cast(),
            Some((_, code)) => ptr::without_provenance_mut(code as usize),
        };
        (second, self.context.cast())
    }

    pub(crate) fn inspect(&self) -> Option<Interruption> {
        // `abort` sends its signal to its own thread, where `kill` sends to the process.
        let aborted = self.signal == Signal::Abrt && self.code() != Some(sys::SI_USER);
        if self.was_sent() && !aborted {
            return None;
        }
        // SAFETY: the context outlives the trap, and every field is a plain integer.
        let context = unsafe { &*self.context };
        let cause = cause(self.signal, self.code(), context);
        let touched = matches!(
            cause,
            Cause::Read | Cause::Write | Cause::Execute | Cause::Access | Cause::Unbacked
        );
        let address = touched.then_some(context.address);
        let fault = Fault::new(self.signal, cause, address, Some(context.rip));
        Some(Interruption { fault, stack_pointer: context.rsp })
    }

    /// # Safety
    ///
    /// `landing` is fit for [`jump::resume`].
    pub(crate) unsafe fn land(&mut self, landing: *const Landing, value: usize) {
        if self.info.is_none() {
            mask::unblock(sys::number(self.signal));
            // SAFETY: the caller's promise.
            unsafe { jump::resume(landing, value) }
        }
        // SAFETY: the context outlives the trap, and the caller vouches for the landing.
        let (context, stack_pointer) = unsafe { (&mut *self.context, (*landing).stack_pointer()) };
        context.rip = jump::resume as *const () as usize;
        context.rdi = landing.expose_provenance();
        context.rsi = value;
        context.rsp = stack_pointer;
        context.rflags &= !sys::TRAP_FLAG;
    }

    /// Leaves the handler for `code`, on the interrupted stack, aligned, and with `rdi` zero.
    ///
    /// # Safety
    ///
    /// The thread's frames may be abandoned, and `code` copes with a stack that is not there.
    pub(crate) unsafe fn divert(&mut self, code: unsafe extern "C" fn() -> !) {
        // SAFETY: the context outlives the trap.
        let context = unsafe { &mut *self.context };
        let stack = context.rsp & !15;
        if self.info.is_none() {
            mask::unblock(sys::number(self.signal));
            // SAFETY: the caller's promise.
            unsafe {
                asm!("mov rsp, {}", "jmp {}", in(reg) stack, in(reg) code, in("rdi") 0_usize, options(noreturn))
            }
        }
        (context.rip, context.rsp, context.rdi) = (code as usize, stack, 0);
    }
}

/// Emulators leave the segment, the trap number and the error word unset.
fn is_complete(context: &Context) -> bool {
    context.cs == sys::USER_CODE_SEGMENT
}

fn cause(signal: Signal, code: Option<c_int>, context: &Context) -> Cause {
    match (signal, code) {
        (Signal::Ill, _) => Cause::IllegalInstruction,
        (Signal::Trap, _) => Cause::Breakpoint,
        (Signal::Abrt, _) => Cause::Abort,
        (Signal::Fpe, Some(sys::FPE_INTDIV | sys::FPE_INTOVF)) => Cause::IntegerDivision,
        (Signal::Fpe, _) => Cause::Arithmetic,
        (Signal::Bus, Some(sys::BUS_ADRALN)) => Cause::Misaligned,
        (Signal::Segv | Signal::Bus, _) => memory_cause(signal, code, context),
    }
}

fn memory_cause(signal: Signal, code: Option<c_int>, context: &Context) -> Cause {
    let complete = is_complete(context);
    let page_fault = match (signal, code) {
        _ if complete => context.trap_number == sys::T_PAGEFLT,
        (_, Some(sys::SI_NOINFO)) | (Signal::Bus, Some(sys::BUS_OBJERR)) => false,
        (Signal::Bus, _) => context.address != 0,
        _ => true,
    };
    match signal {
        _ if !page_fault => Cause::Protection,
        Signal::Bus => Cause::Unbacked,
        _ if context.address == context.rip => Cause::Execute,
        _ if !complete => Cause::Access,
        _ if context.error & sys::PAGE_FAULT_WRITE != 0 => Cause::Write,
        _ => Cause::Read,
    }
}
