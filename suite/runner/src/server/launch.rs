//! The life of one launch, from its fork to its exit handlers.

#![allow(unsafe_code)]

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use faultpad_core::plan::Plan;
use faultpad_core::run::Launch;
use faultpad_core::scratch;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::futex::{self, Flags};

use super::output::{self, Output};
use super::{Channel, fail, ring, snapshots};
use crate::CANNOT_RUN;
use crate::process::{ForkMark, Unforked, flush_streams, leave, unblock_signals};
use crate::tools::{self, coverage};

/// Set in a launch that runs only the exit handlers that its own checks registered.
static CHANNEL: AtomicPtr<Channel> = AtomicPtr::new(ptr::null_mut());

/// Marks the place between the exit handlers that the launches inherit and those that they add.
///
/// An inherited handler may remove something that later launches need, such as a temporary folder
/// that `main` made. So only the last launch of a run calls those.
pub fn prepare() {
    extern "C" fn stop_before_inherited_handlers() {
        // SAFETY: the channel is the server's, which a launch never drops.
        if let Some(channel) = unsafe { CHANNEL.load(Relaxed).as_ref() } {
            flush_streams();
            coverage::write();
            if output::pending().is_none() && has_started_no_process() && close_every_descriptor() {
                channel.ring().hand_over(channel.control().assigned.load(Acquire));
                channel.wake_supervisor();
            }
            leave(0);
        }
    }
    // SAFETY: the handler lasts as long as the program.
    unsafe { libc::atexit(stop_before_inherited_handlers) };
}

pub fn run(
    plan: &Plan,
    channel: &Channel,
    server: Pid,
    number: u32,
    mark: ForkMark,
    output: Option<Output>,
    before_exit: fn(),
) -> ! {
    let control = channel.control();
    let _ = process::setpgid(None, None);
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    if process::getppid() != Some(server) {
        leave(CANNOT_RUN);
    }
    // SAFETY: only the server has a use for it. It may be -1, which closes nothing.
    unsafe { libc::close(control.servers_descriptor.load(Relaxed)) };
    channel.protect_control();
    snapshots::start();
    tools::note_process();
    unblock_signals();
    let mut sink = Unforked::new(ring::Writer::new(channel), mark);

    loop {
        match control.assigned.load(Acquire) {
            assigned if assigned >= number => break,
            assigned => _ = futex::wait(&control.assigned, Flags::empty(), assigned, None),
        }
    }
    let mut launch = Launch::default();
    for word in str::from_utf8(control.assignment.get()).unwrap_or_default().lines() {
        if launch.assignment.take(word) != Ok(true) {
            fail("the supervisor is from another version of faultpad");
        }
    }
    if let Ok(folder) = CStr::from_bytes_with_nul(control.scratch.get()) {
        scratch::place_in(folder, launch.assignment.name);
    }
    if let Some(output) = output {
        output.capture(before_exit);
    }
    let is_last = launch.assignment.is_last;
    let summary = plan.run(launch, &mut sink).unwrap_or_else(|error| fail(error));

    // The supervisor ends this process if a lock that a crash left held keeps it from leaving.
    if summary.is_process_trusted {
        before_exit();
    }
    if !(is_last && summary.has_reached_end || coverage::needs_exit_handlers()) {
        CHANNEL.store(ptr::from_ref(channel).cast_mut(), Relaxed);
    }
    // SAFETY: no other thread of ours is left that could call `exit` too.
    unsafe { libc::exit(0) }
}

/// It has no child, and has never waited for one, which might have left children of its own.
fn has_started_no_process() -> bool {
    let mut usage = MaybeUninit::<libc::rusage>::uninit();
    // SAFETY: the usage is read only if the call has filled it.
    let has_never_waited = unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr()) == 0
            && usage.assume_init().ru_minflt == 0
    };
    has_never_waited && process::wait(WaitOptions::NOHANG).is_err()
}

/// Releases the file locks and ports that the next launch may want.
fn close_every_descriptor() -> bool {
    // SAFETY: the process is about to end, and uses none of them again.
    unsafe { libc::syscall(libc::SYS_close_range, 0, libc::c_int::MAX, 0) == 0 }
}
