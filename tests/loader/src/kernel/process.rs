//! The process as a whole: its limits, its identity and its ways of ending.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::{files, memory, signals, threads};
use crate::boundary::{Export, Ptr, breakpoint};
use crate::errno::{self, EINVAL, ENOENT, Result, require};
use crate::profile::Profile;

static STRAY_THREAD_DUE: AtomicBool = AtomicBool::new(false);

pub fn exports() -> Vec<Export> {
    exports! {
        errno::location => plain __error;
        std::process::id => plain getpid;
        |out: Ptr<u32>| out.copy_out(crate::image::sdk_version()) => sce sceKernelGetCompiledSdkVersion;
        limit => posix sysconf;
        // The most urgent priority has the lowest number.
        |policy| require(matches!(policy, 1..=3), EINVAL).map(|()| 256) => posix sched_get_priority_max;
        |policy| require(matches!(policy, 1..=3), EINVAL).map(|()| 767) => posix sched_get_priority_min;
        notify => sce sceKernelSendNotificationRequest;
        exit => plain _exit;
        load_exec => sce sceSystemServiceLoadExec;
    }
}

/// Caps writable memory, forbids core files, and drops inherited descriptors other than stdio.
pub fn confine(memory: u64) -> Result {
    for (resource, most) in [(libc::RLIMIT_DATA, memory), (libc::RLIMIT_CORE, 0)] {
        let mut limits = [0_u64; 2];
        syscall!(SYS_getrlimit, resource, limits.as_mut_ptr())?;
        limits = limits.map(|limit| limit.min(most));
        syscall!(SYS_setrlimit, resource, limits.as_ptr())?;
    }
    syscall!(SYS_close_range, 3, u32::MAX, 0).map(drop)
}

/// `sysconf`, for the names that describe the stand-in.
fn limit(name: i32) -> Result<usize> {
    const OPEN_MAX: i32 = 5;
    const PAGESIZE: i32 = 47;
    const THREAD_STACK_MIN: i32 = 93;
    match name {
        OPEN_MAX => Ok(files::DESCRIPTORS as usize),
        PAGESIZE | THREAD_STACK_MIN => Ok(memory::PAGE),
        _ => Err(EINVAL),
    }
}

/// Ends the process by a Linux signal, whatever handler or mask the guest has set.
pub fn die(signal: i32) -> ! {
    host!(signal(signal, libc::SIG_DFL));
    signals::set_host_mask(!(1 << (signal - 1)));
    host!(raise(signal));
    std::process::abort()
}

/// What shadPS4 does on a failed assertion. Only v0.18.0 leaves the handlers in place.
pub fn emulator_trap() -> ! {
    if Profile::current() == Profile::Shad018 {
        breakpoint();
        // If a handler of the guest's returns from that, it throws.
        die(libc::SIGABRT);
    }
    die(libc::SIGTRAP)
}

/// No status survives: a console answers with SIGSYS, and shadPS4 traps.
fn exit() {
    if Profile::emulated() {
        emulator_trap();
    }
    host!(raise(libc::SIGSYS));
    die(libc::SIGSYS)
}

fn load_exec(path: Ptr<u8>) -> Result {
    require(path.copy_in_string(1024)? == b"exit", ENOENT)?;
    syscall!(SYS_exit_group, 0).map(drop)
}

/// Prints the message on standard error, in place of the screen.
fn notify(_device: i32, request: Ptr<u8>, size: usize) -> Result {
    require(size == 0xC30, EINVAL)?;
    let message = request.nth(0x2D).copy_in_string(1024)?;
    eprintln!("notification: {}", String::from_utf8_lossy(&message));
    Ok(())
}

/// Asks for one thread of the platform's own to fault.
pub fn schedule_stray_thread() {
    STRAY_THREAD_DUE.store(true, SeqCst);
}

/// Runs the stray thread at the first output after a handler is in, when a guard is fully
/// installed. Waiting for its end makes the run repeatable.
pub fn before_output() {
    extern "C" fn service() -> u8 {
        Ptr::at(0).read()
    }
    if signals::handles_faults() && STRAY_THREAD_DUE.swap(false, SeqCst) {
        let deadline = Instant::now() + Duration::from_secs(5);
        if let Err(error) = threads::run_service(service as *const () as usize, deadline) {
            eprintln!("faultpad-loader: the stray thread did not end: {error}");
        }
    }
}
