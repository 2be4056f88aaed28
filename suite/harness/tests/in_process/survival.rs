//! What a check can do to its process without ending the run or marking the next check.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad_harness::{Outcome, faultpad, functions};

use crate::{check, fault, passes, run, suite};

functions! {
    import "libSceLibcInternal" {
        fn memset(start: *mut u8, byte: c_int, length: usize) -> *mut u8;
        fn malloc(size: usize) -> *mut usize;
        fn free(block: *mut usize);
        fn fdopen(descriptor: c_int, mode: *const std::ffi::c_char) -> *mut c_void;
        fn flockfile(stream: *mut c_void);
        fn fegetround() -> c_int;
        fn fesetround(mode: c_int) -> c_int;
        fn pthread_sigmask(how: c_int, set: *const [u64; 16], old: *mut [u64; 16]) -> c_int;
    }
}

#[inline(never)]
fn overrun(byte: c_int, excess: usize) -> Outcome {
    let mut buffer = [0u8; 16];
    // SAFETY: it is not; the harness is there to survive this.
    unsafe { memset(black_box(buffer.as_mut_ptr()), byte, buffer.len() + excess) };
    black_box(&buffer);
    Ok(())
}

fn overrun_under_own_guard(excess: usize) -> Outcome {
    // SAFETY: the body owns nothing.
    let caught = unsafe { faultpad::catch(|| overrun(0x41, excess)) };
    // Where the inner pad was out of reach and took the fault, this makes the ending the same.
    caught.unwrap_or_else(|_| fault())
}

#[test]
fn an_overrun_of_the_stack_is_a_crash() {
    let report = run(
        suite![
            check("by-512", |_| overrun(0x41, 512)),
            check("by-8192", |_| overrun(0x41, 8192)),
            check("with-zeros", |_| overrun(0, 512)),
            check("over-its-own-pad", |_| overrun_under_own_guard(512)),
            check("far-over-its-own-pad", |_| overrun_under_own_guard(8192)),
            check("on-a-worker", |_| overrun(0x41, 8192)).on_worker(),
            passes("behind"),
        ],
        &[],
    );
    report.assert_ended_with("crash crash crash crash crash crash pass");
    assert!(report.result("by-8192").1.starts_with("SIGSEGV "), "{}", report.text);
    assert!(!report.text.contains("stack overflow"), "{}", report.text);
}

#[inline(never)]
fn recurse(depth: usize) -> usize {
    let frame = black_box([depth; 32]);
    if depth == 0 { 0 } else { recurse(depth - 1) + black_box(frame)[0] }
}

#[test]
fn a_stack_overflow_is_named_on_either_thread() {
    const OVERFLOWS: fn(&faultpad_harness::Probe) -> Outcome =
        |probe| probe.equal("sum", recurse(1 << 20), 0);
    let report = run(
        suite![
            check("first", OVERFLOWS),
            check("again", OVERFLOWS),
            check("worker", OVERFLOWS).on_worker()
        ],
        &[],
    );
    report.assert_ended_with("crash crash crash");
    assert_eq!(report.text.matches("|0xb|SIGSEGV (stack overflow)").count(), 3, "{}", report.text);
}

const ROUND_TOWARD_ZERO: c_int = if cfg!(target_arch = "x86_64") { 0xC00 } else { 0xC0_0000 };

fn round_toward_zero() -> Outcome {
    // SAFETY: no floating point follows in the check.
    assert_eq!(unsafe { fesetround(ROUND_TOWARD_ZERO) }, 0);
    Ok(())
}

fn rounds_to_nearest(probe: &faultpad_harness::Probe) -> Outcome {
    // SAFETY: it takes nothing.
    probe.equal("the mode", unsafe { fegetround() }, 0)?;
    probe.equal("a tenth", black_box(1.0f64) / black_box(10.0), 0.1)
}

