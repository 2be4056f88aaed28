//! The queue of threads that wait on a semaphore or an event flag.

use std::collections::BTreeMap;

use crate::boundary::Ptr;
use crate::errno::{EBUSY, Errno, Result};
use crate::kernel::threads;
use crate::kernel::time::Patience;
use crate::monitor::Monitor;

/// Takes what a waiter asks for, if it is there.
type Request<T> = Box<dyn Fn(&mut T) -> Option<Result<u64>> + Send>;

/// A value, and the threads that wait for it.
pub struct Queued<T> {
    pub value: T,
    is_by_priority: bool,
    last_ticket: u64,
    /// By priority and then by ticket, which is the order in which they are served.
    waiting: BTreeMap<(i32, u64), Request<T>>,
    answers: BTreeMap<u64, Result<u64>>,
}

impl<T> Queued<T> {
    /// An `order` of 1 serves the first to come, and any other the most urgent.
    pub fn new(value: T, order: u32) -> Self {
        Self {
            value,
            is_by_priority: order != 1,
            last_ticket: 0,
            waiting: BTreeMap::new(),
            answers: BTreeMap::new(),
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Answers the waiters that the value now satisfies, up to `most` of them.
    pub fn serve(&mut self, mut most: usize) {
        self.waiting.retain(|&(_, ticket), request| {
            let answer = (most > 0).then(|| request(&mut self.value)).flatten();
            answer.map(|answer| (most -= 1, self.answers.insert(ticket, answer))).is_none()
        });
    }

    /// Ends every wait with this error, and says how many there were.
    pub fn dismiss(&mut self, error: Errno) -> i32 {
        let dismissed = std::mem::take(&mut self.waiting);
        self.answers.extend(dismissed.keys().map(|&(_, ticket)| (ticket, Err(error))));
        dismissed.len() as i32
    }
}

/// Waits until the request is served. A null limit is none, and any other gets the time that is left.
pub fn wait<T>(
    object: &Monitor<Queued<T>>,
    limit: Ptr<u32>,
    request: impl Fn(&mut T) -> Option<Result<u64>> + Send + 'static,
) -> Result<u64> {
    let (patience, priority) = (Patience::optional_microseconds(limit), threads::own_priority());
    let place = object.with(|it| {
        it.last_ticket += 1;
        let place = (if it.is_by_priority { priority } else { 0 }, it.last_ticket);
        match request(&mut it.value) {
            Some(answer) => _ = it.answers.insert(place.1, answer),
            None => _ = it.waiting.insert(place, Box::new(request)),
        }
        place
    });
    let waited = patience.wait(object, EBUSY, |it| it.answers.contains_key(&place.1).then_some(()));
    // An answer that raced the time limit must not be lost.
    let answer = object.with(|it| (it.waiting.remove(&place), it.answers.remove(&place.1)).1);
    if let Patience::Until(deadline) = patience {
        limit.write(deadline.saturating_duration_since(std::time::Instant::now()).as_micros() as u32);
    }
    answer.unwrap_or(waited.map(|()| 0))
}
