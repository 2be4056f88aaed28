//! The console's own kernel objects: semaphores, event flags and event queues.

mod event_flag;
mod event_queue;
mod semaphore;
mod waiters;

use crate::boundary::{Export, Ptr};
use crate::errno::{EBUSY, EINVAL, Errno, Result};
use crate::kernel::time::Patience;
use crate::monitor::Monitor;
pub use semaphore::signal as signal_semaphore;

pub fn exports() -> Vec<Export> {
    [event_flag::exports(), event_queue::exports(), semaphore::exports()].concat()
}

/// Every object needs a name of at most 31 bytes.
fn check_name(name: Ptr<u8>) -> Result {
    name.non_null().ok_or(EINVAL)?.copy_in_string(32).map(drop)
}

/// A value whose waiters can be sent away, by a cancellation or by its deletion.
struct Waitable<T> {
    value: T,
    waiters: i32,
    /// How often that has happened, and the error that the last one gave.
    dismissals: (u64, Errno),
}

impl<T> Waitable<T> {
    fn new(value: T) -> Self {
        Self { value, waiters: 0, dismissals: (0, EINVAL) }
    }

    /// Ends every wait with this error, and says how many there were.
    fn dismiss(&mut self, error: Errno) -> i32 {
        self.dismissals = (self.dismissals.0 + 1, error);
        self.waiters
    }
}

/// Waits for `attempt` to succeed. A null limit is none, and any other gets the time that is left.
fn wait<T, R>(
    object: &Monitor<Waitable<T>>,
    limit: Ptr<u32>,
    mut attempt: impl FnMut(&mut T) -> Option<R>,
) -> Result<R> {
    let patience = Patience::optional_microseconds(limit);
    let before = object.with(|it| {
        it.waiters += 1;
        it.dismissals.0
    });
    let result = patience.wait(object, EBUSY, |it| match it.dismissals {
        (count, error) if count != before => Some(Err(error)),
        _ => attempt(&mut it.value).map(Ok),
    });
    object.with(|it| it.waiters -= 1);
    if let Patience::Until(deadline) = patience {
        limit.write(deadline.saturating_duration_since(std::time::Instant::now()).as_micros() as u32);
    }
    result?
}
