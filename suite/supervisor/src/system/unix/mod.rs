//! Linux and macOS.

#![allow(unsafe_code)]

mod signals;
#[cfg(feature = "emulator")]
mod tree;

use std::fs::{self, DirBuilder, File};
use std::io::{self, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setpgid, waitpid};

pub use signals::{DeferredInterrupts, fatal_signal, is_interrupted, obey_interrupt};
#[cfg(feature = "emulator")]
pub use tree::{ProcessTree, log_stream};

/// A small process that removes a folder once a pipe has closed.
pub struct Janitor {
    pipe: PipeWriter,
    process: Pid,
}

impl Janitor {
    pub fn start(folder: &Path) -> io::Result<Self> {
        let (mut closing, pipe) = io::pipe()?;
        // Inherited as ignored, it would have the kernel discard every exit status.
        signals::restore(libc::SIGCHLD);
        // SAFETY: the child reads and removes files, for which libc keeps its allocator usable.
        let process = unsafe { libc::fork() };
        if process == 0 {
            drop(pipe);
            signals::ignore_interrupts();
            let _ = closing.read_to_end(&mut Vec::new());
            let _ = fs::remove_dir_all(folder);
            // SAFETY: this has no precondition.
            unsafe { libc::_exit(0) }
        }
        let process = Pid::from_raw(process.max(0)).ok_or_else(io::Error::last_os_error)?;
        // In a group of its own, it survives a signal to this process's whole group.
        let _ = setpgid(Some(process), Some(process));
        Ok(Self { pipe, process })
    }

    pub fn in_use(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = kill_process(self.process, Signal::KILL);
        let _ = waitpid(Some(self.process), WaitOptions::empty());
    }
}

pub fn private(folder: &mut DirBuilder) -> &mut DirBuilder {
    folder.mode(0o700)
}

/// What tells a regular file from any other. `None` stands for standard input.
pub fn file_identity(path: Option<&Path>) -> Option<impl PartialEq + use<>> {
    let metadata = match path {
        Some(path) => fs::metadata(path),
        None => {
            io::stdin().as_fd().try_clone_to_owned().and_then(|input| File::from(input).metadata())
        }
    };
    metadata.ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

pub fn into_file(stream: impl Into<OwnedFd>) -> File {
    stream.into().into()
}
