//! The ring buffer that carries records from a launch to its supervisor.
//!
//! Every byte and both counters can be overwritten by a check, so the reader trusts none.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use faultpad_core::snapshot::Snapshot;
use faultpad_report::{Sink, SinkError};
use rustix::thread::futex::{self, Flags, Timespec};

use super::Channel;

/// A power of two, so that the counters may wrap.
const CAPACITY: usize = 128 << 10;

/// The writer wakes the reader each time it has written this much, so that it seldom has to wait.
const BATCH: usize = CAPACITY / 4;

/// A pattern that a wild write is unlikely to make.
const HANDED_OVER: u64 = 0x6F76_6572 << 32;

#[repr(C)]
pub struct Ring {
    /// How many bytes have been written, and how many read.
    written: AtomicU32,
    read: AtomicU32,
    /// [`HANDED_OVER`] plus the number of the latest launch to [hand over](Self::hand_over).
    handed_over: AtomicU64,
    bytes: UnsafeCell<[u8; CAPACITY]>,
    /// The thread that ended the launch, or that hung.
    pub last_snapshot: Snapshot,
}

impl Ring {
    /// Says that a launch is exiting with 0, holds no descriptor and has started no process. The
    /// next one then need not wait while the kernel takes this one apart.
    pub fn hand_over(&self, launch: u32) {
        self.handed_over.store(HANDED_OVER + u64::from(launch), Release);
    }

    /// Whether this launch, or one that it made way for, has handed over.
    pub fn has_handed_over(&self, launch: u32) -> bool {
        let latest = self.handed_over.load(Acquire).wrapping_sub(HANDED_OVER);
        u32::try_from(latest).is_ok_and(|latest| latest >= launch)
    }

    /// Where the byte with this position goes, and how many fit from there on.
    fn slot(&self, position: u32) -> (*mut u8, usize) {
        let offset = position as usize % CAPACITY;
        (self.bytes.get().cast::<u8>().wrapping_add(offset), CAPACITY - offset)
    }
}

/// The supervisor's end: how many bytes it has read.
#[cfg(feature = "std")]
pub struct Reader(u32);

#[cfg(feature = "std")]
impl Reader {
    /// Readies the ring for a new writer. The one before is gone.
    pub fn new(ring: &Ring) -> Self {
        ring.written.store(0, Release);
        ring.read.store(0, Release);
        ring.last_snapshot.clear();
        Self(0)
    }

    /// Whether enough is unread to be taken without waiting for more.
    pub fn has_batch(&self, ring: &Ring) -> bool {
        self.unread(ring) >= BATCH
    }

    /// A counter that has been overwritten reads as silence, until the writer stores it again.
    fn unread(&self, ring: &Ring) -> usize {
        let length = ring.written.load(Acquire).wrapping_sub(self.0) as usize;
        if length <= CAPACITY { length } else { 0 }
    }

    /// Replaces `bytes` with what has been written since the last call.
    pub fn take(&mut self, ring: &Ring, bytes: &mut Vec<u8>) {
        let length = self.unread(ring);
        bytes.clear();
        bytes.reserve(length);
        while bytes.len() < length {
            let (slot, room) = ring.slot(self.0);
            let count = room.min(length - bytes.len());
            // SAFETY: both ranges are in bounds. The copy is ours alone, and only it is looked at.
            unsafe {
                slot.copy_to_nonoverlapping(bytes.as_mut_ptr().add(bytes.len()), count);
                bytes.set_len(bytes.len() + count);
            }
            self.0 = self.0.wrapping_add(count as u32);
        }
        ring.read.store(self.0, Release);
        if length >= BATCH {
            let _ = futex::wake(&ring.read, Flags::empty(), 1);
        }
    }
}

/// A launch's end.
pub struct Writer<'a> {
    channel: &'a Channel,
    position: u32,
}

impl<'a> Writer<'a> {
    pub fn new(channel: &'a Channel) -> Self {
        Self { channel, position: 0 }
    }
}

impl Sink for Writer<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let ring = self.channel.ring();
        let seen = ring.read.load(Acquire);
        let free = CAPACITY.saturating_sub(self.position.wrapping_sub(seen) as usize);
        if free == 0 {
            // The wait is short, so that a wake that never comes costs little.
            let _ = futex::wait(
                &ring.read,
                Flags::empty(),
                seen,
                Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 }),
            );
            return Err(SinkError::Interrupted);
        }
        let (slot, room) = ring.slot(self.position);
        let count = bytes.len().min(free).min(room);
        // SAFETY: the slot has room for `count` bytes, which the reader is done with.
        unsafe { slot.copy_from_nonoverlapping(bytes.as_ptr(), count) };
        let fills_batch = self.position as usize % BATCH + count >= BATCH;
        self.position = self.position.wrapping_add(count as u32);
        ring.written.store(self.position, Release);
        if fills_batch {
            self.channel.wake_supervisor();
        }
        Ok(count)
    }
}
