//! The platform that checks run on: Linux, the PS4, or a port of your own.

#![allow(unsafe_code)]

mod services;

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::time::Duration;

use faultpad::hal::{ProbePlatform, WriteError};
use faultpad::{Fault, Guard};

use crate::abi::Abi;
pub(crate) use services::Services;

/// A platform, with what the harness must know about it.
///
/// The features `host` and `ps4` each bring one. `docs/porting.md` shows how to make another.
pub struct Port {
    services: &'static dyn Services,
    pub(crate) abi: &'static Abi,
    pub(crate) labels: Labels,
}

/// How a report names a platform.
#[derive(Clone, Copy, Debug)]
pub struct Labels {
    /// The `build` record's target, such as `host`.
    pub target: &'static str,
    /// The `context` record's `<delivery>/<generation>`, such as `host/na`.
    pub context: &'static str,
    /// The `context` record's basis for saying so.
    pub basis: &'static str,
    /// The `end` record's name for the output channel.
    pub channel: &'static str,
}

static SELECTED: AtomicPtr<Port> = AtomicPtr::new(ptr::null_mut());

impl Port {
    /// The port for the platform `P`, whose guard this is.
    pub const fn new<P: ProbePlatform>(
        guard: &'static Guard<P>,
        abi: &'static Abi,
        labels: Labels,
    ) -> Self {
        Self { services: guard, abi, labels }
    }

    /// Runs checks on this port from now on.
    ///
    /// # Safety
    ///
    /// The harness has not yet been used in this process: memory and functions that it got from one
    /// platform would be handed to another.
    pub unsafe fn select(&'static self) {
        SELECTED.store(ptr::from_ref(self).cast_mut(), Release);
    }
}

cfg_if::cfg_if! {
    if #[cfg(feature = "host")] {
        static DEFAULT: Option<Port> = Some(Port::new(&faultpad::GUARD, &Abi::LINUX, Labels::LINUX));
    } else if #[cfg(feature = "ps4")] {
        static DEFAULT: Option<Port> = Some(Port::new(&faultpad::GUARD, &Abi::PS4, Labels::PS4));
    } else {
        static DEFAULT: Option<Port> = None;
    }
}

impl Labels {
    /// A program on Linux.
    pub const LINUX: Self = Self {
        target: "host",
        context: "host/na",
        basis: if cfg!(target_arch = "aarch64") { "Linux on AArch64" } else { "Linux on x86-64" },
        channel: "host",
    };

    /// An eboot.
    pub const PS4: Self = Self {
        target: "module",
        context: "eboot/ps4",
        basis: "built as a PS4 eboot; a console and an emulator look alike from inside",
        channel: "sceKernelWrite",
    };
}

#[inline]
pub(crate) fn port() -> &'static Port {
    // SAFETY: a pointer that is not null came from a `&'static Port`.
    let selected = unsafe { SELECTED.load(Acquire).as_ref() };
    selected.or(DEFAULT.as_ref()).expect("turn on the feature `host` or `ps4`, or select a `Port`")
}

#[inline]
pub(crate) fn services() -> &'static dyn Services {
    port().services
}

/// The time since some fixed moment. It never goes back, but on a stub it may stand still.
pub fn now() -> Duration {
    services().now()
}

/// Lets other threads run for about this long. Zero only yields.
pub fn pause(duration: Duration) {
    services().pause(duration);
}

/// Writes some of `bytes` to standard output, unbuffered, and says how many.
pub fn write(bytes: &[u8]) -> Result<usize, WriteError> {
    services().write(bytes)
}

/// Like `faultpad::catch`, with the guard of whichever platform runs the checks. It is for a check
/// that expects a fault, which must then [need the guard](crate::Check::needs_guard).
///
/// # Safety
///
/// `body` keeps the contract of [`Guard::catch`].
pub unsafe fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    let (mut body, mut result) = (Some(body), None);
    // SAFETY: the closure only calls `body`, and `result` is read only if it returned.
    unsafe { services().catch(None, &mut || result = body.take().map(|body| body())) }?;
    Ok(result.expect("the body has returned"))
}

/// The calling thread's `errno`, or 0 on a platform that has none.
pub fn errno() -> c_int {
    // SAFETY: the platform gives this thread's own `errno`.
    services().errno().map_or(0, |errno| unsafe { errno.read_volatile() })
}

/// Sets the calling thread's `errno`, where the platform has one.
pub fn set_errno(value: c_int) {
    if let Some(errno) = services().errno() {
        // SAFETY: the platform gives this thread's own `errno`.
        unsafe { errno.write_volatile(value) };
    }
}
