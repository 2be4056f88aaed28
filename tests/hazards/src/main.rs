//! An eboot whose checks stall and end their emulator.

#![cfg_attr(faultpad_eboot, no_std, no_main)]
#![allow(unsafe_code)]

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{ABI, Check, Section, Suite, fail_with_panic, functions, run_words};

functions! {
    import "libkernel" {
        fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int;
        fn write(file: c_int, bytes: *const u8, length: usize) -> isize;
        fn mkdir(path: *const c_char, mode: c_int) -> c_int;
        fn usleep(microseconds: u32) -> c_int;
        fn _exit(status: c_int) -> c_int;
    }
    import "libSceLibcInternal" {
        fn strlen(text: *const c_char) -> usize;
    }
}

static SUITE: Suite = Suite::new("hazards", &[&FIRST, &LOSSES, &DAMAGE, &LAST]);

faultpad_ps4::entry!(|words| run_words(&SUITE, words), on_panic: fail_with_panic);

// SAFETY: the body owns nothing, and passes a C string.
static FIRST: Section = Section::new("100-first", "First", "A prerequisite", unsafe {
    &[Check::new("passes", &strlen, Assumed, |probe| {
        probe.equal("the length", strlen(c"four".as_ptr()), 4)
    })]
});

// SAFETY: the bodies own nothing, and their pointers are valid.
static LOSSES: Section = Section::new("200-losses", "Losses", "Checks that never return", unsafe {
    &[
        Check::new("leaves-files", &mkdir, Assumed, |probe| {
            let Some(folder) = probe.scratch_folder() else { return probe.skip("no folder") };
            let path = |name: &str| {
                let path = probe.lasting_bytes(folder.count_bytes() + name.len() + 1);
                let parts = folder.to_bytes().iter().chain(name.as_bytes());
                path.iter_mut().zip(parts).for_each(|(place, &byte)| *place = byte);
                path.as_ptr().cast()
            };
            probe.equal("mkdir", mkdir(path("/inner"), 0o700), 0)?;
            let file = open(path("/inner/file"), ABI.O_WRONLY | ABI.O_CREAT, 0o600);
            probe.within("the descriptor", file, 3..)
        }),
        Check::new("stalls-on-request", &usleep, Assumed, |_| {
            if open(c"/app0/assets/stall".as_ptr(), 0, 0) >= 0 {
                log("waiting for the GPU\n");
                (0..240).for_each(|_| _ = usleep(500_000));
            }
            Ok(())
        }),
        Check::new("ends-the-emulator", &_exit, Assumed, |probe| {
            log("assertion failed: a | b\n");
            probe.fail(format_args!("it returned {}", _exit(1)))
        }),
    ]
});

static HALF_UPDATED: AtomicBool = AtomicBool::new(false);

// SAFETY: the bodies own nothing, and the null pointer faults in the C library.
static DAMAGE: Section = Section::new("300-damage", "Damage", "A culprit, then a victim", unsafe {
    &[
        Check::new("culprit", &strlen, Assumed, |probe| {
            HALF_UPDATED.store(true, Relaxed);
            probe.equal("the length", strlen(core::ptr::null()), 0)
        }),
        Check::new("victim", &strlen, Assumed, |probe| {
            log("looking at the state\n");
            probe.equal("half updated", HALF_UPDATED.load(Relaxed), false)
        }),
        Check::new("fails-anywhere", &usleep, Assumed, |probe| {
            log("adding up\n");
            usleep(100_000);
            probe.equal("two and two", 2 + 2, 5)
        }),
    ]
});

// SAFETY: the body does nothing.
static LAST: Section = Section::new("900-last", "Last", "The run gets here", unsafe {
    &[Check::new("passes", &strlen, Assumed, |_| Ok(())).needs(&["100-first/passes"])]
});

fn log(line: &str) {
    // SAFETY: the pointer and the length describe `line`.
    unsafe { write(1, line.as_ptr(), line.len()) };
}
