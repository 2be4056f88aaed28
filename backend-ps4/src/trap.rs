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
use core::{mem, ptr};

use faultpad_hal::jump::{self, Landing};
use faultpad_hal::{
    Action, ActionFlags, Cause, Fault, FaultPlatform, Origin, Receiver, Registers, Signal,
};

use crate::libkernel::THREAD_KILL;
use crate::sys::{self, Context, SigInfo};
use crate::{Ps4, mask, stray, thread};

type Handler = unsafe extern "C" fn(c_int, *mut c_void, *mut c_void);

/// One delivered signal. It exists only while its handler runs.
pub struct Trap {
    signal: Signal,
    info: Option<*mut SigInfo>,
    context: *mut Context,
}

unsafe extern "C" fn on_signal<R: Receiver<Trap>>(
    number: c_int,
    second: *mut c_void,
    third: *mut c_void,
) {
    jump::clear_flags();
    let Some(signal) = Ps4::signal_of(number) else { return };
    let info = second.cast::<SigInfo>();
    // SAFETY: the second argument is an info, which starts with the signal, or a context, which
    // starts with a zeroed mask. A thread that is ending has already given up its frames.
    unsafe {
        let mut trap = if (*info).signal == number {
            Trap { signal, info: Some(info), context: third.cast() }
        } else {
            Trap { signal, info: None, context: second.cast() }
        };
        if stray::is_ending(&trap) {
            thread::exit();
        }
        R::receive(&mut trap);
    }
}

// SAFETY: libkernel calls a handler on the thread that was interrupted, with that thread's context.
unsafe impl faultpad_hal::Trap for Trap {
    fn action<R: Receiver<Self>>() -> Action {
        // The signal stays blocked in the handler, so that a fault in the handler ends the process.
        let mut flags = ActionFlags::INFO;
        flags.set(ActionFlags::ALTERNATE_STACK, thread::uses_alternate_stacks());
        Action::new(on_signal::<R> as Handler as usize, flags)
    }

    fn signal(&self) -> Signal {
        self.signal
    }

    fn origin(&self) -> Origin {
        match (self.signal, self.code()) {
            (_, Some(sys::SI_USER)) => Origin::Sent,
            (Signal::Abrt, _) if is_returning_from_raise(self.context()) => {
                Origin::SentByThisThread
            }
            (Signal::Abrt, _) | (_, Some(sys::SI_USER..)) => Origin::Sent,
            (Signal::Trap, _) => Origin::Trap,
            _ => Origin::Fault,
        }
    }

    fn fault(&self) -> Fault {
        let context = self.context();
        let cause = cause(self.signal, self.code(), context);
        let touched = matches!(
            cause,
            Cause::Read | Cause::Write | Cause::Execute | Cause::Access | Cause::Unbacked
        );
        Fault::new(self.signal, cause, touched.then_some(context.address), Some(context.rip))
    }

    fn registers(&self) -> Registers {
        let Context { rip, rsp, rbp, rbx, r12_to_r15, .. } = *self.context();
        let mut registers = Registers { pc: rip, sp: rsp, fp: rbp, ..Registers::default() };
        let values = [rbx].into_iter().chain(r12_to_r15);
        registers.callee_saved.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        registers
    }

    unsafe fn call_handler(&mut self, action: &Action) {
        let second = match self.info.zip(self.code()) {
            None => self.context.cast(),
            Some((info, _)) if action.flags.contains(ActionFlags::INFO) => info.cast(),
            Some((_, code)) => ptr::without_provenance_mut(code as usize),
        };
        // SAFETY: the program installed this handler. One that takes fewer arguments ignores the rest.
        unsafe {
            let handler = mem::transmute::<usize, Handler>(action.handler);
            handler(Ps4::signal_number(self.signal), second, self.context.cast());
        }
    }

    fn raise_again(&mut self) -> bool {
        let number = Ps4::signal_number(self.signal);
        mask::unblock(number);
        match THREAD_KILL.found().zip(thread::handle()) {
            // SAFETY: the handle is this thread's.
            Some((kill, thread)) => _ = unsafe { kill(thread, number) },
            // SAFETY: this only raises SIGTRAP, which is the nearest that can be done with no `kill`.
            None => unsafe { asm!("int3") },
        }
        false
    }
}

impl Trap {
    fn context(&self) -> &Context {
        // SAFETY: the context outlives the trap, and every field is a plain integer.
        unsafe { &*self.context }
    }

    pub(crate) fn pc(&self) -> usize {
        self.context().rip
    }

    pub(crate) fn is_emulated(&self) -> bool {
        !is_complete(self.context())
    }

    fn code(&self) -> Option<c_int> {
        // SAFETY: `on_signal` saw that it is an info, and it outlives the trap.
        self.info.map(|info| unsafe { (*info).code })
    }

    /// # Safety
    ///
    /// `landing` meets the contract of [`jump::land`].
    pub(crate) unsafe fn land(&mut self, landing: *const Landing, value: usize) {
        if self.info.is_none() {
            mask::unblock(Ps4::signal_number(self.signal));
            // SAFETY: the landing's frame is live, and the signal has been unblocked.
            unsafe { jump::land(landing, value) }
        }
        // SAFETY: the context outlives the trap, and the landing's frame is live.
        let (context, stack_pointer) = unsafe { (&mut *self.context, (*landing).stack_pointer()) };
        context.rip = jump::land as *const () as usize;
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
            mask::unblock(Ps4::signal_number(self.signal));
            // SAFETY: the frames below may be abandoned, and `code` never returns.
            unsafe {
                asm!("mov rsp, {}", "jmp {}", in(reg) stack, in(reg) code, in("rdi") 0_usize, options(noreturn))
            }
        }
        (context.rip, context.rsp, context.rdi) = (code as usize, stack, 0);
    }
}

/// `abort` and another thread's `pthread_kill` send SIGABRT with the same code. Only the thread's own
/// arrives exactly as its system call returns, with success in `rax` and the arguments still in place.
fn is_returning_from_raise(context: &Context) -> bool {
    const SIGABRT: u32 = 6;
    /// shadPS4 after 0.18 queues the signal, and wakes the thread with Linux's SIGUSR1.
    const WAKE_UP: u32 = 10;
    let by_thr_kill = is_complete(context) && context.rsi as u32 == SIGABRT;
    // Under an emulator it is Linux's `tgkill`. There `syscall` leaves its return address in `rcx`.
    let by_tgkill = context.rcx == context.rip && matches!(context.rdx as u32, SIGABRT | WAKE_UP);
    context.rax == 0 && (by_thr_kill || by_tgkill)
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
