//! A process of its own for whatever reads the report as it is written.
//!
//! There it can allocate and print, whatever locks a check has left held, and its memory, which
//! grows with the run, adds nothing to the cost of forking a fresh process for checks.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use super::{CANNOT_RUN, Result, process};

/// The answer of a review that leaves the exit status to the run.
const NO_VERDICT: u8 = u8::MAX;

pub struct Reviewer(File);

impl Reviewer {
    /// Starts `review`, which reads the records to their end and may give an exit status.
    pub fn start(review: impl FnOnce(&UnixStream) -> Result<Option<u8>>) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let serve = || {
            // SAFETY: this copy of the process never drops `ours`. It outlasts Ctrl-C to sum up.
            unsafe {
                libc::close(ours.as_raw_fd());
                libc::signal(libc::SIGINT, libc::SIG_IGN);
            }
            let status = super::or_complain(review(&theirs).map(|it| it.unwrap_or(NO_VERDICT)));
            (&theirs).write_all(&[status]).map_or(CANNOT_RUN, |()| 0)
        };
        // A grandchild, so that a check that waits for all its children does not wait for it.
        let between = process::fork(|| process::fork(serve).map_or(CANNOT_RUN, |_| 0))?;
        // SAFETY: it is our child, and the status is not wanted.
        unsafe { libc::waitpid(between, std::ptr::null_mut(), 0) };
        Ok(Self(process::out_of_the_way(ours)))
    }

    /// The descriptor that leads to it.
    pub fn id(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Where to write the records.
    pub fn input(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// Ends the records, and waits for the review's exit status. It takes no lock and no memory.
    pub fn finish(self) -> Option<u8> {
        // Never dropped, since a check may have closed it.
        let mut socket = std::mem::ManuallyDrop::new(UnixStream::from(OwnedFd::from(self.0)));
        let mut status = [CANNOT_RUN];
        let _ = socket.shutdown(std::net::Shutdown::Write);
        let _ = socket.read_exact(&mut status);
        Some(status[0]).filter(|&status| status != NO_VERDICT)
    }
}
