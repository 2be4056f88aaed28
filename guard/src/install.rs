//! Switching the guard on and off, all or nothing.

#![allow(unsafe_code)]

use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad_hal::{Action, FaultPlatform, Pads, PlatformError, Signals};
use spin::RwLock;

use crate::handler::on_trap;

/// The fault guard over one platform. Keep one, in a `static`: a process has one set of handlers.
pub struct Guard<P> {
    /// `None` until the first use, which installs.
    state: RwLock<Option<State>>,
    unguarded_calls: AtomicUsize,
    platform: PhantomData<fn() -> P>,
}

#[derive(Clone, Copy, Debug)]
enum State {
    On(Signals),
    Off,
    Absent(PlatformError),
}

impl State {
    fn signals(self) -> Signals {
        match self {
            Self::On(signals) => signals,
            Self::Off | Self::Absent(_) => Signals::empty(),
        }
    }
}

impl<P: FaultPlatform> Guard<P> {
    /// A guard that installs itself on first use.
    pub const fn new() -> Self {
        Self {
            state: RwLock::new(None),
            unguarded_calls: AtomicUsize::new(0),
            platform: PhantomData,
        }
    }

    /// Catches exactly these signals from now on. If any step fails, none stays caught.
    pub fn install(&self, signals: Signals) -> Installation<P> {
        Installation::new(Self::change(&mut self.state.write(), signals))
    }

    /// Puts the earlier handlers back, until the next [`install`](Self::install).
    pub fn uninstall(&self) {
        self.install(Signals::empty());
    }

    /// Whether the guard is on. Like a first `catch`, this installs a guard that was never used.
    pub fn installation(&self) -> Installation<P> {
        let known = *self.state.read();
        Installation::new(known.unwrap_or_else(|| {
            let mut state = self.state.write();
            state.unwrap_or_else(|| Self::change(&mut state, Signals::all()))
        }))
    }

    /// How many calls ran unguarded although the guard was on, because the platform had no room
    /// for another thread.
    pub fn unguarded_calls(&self) -> usize {
        self.unguarded_calls.load(Relaxed)
    }

    /// The calling thread's pads, for a binding that arms them itself. `None` means that calls on
    /// this thread run unguarded.
    #[inline]
    pub fn pads(&self) -> Option<NonNull<Pads>> {
        P::pads().or_else(|| self.first_use())
    }

    #[cold]
    #[inline(never)]
    fn first_use(&self) -> Option<NonNull<Pads>> {
        if !self.installation().is_on() {
            return None;
        }
        P::prepare_thread().inspect_err(|_| _ = self.unguarded_calls.fetch_add(1, Relaxed)).ok()
    }

    /// Takes the locked state, which is what keeps two changes from overlapping.
    fn change(state: &mut Option<State>, wanted: Signals) -> State {
        let mut caught = state.map_or(Signals::empty(), State::signals);
        let after = if wanted.is_empty() {
            State::Off
        } else {
            Self::catch_signals(wanted, &mut caught)
                .map_or_else(State::Absent, |()| State::On(wanted))
        };
        for signal in (caught - after.signals()).members() {
            // SAFETY: the signal is caught, and the lock is held. A handler that will not come out
            // is harmless: it passes on whatever finds no pad.
            let _ = unsafe { P::sigaction(signal, Action::Restore) };
        }
        *state.insert(after)
    }

    fn catch_signals(wanted: Signals, caught: &mut Signals) -> Result<(), PlatformError> {
        if caught.is_empty() {
            P::resolve()?;
        }
        let pads = P::prepare_thread()?;
        for signal in (wanted - *caught).members() {
            // SAFETY: the platform resolved, the signal is not caught yet, and the lock is held.
            unsafe { P::sigaction(signal, Action::Catch(on_trap::<P>)) }?;
            *caught |= signal.into();
        }
        // SAFETY: these are the calling thread's own pads.
        unsafe { pads.as_ref() }.essential.set(true);
        Ok(())
    }
}

impl<P: FaultPlatform> Default for Guard<P> {
    fn default() -> Self {
        Self::new()
    }
}

/// Whether the guard is on. It prints what is caught and where each primitive came from, or why not.
pub struct Installation<P> {
    state: State,
    platform: PhantomData<fn() -> P>,
}

impl<P> Installation<P> {
    fn new(state: State) -> Self {
        Self { state, platform: PhantomData }
    }

    /// Whether a fault inside `catch` is caught.
    pub fn is_on(&self) -> bool {
        matches!(self.state, State::On(_))
    }

    /// The signals that are caught.
    pub fn signals(&self) -> Signals {
        self.state.signals()
    }

    /// Why the platform cannot have a guard, if it cannot.
    pub fn absence(&self) -> Option<PlatformError> {
        match self.state {
            State::Absent(reason) => Some(reason),
            State::On(_) | State::Off => None,
        }
    }
}

impl<P: FaultPlatform> fmt::Display for Installation<P> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.state {
            State::Off => return out.write_str("switched off"),
            State::Absent(reason) => write!(out, "absent: {reason}")?,
            State::On(signals) => {
                out.write_str("catches")?;
                signals.members().try_for_each(|signal| write!(out, " {signal}"))?;
            }
        }
        write!(out, "; {}", fmt::from_fn(P::describe))
    }
}

impl<P> fmt::Debug for Installation<P> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state.fmt(out)
    }
}
