//! Sweeps that a user declares, of functions that misbehave in known ways.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faultpad_harness::{Outcome, Probe, Section, Suite, functions, sweep};

use crate::{Report, check, run, strlen};

functions! {
    import "libSceLibcInternal" {
        fn strchr(text: *const c_char, byte: c_int) -> *const c_char;
        fn snprintf(to: *mut u8, size: usize, format: *const c_char, ...) -> c_int;
        fn faultpad_has_no_such_function(text: *const c_char);
    }
    import "libkernel" {
        fn read(file: c_int, to: *mut u8, size: usize) -> isize;
        fn close(file: c_int) -> c_int;
    }
    linked "test" {
        fn sweep_echo(number: i16) -> i16;
        fn sweep_two_sizes(count: usize, width: u32) -> usize;
        fn sweep_scribble(bytes: *mut u8, round: c_int) -> u16;
        fn sweep_are_open(first: c_int, second: c_int) -> c_int;
        fn sweep_block_and_fault(text: *const c_char) -> bool;
        fn sweep_count_arenas(bytes: *const u8, other: c_int) -> usize;
    }
}

/// Kept apart, since each shares its name with the static that calls it.
mod library {
    use super::*;

    #[unsafe(no_mangle)]
    extern "C" fn sweep_echo(number: i16) -> i16 {
        number
    }

    #[unsafe(no_mangle)]
    extern "C" fn sweep_two_sizes(count: usize, width: u32) -> usize {
        count.wrapping_mul(width as usize)
    }

    /// Gives its buffer's first byte and the one before, and spoils both.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn sweep_scribble(bytes: *mut u8, _round: c_int) -> u16 {
        let (start, mut found) = (bytes.wrapping_sub(1).cast(), 0_u16);
        // SAFETY: a bad pointer faults in libc, under the guard.
        unsafe {
            libc::memcpy((&raw mut found).cast(), start, std::hint::black_box(2));
            libc::memset(start, 0, std::hint::black_box(2));
        }
        found
    }

    /// A digit for each descriptor.
    #[unsafe(no_mangle)]
    extern "C" fn sweep_are_open(first: c_int, second: c_int) -> c_int {
        // SAFETY: it only asks.
        let is_open = |file| c_int::from(unsafe { libc::fcntl(file, libc::F_GETFD) } >= 0);
        10 * is_open(first) + is_open(second)
    }

    /// Says whether SIGUSR1 was blocked, which it is while the text is read.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn sweep_block_and_fault(text: *const c_char) -> bool {
        // SAFETY: the sets are ours, and a bad string faults in libc, under the guard.
        unsafe {
            let (mut set, mut old) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaddset(&mut set, libc::SIGUSR1);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut old);
            strlen(text);
            libc::pthread_sigmask(libc::SIG_SETMASK, &old, &mut set);
            libc::sigismember(&old, libc::SIGUSR1) == 1
        }
    }

    /// How often the buffer has been at a new address.
    #[unsafe(no_mangle)]
    extern "C" fn sweep_count_arenas(bytes: *const u8, _other: c_int) -> usize {
        static LAST: AtomicUsize = AtomicUsize::new(0);
        static MOVES: AtomicUsize = AtomicUsize::new(0);
        MOVES.fetch_add((LAST.swap(bytes.addr(), Relaxed) != bytes.addr()).into(), Relaxed);
        MOVES.load(Relaxed)
    }
}

fn note_open_descriptors(probe: &Probe) -> Outcome {
    probe.note(Some(std::fs::read_dir("/proc/self/fd").unwrap().count() as u64), "");
    Ok(())
}

// SAFETY: each function reaches only its own arguments, and what a fault leaves behind in
// `snprintf` ends with the child process.
static SECTION: Section = Section::new("100-test", "Title", "Purpose", unsafe {
    &[
        check("before", note_open_descriptors),
        sweep!(strlen(text: String)),
        sweep!(strchr(text: String, byte = b'w'.into())).on_worker(),
        sweep!(snprintf(
            to: Writable, size = 6, format = c"<%s>".as_ptr(), text: String as *const c_char,
        )),
        sweep!(faultpad_has_no_such_function(text: String)),
        sweep!(read(file: Descriptor, to: Writable, size = 100)),
        sweep!(close(file: Descriptor)),
        sweep!(sweep_echo(number: Integer)),
        sweep!(sweep_two_sizes(count: Size, width: Size32)),
        sweep!(sweep_scribble(bytes: Writable, round: Integer)),
        sweep!(sweep_are_open(first: Descriptor, second: Descriptor)),
        sweep!(sweep_block_and_fault(text: String)),
        sweep!(sweep_count_arenas(bytes: Readable, other: Integer)),
        check("after", note_open_descriptors),
    ]
});
static SWEEPS: &Suite = &Suite::new("test", &[&SECTION]);

fn swept(filter: &str) -> Report {
    let report = run(SWEEPS, &["--sweep", filter]);
    assert!(report.status.success(), "{}\n{}", report.status, report.text);
    report
}

