//! Checks whose results depend on what ran before them, to see the supervisor find the cause.
//!
//! ```sh
//! cargo run -p faultpad-harness --example sequences -- 030-damage
//! ```
//!
//! Some of them keep notes in the folder that `NOTES` names, and skip without one. With `AS_TEST`
//! set, it takes the command line of a `cargo test` binary.

#![allow(unsafe_code)]
#![allow(clippy::unit_arg)] // a check is one call and a verdict

use std::ffi::{CString, c_int};
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{
    Check, OWN_CODE, Outcome, Probe, Section, Suite, Table, functions, peek, wait_until,
};

functions! {
    import "libkernel" {
        fn _exit(status: c_int);
    }
}

static SUITE: Suite =
    Suite::new("sequences", &[&STATE, &ONCE, &DAMAGE, &THREADS, &MANY, &EXITS, &JOBS]);

fn main() -> ExitCode {
    extern "C" fn note_exit() {
        let _ = note("main's exit handler").map(|mut file| writeln!(file, "{}", SET.load(SeqCst)));
    }
    // SAFETY: the handler lasts as long as the program.
    unsafe { libc::atexit(note_exit) };
    if std::env::var_os("AS_TEST").is_some() {
        faultpad_harness::test_main(&SUITE)
    } else {
        faultpad_harness::main(&SUITE)
    }
}

const fn check(slug: &'static str, body: fn(&Probe) -> Outcome) -> Check {
    // SAFETY: no body here holds anything across a fault whose destructor matters to soundness.
    unsafe { Check::new(slug, &OWN_CODE, Assumed, body) }
}

/// This many numbered checks with one body.
struct Copies(usize, fn(&Probe) -> Outcome);

const fn copies(slug: &'static str, copies: &'static Copies) -> Check {
    // SAFETY: as for `check`.
    unsafe { Check::family(slug, &OWN_CODE, Assumed, copies) }
}

impl Table for Copies {
    fn rows(&self) -> usize {
        self.0
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{row}")
    }

    fn run(&self, _: usize, probe: &Probe) -> Outcome {
        self.1(probe)
    }
}

static SET: AtomicBool = AtomicBool::new(false);

static STATE: Section = Section::new(
    "010-state",
    "State",
    "A prerequisite sets it",
    &[
        check("crashes", |_| fault()),
        check("sets", |_| Ok(SET.store(true, SeqCst))),
        check("links", |_| Ok(())).needs(&["010-state/sets"]),
        check("exits", |_| exit(0)),
        check("crashes-in-it", |_| if SET.load(SeqCst) { fault() } else { Ok(()) })
            .needs(&["010-state/links"]),
        check("passes-in-it", |probe| probe.equal("set", SET.load(SeqCst), true))
            .needs(&["010-state/links"]),
    ],
);

static ONCE: Section = Section::new(
    "020-once",
    "Once",
    "Prerequisites that work only the first time",
    &[
        check("then-fails", |probe| probe.equal("the count", count(probe, "then-fails")?, 1)),
        check(
            "then-exits",
            |probe| if count(probe, "then-exits")? == 1 { Ok(()) } else { exit(3) },
        ),
        check("interrupts", |_| exit(0)),
        check("needs-the-failing", |_| Ok(())).needs(&["020-once/then-fails"]),
        check("needs-the-exiting", |_| Ok(())).needs(&["020-once/then-exits"]),
        check("last", |_| Ok(())),
    ],
);

static DAMAGED: AtomicBool = AtomicBool::new(false);

static DAMAGE: Section = Section::new(
    "030-damage",
    "Damage",
    "A culprit that does not fault",
    &[
        copies("before", &Copies(37, |_| Ok(()))),
        check("culprit", |_| Ok(DAMAGED.store(true, SeqCst))),
        check("failing-culprit", |probe| {
            DAMAGED.store(true, SeqCst);
            probe.fail("it fails anywhere")
        }),
        copies("between", &Copies(25, |_| Ok(()))),
        check("victim/fails", |probe| probe.equal("damaged", DAMAGED.load(SeqCst), false)),
        check("victim/crashes", |_| if DAMAGED.load(SeqCst) { fault() } else { Ok(()) }),
        check("victim/exits", |_| if DAMAGED.load(SeqCst) { exit(0) } else { Ok(()) }),
        check("flaky", |probe| probe.equal("an odd count", count(probe, "flaky")? % 2 == 1, false)),
    ],
);

static LOCK: Mutex<()> = Mutex::new(());
static MAY_FAULT: AtomicBool = AtomicBool::new(false);

static THREADS: Section = Section::new(
    "040-threads",
    "Threads",
    "Workers and strays that outlive their checks",
    &[
        check("lock/hangs-holding-it", |_| {
            let _held = LOCK.lock();
            Ok(sleep(Duration::from_secs(120)))
        })
        .on_worker_for(Duration::from_millis(300)),
        check("lock/needs-it", |_| Ok(drop(LOCK.lock()))).on_worker(),
        check("slow", |_| Ok(sleep(Duration::from_millis(600))))
            .on_worker_for(Duration::from_millis(200)),
        check("late/starts-a-worker", |probe| {
            let fault_later = || {
                wait_until(Duration::from_secs(60), || MAY_FAULT.load(SeqCst));
                let _ = fault();
            };
            // SAFETY: the closure owns nothing.
            unsafe { probe.worker(fault_later) }.map(drop)
        }),
        check("late/lets-it-fault", |_| {
            MAY_FAULT.store(true, SeqCst);
            Ok(sleep(Duration::from_millis(500)))
        }),
    ],
);

