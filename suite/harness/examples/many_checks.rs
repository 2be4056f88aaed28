//! `CHECKS` trivial checks (10,000 unless set), of which every hundredth faults.
//!
//! ```sh
//! CHECKS=100000 cargo run --release -p faultpad-harness --example many_checks -- -o report.txt
//! ```
//!
//! With `BUSY` set, each computes for about 5 ms instead, and none faults. With `AS_TEST` set, it takes the command line of a `cargo test` binary.

#![allow(unsafe_code)]

use std::ffi::c_char;
use std::fmt;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::OnceLock;

use faultpad_harness::Provenance::Spec;
use faultpad_harness::{Check, Outcome, Probe, Section, Suite, Table, functions};

functions! {
    import "libSceLibcInternal" {
        fn strlen(text: *const c_char) -> usize;
    }
}

static CHECKS: OnceLock<usize> = OnceLock::new();
static BUSY: OnceLock<()> = OnceLock::new();

struct Lengths;

impl Table for Lengths {
    fn rows(&self) -> usize {
        *CHECKS.get_or_init(|| 10_000)
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&row, out)
    }

    fn run(&self, row: usize, probe: &Probe) -> Outcome {
        if BUSY.get().is_some() {
            let sum = (0..10_000_000_u64).fold(0, |sum, step| black_box(sum ^ step));
            return probe.differs("the sum", sum, u64::MAX);
        }
        let text = if row % 100 == 99 { std::ptr::null() } else { c"four".as_ptr() };
        // SAFETY: it is a C string, or null, which faults in libc.
        probe.equal("the length", unsafe { strlen(text) }, 4)
    }
}

// SAFETY: the body owns nothing.
static MANY: Section = Section::new("100-many", "Many checks", "The harness's own cost", unsafe {
    &[Check::family("strlen", &strlen, Spec, &Lengths)]
});
static SUITE: Suite = Suite::new("many-checks", &[&MANY]);

fn main() -> ExitCode {
    if let Some(count) = std::env::var_os("CHECKS") {
        let Ok(count) = count.to_string_lossy().parse() else {
            eprintln!("CHECKS is {count:?}, which is not a number of checks");
            return ExitCode::from(2);
        };
        CHECKS.get_or_init(|| count);
    }
    std::env::var_os("BUSY").map(|_| BUSY.set(()));
    if std::env::var_os("AS_TEST").is_some() {
        faultpad_harness::test_main(&SUITE)
    } else {
        faultpad_harness::main(&SUITE)
    }
}
