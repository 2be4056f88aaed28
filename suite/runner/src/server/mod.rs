//! A fork server: a process that has prepared a plan, and forks one process for each launch.
//!
//! It runs no check itself, so each launch starts from the same clean state. It also adopts what
//! a launch leaves running, and ends that before it reports the launch's end.

#![allow(unsafe_code)]

pub(crate) mod channel;
mod launch;
mod output;
pub(crate) mod ring;
mod snapshots;

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use faultpad_core::plan::Plan;
use faultpad_supervisor::descendants;
use rustix::fd::AsRawFd;
use rustix::fs::{Mode, OFlags, open};
use rustix::process::{self, Pid, Signal, WaitOptions};

use crate::CANNOT_RUN;
use crate::process::{ForkMark, SignalSet, complain, divert_prints, flush_streams, fork, leave};
pub use channel::Channel;
use channel::Control;
use output::Output;

/// Has a server look at its channel, and see whether its supervisor is still there.
pub(crate) const NUDGE: Signal = Signal::USR1;

/// Serves the supervisor at the other end of `channel` until it is done or gone, and ends the process.
///
/// `before_exit` runs in each launch that ends with nothing damaged, before the exit handlers.
///
/// # Safety
///
/// This process is a child of that supervisor, and has no other thread.
pub unsafe fn serve(plan: &Plan, channel: &Channel, before_exit: fn()) -> ! {
    let events = SignalSet::of(&[libc::SIGCHLD, NUDGE.as_raw()]);
    // It has to outlive a supervisor that these signals end, to clean up after it.
    SignalSet::of(&[libc::SIGCHLD, NUDGE.as_raw(), libc::SIGINT, libc::SIGTERM, libc::SIGHUP])
        .apply(libc::SIG_BLOCK);
    let _ = process::setpgid(None, None);
    let _ = process::set_parent_process_death_signal(Some(NUDGE));
    descendants::adopt_orphans();
    // Outside the terminal's foreground group, reading it would stop a check.
    if let Ok(nothing) = open(c"/dev/null", OFlags::RDONLY, Mode::empty()) {
        // SAFETY: descriptor 0 stays open.
        unsafe { libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO) };
    }
    divert_prints();
    // Or each launch would write its copy of what the streams hold.
    flush_streams();
    plan.prepare_for_children();
    snapshots::prepare(channel);
    crate::tools::install();
    launch::prepare();
    let mark = ForkMark::new().unwrap_or_else(|error| fail(error));

    let mut server = Server {
        plan,
        channel,
        before_exit,
        mark: Some(mark),
        events,
        spare: None,
        spares_status: None,
        outputs: [None, None],
    };
    for number in 1.. {
        server.run_launch(number);
    }
    unreachable!("the supervisor ends the server")
}

fn fail(error: impl core::fmt::Display) -> ! {
    complain(format_args!("cannot start a process for the checks: {error}"));
    leave(CANNOT_RUN)
}

struct Server<'a> {
    plan: &'a Plan,
    channel: &'a Channel,
    before_exit: fn(),
    /// Each launch takes its own copy.
    mark: Option<ForkMark>,
    events: SignalSet,
    /// The next launch, which is forked while the present one works and waits for its assignment.
    spare: Option<Pid>,
    /// How it ended, if the present one handed over and it was the quicker to go.
    spares_status: Option<i32>,
    /// What the two launches print, each at its number modulo 2.
    outputs: [Option<Output>; 2],
}

impl Server<'_> {
    fn run_launch(&mut self, number: u32) {
        let running = self.spare.take().map_or_else(|| self.fork(number), Ok);
        let running = running.unwrap_or_else(|error| fail(error));
        let early_status = self.spares_status.take();
        self.spare = self.fork(number + 1).ok();
        let control = self.channel.control();
        let status = early_status.unwrap_or_else(|| self.wait_for(running, number));
        if self.channel.ring().has_handed_over(number) {
            return;
        }
        descendants::end_all(running, self.spare);
        if let Some(output) = &self.outputs[number as usize % 2] {
            // SAFETY: the supervisor copies the text between the end of one launch and the next.
            let _ = unsafe { control.output.set(output.read_end(&mut [0; _])) };
        }
        control.status.store(status, Relaxed);
        control.ended.store(number, Release);
        self.channel.wake_supervisor();
    }

    fn fork(&mut self, number: u32) -> Result<Pid, rustix::io::Errno> {
        let server = process::getpid();
        let is_captured = self.channel.control().captures_output.load(Relaxed);
        self.outputs[number as usize % 2] = is_captured.then(Output::new).flatten();
        // SAFETY: this process has one thread, and the copy ends in `launch::run`.
        let Some(child) = (unsafe { fork() })? else {
            let mark = self.mark.take().expect("only a launch takes it");
            let output = self.outputs[number as usize % 2].take();
            self.outputs = [None, None];
            launch::run(self.plan, self.channel, server, number, mark, output, self.before_exit)
        };
        Ok(child)
    }

    /// Reaps children until `running` is among them, and gives its status.
    fn wait_for(&mut self, running: Pid, number: u32) -> i32 {
        let control = self.channel.control();
        let mut is_sampled = false;
        loop {
            while let Ok(Some((child, status))) = process::wait(WaitOptions::NOHANG) {
                if child == running {
                    return status.as_raw();
                }
                if Some(child) == self.spare {
                    self.spares_status = Some(status.as_raw());
                }
            }
            let stopped = control.stopped.load(Acquire);
            let is_orphan = Pid::as_raw(process::getppid()) != control.supervisor.load(Relaxed);
            if stopped == Control::QUIT || is_orphan {
                // They die side by side, and are then reaped with whatever they started.
                let spare = self.spare.filter(|_| self.spares_status.is_none());
                [Some(running), spare].into_iter().flatten().for_each(kill);
                descendants::end_all(running, None);
                leave(0);
            }
            if stopped == number {
                kill(running);
            }
            if control.sampled.load(Acquire) == number && !core::mem::replace(&mut is_sampled, true)
            {
                snapshots::request(running);
            }
            self.outputs[number as usize % 2].as_ref().map(Output::trim);
            self.events.wait(Duration::from_millis(100));
        }
    }
}

/// `child` has not been reaped, so the id is still its own.
fn kill(child: Pid) {
    let _ = process::kill_process(child, Signal::KILL);
}
