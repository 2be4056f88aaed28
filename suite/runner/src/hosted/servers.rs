//! The supervisor's side of the fork servers.

#![allow(unsafe_code)]

use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use faultpad_report::read::{Event, Scanner};
use faultpad_report::resume::Assignment;
use faultpad_supervisor::{Error, Launcher, Remains, Route, ScratchFolder};
use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, WaitOptions, getpid, kill_process, waitpid};
use rustix::thread::futex::{self, Flags};

use crate::process::SignalSet;
use crate::server::channel::Control;
use crate::server::{Channel, NUDGE, ring};

/// Starts a child of this process that maps this file as a [`Channel`] and calls
/// [`serve`](crate::server::serve), and gives its process id.
///
/// The descriptor stays open across `exec`. The child closes it once it has mapped the file.
pub type StartServer<'a> = dyn FnMut(OwnedFd) -> io::Result<u32> + 'a;

pub struct Servers {
    jobs: Vec<Job>,
    /// Servers and launches send SIGCHLD when they have news.
    news: SignalSet,
    /// The signal mask from before SIGCHLD was blocked.
    mask: SignalSet,
    bytes: Vec<u8>,
    // After the jobs, which must be gone before their folder is removed.
    _scratch: Option<ScratchFolder>,
}

struct Job {
    /// `None` once it has been reaped.
    server: Option<Pid>,
    channel: Channel,
    launches: u32,
    /// The ends of the running launch's stream.
    running: Option<(ring::Reader, Scanner)>,
}

impl Servers {
    pub fn start(
        count: usize,
        captures_output: bool,
        start: &mut StartServer<'_>,
    ) -> io::Result<Self> {
        // SAFETY: the default action runs none of our code. Inherited as ignored, the signal would
        // have the kernel discard every exit status.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // Most suites never use it, so a run goes on without.
        let scratch = ScratchFolder::new().ok();
        let in_use = scratch.as_ref().map(ScratchFolder::in_use);
        in_use.map(|descriptor| fcntl_setfd(descriptor, FdFlags::empty())).transpose()?;
        let folder = scratch.as_ref().map(|it| [it.path().as_os_str().as_bytes(), b"\0"].concat());
        let start_job = |_| {
            let file = memfd_create(c"faultpad-records", MemfdFlags::empty())?;
            ftruncate(&file, Channel::BYTES as u64)?;
            let channel = Channel::map(file.as_fd())?;
            let control = channel.control();
            control.supervisor.store(getpid().as_raw_pid(), Relaxed);
            control.captures_output.store(captures_output, Relaxed);
            control.servers_descriptor.store(in_use.map_or(-1, |it| it.as_raw_fd()), Relaxed);
            // SAFETY: no other process has the memory yet.
            unsafe { control.scratch.set(folder.as_deref().unwrap_or_default()) }?;
            channel.keep_from_forks();
            let server = Pid::from_raw(start(file)?.cast_signed());
            Ok(Job { server, channel, launches: 0, running: None })
        };
        let jobs = (0..count).map(start_job).collect::<io::Result<_>>()?;
        let news = SignalSet::of(&[libc::SIGCHLD]);
        Ok(Self {
            jobs,
            news,
            mask: news.apply(libc::SIG_BLOCK),
            bytes: Vec::new(),
            _scratch: scratch,
        })
    }
}

impl Launcher for Servers {
    fn route(&self) -> Route {
        Route::Direct
    }

    fn launch(&mut self, job: usize, assignment: &Assignment<'_>) -> Result<(), Error> {
        let job = &mut self.jobs[job];
        let control = job.channel.control();
        job.running = Some((ring::Reader::new(job.channel.ring()), Scanner::default()));
        // SAFETY: the previous launch is gone, and the next reads the text only after `assigned`.
        unsafe { control.assignment.set(assignment.to_string().as_bytes()) }
            .map_err(io::Error::from)?;
        job.launches += 1;
        control.assigned.store(job.launches, Release);
        let _ = futex::wake(&control.assigned, Flags::empty(), i32::MAX as u32);
        Ok(())
    }

