//! Sanitizers, Valgrind and coverage. Each is used if the program has it, and costs nothing if not.

pub(crate) mod coverage;
mod report_text;
mod sanitizers;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use faultpad_core::running::Finished;
use faultpad_core::{hooks, valgrind};
use faultpad_report::Status;

pub(crate) use sanitizers::note_process;

/// Nothing has leaked in this process, so a leak that is found next is the latest check's.
static CAN_PLACE_LEAKS: AtomicBool = AtomicBool::new(false);
/// Valgrind's counts before the running check.
static VALGRIND_ERRORS: AtomicUsize = AtomicUsize::new(0);
static VALGRIND_LOST_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Has a finding of a sanitizer or of Valgrind fail the check that caused it, from now on.
pub fn install() {
    if valgrind::is_running() {
        CAN_PLACE_LEAKS.store(true, Relaxed);
        VALGRIND_LOST_BYTES.store(valgrind::lost_bytes(false), Relaxed);
        VALGRIND_ERRORS.store(valgrind::error_count(), Relaxed);
        hooks::JUDGE.call_once(|| ask_valgrind);
    } else if sanitizers::listen() {
        // A leak from before the first check is left to the sanitizer's own search at the exit.
        CAN_PLACE_LEAKS.store(sanitizers::has_leak() == Some(false), Relaxed);
        sanitizers::take_finding(|_| {});
        hooks::JUDGE.call_once(|| ask_sanitizers);
    }
}

/// Whether to look for leaks now. A check that stopped early had no chance to free its memory, and
/// what it left would be charged to the next one.
fn should_find_leaks(finished: &Finished) -> bool {
    let has_run_to_end = finished.status == Status::Pass && finished.is_process_trusted();
    CAN_PLACE_LEAKS.fetch_and(has_run_to_end, Relaxed) && has_run_to_end
}

fn ask_sanitizers(finished: &mut Finished) -> bool {
    let could_place_leaks = CAN_PLACE_LEAKS.load(Relaxed);
    let mut has_finding = sanitizers::take_finding(|finding| finished.fail(finding));
    if should_find_leaks(finished) && sanitizers::has_leak() == Some(true) {
        if !sanitizers::take_finding(|finding| finished.fail(finding)) {
            finished.fail("memory leak");
        }
        has_finding = true;
        CAN_PLACE_LEAKS.store(false, Relaxed);
    }
    // A sanitizer reports each place only once in a process, but each leak at every search.
    has_finding || could_place_leaks != CAN_PLACE_LEAKS.load(Relaxed)
}

fn ask_valgrind(finished: &mut Finished) -> bool {
    let errors = valgrind::error_count() - VALGRIND_ERRORS.load(Relaxed);
    if errors > 0 {
        finished
            .fail(format_args!("memory error: Valgrind found {errors}, and its log says where"));
    }
    let should_find = should_find_leaks(finished);
    // Valgrind runs one thread at a time, and calls the memory of one that has yet to exit lost.
    faultpad_core::platform::pause(core::time::Duration::from_millis(2));
    let lost = valgrind::lost_bytes(false);
    let more = lost.saturating_sub(VALGRIND_LOST_BYTES.swap(lost, Relaxed));
    if should_find && more > 0 {
        valgrind::lost_bytes(true);
        finished
            .fail(format_args!("memory leak: Valgrind found {more} bytes, and its log says where"));
    }
    VALGRIND_ERRORS.store(valgrind::error_count(), Relaxed);
    // Valgrind counts the lost bytes, so an earlier leak does not hide a later one.
    CAN_PLACE_LEAKS.store(!finished.has_left_a_worker, Relaxed);
    errors > 0 || more > 0
}
