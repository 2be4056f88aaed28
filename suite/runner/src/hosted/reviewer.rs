//! A process of its own for whatever reads the report of a run with no supervisor.
//!
//! There it can allocate and print, whatever locks a check has left held.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use faultpad_supervisor::{Feed, Follower};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::{fork, or_complain};
use crate::exit::{ABANDONED, NO_STATUS};
use crate::process::out_of_the_way;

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

    /// For [`finish_review`](crate::exit::finish_review).
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

const _: () = assert!(ABANDONED == Feed::ABANDONED);
