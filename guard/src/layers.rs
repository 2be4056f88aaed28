//! Taking a signal, giving it back, and remembering the actions that the guard replaced.
//!
//! Other code may install a handler over ours, and keep ours to call or to restore later. If we then
//! take the signal back, our handler is both above and below theirs:
//!
//! ```text
//! signal -> layer 1 -> their handler -> layer 0 -> the program's first action
//! ```
//!
//! So each *layer* is a handler with an address of its own, which knows the one action that it
//! replaced. A signal never goes round in a circle, and restoring layer 0 drops the layers above it.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use faultpad_hal::{
    Action, ActionFlags, FaultPlatform, Mask, PlatformError, Receiver, Signal, Trap,
};

use crate::handler::on_trap;

/// How many different handlers one signal can be taken from. Any more replace the last.
const LAYERS: usize = 8;

/// One of the guard's handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layer(usize);

struct Entry<P, const LAYER: usize>(PhantomData<P>);

impl<P: FaultPlatform, const LAYER: usize> Receiver<P::Trap> for Entry<P, LAYER> {
    #[inline]
    unsafe fn receive(trap: &mut P::Trap) {
        // SAFETY: this thread is handling the signal, which came through this layer's address.
        unsafe { on_trap::<P>(trap, Layer(LAYER)) }
    }
}

/// An [`Action`] that handlers on any thread may read and replace.
pub struct SharedAction {
    handler: AtomicUsize,
    flags: AtomicU64,
    mask: [AtomicU64; 2],
}

impl SharedAction {
    const fn new() -> Self {
        let (flags, mask) = (AtomicU64::new(0), [const { AtomicU64::new(0) }; 2]);
        Self { handler: AtomicUsize::new(Action::DEFAULT_HANDLER), flags, mask }
    }

    /// The handler goes last, so that whoever sees it also sees how to call it.
    fn set(&self, action: &Action) {
        self.mask[0].store(action.mask.0 as u64, SeqCst);
        self.mask[1].store((action.mask.0 >> 64) as u64, SeqCst);
        self.flags.store(action.flags.bits(), SeqCst);
        self.handler.store(action.handler, SeqCst);
    }

    pub fn handler(&self) -> usize {
        self.handler.load(SeqCst)
    }

    fn get(&self) -> Action {
        let handler = self.handler();
        let (low, high) = (self.mask[0].load(SeqCst), self.mask[1].load(SeqCst));
        let mask = Mask(u128::from(high) << 64 | u128::from(low));
        Action { handler, flags: ActionFlags::from_bits_retain(self.flags.load(SeqCst)), mask }
    }

    /// The action for a signal that arrives now. This uses up a one-shot handler.
    pub fn take_for_delivery(&self) -> Action {
        let mut action = self.get();
        if action.flags.contains(ActionFlags::ONE_SHOT) && action.handler != Action::IGNORE_HANDLER
        {
            action.handler = self.handler.swap(Action::DEFAULT_HANDLER, SeqCst);
        }
        action
    }
}

/// What the guard knows about one signal.
struct Layers {
    /// The address of each layer that has ever been installed.
    addresses: [AtomicUsize; LAYERS],
    replaced: [SharedAction; LAYERS],
    /// How many layers other code may still refer to.
    in_use: AtomicUsize,
    /// The flags that the platform reports for our action, which an emulator may have changed.
    reported_flags: AtomicU64,
}

static SIGNALS: [Layers; Signal::ALL.len()] = [const {
    Layers {
        addresses: [const { AtomicUsize::new(0) }; _],
        replaced: [const { SharedAction::new() }; _],
        in_use: AtomicUsize::new(0),
        reported_flags: AtomicU64::new(0),
    }
}; _];

impl Layers {
    fn of(signal: Signal) -> &'static Self {
        &SIGNALS[signal as usize]
    }

    /// `signal()` restores a handler without its flags.
    fn has_our_flags(&self, action: &Action) -> bool {
        let reported = ActionFlags::from_bits_retain(self.reported_flags.load(SeqCst));
        ((reported ^ action.flags) - ActionFlags::RESTART).is_empty()
    }

    /// The layer for taking the signal from this action. A framework that installs its handler
    /// around each test gets the same layer each time.
    fn layer_over(&self, action: &Action) -> Layer {
        let in_use = self.in_use.load(SeqCst);
        let known = (0..in_use).find(|&it| self.replaced[it % LAYERS].handler() == action.handler);
        Layer(known.unwrap_or(in_use).min(LAYERS - 1))
    }
}

