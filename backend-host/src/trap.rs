//! One delivered signal: receiving it, translating it, and leaving its handler.

use core::ffi::{c_int, c_void};

use faultpad_hal::jump::{self, Landing};
use faultpad_hal::{
    Action, ActionFlags, Cause, Fault, FaultPlatform, Origin, Receiver, Registers, Signal, Stack,
};

use crate::entry::{self, entry};
use crate::stacks::{self, OWN_HANDLER_BYTES};
use crate::{Host, context, delivery, fork, signals};

// From the kernel's include/uapi/asm-generic/siginfo.h. The `libc` crate lacks them on Linux.
const FPE_INTDIV: i32 = 1;
const FPE_INTOVF: i32 = 2;

/// A signal that is being handled.
pub struct Trap {
    pub(crate) signal: Signal,
    pub(crate) info: *mut libc::siginfo_t,
    pub(crate) context: *mut libc::ucontext_t,
    /// Whether another handler called ours.
    is_forwarded: bool,
}

/// # Safety
///
/// Only [`entry`] calls this.
pub(crate) unsafe extern "C-unwind" fn on_signal<R: Receiver<Trap>>(
    number: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
    forwarded: usize,
) {
    let Some(signal) = Host::signal_of(number) else { return };
    let mut trap = Trap { signal, info, context: context.cast(), is_forwarded: forwarded != 0 };
    // A handler that was restored with `signal` has also lost SA_ONSTACK, so the usual case of a
    // direct call on the alternate stack needs no system call.
    let is_usual = !trap.is_forwarded && trap.alternate_stack().holds(context.addr());
    if !is_usual && repair_action::<R>(signal) {
        return;
    }
    if trap.is_out_of_alternate_stack() {
        trap.end_process();
    } else {
        // SAFETY: this thread is handling the signal, and the trap holds the kernel's arguments.
        unsafe { R::receive(&mut trap) }
    }
}

/// Gives our action its flags back if it has lost them, and then has the signal delivered again.
///
/// cmocka saves and restores handlers with `signal`, which drops SA_SIGINFO. Without that flag the
/// kernel does not describe the signal, so it cannot be handled this time.
#[cold]
#[inline(never)]
fn repair_action<R: Receiver<Trap>>(signal: Signal) -> bool {
    let ours = <Trap as faultpad_hal::Trap>::action::<R>();
    // SAFETY: the only action that this installs has the handler that is installed now.
    let repaired = unsafe {
        let has_lost_flags = Host::sigaction(signal, None)
            .is_ok_and(|it| it.handler == ours.handler && !it.flags.contains(ActionFlags::INFO));
        has_lost_flags && Host::sigaction(signal, Some(&ours)).is_ok()
    };
    match signal {
        Signal::Abrt if repaired => signals::raise_on_return(libc::SIGABRT),
        Signal::Trap if repaired => signals::break_on_return(),
        // The other signals come again when their instruction does.
        _ => {}
    }
    repaired
}

impl Trap {
    #[inline]
    fn info(&self) -> &libc::siginfo_t {
        // SAFETY: a `Trap` exists only inside the handler that the kernel gave this pointer to.
        unsafe { &*self.info }
    }

    #[inline]
    pub(crate) fn context(&self) -> &libc::ucontext_t {
        // SAFETY: a `Trap` exists only inside the handler that the kernel gave this pointer to.
        unsafe { &*self.context }
    }

    #[inline]
    pub(crate) fn alternate_stack(&self) -> Stack {
        stacks::extent(&self.context().uc_stack)
    }

