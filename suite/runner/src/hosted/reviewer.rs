//! A process of its own for whatever reads the report of a run with no supervisor.
//!
//! There it can allocate and print, whatever locks a check has left held.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use faultpad_supervisor::{Feed, Follower};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::{fork, or_complain};
use crate::CANNOT_RUN;

/// The answer of a follower that leaves the exit status to the run.
const NO_STATUS: u8 = u8::MAX;

pub struct Reviewer(UnixStream);

impl Reviewer {
    pub fn start(follower: Follower<'_>) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let follow = || {
            // SAFETY: this copy of the process never drops `ours`. It outlasts Ctrl-C to sum up.
            unsafe {
                libc::close(ours.as_raw_fd());
                libc::signal(libc::SIGINT, libc::SIG_IGN);
            }
            let status = Feed::to(follower, &mut &theirs).map(|status| status.unwrap_or(NO_STATUS));
            // Nobody waits for the answer if a check has ended the process.
            let _ = (&theirs).write_all(&[or_complain(status.map_err(Into::into))]);
            Ok(0)
        };
        // A grandchild, so that a check that waits for all its children does not wait for it.
        let between = fork(|| Ok(fork(follow).map(|_| 0)?))?;
        let _ = waitpid(Pid::from_raw(between.cast_signed()), WaitOptions::empty());
        Ok(Self(out_of_the_way(ours.into()).into()))
    }

    /// Where to write the records.
    pub fn input(&self) -> io::Result<File> {
        Ok(OwnedFd::from(self.0.try_clone()?).into())
    }

    /// Ends the records, and waits for the follower's exit status. It takes no lock and no memory.
    pub fn finish(&self, was_abandoned: bool) -> Option<u8> {
        if was_abandoned {
            let _ = (&self.0).write_all(&[Feed::ABANDONED]);
        }
        let mut status = [CANNOT_RUN];
        let _ = self.0.shutdown(Shutdown::Write);
        let _ = io::Read::read_exact(&mut &self.0, &mut status);
        Some(status[0]).filter(|&status| status != NO_STATUS)
    }
}

/// Moves a descriptor to a high number, where the limit allows. A check that closes the low ones
/// then misses it, and one that closes all and opens a file does not get records in that file.
pub fn out_of_the_way(file: OwnedFd) -> OwnedFd {
    const FIRST: libc::c_int = 1000;
    fcntl_dupfd_cloexec(file.as_fd(), FIRST).unwrap_or(file)
}
