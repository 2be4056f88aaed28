//! Signal handlers. Only `SIGUSR1` and `SIGUSR2` are touched, so the guard keeps its own.

use super::mask::{blocked_now, has, pthread_sigmask, signal_set};
use super::support::*;
use super::thread::{Thread, pthread_self, wait_at};

spellings! {
    pub fn sigaction(signal: c_int, action: Option<&Opaque>, old: Option<&Opaque>) -> c_int { underscore }
}

functions! {
    import "libkernel" {
        pub fn sigaltstack(stack: Option<&Opaque>, old: Option<&Opaque>) -> c_int;
        fn sigaddset(set: *const Opaque, signal: c_int) -> c_int;
        pub fn pthread_kill(thread: Thread, signal: c_int) -> c_int;
        pub fn raise(signal: c_int) -> c_int;
    }
}

pub const SIG_DFL: usize = 0;
pub const SIG_IGN: usize = 1;
const STACK_SIZE: usize = 0x2_0000;

pub const DELIVERS: &[&str] = &["026-signal/handler-gets-the-signal"];

/// How often a handler has run since the latest [`handle`].
pub static DELIVERIES: AtomicUsize = AtomicUsize::new(0);
/// What the latest handler saw.
pub static SEEN: AtomicUsize = AtomicUsize::new(0);

pub type Handler = unsafe extern "C" fn(c_int, *const Opaque);

pub fn delivered(seen: usize) {
    SEEN.store(seen, SeqCst);
    DELIVERIES.fetch_add(1, SeqCst);
}

pub unsafe extern "C" fn see_number(signal: c_int, _: *const Opaque) {
    delivered(signal as usize);
}

unsafe extern "C" fn see_information(_: c_int, information: *const Opaque) {
    // SAFETY: with SA_SIGINFO this is a `siginfo_t`.
    delivered(unsafe { information.byte_add(ABI.si_signo.offset).cast::<c_int>().read() } as usize);
}

unsafe extern "C" fn see_stack(_: c_int, _: *const Opaque) {
    delivered(stack_address());
}

unsafe extern "C" fn see_thread(_: c_int, _: *const Opaque) {
    // SAFETY: it takes nothing, and was found before the signal was sent.
    delivered(unsafe { pthread_self() });
}

/// Bit 0 says that `SIGUSR1` is blocked, and bit 1 `SIGUSR2`.
unsafe extern "C" fn see_mask(_: c_int, _: *const Opaque) {
    let mask = blocked_now();
    delivered(usize::from(has(&mask, ABI.SIGUSR1)) | usize::from(has(&mask, ABI.SIGUSR2)) << 1);
}

