//! Forking, leaving, and preparing a process for checks.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::fmt::{Display, Write as _};
use core::ptr;

use faultpad_core::Mapping;
use faultpad_core::hal::PlatformError;
use faultpad_report::{Sink, SinkError};
use rustix::fd::{BorrowedFd, OwnedFd};
use rustix::io::Errno;
use rustix::mm::{Advice, madvise};
use rustix::process::{Pid, getpid};

/// Makes a copy of this process, and gives the copy's id. The copy gets `None`.
///
/// # Safety
///
/// The copy has only the calling thread, and ends without returning to code that expects others.
pub unsafe fn fork() -> Result<Option<Pid>, Errno> {
    // SAFETY: libc keeps its allocator and its streams usable in the copy.
    match unsafe { libc::fork() } {
        -1 => Err(Errno::from_raw_os_error(faultpad_core::platform::errno())),
        process => Ok(Pid::from_raw(process)),
    }
}

/// Ends the process at once, with no exit handler.
pub fn leave(status: u8) -> ! {
    loop {
        // SAFETY: the call takes only a number.
        unsafe { libc::syscall(libc::SYS_exit_group, c_int::from(status)) };
    }
}

/// Writes out what C's streams hold.
pub fn flush_streams() {
    // SAFETY: null stands for every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Prints an error, taking no lock and allocating nothing.
pub fn complain(message: impl Display) {
    let mut line = arrayvec::ArrayString::<16384>::new();
    let _ = writeln!(line, "faultpad: {message}");
    // SAFETY: it is borrowed for one call, which fails harmlessly if a check has closed it.
    let _ =
        rustix::io::write(unsafe { BorrowedFd::borrow_raw(libc::STDERR_FILENO) }, line.as_bytes());
}

/// Sends what checks print to standard error, unbuffered so that a death loses none of it.
pub fn divert_prints() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: descriptor 1 stays open, and `stdout` is libc's own stream.
    unsafe {
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::setvbuf(stdout, ptr::null_mut(), libc::_IONBF, 0);
    }
}

/// Moves a descriptor to a high number, where the limit allows. A check that closes the low ones
/// then misses it, and one that closes all and opens a file does not get records in that file.
pub fn out_of_the_way(file: OwnedFd) -> OwnedFd {
    const FIRST: c_int = 1000;
    rustix::io::fcntl_dupfd_cloexec(&file, FIRST).unwrap_or(file)
}

/// A set of signals, in the kernel's form. The C library's functions for it may be under test.
#[derive(Clone, Copy)]
pub struct SignalSet(u64);

impl SignalSet {
    pub fn of(signals: &[c_int]) -> Self {
        Self(signals.iter().fold(0, |set, signal| set | 1 << (signal - 1)))
    }

    /// Changes the calling thread's blocked signals as `SIG_BLOCK` or `SIG_SETMASK` says, and
    /// gives the earlier ones.
    pub fn apply(&self, how: c_int) -> Self {
        let mut before = *self;
        // SAFETY: both pointers are to whole sets.
        unsafe {
            libc::syscall(libc::SYS_rt_sigprocmask, how, &self.0, &mut before.0, size_of::<Self>())
        };
        before
    }

    /// Waits until one of these signals, which are blocked, is pending, and takes it.
    pub fn wait(&self, patience: core::time::Duration) {
        let timeout = libc::timespec {
            tv_sec: patience.as_secs() as _,
            tv_nsec: patience.subsec_nanos().into(),
        };
        // SAFETY: the pointers are valid or null.
        unsafe {
            libc::syscall(libc::SYS_rt_sigtimedwait, &self.0, 0_usize, &timeout, size_of::<Self>())
        };
    }
}

/// Checks start with no signal blocked, whatever the run inherited. A fault whose signal is
/// blocked would end the process with no handler called.
pub fn unblock_signals() {
    SignalSet::of(&[]).apply(libc::SIG_SETMASK);
}

/// A sink that ends any copy of the process that writes to it. A check may fork and return in both
/// processes, and a `try` goes out before the next check runs.
pub struct Unforked<S> {
    pub sink: S,
    process: Pid,
    /// Its first byte is 1 here and 0 in a copy, which saves asking for the process id each time.
    mark: ForkMark,
}

/// A page that a fork clears.
pub struct ForkMark {
    page: Mapping,
    is_cleared_by_fork: bool,
}

impl ForkMark {
    pub fn new() -> Result<Self, PlatformError> {
        let page = Mapping::new(1)?;
        // SAFETY: the page is ours, and the advice changes nothing in this process.
        let advised = unsafe { madvise(page.start().as_ptr().cast(), 1, Advice::LinuxWipeOnFork) };
        Ok(Self { page, is_cleared_by_fork: advised.is_ok() })
    }
}

impl<S> Unforked<S> {
    pub fn new(sink: S, mark: ForkMark) -> Self {
        // SAFETY: the page is ours, and writable.
        unsafe { mark.page.start().write(mark.is_cleared_by_fork.into()) };
        Self { sink, process: getpid(), mark }
    }
}

impl<S: Sink> Sink for Unforked<S> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        // SAFETY: the page is mapped for as long as `self` lives.
        if unsafe { self.mark.page.start().read_volatile() } == 0 && getpid() != self.process {
            leave(0);
        }
        self.sink.write(bytes)
    }
}
