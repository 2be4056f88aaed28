//! What a command costs, for the benchmarks.

#![allow(unsafe_code, reason = "only wait4 gives one child's peak memory")]

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// The cost of one run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// From the start of the process to its end.
    pub time: Duration,
    /// The peak resident memory of its largest process.
    pub kibibytes: i64,
}

impl Cost {
    /// Runs a command, which must exit with this status. A piped output is read and dropped.
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    pub fn of(command: &mut Command, wanted: i32) -> Self {
        let start = Instant::now();
        let mut child = command.spawn().expect("it starts");
        if let Some(output) = &mut child.stdout {
            std::io::copy(output, &mut std::io::sink()).expect("its output is read");
        }
        let mut status = -1;
        // SAFETY: all zeroes is a valid usage, and the call writes only to it and the status.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, wanted << 8, "{command:?}");
        Self { time: start.elapsed(), kibibytes: usage.ru_maxrss }
    }

    /// Each contender's fastest run. They take turns, so that a busy moment is shared among them.
    pub fn best<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Self; N]) -> [Self; N] {
        let rounds: Vec<_> = (0..rounds).map(|_| contenders.map(|contender| contender())).collect();
        std::array::from_fn(|at| rounds.iter().map(|round| round[at]).min().expect("it ran"))
    }

    /// The time.
    pub fn milliseconds(self) -> f64 {
        self.time.as_secs_f64() * 1e3
    }

    /// The peak memory.
    pub fn mebibytes(self) -> f64 {
        self.kibibytes as f64 / 1024.0
    }

    /// How many times as long as `other` this took.
    pub fn over(self, other: Self) -> f64 {
        self.time.div_duration_f64(other.time)
    }
}

/// A new file for output, since ext4 writes one that was truncated to disk as it is closed.
pub fn fresh(path: &Path) -> File {
    let _ = std::fs::remove_file(path);
    File::create(path).expect("the folder is writable")
}
