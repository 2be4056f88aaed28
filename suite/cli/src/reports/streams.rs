//! The logs that the commands read, and the output that they write.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, StdoutLock, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use faultpad_report::read::{self, Run};
use faultpad_report::text::Plain;

/// A file, or standard input for `-`.
#[derive(Clone)]
pub struct Log(PathBuf);

impl From<&OsStr> for Log {
    fn from(argument: &OsStr) -> Self {
        Self(argument.into())
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() {
            f.write_str("standard input")
        } else {
            Plain(&self.0.to_string_lossy()).fmt(f)
        }
    }
}

impl Log {
    fn is_stdin(&self) -> bool {
        self.0.as_os_str() == "-"
    }

    fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(if self.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&self.0)?) })
    }

    /// Whether all of it is there already, as it is not in a pipe.
    pub fn is_stored(&self) -> bool {
        if self.is_stdin() { Path::new("/dev/stdin").is_file() } else { self.0.is_file() }
    }

    /// Opens it for `read`, and names it in any error.
    pub fn with<T>(
        &self,
        read: impl FnOnce(Box<dyn Read>) -> Result<T, read::Error>,
    ) -> anyhow::Result<T> {
        self.open().map_err(read::Error::from).and_then(read).with_context(|| self.clone())
    }

    /// Reads one run, and tells the user how.
    pub fn read(&self, wanted: Option<NonZeroUsize>) -> anyhow::Result<Run> {
        self.with(|log| Run::read(log, wanted)).inspect(|run| self.tell_notes(run))
    }

    pub fn tell_notes(&self, run: &Run) {
        for note in run.notes() {
            // With standard error gone, there is nobody to tell.
            let _ = writeln!(io::stderr(), "faultpad: {self}: {note}");
        }
    }
}

/// Reads one run from each log, side by side.
pub fn read_all(logs: &[(&Log, Option<NonZeroUsize>)]) -> anyhow::Result<Vec<Run>> {
    ensure!(
        logs.iter().filter(|(log, _)| log.is_stdin()).count() < 2,
        "only one report can come from standard input"
    );
    std::thread::scope(|scope| {
        let readers: Vec<_> = logs
            .iter()
            .map(|&(log, wanted)| {
                (log, scope.spawn(move || log.with(|file| Run::read(file, wanted))))
            })
            .collect();
        let runs = readers.into_iter().map(|(log, reader)| {
            let run = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            run.inspect(|run| log.tell_notes(run))
        });
        runs.collect()
    })
}

/// Writes to standard output through a buffer.
pub fn print(
    write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that has seen enough, like `head`, is no error and changes no verdict.
pub fn written(outcome: io::Result<()>) -> anyhow::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
