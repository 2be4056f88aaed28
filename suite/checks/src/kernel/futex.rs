//! The futex: `sceKernelSyncOnAddressWait` where a lookup finds it, else the PS4's `_umtx_op`, else
//! Linux's system call.

use core::sync::atomic::AtomicU64;

use faultpad_core::Subject;
use faultpad_core::abi::FutexCall;

use super::support::*;

functions! {
    lookup "libkernel" {
        // No PS4 firmware that has a published list exports these, so importing them could stop
        // the program from loading. Some implementations read a name after the three arguments.
        fn sceKernelSyncOnAddressWait(
            word: &Word, expected: u32, microseconds: Option<&u32>, name: Option<&c_char>,
        ) -> c_int;
        fn sceKernelSyncOnAddressWake(word: &Word, count: c_int) -> c_int;
        fn syscall(number: c_long, ...) -> c_long;
    }
    import "libkernel" {
        fn _umtx_op(
            word: &Word, operation: c_int, value: u64, unused: usize, timeout: Option<&Timespec>,
        ) -> c_int;
    }
}

/// `_umtx_op` compares all 64 bits, and the others the low half.
type Word = AtomicU64;

const UMTX_OP_WAIT: c_int = 2;
const UMTX_OP_WAKE: c_int = 3;

const OTHER_FUTEXES: &[&Subject] = &[_umtx_op.subject(), syscall.subject()];
const TIMES_OUT: &[&str] = &["032-syncaddr/timed-wait-times-out"];

pub static SECTION: Section = Section::new(
    "032-syncaddr",
    "Waiting on a word",
    "The futex, which locks are built on",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and every word is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("timed-wait-times-out", &sceKernelSyncOnAddressWait, Implementations, |probe| {
            let (futex, word) = (Futex::find(probe)?, probe.lasting(Word::new(7)));
            let status = probe.takes_a_moment("the wait", || futex.wait(word, 7, Some(MOMENT)))?;
            probe.status("the wait", status, futex.timed_out())
        })
        .or(OTHER_FUTEXES),
        Check::new(
            "wait-returns-on-mismatch",
            &sceKernelSyncOnAddressWait,
            Implementations,
            |probe| {
                let (futex, word) = (Futex::find(probe)?, probe.lasting(Word::new(7)));
                probe.status(
                    "a wait for another value",
                    futex.wait(word, 8, None),
                    futex.mismatch(),
                )
            },
        )
        .or(OTHER_FUTEXES)
        .needs(TIMES_OUT),
        Check::new(
            "wake-releases-a-waiter",
            &sceKernelSyncOnAddressWake,
            Implementations,
            |probe| {
                let (futex, word, woken) =
                    (Futex::find(probe)?, probe.lasting(Word::new(7)), probe.counter());
                let waiter = probe.blocks("the wait", move || futex.wait_and_count(word, woken))?;
                // The word never changes, so only a wake can end the wait, whenever it began.
                probe.eventually("a wake has released the waiter", || {
                    futex.wake(word, 1);
                    woken.load(SeqCst) == 1
                })?;
                probe.released("the wait", &waiter, 0)
            },
        )
        .or(OTHER_FUTEXES)
        .needs(TIMES_OUT),
        Check::new(
            "wake-with-nobody-waiting",
            &sceKernelSyncOnAddressWake,
            Implementations,
            |probe| {
                let (futex, word) = (Futex::find(probe)?, probe.lasting(Word::new(7)));
                probe.status("the wake", futex.wake(word, 1), 0)?;
                let status = futex.wait(word, 7, Some(MOMENT));
                probe.status("a wait after the wake", status, futex.timed_out())
            },
        )
        .or(OTHER_FUTEXES)
        .needs(TIMES_OUT),
        Check::new(
            "wake-leaves-other-words-alone",
            &sceKernelSyncOnAddressWake,
            Implementations,
            |probe| {
                let (futex, woken) = (Futex::find(probe)?, probe.counter());
                let [word, neighbour] = probe.lasting([Word::new(7), Word::new(7)]);
                let waiter = probe.blocks("the wait", move || futex.wait_and_count(word, woken))?;
                futex.wake(neighbour, c_int::MAX);
                probe.still_blocks("the wait, after a wake of the next word", &waiter)?;
                probe.eventually("a wake of its own word has released the waiter", || {
                    futex.wake(word, 1);
                    woken.load(SeqCst) == 1
                })
            },
        )
        .or(OTHER_FUTEXES)
        .needs(&["032-syncaddr/wake-releases-a-waiter"]),
        Check::new(
            "wake-of-all-releases-every-waiter",
            &sceKernelSyncOnAddressWake,
            Implementations,
            |probe| {
                let (futex, word, woken) =
                    (Futex::find(probe)?, probe.lasting(Word::new(7)), probe.counter());
                for _ in 0..3 {
                    probe.blocks("a wait", move || futex.wait_and_count(word, woken))?;
                }
                word.store(8, SeqCst);
                futex.wake(word, c_int::MAX);
                probe.eventually("all three waits have returned", || woken.load(SeqCst) == 3)
            },
        )
        .or(OTHER_FUTEXES)
        .needs(&["032-syncaddr/wake-releases-a-waiter"]),
    ]
};

#[derive(Clone, Copy)]
enum Futex {
    SyncOnAddress,
    Umtx,
    Syscall(FutexCall),
}

impl Futex {
    /// The first that is callable, which is also the one that the `try` record names.
    fn find(probe: &Probe) -> Outcome<Self> {
        match ABI.futex {
            _ if sceKernelSyncOnAddressWait.is_callable() => Ok(Self::SyncOnAddress),
            _ if _umtx_op.is_callable() => Ok(Self::Umtx),
            Some(call) => Ok(Self::Syscall(call)),
            None => probe.skip("_umtx_op is not callable"),
        }
    }

    fn timed_out(self) -> c_int {
        if let Self::SyncOnAddress = self { sce_error(ABI.ETIMEDOUT) } else { ABI.ETIMEDOUT }
    }

    fn mismatch(self) -> c_int {
        if let Self::Syscall(_) = self { ABI.EAGAIN } else { 0 }
    }

    /// Gives 0 or the error.
    fn wait(self, word: &Word, expected: u32, timeout: Option<Duration>) -> c_int {
        let microseconds = timeout.map(|timeout| timeout.as_micros() as u32);
        let timeout = timeout.map(Timespec::of);
        // SAFETY: the word and the timeout outlive the call.
        unsafe {
            match self {
                Self::SyncOnAddress => {
                    sceKernelSyncOnAddressWait(word, expected, microseconds.as_ref(), None)
                }
                Self::Umtx => {
                    or_errno(_umtx_op(word, UMTX_OP_WAIT, expected.into(), 0, timeout.as_ref()))
                }
                Self::Syscall(call) => {
                    or_errno(
                        syscall(call.number, word, call.wait, expected, timeout.as_ref()) as c_int
                    )
                }
            }
        }
    }

    fn wait_and_count(self, word: &Word, woken: &AtomicUsize) -> c_int {
        let status = self.wait(word, 7, None);
        woken.fetch_add(1, SeqCst);
        status
    }

    fn wake(self, word: &Word, count: c_int) -> c_int {
        // SAFETY: the word outlives the call.
        unsafe {
            match self {
                Self::SyncOnAddress => sceKernelSyncOnAddressWake(word, count),
                Self::Umtx => or_errno(_umtx_op(word, UMTX_OP_WAKE, count as u64, 0, None)),
                Self::Syscall(call) => {
                    or_errno(syscall(call.number, word, call.wake, count) as c_int)
                }
            }
        }
    }
}
