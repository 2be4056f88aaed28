//! Process groups, and a process that ends the running one if the supervisor dies.

#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use libc::{c_int, pid_t};

use super::signals;

/// Ends a child's whole process group, also when this process is killed outright.
///
/// It is a small process that is told each group through a pipe, and acts when the pipe closes.
/// While it lives, Ctrl-C and SIGTERM end the run in order: see [`obey_interrupt`](crate::obey_interrupt).
pub struct Watchdog {
    pipe: PipeWriter,
    process: pid_t,
    deferred: Vec<c_int>,
}

impl Watchdog {
    /// Starts it. If this process dies, it also removes the folder `scratch`.
    pub fn start(scratch: Option<&Path>) -> io::Result<Self> {
        let (groups, pipe) = io::pipe()?;
        // SAFETY: the child reads, signals and removes files, for which libc keeps its allocator
        // usable, and never returns.
        let process = unsafe {
            // Inherited as ignored, it would have the kernel discard every exit status.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {
                    drop(pipe);
                    for signal in signals::INTERRUPTS {
                        libc::signal(signal, libc::SIG_IGN);
                    }
                    end_group(last_group(groups));
                    scratch.inspect(|folder| _ = std::fs::remove_dir_all(folder));
                    libc::_exit(0)
                }
                process => process,
            }
        };
        // SAFETY: it is our child. Apart, it survives a signal to this process's whole group.
        unsafe { libc::setpgid(process, process) };
        Ok(Self { pipe, process, deferred: signals::defer_interrupts() })
    }

    /// In a forked child: lets go of the watchdog, and of the supervisor's signal handlers.
    ///
    /// # Safety
    ///
    /// The child never uses or drops `self` afterwards.
    pub unsafe fn disown(&self) {
        signals::restore(&self.deferred);
        // SAFETY: the caller's promise.
        unsafe { libc::close(self.pipe.as_raw_fd()) };
    }

    /// Gives a forked child a process group of its own, and watches that. The child waits until
    /// this has returned.
    pub fn adopt(&self, child: pid_t) {
        // SAFETY: this has no precondition.
        unsafe { libc::setpgid(child, child) };
        self.tell(child);
    }

    pub(crate) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let pipe = self.pipe.as_raw_fd();
        // The child speaks for itself, so that there is no moment at which it runs unwatched.
        let enrol = move || {
            let group = std::process::id().to_ne_bytes();
            // SAFETY: the pointer and the length describe `group`.
            unsafe { libc::write(pipe, group.as_ptr().cast(), group.len()) };
            Ok(())
        };
        // SAFETY: `enrol` makes two system calls and nothing else.
        unsafe { command.process_group(0).pre_exec(enrol) }.spawn().inspect_err(|_| self.tell(0))
    }

    /// Kills a child and its group. The caller still reaps the child, unless it has already.
    pub fn end(&self, child: u32) {
        end_group(child.cast_signed());
        self.tell(0);
    }

    fn tell(&self, group: pid_t) {
        // If someone has killed the watchdog, the run is still worth finishing.
        let _ = (&self.pipe).write_all(&group.to_ne_bytes());
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        signals::restore(&self.deferred);
        // SAFETY: it is our child, and its status is not wanted.
        unsafe {
            libc::kill(self.process, libc::SIGKILL);
            libc::waitpid(self.process, std::ptr::null_mut(), 0);
        }
    }
}

/// Waits until the pipe closes, and gives the last group that came through it.
fn last_group(mut pipe: PipeReader) -> pid_t {
    let (mut groups, mut last) = ([0; 16 << 10], 0);
    // Each write is whole, so each read is a number of whole ids.
    while let Ok(length @ 1..) = pipe.read(&mut groups) {
        last = groups[..length].last_chunk().copied().map_or(last, pid_t::from_ne_bytes);
        // Only the pipe's closing cuts this short, so a burst of launches wakes nobody.
        let mut closing = libc::pollfd { fd: pipe.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: the pointer and the count describe `closing`.
        unsafe { libc::poll(&mut closing, 1, 50) };
    }
    last
}

fn end_group(group: pid_t) {
    if group > 1 {
        // SAFETY: this has no precondition.
        unsafe { libc::kill(-group, libc::SIGKILL) };
    }
}
