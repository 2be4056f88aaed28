//! Objects that the guest knows by a handle.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::errno::{Errno, Result};
use crate::monitor::Monitor;

/// Handles are never reused, and stay clear of the small values that stand for initialisers.
static NEXT_HANDLE: AtomicU32 = AtomicU32::new(0x1_0000);

/// The live objects of one kind.
pub struct Registry<T> {
    objects: Monitor<BTreeMap<u32, Arc<Monitor<T>>>>,
    unknown: Errno,
}

impl<T> Registry<T> {
    /// A registry that answers a bad handle with this error.
    pub const fn new(unknown: Errno) -> Self {
        Self { objects: Monitor::new(BTreeMap::new()), unknown }
    }

    /// Adds an object, and gives its handle.
    pub fn add(&self, object: T) -> u32 {
        let handle = NEXT_HANDLE.fetch_add(1, Relaxed);
        self.objects.with(|objects| objects.insert(handle, Arc::new(Monitor::new(object))));
        handle
    }

    /// The object with this handle.
    pub fn get(&self, handle: u32) -> Result<Arc<Monitor<T>>> {
        self.objects.with(|objects| objects.get(&handle).cloned()).ok_or(self.unknown)
    }

    /// Takes an object out. Threads that are waiting on it keep it alive.
    pub fn remove(&self, handle: u32) -> Result<Arc<Monitor<T>>> {
        self.objects.with(|objects| objects.remove(&handle)).ok_or(self.unknown)
    }
}
