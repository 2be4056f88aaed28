//! What a running check reports through, and what it has reported.

#![allow(unsafe_code)]

use core::cell::{Cell, RefCell};
use core::ffi::{CStr, c_int};
use core::fmt::{self, Display};

use faultpad::{Fault, Signal};
use faultpad_report::Status;

use crate::platform::services;
use crate::stage::Stage;
use crate::text::{self, Detail};

/// How a body ends. The verdict itself is in the [`Probe`].
pub type Outcome<T = ()> = Result<T, Stop>;

/// Says that the [`Probe`] has a verdict other than `pass`. Hand it on with `?`, or clean up first:
/// the verdict stands either way.
#[derive(Clone, Copy, Debug)]
pub struct Stop(pub(crate) ());

const MAX_MEASURES: usize = 16;

#[derive(Clone, Copy)]
pub struct Measure {
    pub quantity: &'static str,
    pub value: u64,
    pub unit: &'static str,
}

/// A check's way to report. It passes unless an expectation, a panic or a fault says otherwise.
pub struct Probe {
    pub(crate) status: Cell<Status>,
    pub(crate) value: Cell<Option<u64>>,
    pub(crate) detail: RefCell<Detail>,
    pub(crate) measures: RefCell<heapless::Vec<Measure, MAX_MEASURES>>,
    /// The latest of the workers that it has started and not collected.
    pub(crate) workers: Cell<Option<&'static Stage>>,
}

impl Probe {
    pub(crate) const fn new() -> Self {
        Self {
            status: Cell::new(Status::Pass),
            value: Cell::new(None),
            detail: RefCell::new(Detail::new()),
            measures: RefCell::new(heapless::Vec::new()),
            workers: Cell::new(None),
        }
    }

    /// The function returned the wrong thing.
    pub fn fail<T>(&self, detail: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Fail, None, detail))
    }

    /// The function returned something not quite right.
    pub fn partial<T>(&self, detail: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Partial, None, detail))
    }

    /// Nothing can be learned here.
    pub fn skip<T>(&self, reason: impl Display) -> Outcome<T> {
        Err(self.judge(Status::Skip, None, reason))
    }

    /// Sets the value and the detail of a `pass`. The value must be the same from run to run.
    pub fn note(&self, value: Option<u64>, detail: impl Display) {
        if self.status.get() == Status::Pass {
            self.set(Status::Pass, value, detail);
        }
    }

    /// Records a number that may differ between runs, such as an address or a time. A check may
    /// record 16.
    pub fn measure(&self, quantity: &'static str, value: u64, unit: &'static str) {
        if self.measures.borrow_mut().push(Measure { quantity, value, unit }).is_err() {
            self.judge(Status::Fail, None, format_args!("more than {MAX_MEASURES} measures"));
        }
    }

    /// A folder that all of a run's checks share, and that the supervisor removes however they end.
    /// There is none with no supervisor, or in an eboot.
    pub fn scratch_folder(&self) -> Option<&'static CStr> {
        crate::settings::scratch_folder()
    }

    /// The calling thread's `errno`, or 0 on a platform that has none.
    pub fn errno(&self) -> c_int {
        // SAFETY: the platform gives this thread's own `errno`.
        services().errno().map_or(0, |errno| unsafe { errno.read_volatile() })
    }

    /// Sets the calling thread's `errno`.
    pub fn set_errno(&self, value: c_int) {
        if let Some(errno) = services().errno() {
            // SAFETY: as for `errno`.
            unsafe { errno.write_volatile(value) };
        }
    }

    /// Keeps the gravest verdict, and the first of equals, which names the cause.
    pub(crate) fn judge(&self, status: Status, value: Option<u64>, detail: impl Display) -> Stop {
        let gravity = |status| match status {
            Status::Pass => 0,
            Status::Skip => 1,
            Status::Partial => 2,
            Status::Fail => 3,
            Status::Crash => 4,
        };
        if gravity(status) > gravity(self.status.get()) {
            self.set(status, value, detail);
        }
        Stop(())
    }

    fn set(&self, status: Status, value: Option<u64>, detail: impl Display) {
        // Formatted first, since a `Display` may panic or fault.
        let detail = text::detail(detail);
        *self.detail.borrow_mut() = detail;
        self.status.set(status);
        self.value.set(value);
    }

    pub(crate) fn crash(&mut self, fault: Fault, on_worker: bool) {
        // The stack may have run out in the middle of a borrow, which nothing would then end.
        self.detail = RefCell::default();
        self.measures = RefCell::new(core::mem::take(self.measures.get_mut()));
        let place = if on_worker { ", on a worker" } else { "" };
        let number = console_number(fault.signal());
        self.set(Status::Crash, Some(number), format_args!("{}{place}", located(fault)));
    }

    /// Takes on what a worker has reported.
    pub(crate) fn adopt(&self, worker: &Self) {
        let (value, detail) = (worker.value.get(), worker.detail.borrow());
        match worker.status.get() {
            Status::Pass if value.is_none() && detail.is_empty() => {}
            Status::Pass => self.note(value, &*detail),
            status => _ = self.judge(status, value, &*detail),
        }
        for measure in worker.measures.borrow().iter() {
            self.measure(measure.quantity, measure.value, measure.unit);
        }
    }
}

/// Reports number signals as the console does, so that they compare across platforms.
pub fn console_number(signal: Signal) -> u64 {
    match signal {
        Signal::Ill => 4,
        Signal::Trap => 5,
        Signal::Abrt => 6,
        Signal::Fpe => 8,
        Signal::Bus => 10,
        Signal::Segv => 11,
    }
}

/// Such as `SIGSEGV reading 0x0 in libc.so.6+0x9b0d9`.
pub fn located(fault: Fault) -> impl Display {
    fmt::from_fn(move |out| match module_of(fault) {
        Some(module) => write!(out, "{} in {module}", fault.summary()),
        None => fault.fmt(out),
    })
}

/// Where the faulting instruction is, such as `libc.so.6+0x9b0d9`, if the platform can tell.
pub fn module_of(fault: Fault) -> Option<impl Display> {
    let place = fault.pc().and_then(|pc| services().locate(pc))?;
    let module = place.module.to_str().unwrap_or("module");
    Some(fmt::from_fn(move |out| write!(out, "{module}+{:#x}", place.offset)))
}