    /// The memory that was touched. It means something only after a memory fault.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        // SAFETY: every member of the union is plain bytes.
        unsafe { self.info().si_addr() }.addr()
    }

    /// `abort` and a watchdog on another thread send the same signal with the same code. Only the
    /// thread's own arrives exactly as its `raise` returns from the kernel.
    #[cold]
    fn is_own_abort(&self) -> bool {
        let process = fork::process_id();
        // SAFETY: a signal with the code SI_TKILL carries its sender.
        let sender = unsafe { self.info().si_pid() };
        sender == process
            && fork::is_owner(process)
            && context::is_returning_from_raise(self.context(), libc::SIGABRT)
    }

    /// An overrun can damage what the handler reads, so that the handler faults too. At the end of
    /// the alternate stack the kernel would start again from its top, for ever.
    #[inline]
    fn is_out_of_alternate_stack(&self) -> bool {
        let (stack, interrupted) = (self.alternate_stack(), context::stack_pointer(self.context()));
        let at_the_end = |address: usize| address.abs_diff(stack.bottom()) < OWN_HANDLER_BYTES;
        let about_to_be = stack.holds(interrupted) && at_the_end(self.context.addr());
        about_to_be || (stack.size != 0 && at_the_end(interrupted) && at_the_end(self.address()))
    }

    /// For when the handler's own stack cannot be trusted. The process ends as the handler returns.
    #[cold]
    fn end_process(&mut self) {
        // SAFETY: the default action suits every signal.
        _ = unsafe { Host::sigaction(self.signal, Some(&Action::DEFAULT)) };
        signals::raise_on_return(Host::signal_number(self.signal));
    }

    /// # Safety
    ///
    /// The landing meets the contract of [`jump::land`].
    #[inline]
    pub(crate) unsafe fn land(&mut self, landing: &Landing, value: usize) {
        let (stack, interrupted) = (self.alternate_stack(), context::stack_pointer(self.context()));
        if stack.holds(landing.stack_pointer()) && !stack.holds(interrupted) {
            // The pad is in a handler on the alternate stack, and its body left that stack. So the
            // kernel has put this signal's frame over that handler's.
            self.end_process();
        } else if self.is_forwarded || stacks::disarms(&self.context().uc_stack) {
            // Only the kernel can restore the mask and the stack in one step with leaving.
            // SAFETY: the context is this signal's, and nothing else refers to it now.
            entry::redirect(unsafe { &mut *self.context }, landing, value);
        } else {
            // Jumping saves the system call that a return makes.
            context::restore_protection_keys(self.context());
            // SAFETY: the landing's frame is live. Our handler blocks nothing and the alternate
            // stack is still armed, so the kernel has nothing to undo.
            unsafe { jump::land(landing, value) }
        }
    }
}

// SAFETY: Linux runs a handler on the thread that it interrupts, and gives it that thread's context.
unsafe impl faultpad_hal::Trap for Trap {
    fn action<R: Receiver<Self>>() -> Action {
        // The alternate stack survives a stack overflow. NO_DEFER leaves no mask to repair.
        let flags = ActionFlags::INFO | ActionFlags::ALTERNATE_STACK | ActionFlags::NO_DEFER;
        Action::new(entry::<R> as *const () as usize, flags)
    }

    #[inline]
    fn signal(&self) -> Signal {
        self.signal
    }

    #[inline]
    fn origin(&self) -> Origin {
        match (self.signal, self.info().si_code) {
            (Signal::Abrt, libc::SI_TKILL) if self.is_own_abort() => Origin::SentByThisThread,
            (Signal::Bus, libc::BUS_MCEERR_AO) | (Signal::Trap, libc::TRAP_PERF) => Origin::Sent,
            (_, ..=libc::SI_USER) => Origin::Sent,
            // The higher codes include faults that are reported late, such as a tag check's.
            (Signal::Trap | Signal::Abrt, _) | (_, 8..) => Origin::Trap,
            _ => Origin::Fault,
        }
    }

    #[inline]
    fn fault(&self) -> Fault {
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
        Fault::new(self.signal, cause, address, Some(context::pc(context)))
    }

    #[inline]
    fn registers(&self) -> Registers {
        context::registers(self.context())
    }

    unsafe fn call_handler(&mut self, action: &Action) {
        // SAFETY: the trait requires a function that the program installed for this signal.
        unsafe { delivery::deliver(action, self) }
    }

    fn raise_again(&mut self) -> bool {
        // Waiting for the return gives a core dump the interrupted context, not the handler's.
        signals::raise_on_return(Host::signal_number(self.signal));
        true
    }
}
