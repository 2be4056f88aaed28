//! Taking snapshots in a launch: of faults that it survives, of one that ends it, and of a hang.

#![allow(unsafe_code)]

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize};
use core::time::Duration;

use faultpad_core::faultpad::{self, Event, Fate};
use faultpad_core::snapshot::{self, Process, Snapshot};
use faultpad_core::{hooks, platform};
use rustix::fs::{Mode, OFlags, RawDir, open};
use rustix::process::{Pid, getpid};

use super::Channel;
use crate::CANNOT_RUN;
use crate::process::leave;
use crate::tools::coverage;

/// Asks a thread for a snapshot. Linux never raises this signal, so programs have no use for it.
const SAMPLE: c_int = libc::SIGSTKFLT;

/// The snapshot that the supervisor reads once the launch is gone.
static LAST: AtomicPtr<Snapshot> = AtomicPtr::new(ptr::null_mut());
/// The launch, as opposed to a process that one of its checks has forked.
static LAUNCH: AtomicI32 = AtomicI32::new(0);
/// The position of the check whose blocked worker is wanted, while the launch is asking.
static WANTED_CHECK: AtomicUsize = AtomicUsize::new(NO_CHECK);
const NO_CHECK: usize = usize::MAX;

/// Prepares a server, whose launches inherit all this.
pub fn prepare(channel: &Channel) {
    LAST.store(ptr::from_ref(&channel.ring().last_snapshot).cast_mut(), SeqCst);
    snapshot::start(Some(Process {
        modules: |each| {
            faultpad_host::modules()
                .for_each(|it| each(it.path().to_bytes(), it.bias(), it.span()));
        },
        is_readable,
    }));
    hooks::SAMPLE_WORKER.call_once(|| sample_worker);
    // SAFETY: zeroes are a valid action. Both functions only copy words, unless the process is ending.
    unsafe {
        faultpad::set_observer(Some(on_fault));
        let mut action: libc::sigaction = core::mem::zeroed();
        action.sa_sigaction = on_sample as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(SAMPLE, &action, ptr::null_mut());
    }
}

/// The calling process is a launch.
pub fn start() {
    LAUNCH.store(getpid().as_raw_pid(), SeqCst);
}

/// Has a launch's first thread, which runs the checks, take a snapshot and end the launch.
pub fn request(launch: Pid) {
    signal_thread(launch, launch.as_raw_pid());
}

fn signal_thread(process: Pid, thread: c_int) {
    // SAFETY: the call takes only numbers.
    unsafe { libc::syscall(libc::SYS_tgkill, process.as_raw_pid(), thread, SAMPLE) };
}

/// Saves what would be lost with the process.
fn before_death(registers: &faultpad_core::hal::Registers) {
    if LAUNCH.load(SeqCst) == getpid().as_raw_pid() {
        // SAFETY: it points into the server's channel, which a launch never drops.
        unsafe { LAST.load(SeqCst).as_ref() }.inspect(|last| last.take(registers));
        coverage::write();
    }
}

fn on_fault(event: &Event) {
    match event.fate {
        Fate::EndsProcess => before_death(&event.registers),
        _ => snapshot::observe(event),
    }
}

extern "C" fn on_sample(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context to a handler that has SA_SIGINFO.
    let registers = faultpad_host::registers(unsafe { &*context.cast() });
    if rustix::thread::gettid() == getpid() {
        before_death(&registers);
        leave(CANNOT_RUN);
    }
    let wanted = WANTED_CHECK.load(SeqCst);
    if wanted != NO_CHECK && snapshot::observe_worker(wanted, &registers) {
        // The signal could make the blocked call return. The launch is about to end anyway.
        loop {
            platform::pause(Duration::from_secs(1));
        }
    }
}

fn sample_worker(position: usize) {
    let Ok(folder) = open(c"/proc/self/task", OFlags::DIRECTORY, Mode::empty()) else { return };
    WANTED_CHECK.store(position, SeqCst);
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let (mut threads, process) = (RawDir::new(folder, &mut buffer), getpid());
    while let Some(Ok(entry)) = threads.next() {
        let thread = entry.file_name().to_str().ok().and_then(|name| name.parse().ok());
        thread.filter(|&it| it != process.as_raw_pid()).inspect(|&it| signal_thread(process, it));
    }
    faultpad_core::wait_until(Duration::from_millis(500), snapshot::is_kept);
    WANTED_CHECK.store(NO_CHECK, SeqCst);
}

/// The kernel reads the new mask before it finds that the operation is invalid.
fn is_readable(page: usize) -> bool {
    const INVALID_OPERATION: c_int = -1;
    // SAFETY: the call fails either way, and changes nothing but `errno`.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, INVALID_OPERATION, page, 0_usize, 8_usize) };
    page != 0 && platform::errno() == libc::EINVAL
}
