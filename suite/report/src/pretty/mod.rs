//! A report for a terminal, live or after the fact.
//!
//! ```
//! use faultpad_report::pretty::{Options, Pretty};
//! use faultpad_report::read::Record;
//!
//! let mut shown = Vec::new();
//! let mut view = Pretty::new(&mut shown, Options::default());
//! view.record(&Record::parse("OBS|try|035-libc/qsort|libc|qsort")?)?;
//! view.refresh()?; // before waiting for more
//! view.finish()?;
//! assert!(String::from_utf8(shown)?.contains("faultpad run 035-libc/qsort"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod listing;
mod rerun;
mod sites;
mod summary;
mod sweeps;
mod totals;
mod troubles;

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::num::NonZeroUsize;

use listing::Listing;
pub use summary::SUMMARY_LINES;

use crate::CheckOutcome;
use crate::read::{Error, Event, Record, Run, Splitter, pump};
use crate::text::{Colour, Plain};

/// How a report is shown.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether statuses are coloured.
    pub colour: Colour,
    /// Whether this is a terminal: a last line tells how far the run is, and a long listing ends with the summary.
    pub progress: bool,
    /// Whether to show only the summary, which has at most [`SUMMARY_LINES`] lines.
    pub summary: bool,
    /// The shell command that reruns one check, if it is not `faultpad run`. The check's arguments
    /// replace `{id}` in it, or else follow it. Quote its words with [`shell_word`](crate::text::shell_word).
    pub rerun: Option<String>,
}

impl Options {
    /// Colour and progress, as far as standard output is a terminal that wants them.
    pub fn for_stdout() -> Self {
        Self {
            colour: Colour::for_stdout(),
            progress: io::stdout().is_terminal(),
            ..Self::default()
        }
    }
}

/// Shows a run that has been read already.
pub fn show(run: &Run, mut out: impl Write, options: &Options) -> io::Result<()> {
    Listing::default().finish(&mut out, run, options)
}

/// Shows the `wanted` run of a log as it arrives, or else each run in turn. Gives the last one shown.
pub fn follow(
    log: impl Read,
    wanted: Option<NonZeroUsize>,
    out: impl Write,
    options: Options,
) -> Result<Run, Error> {
    let mut view = Pretty::new(out, options);
    let mut splitter = Splitter::new(wanted);
    let quotation = pump(log, |event| match event {
        Some(Event::Record { line, record, .. }) => {
            if splitter.starts_another(line, &record) && splitter.is_wanted() {
                if wanted.is_none() {
                    view.conclude()?;
                    writeln!(view.out, "\n--- Run {} of this log ---\n", splitter.run())?;
                }
                (view.run, view.listing) = Default::default();
            }
            if splitter.is_wanted() { view.record_at(line, &record) } else { Ok(()) }
        }
        Some(Event::Damaged { line, damage }) if splitter.wants_damage(line, damage) => {
            view.run.damage.push((line, damage));
            Ok(())
        }
        Some(_) => Ok(()),
        None => view.refresh(),
    })?;
    let origin = splitter.finish(quotation)?;
    let mut run = view.finish().map_err(Error::Output)?;
    run.origin = origin;
    Ok(run)
}

/// The live view of one run. It buffers its output until [`refresh`](Self::refresh).
pub struct Pretty<W: Write> {
    out: BufWriter<W>,
    options: Options,
    run: Run,
    listing: Listing,
    records: u64,
    /// The width of the progress line that is on the screen.
    progress_width: usize,
}

impl<W: Write> Pretty<W> {
    /// A view that has shown nothing yet.
    pub fn new(out: W, options: Options) -> Self {
        let out = BufWriter::with_capacity(64 << 10, out);
        Self {
            out,
            options,
            run: Run::default(),
            listing: Listing::default(),
            records: 0,
            progress_width: 0,
        }
    }

    /// Takes in the next record.
    pub fn record(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.record_at(self.records + 1, record)
    }

    fn record_at(&mut self, line: u64, record: &Record<'_>) -> io::Result<()> {
        self.records += 1;
        self.run.push(line, record);
        self.erase_progress()?;
        if self.run.ended {
            // An emulator may keep the pipe open long after the run.
            self.conclude()
        } else {
            self.listing.catch_up(&mut self.out, &self.run, &self.options)
        }
    }

    /// Puts everything so far on the screen, with the progress line. Call it before waiting for input.
    pub fn refresh(&mut self) -> io::Result<()> {
        let last = self.run.checks().next_back();
        if let Some(last) =
            last.filter(|_| self.options.progress && !self.run.ended && self.progress_width == 0)
        {
            let total = self.run.announced.map(|total| format!("/{total}")).unwrap_or_default();
            let running = if last.outcome == CheckOutcome::Dangling { last.id } else { "" };
            // Cut short, because a line that wraps cannot be redrawn.
            let line = format!("[{}{total}] {:.48}", self.run.len(), Plain(running));
            self.progress_width = line.len();
            self.out.write_all(line.as_bytes())?;
        }
        self.out.flush()
    }

    /// Shows the totals, the crashes and what did not return, and gives the run back.
    pub fn finish(mut self) -> io::Result<Run> {
        self.conclude()?;
        self.out.flush()?;
        Ok(self.run)
    }

    fn conclude(&mut self) -> io::Result<()> {
        self.erase_progress()?;
        self.listing.finish(&mut self.out, &self.run, &self.options)
    }

    fn erase_progress(&mut self) -> io::Result<()> {
        match std::mem::take(&mut self.progress_width) {
            0 => Ok(()),
            width => write!(self.out, "\r{:width$}\r", ""),
        }
    }
}
