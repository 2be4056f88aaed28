//! Writing to standard output from another thread, so that a write which never returns can be left.
//!
//! On a console, standard output can block for as long as nothing reads the kernel log. Neither
//! `poll` nor `O_NONBLOCK` is known to work on that device, and a thread needs nothing of it.

#![allow(unsafe_code)]

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use core::time::Duration;

use faultpad_report::Sink;

use crate::platform::{now, pause, services};
use crate::words::ReportStream;

/// How long one write may block.
const LONGEST_WRITE: Duration = Duration::from_secs(5);
const CAPACITY: usize = 4096;

static BYTES: [AtomicU8; CAPACITY] = [const { AtomicU8::new(0) }; CAPACITY];
/// How many of `BYTES` the thread is to write. It sets this to 0 when it has done so.
static LENGTH: AtomicUsize = AtomicUsize::new(0);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The thread that writes. A process has at most one.
pub struct Relay(());

impl Relay {
    pub fn start() -> Option<Self> {
        static IS_STARTED: AtomicBool = AtomicBool::new(false);
        if IS_STARTED.swap(true, Relaxed) {
            return None;
        }
        // SAFETY: the entry ignores its argument, and uses only statics.
        unsafe { services().spawn_detached(serve, ptr::null_mut()) }.ok().map(|()| Self(()))
    }

    /// Returns once the bytes are out, so that a `try` is in an emulator's log before its call.
    /// After a write that failed or blocked, there is no relay any more.
    pub fn write(self, mut bytes: &[u8]) -> Option<Self> {
        while !bytes.is_empty() {
            // An emulator logs each write on its own, so a write ends at the end of a line.
            let fitting = &bytes[..bytes.len().min(CAPACITY)];
            let last_line_end = fitting.iter().rposition(|&byte| byte == b'\n');
            let piece;
            (piece, bytes) = bytes.split_at(last_line_end.map_or(fitting.len(), |end| end + 1));
            BYTES.iter().zip(piece).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
            LENGTH.store(piece.len(), Release);
            if !is_written_in_time() || HAS_FAILED.load(Relaxed) {
                return None;
            }
        }
        Some(self)
    }
}

/// The clock also runs while the process is suspended, and a pause may be a stub that returns at
/// once. So the time is up only when both say so.
fn is_written_in_time() -> bool {
    let (start, mut paused) = (now(), Duration::ZERO);
    while LENGTH.load(Acquire) != 0 {
        if paused > LONGEST_WRITE && now().saturating_sub(start) > LONGEST_WRITE {
            return false;
        }
        paused += pause_after(paused);
    }
    true
}

/// Pauses, briefly at first and for longer the longer the wait has been, and says for how long.
fn pause_after(paused: Duration) -> Duration {
    let length = (paused / 4).clamp(Duration::from_micros(20), Duration::from_millis(10));
    pause(length);
    length
}

extern "C" fn serve(_: *mut c_void) -> *mut c_void {
    loop {
        let mut paused = Duration::ZERO;
        while LENGTH.load(Acquire) == 0 {
            paused += pause_after(paused);
        }
        let bytes = BYTES[..LENGTH.load(Acquire)].iter().map(|byte| byte.load(Relaxed));
        let bytes: arrayvec::ArrayVec<u8, CAPACITY> = bytes.collect();
        HAS_FAILED.store(ReportStream.write_all(&bytes).is_err(), Relaxed);
        LENGTH.store(0, Release);
    }
}
