//! The action that a signal had before the guard.

use core::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering::SeqCst};

use crate::sys::{ActionFlags, SIG_DFL, SIG_IGN, SigAction, SigSet};

/// An action that handlers on any thread may read. It is known only once the guard's is installed,
/// and until then it is the default, or the one from before the last installation.
pub struct Previous {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: [AtomicU32; 4],
}

impl Previous {
    pub const fn new() -> Self {
        Self {
            handler: AtomicUsize::new(SIG_DFL),
            flags: AtomicI32::new(0),
            mask: [const { AtomicU32::new(0) }; 4],
        }
    }

    /// The handler goes last, so that whoever sees it also sees how to call it.
    pub fn set(&self, action: &SigAction) {
        self.mask.iter().zip(action.mask.0).for_each(|(word, bits)| word.store(bits, SeqCst));
        self.flags.store(action.flags.bits(), SeqCst);
        self.handler.store(action.handler, SeqCst);
    }

    pub fn get(&self) -> SigAction {
        SigAction {
            handler: self.handler.load(SeqCst),
            flags: ActionFlags::from_bits_retain(self.flags.load(SeqCst)),
            mask: SigSet(self.mask.each_ref().map(|word| word.load(SeqCst))),
        }
    }

    /// The action for a signal that arrives now. That uses up a one-shot handler.
    pub fn take_for_delivery(&self) -> SigAction {
        let action = self.get();
        if action.flags.contains(ActionFlags::RESETHAND) && action.handler != SIG_IGN {
            SigAction { handler: self.handler.swap(SIG_DFL, SeqCst), ..action }
        } else {
            action
        }
    }
}