pub static SECTION: Section =
    Section::new("026-signal", "Signals", "Handlers run where and how they were asked to", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and signal only their own threads, once a handler is in.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("handler-gets-the-signal", &pthread_kill, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
            probe.equal(
                "the handler's argument",
                deliver(probe, ABI.SIGUSR1)?,
                ABI.SIGUSR1 as usize,
            )
        }),
        Check::new("raise-returns-after-the-handler", &raise, Spec, |probe| {
            handle(probe, ABI.SIGUSR2, action(probe, see_number, 0))?;
            must!(probe, raise(ABI.SIGUSR2));
            probe.equal("the handler's runs", DELIVERIES.load(SeqCst), 1)
        }),
        Check::new("handler-stays-installed", &sigaction, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
            deliver(probe, ABI.SIGUSR1)?;
            let handler = installed(probe, ABI.SIGUSR1)?.get(ABI.sa_sigaction);
            probe.equal("it is still in", handler == see_number as Handler as usize, true)
        })
        .needs(DELIVERS),
        Check::new("query-changes-nothing", &sigaction, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_number, 0))?;
            installed(probe, ABI.SIGUSR1)?;
            let handler = installed(probe, ABI.SIGUSR1)?.get(ABI.sa_sigaction);
            probe.equal("a second query finds it", handler == see_number as Handler as usize, true)
        }),
        Check::new("query-gives-the-flags", &sigaction, Spec, |probe| {
            let flags = ABI.SA_SIGINFO | ABI.SA_NODEFER;
            handle(probe, ABI.SIGUSR1, action(probe, see_number, flags))?;
            let seen = installed(probe, ABI.SIGUSR1)?.get(ABI.sa_flags) as c_int;
            probe.equal("the flags that were set", seen & (flags | ABI.SA_ONSTACK), flags)
        }),
        Check::new("sigkill-cannot-be-caught", &sigaction, Spec, |probe| {
            let catch = || sigaction(ABI.SIGKILL, Some(action(probe, see_number, 0)), None);
            probe.refuses("sigaction", ABI.EINVAL, catch)
        }),
        Check::new("unknown-signal-has-no-action", &sigaction, Spec, |probe| {
            probe.refuses("signal 1000", ABI.EINVAL, || sigaction(1000, None, Some(probe.opaque())))
        }),
        Check::new("unknown-signal-cannot-be-sent", &pthread_kill, Spec, |probe| {
            probe.status("signal 1000", pthread_kill(pthread_self(), 1000), ABI.EINVAL)
        }),
        Check::new("siginfo-names-the-signal", &sigaction, Spec, |probe| {
            handle(probe, ABI.SIGUSR2, action(probe, see_information, ABI.SA_SIGINFO))?;
            probe.equal("si_signo", deliver(probe, ABI.SIGUSR2)?, ABI.SIGUSR2 as usize)
        })
        .needs(DELIVERS),
        Check::new("signal-goes-to-the-thread-named", &pthread_kill, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_thread, 0))?;
            let (target, gate) = (probe.counter(), probe.counter());
            probe.defer(|| gate.store(1, SeqCst));
            probe.start_worker(|probe| {
                pthread_sigmask(ABI.SIG_SETMASK, Some(probe.opaque()), None);
                target.store(pthread_self(), SeqCst);
                wait_at(gate)
            })?;
            let target = wait_at(target);
            probe.equal(
                "the handler ran on it",
                deliver_to(probe, target, ABI.SIGUSR1)? == target,
                true,
            )
        })
        .needs(DELIVERS),
        Check::new("signal-is-blocked-in-its-handler", &sigaction, Spec, |probe| {
            probe.equal(
                "the mask inside",
                mask_inside(probe, action(probe, see_mask, 0))?,
                [true, false],
            )?;
            probe.equal("it is blocked afterwards", has(&blocked_now(), ABI.SIGUSR1), false)
        })
        .needs(DELIVERS),
        Check::new("handler-mask-is-added", &sigaction, Spec, |probe| {
            let action = action(probe, see_mask, 0);
            must!(probe, sigaddset(action.member(ABI.sa_mask), ABI.SIGUSR2));
            probe.equal("the mask inside", mask_inside(probe, action)?, [true, true])?;
            probe.equal("it is blocked afterwards", has(&blocked_now(), ABI.SIGUSR2), false)
        })
        .needs(DELIVERS),
        Check::new("nodefer-leaves-the-signal-open", &sigaction, Spec, |probe| {
            let inside = mask_inside(probe, action(probe, see_mask, ABI.SA_NODEFER))?;
            probe.equal("the mask inside", inside, [false, false])
        })
        .needs(&["026-signal/signal-is-blocked-in-its-handler"]),
        Check::new("resethand-restores-the-default", &sigaction, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_number, ABI.SA_RESETHAND))?;
            deliver(probe, ABI.SIGUSR1)?;
            let handler = installed(probe, ABI.SIGUSR1)?.get(ABI.sa_sigaction);
            probe.equal("the handler is SIG_DFL", handler == SIG_DFL, true)
        })
        .needs(DELIVERS),
        Check::new("ignored-signal-is-dropped", &sigaction, Spec, |probe| {
            let (catching, ignoring) = (action(probe, see_number, 0), probe.opaque());
            ignoring.set(ABI.sa_sigaction, SIG_IGN);
            handle(probe, ABI.SIGUSR1, ignoring)?;
            must!(probe, pthread_kill(pthread_self(), ABI.SIGUSR1));
            must!(probe, sigaction(ABI.SIGUSR1, Some(catching), None));
            deliver(probe, ABI.SIGUSR1)?;
            probe.equal("the runs for one ignored and one caught", DELIVERIES.load(SeqCst), 1)
        })
        .needs(DELIVERS),
        Check::new("alternate-stack-is-kept", &sigaltstack, Spec, |probe| {
            on_alternate_stack(probe, |start| {
                let seen = probe.opaque();
                must!(probe, sigaltstack(None, Some(seen)));
                probe.equal("the start is the one given", seen.get(ABI.ss_sp) == start, true)?;
                let size_and_flags = (seen.get(ABI.ss_size), seen.get(ABI.ss_flags));
                probe.equal("the size and the flags", size_and_flags, (STACK_SIZE, 0))
            })
        }),
        Check::new("tiny-alternate-stack-is-refused", &sigaltstack, Spec, |probe| {
            // If it is accepted, the guard must still get its own stack back.
            on_alternate_stack(probe, |start| {
                probe.refuses("16 bytes", ABI.ENOMEM, || {
                    sigaltstack(Some(stack(probe, start, 16)), None)
                })
            })
        }),
        Check::new("onstack-moves-the-handler", &sigaction, Spec, |probe| {
            handle(probe, ABI.SIGUSR1, action(probe, see_stack, ABI.SA_ONSTACK))?;
            handle(probe, ABI.SIGUSR2, action(probe, see_stack, 0))?;
            on_alternate_stack(probe, |start| {
                let locals = [deliver(probe, ABI.SIGUSR1)?, deliver(probe, ABI.SIGUSR2)?];
                let on_it = locals.map(|local| (start..start + STACK_SIZE).contains(&local));
                probe.equal("it ran there, with the flag and without", on_it, [true, false])
            })
        })
        .needs(&["026-signal/handler-gets-the-signal", "026-signal/alternate-stack-is-kept"]),
    ]
};

