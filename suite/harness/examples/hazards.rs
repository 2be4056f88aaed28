//! Checks that do what no guard can catch, to see the supervisor at work.
//!
//! ```sh
//! cargo run -p faultpad-harness --example hazards -- --timeout 1
//! ```
//!
//! With `AS_TEST` set, it takes the command line of a `cargo test` binary.

#![allow(unsafe_code)]
#![allow(clippy::unit_arg)] // a check is one call and a verdict

use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, ptr};

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{Check, OWN_CODE, Outcome, Probe, Rows, Section, Suite, functions};

functions! {
    import "libSceLibcInternal" {
        fn strlen(text: *const c_char) -> usize;
        fn malloc(size: usize) -> *mut c_void;
        fn free(block: *mut c_void);
        fn no_libc_has_this() -> usize;
    }
}

static SUITE: Suite =
    Suite::new("hazards", &[&FIRST, &LOSSES, &DAMAGE, &MISCHIEF, &OVERRUNS, &LAST]);

fn main() -> ExitCode {
    if std::env::var_os("AS_TEST").is_some() {
        faultpad_harness::test_main(&SUITE)
    } else {
        faultpad_harness::main(&SUITE)
    }
}

/// # Safety
///
/// As for [`Check::new`].
const unsafe fn check(slug: &'static str, body: fn(&Probe) -> Outcome) -> Check {
    // SAFETY: `body` is the only code that the check runs, and it may be abandoned at a fault.
    unsafe { Check::new(slug, &OWN_CODE, Assumed, body) }
}

// SAFETY: the body does nothing.
static FIRST: Section =
    Section::new("100-first", "First", "A prerequisite", unsafe { &[check("passes", |_| Ok(()))] });

// SAFETY: the bodies own nothing, and their pointers are valid.
static LOSSES: Section = Section::new("200-losses", "Losses", "Checks that never return", unsafe {
    &[
        check("spins", |_| spin()),
        check("blocks-in-read", |_| {
            let mut ends = [0; 2];
            libc::pipe(ends.as_mut_ptr());
            libc::read(ends[0], [0u8].as_mut_ptr().cast(), 1);
            Ok(())
        }),
        check("spins-with-signals-blocked", |_| {
            block_all_signals();
            spin()
        }),
        check("stops-itself", |_| Ok(_ = libc::raise(libc::SIGSTOP))),
        check("exits", |_| libc::_exit(0)),
        check("kills-itself", |_| Ok(_ = libc::raise(libc::SIGKILL))),
        check("raises-sigusr1", |_| Ok(_ = libc::raise(libc::SIGUSR1))),
        check("faults-with-signals-blocked", |_| {
            block_all_signals();
            fault()
        }),
        check("starts-a-process-and-hangs", |_| {
            if libc::fork() > 0 {
                eprintln!("started a process");
            }
            libc::alarm(120);
            loop {
                libc::pause();
            }
        }),
    ]
});

static LOCK: Mutex<()> = Mutex::new(());
static HALF_UPDATED: AtomicBool = AtomicBool::new(false);

// SAFETY: only a lock guard is abandoned, which is the point, and no damaged block is used again
// other than by the allocator.
static DAMAGE: Section = Section::new("300-damage", "Damage", "A culprit, then a victim", unsafe {
    &[
        check("lock/culprit", |_| {
            let _held = LOCK.lock();
            fault()
        }),
        check("lock/victim", |_| Ok(drop(LOCK.lock()))),
        check("state/culprit", |_| {
            HALF_UPDATED.store(true, Relaxed);
            fault()
        }),
        check("state/victim", is_whole),
        check("heap/culprit", |_| {
            let (first, second) = (malloc(40), malloc(40));
            free(first);
            free(second);
            second.cast::<usize>().write_volatile(usize::MAX - 14);
            fault()
        }),
        check("heap/victim", |probe| {
            probe.differs("two blocks", malloc(40).addr(), malloc(40).addr())
        }),
        check("handler/culprit", |_| Ok(_ = libc::signal(libc::SIGSEGV, libc::SIG_DFL))),
        check("handler/victim", |_| fault()),
        check("alarm/culprit", |_| Ok(_ = libc::alarm(1))),
        check("alarm/victim", |_| Ok(std::thread::sleep(Duration::from_millis(1500)))),
        check("honest/culprit", |_| fault()),
        check("honest/fails-anywhere", |probe| probe.equal("two and two", 2 + 2, 5)),
        check("honest/is-partial-anywhere", |probe| probe.partial("nearly")),
        check("libc-locks/culprit", |_| {
            // Another thread dies holding the stream's lock.
            unsafe extern "C" {
                static stdout: *mut libc::FILE;
                fn flockfile(stream: *mut libc::FILE);
            }
            let _ = std::thread::spawn(|| {
                flockfile(stdout);
                mem::forget((std::io::stdout().lock(), std::io::stderr().lock()));
            })
            .join();
            // With its neighbour's link overwritten, `free` faults while it holds the arena's lock.
            let blocks = [0; 3].map(|_| malloc(50_000));
            free(blocks[0]);
            blocks[0].cast::<usize>().write_volatile(8);
            free(blocks[1]);
            fault()
        }),
    ]
});

