//! The memory that a supervisor shares with one server and its launches.
//!
//! ```text
//! | fence | Ring: records, from a launch | fence | Control: read-only for a launch |
//! ```
//!
//! A record costs no system call, and no descriptor is involved that a check could close or write to.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{self, Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use rustix::fd::BorrowedFd;
use rustix::io::Errno;
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap, mprotect, munmap};

use super::ring::Ring;

/// The inaccessible room on each side of the ring, which stops a check that runs off a neighbouring
/// buffer. It is whole pages of any size that Linux uses.
const FENCE: usize = 64 << 10;
const RING_BYTES: usize = size_of::<Ring>().next_multiple_of(FENCE);
const CONTROL_OFFSET: usize = FENCE + RING_BYTES + FENCE;

/// Launches are numbered from 1.
#[repr(C)]
pub struct Control {
    /// The supervisor's process id.
    pub supervisor: AtomicI32,
    /// A descriptor that the server keeps open and its launches close, or -1.
    pub servers_descriptor: AtomicI32,
    /// The latest launch to have its `assignment`.
    pub assigned: AtomicU32,
    /// The latest launch that the supervisor wants ended, or [`Control::QUIT`].
    pub stopped: AtomicU32,
    /// The latest launch that the supervisor wants a snapshot of.
    pub sampled: AtomicU32,
    /// Whether what checks print is captured.
    pub captures_output: AtomicBool,
    /// The latest launch that is gone, with all that it started.
    pub ended: AtomicU32,
    /// Its status, as `waitpid` gives it.
    pub status: AtomicI32,
    /// What it printed after its last result.
    pub output: Text<{ super::output::KEPT_BYTES }>,
    /// The folder for the launches' scratch folders, with its NUL, or nothing.
    pub scratch: Text<4096>,
    /// Option words, one a line.
    pub assignment: Text<{ 512 << 10 }>,
}

impl Control {
    /// The server is to end too.
    pub const QUIT: u32 = u32::MAX;
}

/// Bytes that one process writes while no other process reads them.
#[repr(C)]
pub struct Text<const CAPACITY: usize> {
    length: AtomicU32,
    bytes: UnsafeCell<[u8; CAPACITY]>,
}

impl<const CAPACITY: usize> Text<CAPACITY> {
    /// # Safety
    ///
    /// No slice from [`get`](Self::get) is in use, in any process.
    pub unsafe fn set(&self, text: &[u8]) -> Result<(), Errno> {
        // SAFETY: nobody else is looking, and any bytes are valid.
        let room = unsafe { &mut *self.bytes.get() }.get_mut(..text.len()).ok_or(Errno::TOOBIG)?;
        room.copy_from_slice(text);
        self.length.store(text.len() as u32, Ordering::Release);
        Ok(())
    }

    pub fn get(&self) -> &[u8] {
        // SAFETY: by the contract of `set`, the bytes do not change while this slice is in use.
        let bytes = unsafe { &*self.bytes.get() };
        &bytes[..CAPACITY.min(self.length.load(Acquire) as usize)]
    }
}

/// A mapping of the shared memory.
pub struct Channel {
    start: NonNull<u8>,
}

impl Channel {
    /// The size of the file behind it.
    pub const BYTES: usize = CONTROL_OFFSET + size_of::<Control>().next_multiple_of(FENCE);

    /// Maps the file that a supervisor made for a server.
    pub fn map(file: BorrowedFd<'_>) -> Result<Self, Errno> {
        // SAFETY: a new mapping disturbs nothing, and both ranges lie inside it.
        unsafe {
            let start =
                mmap(ptr::null_mut(), Self::BYTES, ProtFlags::empty(), MapFlags::SHARED, file, 0)?;
            let channel = Self { start: NonNull::new(start.cast()).ok_or(Errno::NOMEM)? };
            let access = MprotectFlags::READ | MprotectFlags::WRITE;
            mprotect(start.byte_add(FENCE), RING_BYTES, access)?;
            mprotect(start.byte_add(CONTROL_OFFSET), Self::BYTES - CONTROL_OFFSET, access)?;
            Ok(channel)
        }
    }

    pub(crate) fn ring(&self) -> &Ring {
        // SAFETY: it is mapped for as long as `self` lives, and any bits make a valid ring.
        unsafe { self.start.add(FENCE).cast().as_ref() }
    }

    pub(crate) fn control(&self) -> &Control {
        // SAFETY: it is mapped for as long as `self` lives, and any bits are valid there.
        unsafe { self.start.add(CONTROL_OFFSET).cast().as_ref() }
    }

    /// Keeps this process's checks from forging an exit status or an assignment by a wild write.
    pub(crate) fn protect_control(&self) {
        let control = ptr::from_ref(self.control()).cast_mut().cast();
        // SAFETY: the range is ours, and a launch only ever reads it.
        let _ = unsafe { mprotect(control, Self::BYTES - CONTROL_OFFSET, MprotectFlags::READ) };
    }

    /// Leaves this mapping out of this process's forks, so that no check can reach another job's.
    #[cfg(feature = "std")]
    pub(crate) fn keep_from_forks(&self) {
        use rustix::mm::{Advice, madvise};
        // SAFETY: the range is ours, and no fork of this process uses or drops `self`.
        let _ = unsafe { madvise(self.start.as_ptr().cast(), Self::BYTES, Advice::LinuxDontFork) };
    }

    /// Has the supervisor look at this memory, by the SIGCHLD that it is waiting for.
    pub(crate) fn wake_supervisor(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        // If this fails, the supervisor looks soon enough anyway.
        Pid::from_raw(self.control().supervisor.load(Relaxed))
            .map(|it| kill_process(it, Signal::CHILD));
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and this is its last use.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), Self::BYTES) };
    }
}
