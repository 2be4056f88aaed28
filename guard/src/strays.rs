//! The record of threads that the guard has ended, because they faulted with no pad.

use core::hint::spin_loop;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad_hal::Fault;
use spin::RwLock;

/// How many of the latest faults [`stray`] can give. An [observer](crate::set_observer) sees all.
pub const KEPT_STRAYS: usize = 256;

struct Slot {
    /// One more than the number of the stray that was last stored here.
    stored: AtomicUsize,
    fault: RwLock<Option<(usize, Fault)>>,
}

static COUNT: AtomicUsize = AtomicUsize::new(0);
static SLOTS: [Slot; KEPT_STRAYS] =
    [const { Slot { stored: AtomicUsize::new(0), fault: RwLock::new(None) } }; _];

/// Runs in a signal handler. Its lock is free unless another thread is copying an older fault.
#[cold]
pub fn record(fault: Fault) {
    let number = COUNT.fetch_add(1, SeqCst);
    let slot = &SLOTS[number % KEPT_STRAYS];
    *slot.fault.write() = Some((number, fault));
    slot.stored.fetch_max(number + 1, SeqCst);
}

/// The threads that the guard has ended, for faulting with no pad.
#[derive(Clone, Copy, Debug)]
pub struct Strays {
    /// How many.
    pub count: usize,
    /// The fault of the latest.
    pub latest: Option<Fault>,
}

/// Counts the threads that the guard has ended. On Linux there are none, because there such a fault
/// goes to the program's own handler or ends the process.
#[inline]
pub fn strays() -> Strays {
    let count = COUNT.load(SeqCst);
    Strays { count, latest: count.checked_sub(1).and_then(stray) }
}

/// The fault of one ended thread. They are numbered from 0 up to the count of [`strays`].
pub fn stray(number: usize) -> Option<Fault> {
    if number >= COUNT.load(SeqCst) {
        return None;
    }
    let slot = &SLOTS[number % KEPT_STRAYS];
    // A thread takes its number just before it stores its fault.
    while slot.stored.load(SeqCst) <= number {
        spin_loop();
    }
    slot.fault.read().filter(|&(stored, _)| stored == number).map(|(_, fault)| fault)
}