// SAFETY: the bodies own nothing, and their pointers are valid.
static MISCHIEF: Section = Section::new("400-mischief", "Mischief", "Checks that pass", unsafe {
    &[
        check("prints", |_| {
            println!("OBS|res|900-last/passes|fail||forged from Rust");
            libc::printf(c"OBS|end|forged from C".as_ptr());
            Ok(())
        }),
        check("forks-and-returns-twice", |_| {
            if libc::fork() > 0 {
                while libc::wait(ptr::null_mut()) > 0 {}
            }
            Ok(())
        }),
        check("prints-once", |_| Ok(eprintln!("printed once"))),
        check("writes-to-every-descriptor", |_| {
            let line = b"OBS|end|forged\n";
            (3..1100).for_each(|file| _ = libc::write(file, line.as_ptr().cast(), line.len()));
            Ok(())
        }),
        check("closes-every-descriptor", |_| Ok((0..1100).for_each(|file| _ = libc::close(file)))),
    ]
});

// SAFETY: the bodies write only to the supervisor's memory, which holds no Rust value.
static OVERRUNS: Section = Section::new("500-overruns", "Overruns", "Into the records", unsafe {
    &[
        check("upwards", |probe| overwrite(probe, shared_memory())),
        check("downwards", |probe| overwrite(probe, shared_memory().rev())),
    ]
});

// SAFETY: the bodies own nothing.
static LAST: Section = Section::new("900-last", "Last", "The run gets here", unsafe {
    &[
        check("passes", |_| Ok(())).needs(&["100-first/passes"]),
        check("needs-a-lost-check", |_| Ok(())).needs(&["200-losses/exits"]),
        check("skips-itself", |probe| probe.skip("nothing to learn")),
        Check::new("is-not-callable", &no_libc_has_this, Assumed, |_| Ok(())),
        Check::family("takes-its-time", &OWN_CODE, Assumed, &NAPS),
        Check::family("sweep/strlen", &strlen, Assumed, &SWEEP),
    ]
});

static NAPS: Rows<u64> = Rows::new(
    &[("a", 400), ("b", 400), ("c", 400), ("d", 400), ("e", 400), ("f", 400)],
    |_, &milliseconds| Ok(std::thread::sleep(Duration::from_millis(milliseconds))),
);

static SWEEP: Rows<fn(&Probe) -> Outcome> = Rows::new(
    &[
        ("null", |_| fault()),
        ("null-again", |_| fault()),
        ("victim", is_whole),
        ("exit", |_| std::process::exit(3)),
    ],
    |probe, case| case(probe),
);

fn is_whole(probe: &Probe) -> Outcome {
    probe.measure("half-updated", HALF_UPDATED.load(Relaxed).into(), "flag");
    probe.equal("half updated", HALF_UPDATED.load(Relaxed), false)
}

/// The addresses of the memory that this process shares with its supervisor, if it has one.
fn shared_memory() -> Range<usize> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let shared = maps.lines().filter(|line| line.contains("/memfd:faultpad-records"));
    let bounds = shared.flat_map(|line| line.split(['-', ' ']).take(2));
    let bounds = bounds.filter_map(|bound| usize::from_str_radix(bound, 16).ok());
    bounds.clone().min().unwrap_or(0)..bounds.max().unwrap_or(0)
}

/// Does what a loop does that has run off the end of a neighbouring buffer.
///
/// # Safety
///
/// No Rust value lies at these addresses.
unsafe fn overwrite(probe: &Probe, addresses: impl Iterator<Item = usize>) -> Outcome {
    // SAFETY: each write is to one byte that no Rust value holds, and this frame owns nothing.
    addresses
        .for_each(|at| unsafe { ptr::with_exposed_provenance_mut::<u8>(at).write_volatile(0xA5) });
    probe.skip("nothing stopped it")
}

fn fault() -> Outcome {
    // SAFETY: it faults in libc, under the guard.
    unsafe { strlen(ptr::null()) };
    Ok(())
}

/// Spins for two minutes, so that it ends even with no supervisor.
fn spin() -> Outcome {
    let start = std::time::Instant::now();
    while start.elapsed() < Duration::from_secs(120) {}
    Ok(())
}

fn block_all_signals() {
    // SAFETY: the set is filled before it is read.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_BLOCK, &all, ptr::null_mut());
    }
}