impl Layer {
    /// The layer that an action belongs to, if it is one of ours.
    pub fn of(signal: Signal, action: &Action) -> Option<Self> {
        let is_this = |address: &AtomicUsize| address.load(SeqCst) == action.handler;
        let position = Layers::of(signal).addresses.iter().position(is_this);
        position.filter(|_| action.handler != Action::DEFAULT_HANDLER).map(Self)
    }

    /// The action that this layer took the signal from.
    pub fn replaced(self, signal: Signal) -> &'static SharedAction {
        &Layers::of(signal).replaced[self.0 % LAYERS]
    }

    fn action<P: FaultPlatform>(self) -> Action {
        let actions: [fn() -> Action; LAYERS] = [
            P::Trap::action::<Entry<P, 0>>,
            P::Trap::action::<Entry<P, 1>>,
            P::Trap::action::<Entry<P, 2>>,
            P::Trap::action::<Entry<P, 3>>,
            P::Trap::action::<Entry<P, 4>>,
            P::Trap::action::<Entry<P, 5>>,
            P::Trap::action::<Entry<P, 6>>,
            P::Trap::action::<Entry<P, 7>>,
        ];
        actions[self.0 % LAYERS]()
    }

    /// Puts this layer in front of `replaced`. Allowed in a handler.
    pub fn install<P: FaultPlatform>(
        self,
        signal: Signal,
        replaced: &Action,
    ) -> Result<(), PlatformError> {
        let (layers, mut ours) = (Layers::of(signal), self.action::<P>());
        // A signal that used to be ignored, or to restart system calls, must not now interrupt them.
        let was_ignored = replaced.handler == Action::IGNORE_HANDLER;
        let restarts = was_ignored || replaced.flags.contains(ActionFlags::RESTART);
        ours.flags.set(ActionFlags::RESTART, restarts);
        self.replaced(signal).set(replaced);
        layers.addresses[self.0 % LAYERS].store(ours.handler, SeqCst);
        // SAFETY: the platform has resolved, since it gave `replaced`. Our handler suits every signal.
        unsafe { P::sigaction(signal, Some(&ours)) }?;
        layers.in_use.fetch_max(self.0 + 1, SeqCst);
        Ok(())
    }
}

/// A signal's action. The platform has resolved. Allowed in a handler.
pub fn present_action<P: FaultPlatform>(signal: Signal) -> Result<Action, PlatformError> {
    // SAFETY: this replaces nothing.
    unsafe { P::sigaction(signal, None) }
}

/// Whether the guard is the first to get this signal.
pub fn is_held<P: FaultPlatform>(signal: Signal) -> bool {
    present_action::<P>(signal).is_ok_and(|present| {
        Layer::of(signal, &present).is_some() && Layers::of(signal).has_our_flags(&present)
    })
}

/// Makes the guard the first to get this signal. If it already is, that costs one system call.
pub fn take<P: FaultPlatform>(signal: Signal) -> Result<(), PlatformError> {
    let (layers, present) = (Layers::of(signal), present_action::<P>(signal)?);
    match Layer::of(signal, &present) {
        Some(_) if layers.has_our_flags(&present) => return Ok(()),
        Some(layer) => layer.install::<P>(signal, &layer.replaced(signal).get())?,
        None => layers.layer_over(&present).install::<P>(signal, &present)?,
    }
    let installed = present_action::<P>(signal)?;
    layers.reported_flags.store(installed.flags.bits(), SeqCst);
    // A sanitizer that was told to keep a signal accepts the call and ignores it.
    Layer::of(signal, &installed).map(drop).ok_or(PlatformError::new("sigaction had no effect"))
}

/// Restores the action that the guard replaced. A handler that was installed after ours stays, and
/// whatever it passes to ours goes on to that action.
pub fn give_back<P: FaultPlatform>(signal: Signal) -> Result<(), PlatformError> {
    if let Some(layer) = Layer::of(signal, &present_action::<P>(signal)?) {
        // SAFETY: the program itself had installed this action for this signal.
        unsafe { P::sigaction(signal, Some(&layer.replaced(signal).get())) }?;
        Layers::of(signal).in_use.store(layer.0, SeqCst);
    }
    Ok(())
}