pub fn action(probe: &Probe, handler: Handler, flags: c_int) -> &'static Opaque {
    let action = probe.opaque();
    action.set(ABI.sa_sigaction, handler as usize);
    action.set(ABI.sa_flags, flags.cast_unsigned() as usize);
    action
}

/// Installs an action until the check ends, and unblocks its signal, which a parent may have blocked.
pub fn handle(probe: &Probe, signal: c_int, action: &Opaque) -> Outcome {
    let (original, ours) = (probe.opaque(), probe.opaque());
    // SAFETY: the actions are whole, and the signal is not one of the guard's.
    unsafe {
        must!(probe, sigaction(signal, Some(action), Some(original)));
        probe.defer(move || sigaction(signal, Some(original), None));
        // Were that a stub, sending the signal would end the process.
        must!(probe, sigaction(signal, Some(action), Some(ours)));
        let is_in = ours.get(ABI.sa_sigaction) == action.get(ABI.sa_sigaction);
        probe.equal("sigaction gives back the handler that it was given", is_in, true)?;
        if has(&blocked_now(), signal) {
            let set = signal_set(probe, &[signal])?;
            must!(probe, pthread_sigmask(ABI.SIG_UNBLOCK, Some(set), None));
        }
    }
    DELIVERIES.store(0, SeqCst);
    Ok(())
}

pub fn installed(probe: &Probe, signal: c_int) -> Outcome<&'static Opaque> {
    let action = probe.opaque();
    action.set(ABI.sa_sigaction, usize::MAX);
    // SAFETY: it writes only `action`.
    unsafe { must!(probe, sigaction(signal, None, Some(action))) };
    Ok(action)
}

/// Signals this thread, and gives what the handler saw.
pub fn deliver(probe: &Probe, signal: c_int) -> Outcome<usize> {
    // SAFETY: it takes nothing.
    deliver_to(probe, unsafe { pthread_self() }, signal)
}

pub fn deliver_to(probe: &Probe, thread: Thread, signal: c_int) -> Outcome<usize> {
    let before = DELIVERIES.load(SeqCst);
    // SAFETY: the thread is the check's own, and alive.
    unsafe { must!(probe, pthread_kill(thread, signal)) };
    probe.eventually("the handler has run", || DELIVERIES.load(SeqCst) > before)?;
    Ok(SEEN.load(SeqCst))
}

/// Whether `SIGUSR1` and `SIGUSR2` are blocked inside a handler of the first.
fn mask_inside(probe: &Probe, action: &Opaque) -> Outcome<[bool; 2]> {
    handle(probe, ABI.SIGUSR2, action)?;
    handle(probe, ABI.SIGUSR1, action)?;
    deliver(probe, ABI.SIGUSR1).map(|bits| [bits & 1 != 0, bits & 2 != 0])
}

fn stack(probe: &Probe, start: usize, size: usize) -> &'static Opaque {
    let stack = probe.opaque();
    stack.set(ABI.ss_sp, start);
    stack.set(ABI.ss_size, size);
    stack
}

/// Runs `body` with a new alternate stack in place of the guard's.
pub fn on_alternate_stack(probe: &Probe, body: impl FnOnce(usize) -> Outcome) -> Outcome {
    let (start, original) =
        (probe.lasting_bytes(STACK_SIZE).as_mut_ptr().expose_provenance(), probe.opaque());
    // SAFETY: the stack is the check's own, and lasting.
    unsafe {
        must!(probe, sigaltstack(Some(stack(probe, start, STACK_SIZE)), Some(original)));
        let outcome = body(start);
        if original.get(ABI.ss_size) == 0 {
            original.set(ABI.ss_flags, ABI.SS_DISABLE as usize);
        }
        sigaltstack(Some(original), None);
        outcome
    }
}
