//! Checks that fault on purpose, to prove the guard where it runs.
//!
//! They do not ask for the guard: where it is absent, the death of the process is the finding.

#![allow(unsafe_code)]

use core::fmt;
use core::mem::ManuallyDrop;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad::hal::Access;
use faultpad_report::Provenance::Assumed;

use crate::platform::services;
use crate::running::stack::{self, FENCE_BYTES};
use crate::{ABI, Check, Mapping, OWN_CODE, Outcome, PATIENCE, Probe, Section, Table, provoke};

/// The first self-test and the family of further ones, with a section for a suite that has none.
pub static SECTION: Section = Section::new(
    "000-boot",
    "Boot",
    "The fault guard's self-test",
    // SAFETY: the bodies own nothing, and each instruction either faults or changes nothing.
    unsafe {
        &[
            Check::new("fault-guard-self-test", &OWN_CODE, Assumed, |probe| {
                provoke::peek(0);
                survived(probe)
            }),
            Check::family("fault-guard-self-test", &OWN_CODE, Assumed, &FurtherFaults),
        ]
    },
);

pub fn owns(check: &Check) -> bool {
    SECTION.checks.iter().any(|own| own.slug == check.slug)
}

fn survived(probe: &Probe) -> Outcome {
    probe.fail("wanted a fault, saw the instruction complete")
}

/// Mapped once, since the fault would leak it. Neither code nor a read-only page would do:
/// shadPS4 leaves both writable. Without memory it is null, which faults as well.
fn forbidden_page() -> usize {
    static PAGE: AtomicUsize = AtomicUsize::new(0);
    if PAGE.load(Relaxed) == 0
        && let Ok(mut page) = Mapping::new(ABI.page_size)
        && page.protect(0..ABI.page_size, Access::None).is_ok()
    {
        PAGE.store(ManuallyDrop::new(page).start().expose_provenance().get(), Relaxed);
    }
    PAGE.load(Relaxed)
}

const STACK_OVERFLOW: &str = "stack-overflow";

/// A name, and a function that is meant to fault.
type Way = (&'static str, unsafe fn());

// SAFETY: each address is one that no platform maps, or a page of our own.
const WAYS: &[Way] = unsafe {
    &[
        ("null-read", || _ = provoke::peek(0)),
        ("forbidden-write", || provoke::poke(forbidden_page(), 0)),
        ("null-call", || provoke::call(0)),
        ("non-canonical-read", || _ = provoke::peek(0x00A5_A5A5_A5A5_A5A0)),
        ("illegal-instruction", provoke::illegal_instruction),
        ("breakpoint", provoke::breakpoint),
        // It stops inside the fence, in case the platform does not enforce that.
        (STACK_OVERFLOW, || {
            if let Some(stack) = stack::current() {
                provoke::grow_stack_to(stack.addresses().start - FENCE_BYTES / 2);
            }
        }),
        // AArch64 does not trap on it.
        #[cfg(target_arch = "x86_64")]
        ("division-by-zero", provoke::division_by_zero),
    ]
};

/// Each way in turn, on the suite's thread and on a worker. The plan decides how many rows run.
struct FurtherFaults;

impl FurtherFaults {
    /// Threads alternate, and swap with each round of the ways, so that each way meets both.
    fn case(row: usize) -> (Way, bool) {
        let (round, way) = (row / WAYS.len(), row % WAYS.len());
        (WAYS[way], (round + way) % 2 == 1)
    }
}

impl Table for FurtherFaults {
    fn rows(&self) -> usize {
        usize::MAX
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((way, _), on_worker) = Self::case(row);
        write!(out, "{}-{way}{}", row + 1, if on_worker { "-on-a-worker" } else { "" })
    }

    fn run(&self, row: usize, probe: &Probe) -> Outcome {
        // SAFETY: as for the section.
        unsafe {
            match Self::case(row) {
                ((STACK_OVERFLOW, _), _) if !services().catches_stack_overflow() => {
                    return probe.skip("the platform has no alternate stack");
                }
                ((_, fault), true) => probe.worker(move || fault())?.returns_within(PATIENCE)?,
                ((_, fault), false) => fault(),
            }
        }
        survived(probe)
    }
}
