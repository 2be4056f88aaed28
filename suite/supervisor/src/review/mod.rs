//! What reads the report as it is written: the terminal view and the baseline's gate.

mod baseline;
mod follow;

use std::io::{self, IsTerminal, Read, Write};

use faultpad_report::read::{self, Run};
use faultpad_report::resume::KnownResult;
use faultpad_report::text::Colour;
use faultpad_report::{CheckOutcome, Status, pretty};

use crate::outputs::{print, remark};
use crate::{Error, Options};
use baseline::Baseline;
pub use follow::{Feed, Follower, exit_status, with_follower};

/// Shows a run on a terminal, and compares it with its baseline.
pub struct Review<'a> {
    options: &'a Options,
    view: Option<pretty::Options>,
    baseline: Option<Baseline<'a>>,
}

impl<'a> Review<'a> {
    /// Reads the baseline and the allow list.
    ///
    /// `rerun` is the command that [reruns one check](pretty::Options::rerun).
    pub fn prepare(options: &'a Options, rerun: Option<String>) -> Result<Self, Error> {
        let view = pretty::Options { rerun, ..pretty::Options::for_stdout() };
        let view = (io::stdout().is_terminal() && !options.has_records_on_stdout()).then_some(view);
        let baseline = options.baseline.as_deref().map(|path| Baseline::read(options, path));
        Ok(Self { options, view, baseline: baseline.transpose()? })
    }

    /// A check's outcome in the baseline, for [`Settings::known`](crate::Settings::known).
    pub fn known(&self, id: &str) -> Option<CheckOutcome> {
        self.trusted_run()?.find(id).map(|check| check.outcome)
    }

    /// The baseline's bad results, which every launch is told of.
    pub fn known_results(&self) -> impl Iterator<Item = KnownResult<'_>> {
        // Enough for any real baseline, and within what an eboot reads. The rest are repeated.
        const MAX_RESULTS: usize = 10_000;
        let checks = self.trusted_run().into_iter().flat_map(Run::checks);
        let bad =
            checks.filter(|check| !(check.outcome == CheckOutcome::Crash && check.is_expected()));
        let results = bad.filter_map(|check| {
            Some(KnownResult { id: check.id, status: Status::from_word(check.status)? })
        });
        let is_usable = |it: &KnownResult<'_>| {
            !matches!(it.status, Status::Pass | Status::Skip)
                && faultpad_report::id::validate_check(it.id).is_ok()
        };
        results.filter(is_usable).take(MAX_RESULTS)
    }

    /// A run that is to become the baseline confirms every result for itself.
    fn trusted_run(&self) -> Option<&Run> {
        self.baseline.as_ref().filter(|_| !self.options.accept)?.run.as_ref()
    }

    /// What reads the records, unless there is nothing to show or compare. With a baseline it
    /// gives the gate's exit status.
    ///
    /// It keeps every result, so it belongs on a thread or in a process apart from the checks.
    pub fn follower(&self) -> Option<Follower<'_>> {
        let follower: Follower<'_> = Box::new(|records| self.follow(records));
        (self.view.is_some() || self.baseline.is_some()).then_some(follower)
    }

    fn follow(&self, records: impl Read) -> Result<Option<u8>, Error> {
        let mut records = Recorded { source: records, copy: self.options.accept.then(Vec::new) };
        let run = match self.view.clone() {
            Some(view) => pretty::follow(&mut records, None, io::stdout(), view),
            None => Run::read(&mut records, None),
        };
        let run = match run {
            // Whatever kept the run from starting is the error to show.
            Err(read::Error::NoReport) => return Ok(None),
            run => run.map_err(io::Error::other)?,
        };
        let Some(baseline) = &self.baseline else { return Ok(None) };
        let mut got_worse = false;
        if let Some(diff) = baseline.compare(&run)? {
            got_worse = diff.got_worse();
            let mut text = Vec::from(if self.view.is_some() { "\n" } else { "" });
            if self.options.has_records_on_stdout() {
                diff.write(&mut text, Colour::Off, self.options.all)?;
                // The verdict stands whether or not anyone reads why.
                let _ = io::stderr().write_all(&text);
            } else {
                diff.write(&mut text, Colour::for_stdout(), self.options.all)?;
                print(&text)?;
            }
        }
        let Some(report) = records.copy else { return Ok(Some(got_worse.into())) };
        baseline.replace(&run, &report)?;
        remark("this run is now the baseline");
        Ok(Some(0))
    }
}

/// A reader that can keep a copy of what it reads.
struct Recorded<R> {
    source: R,
    copy: Option<Vec<u8>>,
}

impl<R: Read> Read for Recorded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.copy.iter_mut().for_each(|copy| copy.extend_from_slice(&buffer[..length]));
        Ok(length)
    }
}
