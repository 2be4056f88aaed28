//! Capturing what checks print.
//!
//! A launch's standard output and standard error are one file in memory, which is emptied after
//! each check. So if the launch dies, its server finds there just what the last check printed.

#![allow(unsafe_code)]

use core::fmt::{self, Write as _};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use faultpad_core::hooks::{self, EachLine};
use faultpad_core::running::Finished;
use rustix::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, FallocateFlags, MemfdFlags, OFlags, Stat};
use spin::Once;

/// Only this much of the end of a check's output is kept.
pub const KEPT_BYTES: usize = 16 << 10;
/// Stands for the part before that.
const CUT: &[u8] = b"[earlier output is left out]\n";
/// AddressSanitizer's report ends with some 35 lines that would hide the rest in a short view.
const SHADOW_DUMP: &[u8] = b"Shadow bytes around the buggy address:";

/// The device and the inode of this launch's file.
static IDENTITY: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
static FLUSH: Once<fn()> = Once::new();

/// One launch's file.
pub struct Output(OwnedFd);

impl Output {
    pub fn new() -> Option<Self> {
        let file = fs::memfd_create(c"faultpad-output", MemfdFlags::CLOEXEC).ok()?;
        fs::fcntl_setfl(&file, OFlags::APPEND).ok().map(|()| Self(file))
    }

    /// Sends this process's output here. `flush` writes out what the program holds back.
    pub fn capture(self, flush: fn()) {
        let Ok(status) = fs::fstat(&self.0) else { return };
        IDENTITY.iter().zip(identity(&status)).for_each(|(slot, it)| slot.store(it, Relaxed));
        for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            // SAFETY: the descriptor stays open.
            unsafe { libc::dup2(self.0.as_raw_fd(), stream) };
        }
        FLUSH.call_once(|| flush);
        hooks::TAKE_OUTPUT.call_once(|| take);
    }

    /// Frees all but the end, so that a check which prints without end does not fill the memory.
    pub fn trim(&self) {
        let size = fs::fstat(&self.0).map_or(0, |status| status.st_size as u64);
        if let Some(old @ 1..) = size.checked_sub(64 * KEPT_BYTES as u64) {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fs::fallocate(&self.0, hole, 0, old);
        }
    }

    pub fn read_end<'b>(&self, buffer: &'b mut [u8; KEPT_BYTES]) -> &'b [u8] {
        read_end(self.0.as_fd(), buffer)
    }
}

fn identity(status: &Stat) -> [u64; 2] {
    [status.st_dev, status.st_ino]
}

/// The launch's file, if it holds anything. A check may have put a file of its own in its place.
pub fn pending() -> Option<BorrowedFd<'static>> {
    let own = IDENTITY.each_ref().map(|it| it.load(Relaxed));
    let (file, status) =
        [libc::STDERR_FILENO, libc::STDOUT_FILENO].into_iter().find_map(|stream| {
            // SAFETY: calls fail harmlessly if a check has closed it.
            let file = unsafe { BorrowedFd::borrow_raw(stream) };
            Some((file, fs::fstat(file).ok().filter(|status| identity(status) == own)?))
        })?;
    (status.st_size > 0).then_some(file)
}

fn read_end<'b>(file: BorrowedFd<'_>, buffer: &'b mut [u8; KEPT_BYTES]) -> &'b [u8] {
    let size = fs::fstat(file).map_or(0, |status| status.st_size as u64);
    let start = size.saturating_sub(KEPT_BYTES as u64);
    let length = rustix::io::pread(file, &mut buffer[..], start).unwrap_or(0);
    if start > 0 {
        buffer[..CUT.len()].copy_from_slice(CUT);
    }
    &buffer[..length]
}

fn take(finished: &Finished, each: Option<&mut EachLine<'_>>) {
    // Flushing takes a lock, which code that was cut short may hold from then on.
    static IS_TRUSTED: AtomicBool = AtomicBool::new(true);
    IS_TRUSTED.fetch_and(finished.is_process_trusted(), Relaxed);
    if let Some(flush) = FLUSH.get().filter(|_| IS_TRUSTED.load(Relaxed)) {
        flush();
    }
    if let Some(file) = pending() {
        if let Some(each) = each {
            hand_over_lines(file, each);
        }
        let _ = fs::ftruncate(file, 0);
    }
}

#[cold]
fn hand_over_lines(file: BorrowedFd<'_>, each: &mut EachLine<'_>) {
    let mut buffer = [0; KEPT_BYTES];
    let lines = read_end(file, &mut buffer).split_inclusive(|&byte| byte == b'\n');
    for line in lines.map(<[u8]>::trim_ascii_end).take_while(|&line| line != SHADOW_DUMP) {
        each(&fmt::from_fn(|out| {
            line.utf8_chunks().try_for_each(|chunk| {
                out.write_str(chunk.valid())?;
                chunk.invalid().first().map_or(Ok(()), |_| out.write_char('\u{FFFD}'))
            })
        }));
    }
}
