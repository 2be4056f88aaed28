//! Shared memory that carries records from a child to its supervisor.
//!
//! A record costs no system call, and no descriptor is involved that a check could close or write
//! to. Every byte and both counters can be overwritten by a check, so the reader trusts none.

#![allow(unsafe_code)]

use std::io;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use faultpad_report::{Sink, SinkError};

use super::process::checked;

/// A power of two, so that the counters may wrap.
const CAPACITY: usize = 128 << 10;

/// The writer wakes the reader each time it has written this much, so that it seldom has to wait.
const BATCH: usize = CAPACITY / 4;

/// The inaccessible room on each side, which stops a check that runs off a neighbouring buffer.
/// It is whole pages of any size that Linux uses.
const FENCE: usize = 64 << 10;

const MAPPED: usize = FENCE + size_of::<Shared>().next_multiple_of(FENCE) + FENCE;

#[repr(C)]
struct Shared {
    /// How many bytes have been written, and how many read.
    written: AtomicU32,
    read: AtomicU32,
    bytes: [u8; CAPACITY],
}

/// The supervisor's end.
pub struct Ring {
    shared: NonNull<Shared>,
    /// How many bytes this end has read or written.
    position: u32,
}

impl Ring {
    pub fn new() -> io::Result<Self> {
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), MAPPED, libc::PROT_NONE, flags, -1, 0) };
        let shared = NonNull::new(start.wrapping_byte_add(FENCE).cast());
        let shared = shared.filter(|_| start != libc::MAP_FAILED);
        let ring = Self { shared: shared.ok_or_else(io::Error::last_os_error)?, position: 0 };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the range lies inside the new mapping.
        checked(unsafe {
            libc::mprotect(ring.shared.as_ptr().cast(), size_of::<Shared>(), access)
        })?;
        Ok(ring)
    }

    fn mapping(&self) -> *mut libc::c_void {
        self.shared.as_ptr().wrapping_byte_sub(FENCE).cast()
    }

    /// Readies the ring for a new writer. The one before is gone.
    pub fn clear(&mut self) {
        self.position = 0;
        let (written, read) = self.counters();
        written.store(0, Release);
        read.store(0, Release);
    }

    /// The child's end.
    pub fn writer(&self, supervisor: libc::pid_t) -> Writer<'_> {
        Writer { ring: self, position: 0, supervisor }
    }

    fn counters(&self) -> (&AtomicU32, &AtomicU32) {
        // SAFETY: the mapping lives as long as `self`, and any bits make a valid counter.
        unsafe { (&(*self.shared.as_ptr()).written, &(*self.shared.as_ptr()).read) }
    }

    /// Where the byte with this position goes, and how many fit from there on.
    fn slot(&self, position: u32) -> (*mut u8, usize) {
        let offset = position as usize % CAPACITY;
        // SAFETY: the offset is inside the array.
        let slot = unsafe { (&raw mut (*self.shared.as_ptr()).bytes).cast::<u8>().add(offset) };
        (slot, CAPACITY - offset)
    }

    /// Whether enough is unread to be taken without waiting for more.
    pub fn has_batch(&self) -> bool {
        (BATCH..=CAPACITY).contains(&self.unread())
    }

    fn unread(&self) -> usize {
        self.counters().0.load(Acquire).wrapping_sub(self.position) as usize
    }

    /// Replaces `bytes` with what has been written since the last call.
    pub fn take(&mut self, bytes: &mut Vec<u8>) {
        bytes.clear();
        // A counter that has been overwritten reads as silence, until the writer stores it again.
        let length = Some(self.unread()).filter(|&length| length <= CAPACITY).unwrap_or(0);
        bytes.reserve(length);
        while bytes.len() < length {
            let (slot, room) = self.slot(self.position);
            let count = room.min(length - bytes.len());
            // SAFETY: both ranges are in bounds. The copy is ours alone, and only it is looked at.
            unsafe {
                slot.copy_to_nonoverlapping(bytes.as_mut_ptr().add(bytes.len()), count);
                bytes.set_len(bytes.len() + count);
            }
            self.position = self.position.wrapping_add(count as u32);
        }
        self.counters().1.store(self.position, Release);
        if length >= BATCH {
            futex(self.counters().1, libc::FUTEX_WAKE, 1);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and this is its last use.
        unsafe { libc::munmap(self.mapping(), MAPPED) };
    }
}

pub struct Writer<'a> {
    ring: &'a Ring,
    position: u32,
    supervisor: libc::pid_t,
}

impl Sink for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let (written, read) = self.ring.counters();
        let seen = read.load(Acquire);
        let free = CAPACITY.saturating_sub(self.position.wrapping_sub(seen) as usize);
        if free == 0 {
            futex(read, libc::FUTEX_WAIT, seen);
            return Err(SinkError::Interrupted);
        }
        let (slot, room) = self.ring.slot(self.position);
        let count = bytes.len().min(free).min(room);
        // SAFETY: the slot has room for `count` bytes, which the reader is done with.
        unsafe { slot.copy_from_nonoverlapping(bytes.as_ptr(), count) };
        let fills_batch = self.position as usize % BATCH + count >= BATCH;
        self.position = self.position.wrapping_add(count as u32);
        written.store(self.position, Release);
        if fills_batch {
            wake(self.supervisor);
        }
        Ok(count)
    }
}

/// Has the supervisor look at the ring, by a SIGCHLD, which it is waiting for anyway.
pub fn wake(supervisor: libc::pid_t) {
    // SAFETY: this has no precondition. If it fails, the reader looks soon enough anyway.
    unsafe { libc::kill(supervisor, libc::SIGCHLD) };
}

/// A wait is short, so that a wake that never comes costs little.
fn futex(word: &AtomicU32, operation: libc::c_int, value: u32) {
    let timeout = libc::timespec { tv_sec: 0, tv_nsec: 20_000_000 };
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, &raw const timeout) };
}
