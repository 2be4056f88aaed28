//! Forking, leaving, and keeping checks away from the report's descriptors.

#![allow(unsafe_code)]

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use faultpad_report::{Sink, SinkError};

use super::CANNOT_RUN;
use faultpad_core::Mapping;

/// The result of a system call that gives -1 for an error.
pub fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Runs `child` in a copy of this process, which exits with its result. Here it is only dropped.
pub fn fork(child: impl FnOnce() -> u8) -> io::Result<libc::pid_t> {
    // SAFETY: libc keeps its allocator usable in the child, which never returns to our callers.
    match checked(unsafe { libc::fork() })? {
        0 => leave(catch_unwind(AssertUnwindSafe(child)).unwrap_or(CANNOT_RUN)),
        pid => Ok(pid),
    }
}

/// Ends the process with no exit handler, since one could wait for a lock that a check left held.
pub fn leave(status: u8) -> ! {
    // SAFETY: this has no precondition.
    unsafe { libc::_exit(status.into()) }
}

/// Prints an error, taking no lock and allocating nothing.
pub fn complain(message: impl Display) {
    let mut line = heapless::String::<16384>::new();
    let _ = writeln!(line, "faultpad: {message}");
    // SAFETY: the pointer and the length describe `line`. If this fails, nowhere is left to say so.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Sends what checks print to standard error, unbuffered so that a death loses none of it.
pub fn divert_prints() -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: descriptor 1 stays open, and `stdout` is libc's own stream.
    unsafe {
        checked(libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO))?;
        libc::setvbuf(stdout, ptr::null_mut(), libc::_IONBF, 0);
    }
    Ok(())
}

/// Moves a descriptor to a high number, where the limit allows. A check that closes the low ones
/// then misses it, and one that closes all and opens a file does not get records in that file.
pub fn out_of_the_way(file: impl Into<OwnedFd>) -> File {
    const FIRST: libc::c_int = 1000;
    let file = file.into();
    // SAFETY: the copy is a new descriptor, which nothing else owns.
    unsafe {
        let copy = checked(libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, FIRST));
        copy.map_or(file, |copy| OwnedFd::from_raw_fd(copy)).into()
    }
}

/// A sink that ends any copy of the process that writes to it. A check may fork and return in both
/// processes, and a `try` goes out before the next check runs.
pub struct Unforked<S> {
    sink: S,
    process: u32,
    /// Its first byte is 1 here and 0 in a copy, which saves asking for the process id each time.
    mark: Mapping,
}

impl<S> Unforked<S> {
    pub fn new(sink: S) -> io::Result<Self> {
        let mark = Mapping::new(1).map_err(io::Error::other)?;
        // SAFETY: the page is ours.
        unsafe {
            let wiped = libc::madvise(mark.start().as_ptr().cast(), 1, libc::MADV_WIPEONFORK) == 0;
            mark.start().write(wiped.into());
        }
        Ok(Self { sink, process: std::process::id(), mark })
    }
}

impl<S: Sink> Sink for Unforked<S> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        // SAFETY: the page is mapped for as long as `self` lives.
        if unsafe { self.mark.start().read_volatile() } == 0 && std::process::id() != self.process {
            leave(0);
        }
        self.sink.write(bytes)
    }
}