#[test]
fn a_rounding_mode_is_not_inherited() {
    let report = run(
        suite![
            check("returns", |_| round_toward_zero()),
            check("after-a-return", rounds_to_nearest),
            check("crashes", |_| round_toward_zero().and_then(|()| fault())),
            check("after-a-crash", rounds_to_nearest),
        ],
        &[],
    );
    report.assert_ended_with("pass pass crash pass");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_direction_flag_is_not_inherited() {
    use std::arch::{asm, naked_asm};

    #[unsafe(naked)]
    extern "C" fn return_with_the_flag_set() {
        naked_asm!("std", "ret")
    }

    let report = run(
        suite![
            check("sets", |_| {
                return_with_the_flag_set();
                Ok(())
            }),
            check("reads", |probe| {
                let flags: u64;
                // SAFETY: it only reads the flags.
                unsafe { asm!("pushfq", "pop {}", out(reg) flags) };
                probe.equal("the direction flag", flags & 0x400, 0)
            }),
        ],
        &[],
    );
    report.assert_ended_with("pass pass");
}

/// Blocks these signals too, and gives those that were blocked before.
fn block(signals: u64) -> u64 {
    let (mut set, mut before) = ([0; 16], [0; 16]);
    set[0] = signals;
    // SAFETY: both are as large as a signal set.
    assert_eq!(unsafe { pthread_sigmask(0, &set, &mut before) }, 0);
    before[0]
}

#[test]
fn a_mask_is_not_inherited_from_a_check_that_was_cut_short() {
    const SIGUSR1: u64 = 1 << 9;
    let report = run(
        suite![
            check("crashes", |_| {
                block(SIGUSR1);
                fault()
            }),
            check("after-a-crash", |probe| probe.equal("SIGUSR1", block(0) & SIGUSR1, 0)),
            check("panics", |_| panic!("{}", block(SIGUSR1))),
            check("after-a-panic", |probe| probe.equal("SIGUSR1", block(0) & SIGUSR1, 0)),
        ],
        &[],
    );
    report.assert_ended_with("crash pass fail pass");
}

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        // SAFETY: a global allocator is never asked for zero bytes.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` above got this block from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn a_crash_is_reported_with_the_malloc_and_stdout_locks_held() {
    let report = run(
        suite![
            // On a worker, since these locks would let their own thread in again.
            check("stdout", |_| {
                let _rust = std::io::stdout().lock();
                // SAFETY: descriptor 1 is open for writing.
                unsafe { flockfile(fdopen(1, c"w".as_ptr())) };
                fault()
            })
            .on_worker(),
            // SAFETY: it is not: glibc follows the damaged link while it holds the arena's lock.
            check("malloc", |_| unsafe {
                let blocks = [(); 3].map(|()| malloc(0x8000));
                free(blocks[1]);
                blocks[1].add(1).write_volatile(8);
                ALLOCATIONS.store(0, SeqCst);
                malloc(0x9000);
                Ok(())
            }),
            check("fails", |probe| probe.equal("a number", 1, 2)),
            check("counts", |probe| probe.equal("allocations", ALLOCATIONS.load(SeqCst), 0)),
        ],
        &[],
    );
    report.assert_ended_with("crash crash fail pass");
    assert!(report.result("malloc").1.contains(" in libc.so.6+0x"), "{}", report.text);
}

fn expects_a_fault(probe: &faultpad_harness::Probe) -> Outcome {
    // SAFETY: the body owns nothing.
    let caught = unsafe { faultpad::catch(fault) };
    probe.equal("the address", caught.err().and_then(|fault| fault.address()), Some(0))
}

const OWN_GUARD: &faultpad_harness::Suite = suite![
    check("expected", expects_a_fault).needs_guard(),
    check("then-real", |probe| expects_a_fault(probe).and_then(|()| fault())).needs_guard(),
    passes("behind"),
];

#[test]
fn a_check_may_catch_a_fault_of_its_own() {
    run(OWN_GUARD, &[]).assert_ended_with("pass crash pass");
}

#[test]
fn a_check_that_needs_the_guard_is_skipped_without_it() {
    let report = run(OWN_GUARD, &["--no-guard"]);
    report.assert_ended_with("skip skip pass");
    assert_eq!(report.result("expected").1, "needs the fault guard, which is off");
}

#[test]
fn the_self_test_faults_in_every_way_on_both_threads() {
    let report = run(suite![passes("behind")], &["--self-test=1000"]);
    report.assert_ended_with(&format!("{}pass", "crash ".repeat(1001)));
    assert_eq!(report.status.code(), Some(0));
    assert_eq!(report.records("tally"), [["1", "0", "0", "0", "1001"]]);
    assert_eq!(report.records("res")[0][..3], ["000-boot/fault-guard-self-test", "crash", "0xb"]);
    for (way, words) in [
        ("null-call", "SIGSEGV executing 0x0"),
        ("illegal-instruction", "SIGILL"),
        ("breakpoint", "SIGTRAP"),
        ("stack-overflow", "SIGSEGV (stack overflow)"),
    ] {
        for (suffix, on_worker) in [(way.to_owned(), false), (format!("{way}-on-a-worker"), true)] {
            let results = report.records("res");
            let detail = results.iter().find(|fields| fields[0].ends_with(&suffix)).unwrap()[3];
            assert!(detail.starts_with(words), "{suffix}: {detail}");
            assert_eq!(detail.ends_with("on a worker"), on_worker, "{suffix}: {detail}");
        }
    }
}

#[test]
fn without_the_guard_the_self_test_ends_the_process() {
    let report = run(suite![passes("behind")], &["--self-test", "--no-guard"]);
    assert_eq!(report.status.signal(), Some(11));
    assert_eq!(report.column("guard", 0), "off");
    assert!(
        report.text.lines().last().unwrap().starts_with("OBS|try|000-boot/fault-guard-self-test|")
    );
}
