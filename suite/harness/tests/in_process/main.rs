//! The harness with no supervisor. Each suite runs in a child process, and its report is read back.

#![cfg(feature = "host")]
#![allow(unsafe_code)]

mod cleanups;
mod endings;
mod plans;
mod run_time;
mod setup;
mod survival;
mod sweep_fence;
mod sweeps;
mod verdicts;
mod workers;

use std::ffi::{c_char, c_int, c_uint};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{Check, OWN_CODE, Outcome, Probe, Suite, functions};

unsafe extern "C" {
    fn fork() -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn alarm(seconds: c_uint) -> c_uint;
    fn waitpid(child: c_int, status: &mut c_int, options: c_int) -> c_int;
    fn _exit(status: c_int) -> !;
}

functions! {
    import "libSceLibcInternal" {
        pub fn strlen(text: *const c_char) -> usize;
    }
}

/// A suite of one section, `100-test`.
macro_rules! suite {
    ($($check:expr),* $(,)?) => {{
        static SECTION: faultpad_harness::Section =
            faultpad_harness::Section::new("100-test", "Title", "Purpose", &[$($check),*]);
        static SUITE: faultpad_harness::Suite = faultpad_harness::Suite::new("test", &[&SECTION]);
        &SUITE
    }};
}
use suite;

const fn check(slug: &'static str, body: fn(&Probe) -> Outcome) -> Check {
    // SAFETY: no body in these tests holds anything whose destructor matters to soundness.
    unsafe { Check::new(slug, &OWN_CODE, Assumed, body) }
}

const fn passes(slug: &'static str) -> Check {
    check(slug, |_| Ok(()))
}

/// Faults inside libc.
fn fault() -> Outcome {
    // SAFETY: it only reads, and every caller runs under the guard.
    unsafe { strlen(std::ptr::null()) };
    Ok(())
}

struct Report {
    text: String,
    status: ExitStatus,
}

/// Runs a suite in a forked child, which an alarm ends if it hangs.
fn run(suite: &'static Suite, words: &[&str]) -> Report {
    in_a_child(|| faultpad_harness::run_words(suite, words.iter().copied()))
}

fn in_a_child(run: impl FnOnce() -> u8) -> Report {
    let (mut reader, writer) = std::io::pipe().unwrap();
    // SAFETY: only children use the harness, so no other thread holds a lock that this one needs.
    let child = unsafe { fork() };
    if child == 0 {
        // SAFETY: the descriptor is open, and the child never returns into the test runner.
        unsafe {
            alarm(100);
            dup2(writer.as_raw_fd(), 1);
            _exit(run().into());
        }
    }
    drop(writer);
    let (mut text, mut status) = (String::new(), 0);
    reader.read_to_string(&mut text).unwrap();
    // SAFETY: the child is ours.
    assert_eq!(unsafe { waitpid(child, &mut status, 0) }, child);
    Report { text, status: ExitStatus::from_raw(status) }
}

impl Report {
    fn records(&self, kind: &str) -> Vec<Vec<&str>> {
        let prefix = format!("OBS|{kind}|");
        let records = self.text.lines().filter_map(|line| line.strip_prefix(&prefix));
        records.map(|fields| fields.split('|').collect()).collect()
    }

    /// One field of every record of a kind, with spaces between.
    fn column(&self, kind: &str, field: usize) -> String {
        self.records(kind).iter().map(|fields| fields[field]).collect::<Vec<_>>().join(" ")
    }

    /// The value and the detail of a check in `100-test`.
    fn result(&self, slug: &str) -> (&str, &str) {
        let id = format!("100-test/{slug}");
        let found = self.records("res").into_iter().find(|fields| fields[0] == id);
        found.map(|fields| (fields[2], fields[3])).unwrap_or_else(|| panic!("{}", self.text))
    }

    #[track_caller]
    fn assert_ended_with(&self, statuses: &str) {
        assert_eq!(self.column("res", 1), statuses, "{}\n{}", self.status, self.text);
        assert!(self.text.ends_with("OBS|end|host\n"), "{}\n{}", self.status, self.text);
    }
}