/// Each case that a filter selects, with its detail less the faulting instruction.
fn cases(filter: &str) -> Vec<String> {
    let describe = |result: &Vec<&str>| {
        let (case, detail) = (result[0].rsplit('/').next(), result[3].split(" in ").next());
        format!("{}: {}", case.unwrap(), detail.unwrap())
    };
    swept(filter).records("res").iter().map(describe).collect()
}

#[track_caller]
fn assert_includes(cases: &[String], wanted: &[&str]) {
    for case in wanted {
        assert!(cases.iter().any(|seen| seen == case), "{case} in {cases:#?}");
    }
}

#[test]
fn each_string_is_what_its_name_says() {
    let cases = cases("/strlen/");
    let wanted = [
        "text=valid: returned 8",
        "text=empty: returned 0",
        "text=high-bytes: returned 3",
        "text=long: returned 4095",
        "text=edge: returned 63",
        "text=unterminated: SIGSEGV reading text+0x40",
        "text=read-only: returned 63",
        "text=null: SIGSEGV reading 0x0",
        "text=unmapped: SIGSEGV reading text",
    ];
    assert_eq!(cases[..9], wanted);
    assert!(cases[9].starts_with("text=all-ones: SIGSEGV reading 0xffff"), "{cases:?}");
}

#[test]
fn a_returned_pointer_is_an_offset_from_its_argument_on_a_worker_too() {
    let wanted = [
        "text=valid: returned text+0x3",
        "text=empty: returned null",
        "text=unmapped: SIGSEGV reading text",
    ];
    assert_includes(&cases("/strchr/"), &wanted);
}

#[test]
fn arguments_can_be_fixed_or_variadic() {
    let wanted =
        ["to=valid,text=valid: returned 10", "to=read-only,text=valid: SIGSEGV writing to"];
    assert_includes(&cases("/snprintf/"), &wanted);
}

#[test]
fn an_integer_has_the_extremes_of_its_own_type() {
    let report = swept("sweep_echo");
    assert_eq!(report.result("sweep/sweep_echo/number=max"), ("0x7fff", "returned 32767"));
    assert_eq!(report.result("sweep/sweep_echo/number=min").1, "returned -32768");
}

#[test]
fn the_product_of_two_sizes_stays_near_a_wrap() {
    let report = swept("sweep_two_sizes");
    let results = report.records("res");
    assert_eq!(results.len(), 7 * 4);
    for result in results {
        let product = u64::from_str_radix(&result[2][2..], 16).unwrap();
        let without_the_top_bit = (product << 1).cast_signed() >> 1;
        assert!(without_the_top_bit.abs() <= 65 * 65, "{result:?}");
    }
}

#[test]
fn no_case_sees_what_an_earlier_one_wrote() {
    let report = swept("sweep_scribble/bytes=edge");
    assert_eq!(report.column("res", 2), ["0x3737"; 7].join(" "));
}

#[test]
fn the_memory_is_mapped_once() {
    assert_eq!(swept("sweep_count_arenas/bytes=valid").column("res", 2), ["0x1"; 7].join(" "));
}

#[test]
fn a_fault_leaves_no_signal_blocked_for_the_next_case() {
    let report = run(
        SWEEPS,
        &[
            "--sweep",
            "sweep_block_and_fault/text=unterminated",
            "sweep_block_and_fault/text=read-only",
        ],
    );
    report.assert_ended_with("crash pass");
    assert_eq!(report.column("res", 2), "0xb 0x0");
}

#[test]
fn descriptors_are_a_fresh_pipe_or_invalid() {
    let wanted = [
        "file=read-end,to=valid: returned 64",
        "file=read-end,to=misaligned: returned 64",
        "file=read-end,to=read-only: returned -1, errno EFAULT",
        "file=write-end,to=valid: returned -1, errno EBADF",
    ];
    assert_includes(&cases("/read/"), &wanted);
    for case in cases("sweep_are_open") {
        let is_open = |name: &str| {
            ["read-end", "write-end"].iter().any(|end| case.contains(&format!("{name}={end}")))
        };
        let digits = 10 * u8::from(is_open("first")) + u8::from(is_open("second"));
        assert!(case.contains(&format!(": returned {digits}")), "{case}");
    }
}

#[test]
fn no_descriptor_leaks_and_none_of_the_process_is_closed() {
    let report = run(SWEEPS, &["--sweep", "before", "file=", "first=", "after"]);
    assert_eq!(report.result("sweep/close/file=read-end").1, "returned 0");
    assert_eq!(report.result("before"), report.result("after"));
}

#[test]
fn a_sweep_is_skipped_without_its_function_or_the_guard() {
    let reasons = |words: &[&str]| {
        let report = run(SWEEPS, words);
        report.assert_ended_with(&["skip"; 10].join(" "));
        BTreeSet::from_iter(report.records("res").iter().map(|result| result[3].to_owned()))
    };
    let missing = "faultpad_has_no_such_function is not callable";
    assert_eq!(reasons(&["--sweep", "no_such"]), [missing.into()].into());
    let off = "needs the fault guard, which is off";
    assert_eq!(reasons(&["--sweep", "--no-guard", "/strlen/"]), [off.into()].into());
}