    fn wait(&mut self, patience: Duration) {
        let has_news = |job: &Job| {
            job.running
                .as_ref()
                .is_some_and(|(reader, _)| job.has_ended() || reader.has_batch(job.channel.ring()))
        };
        if !self.jobs.iter().any(has_news) {
            self.news.wait(patience);
        }
    }

    fn read(
        &mut self,
        job: usize,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>> {
        let job = &mut self.jobs[job];
        // Before the ring is read, so that a dead launch's last records are not missed.
        let status = job.status();
        let Some((reader, scanner)) = &mut job.running else {
            return Ok(Some(ExitStatus::default()));
        };
        reader.take(job.channel.ring(), &mut self.bytes);
        let Ok(()) = scanner.feed(&self.bytes, |event| {
            each(event);
            Ok::<_, Infallible>(())
        });
        if status.is_none() && self.bytes.is_empty() {
            job.check_server()?;
        }
        Ok(status)
    }

    fn sample(&mut self, job: usize) {
        /// A launch that has blocked the signal never answers.
        const PATIENCE: Duration = Duration::from_secs(1);
        let (job, start) = (&self.jobs[job], Instant::now());
        job.channel.control().sampled.store(job.launches, Release);
        job.server.map(|server| kill_process(server, NUDGE));
        while !job.has_ended() && start.elapsed() < PATIENCE {
            self.news.wait(Duration::from_millis(10));
        }
    }

    fn remains(&mut self, job: usize) -> Remains {
        let Job { channel, launches, .. } = &self.jobs[job];
        let control = channel.control();
        // A launch that handed over left nothing, and the text is then an earlier launch's.
        let output =
            if control.ended.load(Acquire) == *launches { control.output.get() } else { &[] };
        Remains {
            snapshot: channel.ring().last_snapshot.words().collect(),
            output: String::from_utf8_lossy(output).into_owned(),
        }
    }

    /// Waits until it is gone, so that no file lock or port of its is in the next one's way.
    fn stop(&mut self, job: usize, _: &mut dyn FnMut(Event<'_>)) {
        let job = &mut self.jobs[job];
        if job.running.take().is_some() && !job.has_ended() {
            job.tell_server(job.launches);
            while !job.has_ended() && job.check_server().is_ok() {
                self.news.wait(Duration::from_millis(10));
            }
        }
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        // All at once, so that they wind up side by side.
        self.jobs.iter().for_each(|job| job.tell_server(Control::QUIT));
        self.jobs.clear();
        self.mask.apply(libc::SIG_SETMASK);
    }
}

impl Job {
    fn has_ended(&self) -> bool {
        self.status().is_some()
    }

    /// The latest launch's exit status, once it has ended.
    fn status(&self) -> Option<ExitStatus> {
        let control = self.channel.control();
        if control.ended.load(Acquire) >= self.launches {
            return Some(ExitStatus::from_raw(control.status.load(Relaxed)));
        }
        self.channel.ring().has_handed_over(self.launches).then(ExitStatus::default)
    }

    fn tell_server(&self, stopped: u32) {
        self.channel.control().stopped.store(stopped, Release);
        self.server.map(|server| kill_process(server, NUDGE));
    }

    fn check_server(&mut self) -> io::Result<()> {
        let Some(server) = self.server else {
            return Err(io::Error::other("the fork server has ended"));
        };
        let Some((_, status)) = waitpid(Some(server), WaitOptions::NOHANG)? else { return Ok(()) };
        self.server = None;
        Err(io::Error::other(format!(
            "the fork server ended with {}",
            ExitStatus::from_raw(status.as_raw())
        )))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.tell_server(Control::QUIT);
        self.server.map(|server| waitpid(Some(server), WaitOptions::empty()));
    }
}