static CALLS: AtomicUsize = AtomicUsize::new(0);

static MANY: Section = Section::new(
    "050-many",
    "Many",
    "What repeats cost",
    &[
        copies(
            "fails",
            &Copies(200, |probe| count(probe, "fails").and_then(|_| probe.fail("always"))),
        ),
        copies("crashes", &Copies(5, |probe| count(probe, "crashes").and_then(|_| fault()))),
        check("exits", |probe| count(probe, "exits").and_then(|_| exit(0))),
        copies(
            "second-call",
            &Copies(2, |_| if CALLS.fetch_add(1, SeqCst) == 1 { exit(0) } else { Ok(()) }),
        ),
    ],
);

static EXITS: Section = Section::new(
    "060-exits",
    "Exits",
    "What is done and left at the end of a process",
    &[
        check("buffers", |probe| {
            extern "C" fn note_exit() {
                let _ = note("the check's exit handler").map(|mut file| writeln!(file, "ran"));
            }
            let path = notes(probe)?.join("stream").into_os_string().into_encoded_bytes();
            let path = CString::new(path).expect("a path has no NUL");
            // SAFETY: both are C strings, and the stream stays open.
            unsafe {
                libc::fputs(c"buffered".as_ptr(), libc::fopen(path.as_ptr(), c"w".as_ptr()));
                libc::atexit(note_exit);
            }
            Ok(print!("no line feed"))
        }),
        check("handler-dies", |_| {
            extern "C" fn die() {
                let _ = exit(23);
            }
            // SAFETY: the handler lasts as long as the program.
            Ok(_ = unsafe { libc::atexit(die) })
        }),
        check("starts-a-daemon", |probe| {
            let script =
                r#"setsid sh -c 'echo $$ > "$0/daemon"; exec sleep 120' "$0" > /dev/null 2>&1 &"#;
            let folder = notes(probe)?;
            let _ = std::process::Command::new("sh").args(["-c", script]).arg(&folder).status();
            let has_started =
                || fs::metadata(folder.join("daemon")).is_ok_and(|file| file.len() > 0);
            probe.equal("started", wait_until(Duration::from_secs(60), has_started), true)
        }),
        check("by/exit", |_| std::process::exit(0)),
        check("by/underscore-exit", |_| exit(0)),
        // SAFETY: it takes only a number.
        check("by/declared-exit", |_| Ok(unsafe { _exit(0) })),
        check("by/quick-exit", |_| {
            unsafe extern "C" {
                safe fn quick_exit(status: c_int) -> !;
            }
            quick_exit(0)
        }),
    ],
);

static JOBS: Section = Section::new(
    "070-jobs",
    "Jobs",
    "Checks that show whether they ran side by side",
    &[
        copies(
            "meets",
            &Copies(2, |probe| {
                let path = notes(probe)?.join("meeting");
                count(probe, "meeting")?;
                let have_both_come =
                    || fs::read_to_string(&path).is_ok_and(|it| it.lines().count() >= 2);
                probe.equal("met", wait_until(Duration::from_secs(60), have_both_come), true)
            }),
        ),
        copies(
            "names-its-scratch-folder",
            &Copies(4, |probe| {
                let Some(folder) = probe.scratch_folder() else { return probe.skip("it has none") };
                let folder = folder.to_string_lossy();
                fs::write(format!("{folder}/left behind"), "").expect("the folder is there");
                let _ = note("folders")
                    .map(|mut file| file.write_all(format!("{folder}\n").as_bytes()));
                Ok(())
            }),
        ),
    ],
);

fn notes(probe: &Probe) -> Outcome<PathBuf> {
    std::env::var_os("NOTES")
        .map_or_else(|| probe.skip("NOTES is not set"), |folder| Ok(folder.into()))
}

fn note(name: &str) -> Option<File> {
    let path = PathBuf::from(std::env::var_os("NOTES")?).join(name);
    File::options().append(true).create(true).open(path).ok()
}

/// Adds this process's id to a note, and gives the number of lines there.
fn count(probe: &Probe, name: &str) -> Outcome<usize> {
    let path = notes(probe)?.join(name);
    let _ =
        note(name).map(|mut file| file.write_all(format!("{}\n", std::process::id()).as_bytes()));
    Ok(fs::read_to_string(path).unwrap_or_default().lines().count())
}

fn fault() -> Outcome {
    // SAFETY: it faults in assembly, under the guard.
    unsafe { peek(0) };
    Ok(())
}

fn exit(status: c_int) -> Outcome {
    // SAFETY: it takes only a number.
    unsafe { libc::_exit(status) }
}
