//! The supervisor's children: forked from a process that has built and resolved the plan.

#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;
use std::time::Duration;

use faultpad_report::read::{Event, Scanner};
use faultpad_supervisor::{Error, Launcher, Resume, Watchdog};
use tempfile::TempDir;

use super::process::{self, Unforked, checked};
use super::ring::{self, Ring};
use super::{CANNOT_RUN, Result};
use faultpad_core::plan::Plan;
use faultpad_core::run::Launch;
use faultpad_core::run::Start;

/// Ends a child's instructions. Without it, the supervisor died before it could give them.
const GO: &str = "go";

pub struct Children<'a> {
    plan: &'a Plan,
    /// The report's descriptors, which a child closes.
    private: Vec<RawFd>,
    /// The signal mask from before SIGCHLD was blocked, which a child gets back.
    mask: libc::sigset_t,
    running: Option<Child>,
    /// Forked while the running child works, once a run has needed a second process.
    spare: Option<Spare>,
    has_launched: bool,
    /// One serves every child in turn, since making it costs a seventh of a launch.
    ring: Ring,
    scanner: Scanner,
    bytes: Vec<u8>,
    scratch: Option<TempDir>,
    watchdog: Watchdog,
}

struct Child {
    pid: libc::pid_t,
    status: Option<ExitStatus>,
}

/// A child that waits to be told where to start.
struct Spare {
    child: Child,
    instructions: PipeWriter,
    /// How many prerequisites had passed when it was forked.
    known: usize,
}

impl<'a> Children<'a> {
    pub fn new(plan: &'a Plan, private: Vec<RawFd>) -> io::Result<Self> {
        plan.prepare_for_children();
        // Most suites never use it, so a run goes on without.
        let scratch = TempDir::with_prefix("faultpad-").ok();
        let watchdog = Watchdog::start(scratch.as_ref().map(TempDir::path))?;
        let (ring, nothing) = (Ring::new()?, File::open("/dev/null")?);
        let mut mask = MaybeUninit::uninit();
        // SAFETY: descriptor 0 stays open, and the second call fills `mask`.
        let mask = unsafe {
            // Outside the terminal's foreground group, reading it would stop a check.
            checked(libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO))?;
            libc::pthread_sigmask(libc::SIG_BLOCK, &child_signal(), mask.as_mut_ptr());
            mask.assume_init()
        };
        Ok(Self {
            plan,
            private,
            mask,
            running: None,
            spare: None,
            has_launched: false,
            ring,
            scanner: Scanner::default(),
            bytes: Vec::new(),
            scratch,
            watchdog,
        })
    }

    fn fork(&self, known: usize) -> io::Result<Spare> {
        let (reader, instructions) = io::pipe()?;
        let supervisor = std::process::id().cast_signed();
        let pid = process::fork(|| {
            // SAFETY: the child ends in this closure, and drops none of the supervisor's values.
            unsafe {
                self.watchdog.disown();
                for &descriptor in self.private.iter().chain([&instructions.as_raw_fd()]) {
                    libc::close(descriptor);
                }
                libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
            }
            let name = |folder: &TempDir| CString::new(folder.path().as_os_str().as_bytes()).ok();
            if let Some(folder) = self.scratch.as_ref().and_then(name) {
                faultpad_core::settings::set_scratch_folder(Box::leak(folder.into_boxed_c_str()));
            }
            super::or_complain(serve(self.plan, &self.ring, reader, supervisor))
        })?;
        Ok(Spare { child: Child { pid, status: None }, instructions, known })
    }
}

/// The child's life.
fn serve(plan: &Plan, ring: &Ring, mut reader: PipeReader, supervisor: libc::pid_t) -> Result<u8> {
    let mut sink = Unforked::new(ring.writer(supervisor))?;
    let mut words = String::new();
    reader.read_to_string(&mut words)?;
    drop(reader);
    let Some(words) = words.strip_suffix(GO) else { return Ok(CANNOT_RUN) };
    let start = take_in(plan, words);
    plan.run(Launch { no_guard: false, start, supervised: true }, &mut sink)?;
    // The supervisor reads the last records while the kernel takes this process apart.
    ring::wake(supervisor);
    // Here, since even freeing `words` could wait for a lock that a crash left held.
    process::leave(0)
}

/// Marks the prerequisites that have passed, and gives the place to start.
fn take_in<'a>(plan: &Plan, words: &'a str) -> Start<'a> {
    let mut start = Start::First;
    for word in words.lines().filter_map(|word| word.split_once('=')) {
        match word {
            ("--from", id) => start = Start::From(id),
            ("--after", id) => start = Start::After(id),
            (_, id) => plan.assume_passed(id),
        }
    }
    start
}

impl Launcher for Children<'_> {
    fn launch(&mut self, resume: &Resume) -> std::result::Result<(), Error> {
        let Spare { child, mut instructions, known } =
            self.spare.take().map_or_else(|| self.fork(0), Ok)?;
        self.watchdog.adopt(child.pid);
        (self.running, self.scanner) = (Some(child), Scanner::default());
        self.ring.clear();
        let words = resume.words(known).map(|word| word + "\n").collect::<String>() + GO;
        // A child that has died cannot be told, and the next poll finds it dead.
        let _ = instructions.write_all(words.as_bytes());
        drop(instructions);
        take_in(self.plan, &words);
        if std::mem::replace(&mut self.has_launched, true) {
            self.spare = self.fork(resume.passed()).ok();
        }
        Ok(())
    }

    fn poll(
        &mut self,
        patience: Duration,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>> {
        let Some(child) = &mut self.running else { return Ok(Some(ExitStatus::default())) };
        if !self.ring.has_batch() {
            let timeout = libc::timespec { tv_sec: 0, tv_nsec: patience.subsec_nanos().into() };
            // SAFETY: the pointers are valid or null.
            unsafe { libc::sigtimedwait(&child_signal(), ptr::null_mut(), &timeout) };
        }
        // Before the ring is read, so that a dead child's last records are not missed.
        child.reap(libc::WNOHANG)?;
        self.ring.take(&mut self.bytes);
        let Ok(()) = self.scanner.feed(&self.bytes, |event| {
            each(event);
            Ok::<_, Infallible>(())
        });
        Ok(child.status)
    }

    fn stop(&mut self) {
        if let Some(child) = self.running.take() {
            self.watchdog.end(child.pid.cast_unsigned());
        }
    }
}

impl Drop for Children<'_> {
    fn drop(&mut self) {
        self.stop();
        // SAFETY: the pointers are valid or null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut()) };
    }
}

impl Child {
    fn reap(&mut self, options: libc::c_int) -> io::Result<()> {
        let mut status = 0;
        // SAFETY: this writes only `status`.
        if checked(unsafe { libc::waitpid(self.pid, &mut status, options) })? == self.pid {
            self.status = Some(ExitStatus::from_raw(status));
        }
        Ok(())
    }
}

/// Waits until it is gone, so that no file lock or port of its is in the next one's way.
impl Drop for Child {
    fn drop(&mut self) {
        if self.status.is_none() {
            // SAFETY: it has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.pid, libc::SIGKILL) };
            let _ = self.reap(0);
        }
    }
}

fn child_signal() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call fills the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        set.assume_init()
    }
}
