//! Switching the guard on and off, all or nothing.

#![allow(unsafe_code)]

use core::any::TypeId;
use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};

use faultpad_hal::{FaultPlatform, Pad, Pads, PlatformError, Signals};
use spin::Mutex;

use crate::{layers, sanitizers};

/// The fault guard over one platform.
///
/// A process has one set of signal handlers, so it has one guard. Every value of this type is a
/// handle to that same guard, and holds nothing itself.
pub struct Guard<P>(PhantomData<fn() -> P>);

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

/// The state, and the platform that it is about. It is `None` until the first use, which installs.
/// Holding its lock keeps two changes from overlapping.
static STATE: Mutex<Option<(TypeId, State)>> = Mutex::new(None);
/// A copy of the state's signals, for code that must not wait for the lock.
static WANTED: AtomicU8 = AtomicU8::new(0);
static UNGUARDED_CALLS: AtomicUsize = AtomicUsize::new(0);

/// The signals that the guard is switched on for. Allowed in a handler.
#[inline]
pub fn wanted() -> Signals {
    Signals::from_bits_retain(WANTED.load(Acquire))
}

impl<P: FaultPlatform> Guard<P> {
    /// A handle to the process's guard, which installs itself on first use.
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    /// Catches exactly these signals from now on. If any step fails, none stays caught.
    ///
    /// Calling it again takes back any signal whose handler has been replaced, and faults that find
    /// no pad then go to that handler. When nothing has changed, it makes one system call a signal.
    pub fn install(&self, signals: Signals) -> Installation<P> {
        Installation::new(Self::change(&mut STATE.lock(), signals), Signals::empty())
    }

    /// Gives each signal back to the handler that the guard took it from, until the next
    /// [`install`](Self::install). A handler that was installed after the guard's stays.
    pub fn uninstall(&self) {
        self.install(Signals::empty());
    }

    /// Whether the guard is on, and still has its signals. Like a first `catch`, this installs a
    /// guard that was never used. It takes no signal back.
    pub fn installation(&self) -> Installation<P> {
        let mut locked = STATE.lock();
        let state = Self::install_if_unused(&mut locked);
        let lost = state.signals().members().filter(|&signal| !layers::is_held::<P>(signal));
        Installation::new(state, lost.map(Signals::from).collect())
    }

    /// How many calls ran unguarded although the guard was on, because the platform had no room
    /// for another thread.
    pub fn unguarded_calls(&self) -> usize {
        UNGUARDED_CALLS.load(Relaxed)
    }

    /// Prepares the calling thread as its first `catch` would, and gives its pads. `None` means that
    /// calls on this thread run unguarded.
    #[inline]
    pub fn pads(&self) -> Option<NonNull<Pads>> {
        // SAFETY: the pad is a local.
        unsafe { self.pads_for(MaybeUninit::uninit().as_mut_ptr()) }.map(NonNull::from)
    }

    /// Does what must be done before `pad` is armed, and gives the calling thread's pads.
    ///
    /// # Safety
    ///
    /// `pad` is writable, and the result is not used once the thread has ended.
    #[inline]
    pub(crate) unsafe fn pads_for<'a>(&self, pad: *mut Pad) -> Option<&'a Pads> {
        // SAFETY: these are the calling thread's own pads, and `pad` is writable.
        unsafe {
            let ready = P::pads().map(|pads| pads.as_ref()).filter(|pads| pads.is_ready.get());
            ready.or_else(|| Self::prepare(pad))
        }
    }

    /// # Safety
    ///
    /// As for [`pads_for`](Self::pads_for).
    #[cold]
    #[inline(never)]
    unsafe fn prepare<'a>(pad: *mut Pad) -> Option<&'a Pads> {
        if wanted().is_empty() && Self::install_if_unused(&mut STATE.lock()).signals().is_empty() {
            return None;
        }
        let pads = P::prepare_thread().inspect_err(|_| _ = UNGUARDED_CALLS.fetch_add(1, Relaxed));
        // SAFETY: these are the calling thread's own pads, and `pad` is writable.
        unsafe {
            let pads = pads.ok()?.as_ref();
            // ThreadSanitizer needs a note on every pad, so under it every call comes this way.
            pads.is_ready.set(!sanitizers::note_call_depth::<P>(pad));
            Some(pads)
        }
    }

    fn install_if_unused(locked: &mut Option<(TypeId, State)>) -> State {
        match *locked {
            Some((platform, state)) if platform == TypeId::of::<P>() => state,
            _ => Self::change(locked, Signals::all()),
        }
    }

    fn change(locked: &mut Option<(TypeId, State)>, signals: Signals) -> State {
        let mut taken = wanted();
        if !taken.is_empty() && locked.is_some_and(|(platform, _)| platform != TypeId::of::<P>()) {
            return State::Absent(PlatformError::new("another platform's guard is installed"));
        }
        let state = if signals.is_empty() {
            State::Off
        } else {
            Self::take(signals, &mut taken).map_or_else(State::Absent, |()| State::On(signals))
        };
        WANTED.store(state.signals().bits(), Release);
        for signal in (taken - state.signals()).members() {
            // A handler that cannot be removed is harmless, since it now passes every signal on.
            _ = layers::give_back::<P>(signal);
        }
        locked.insert((TypeId::of::<P>(), state)).1
    }

    fn take(signals: Signals, taken: &mut Signals) -> Result<(), PlatformError> {
        if taken.is_empty() {
            P::resolve()?;
        }
        let pads = P::prepare_thread()?;
        for signal in signals.members() {
            *taken |= signal.into();
            layers::take::<P>(signal)?;
        }
        // SAFETY: these are the calling thread's own pads.
        unsafe { pads.as_ref() }.is_essential.set(true);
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
    replaced: Signals,
    platform: PhantomData<fn() -> P>,
}

impl<P> Installation<P> {
    fn new(state: State, replaced: Signals) -> Self {
        Self { state, replaced, platform: PhantomData }
    }

    /// Whether the guard is switched on, and is the first to get each of its signals.
    pub fn is_on(&self) -> bool {
        matches!(self.state, State::On(_)) && self.replaced.is_empty()
    }

    /// The signals that are caught.
    pub fn signals(&self) -> Signals {
        self.state.signals() - self.replaced
    }

    /// The signals that other code has taken from the guard. `install` takes them back.
    pub fn replaced(&self) -> Signals {
        self.replaced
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
            State::Absent(reason) => write!(out, "absent: {reason}; ")?,
            State::On(_) => {}
        }
        for (words, signals) in
            [("catches", self.signals()), ("another handler has", self.replaced)]
        {
            if !signals.is_empty() {
                out.write_str(words)?;
                signals.members().try_for_each(|signal| write!(out, " {signal}"))?;
                out.write_str("; ")?;
            }
        }
        P::describe(out)
    }
}

impl<P> fmt::Debug for Installation<P> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Installation")
            .field("state", &self.state)
            .field("replaced", &self.replaced)
            .finish()
    }
}
