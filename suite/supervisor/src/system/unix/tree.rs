//! Running a command so that all that it starts can be ended, and reading its log without delay.
//!
//! The command's parent is a *keeper*: a fork of this process that adopts the command's orphans.
//! It sends the command's exit status through a socket, and ends everything when that closes.

use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::c_int;
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::process::{Pid, WaitOptions, setpgid, wait};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

use super::{into_file, signals};
use crate::{ScratchFolder, descendants};

/// The keeper's only descriptors.
const SOCKET: RawFd = 0;
const FOLDER_IN_USE: RawFd = 1;

/// In a keeper, the command's process.
static COMMAND: AtomicI32 = AtomicI32::new(0);

/// A running command. Dropping this ends it and all its descendants.
pub struct ProcessTree {
    keeper: Child,
    socket: UnixStream,
}

impl ProcessTree {
    /// Starts the command. The function that comes with it waits for the command's exit status.
    pub fn spawn(
        mut command: Command,
        scratch: &ScratchFolder,
    ) -> io::Result<(Self, impl FnOnce() -> ExitStatus + Send + use<>)> {
        let (socket, keepers_end) = UnixStream::pair()?;
        let kept = [keepers_end.as_raw_fd(), scratch.in_use().as_raw_fd()];
        let mut statuses = socket.try_clone()?;
        // SAFETY: `split` only makes system calls, as code between `fork` and `exec` must.
        let keeper = unsafe { command.process_group(0).pre_exec(move || split(kept)) }.spawn()?;
        let exit_status = move || {
            let mut status = [0; size_of::<c_int>()];
            // Only a keeper that was killed sends none.
            let status = statuses.read_exact(&mut status).map(|()| c_int::from_ne_bytes(status));
            ExitStatus::from_raw(status.unwrap_or(libc::SIGKILL))
        };
        Ok((Self { keeper, socket }, exit_status))
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.keeper.wait();
    }
}

/// Forks once more. The new process returns, to run the command, and this one becomes its keeper.
fn split(kept: [RawFd; 2]) -> io::Result<()> {
    descendants::adopt_orphans();
    block_signals(true);
    // SAFETY: this process has one thread, and both copies go on with system calls alone.
    let process = unsafe { libc::fork() };
    if process == 0 {
        // The emulator also starts with no signal blocked, whatever this process inherited.
        block_signals(false);
        return Ok(setpgid(None, None)?);
    }
    let command = Pid::from_raw(process.max(0)).ok_or_else(io::Error::last_os_error)?;
    COMMAND.store(process, Relaxed);
    let _ = setpgid(Some(command), Some(command));
    signals::ignore_interrupts();
    // SAFETY: the keeper never returns to the code that owns the descriptors that it replaces and
    // closes, the buffer is one byte long, and `reap` does only what a handler may.
    unsafe {
        libc::dup2(kept[0], SOCKET);
        libc::dup2(kept[1], FOLDER_IN_USE);
        close_from(FOLDER_IN_USE + 1);
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::signal(libc::SIGCHLD, reap as *const () as usize);
        block_signals(false);
        let socket = std::os::fd::BorrowedFd::borrow_raw(SOCKET);
        while rustix::io::read(socket, &mut [0]) == Err(Errno::INTR) {}
    }
    finish()
}

extern "C" fn reap(_: c_int) {
    let command = COMMAND.load(Relaxed);
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(None) => return,
            Ok(Some((process, status))) if process.as_raw_pid() == command => {
                let status = status.as_raw().to_ne_bytes();
                // SAFETY: the pointer and the length describe `status`.
                unsafe { libc::write(SOCKET, status.as_ptr().cast(), status.len()) };
            }
            Ok(Some(_)) => {}
            // No child is left. If the command could not be run, `spawn` is waiting for this exit.
            Err(_) => finish(),
        }
    }
}

fn finish() -> ! {
    block_signals(true);
    Pid::from_raw(COMMAND.load(Relaxed)).inspect(|&command| descendants::end_all(command, None));
    // SAFETY: this has no precondition.
    unsafe { libc::_exit(0) }
}

fn block_signals(all: bool) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read.
    unsafe {
        if all {
            libc::sigfillset(set.as_mut_ptr())
        } else {
            libc::sigemptyset(set.as_mut_ptr())
        };
        libc::sigprocmask(libc::SIG_SETMASK, set.as_ptr(), std::ptr::null_mut());
    }
}

/// # Safety
///
/// Nothing uses the descriptors from `first` on again.
unsafe fn close_from(first: RawFd) {
    // SAFETY: these calls take only numbers, and the descriptors have no further use.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) == 0 {
            return;
        }
        (first..libc::getdtablesize().min(1 << 16))
            .for_each(|descriptor| _ = libc::close(descriptor));
    }
}

/// The reading and the writing end of a stream for a command's output. It is a pseudo-terminal
/// where one is to be had, since C's stdio then writes each line at once instead of in blocks.
pub fn log_stream() -> io::Result<(File, File)> {
    let terminal = || -> rustix::io::Result<_> {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        pty::grantpt(&ours)?;
        pty::unlockpt(&ours)?;
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, [])?, flags, Mode::empty())?;
        let mut modes = termios::tcgetattr(&theirs)?;
        modes.make_raw();
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        Ok((ours.into(), theirs.into()))
    };
    terminal().or_else(|_| io::pipe().map(|(ours, theirs)| (into_file(ours), into_file(theirs))))
}
