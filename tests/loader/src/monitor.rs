//! The one kind of lock that the stand-in uses.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::boundary::probe_stack;
use crate::errno::{ETIMEDOUT, Result};

/// State that threads change and wait on. The closures run under its lock, so they must not touch
/// guest memory.
#[derive(Default)]
pub struct Monitor<T> {
    state: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    /// A monitor in this state.
    pub const fn new(state: T) -> Self {
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        probe_stack();
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Uses the state in a way that no waiter cares about.
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.lock())
    }

    /// Changes the state, and lets the waiters look again.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = self.with(change);
        self.changed.notify_all();
        result
    }

    /// Repeats `attempt` after each update, until it gives a value or the deadline passes.
    pub fn wait<R>(
        &self,
        deadline: Option<Instant>,
        mut attempt: impl FnMut(&mut T) -> Option<R>,
    ) -> Result<R> {
        let mut state = self.lock();
        loop {
            if let Some(value) = attempt(&mut state) {
                return Ok(value);
            }
            state = match deadline {
                None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(deadline) => {
                    let left = deadline.checked_duration_since(Instant::now()).ok_or(ETIMEDOUT)?;
                    self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0
                }
            };
        }
    }
}
