//! What reads the report as it is written: the terminal view and the baseline's gate.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Read, Write};

use faultpad_report::diff::{self, AllowList, Diff, NotComparable};
use faultpad_report::id::Kind;
use faultpad_report::pretty;
use faultpad_report::read::{self, Run};
use faultpad_report::text::Colour;

use crate::options::is_dash;
use crate::outputs::{print, remark};
use crate::{Error, Options};

/// Shows a run on a terminal, and compares it with its baseline.
///
/// It keeps every result, so it belongs on a thread or in a process apart from the checks.
pub struct Review<'a> {
    options: &'a Options,
    view: Option<pretty::Options>,
    baseline: Option<(Run, AllowList)>,
}

impl<'a> Review<'a> {
    /// Reads the baseline and the allow list. `None` means that there is nothing to show or compare.
    ///
    /// `rerun` is the command that [reruns one check](pretty::Options::rerun).
    pub fn prepare(options: &'a Options, rerun: Option<String>) -> Result<Option<Self>, Error> {
        let view = pretty::Options { rerun, ..pretty::Options::for_stdout() };
        let view = (io::stdout().is_terminal() && !options.has_records_on_stdout()).then_some(view);
        let baseline = read_baseline(options)?;
        Ok((view.is_some() || baseline.is_some()).then_some(Self { options, view, baseline }))
    }

    /// Reads records to their end. With a baseline, gives the gate's exit status.
    pub fn follow(self, records: impl Read) -> Result<Option<u8>, Error> {
        let has_view = self.view.is_some();
        let run = match self.view {
            Some(view) => pretty::follow(records, None, io::stdout(), view),
            None => Run::read(records, None),
        };
        let run = match run {
            // Whatever kept the run from starting is the error to show.
            Err(read::Error::NoReport) => return Ok(None),
            run => run.map_err(io::Error::other)?,
        };
        let Some((baseline, allow)) = self.baseline else { return Ok(None) };
        let selected = selection(self.options, &baseline, &run);
        let diff = Diff::new(&baseline, &run, &diff::Options { allow, selected: Some(&selected) })?;
        let mut text = Vec::from(if has_view { "\n" } else { "" });
        if self.options.has_records_on_stdout() {
            diff.write(&mut text, Colour::Off, false)?;
            // The verdict stands whether or not anyone reads why.
            let _ = io::stderr().write_all(&text);
        } else {
            diff.write(&mut text, Colour::for_stdout(), false)?;
            print(&text)?;
        }
        Ok(Some(diff.got_worse().into()))
    }
}

/// The exit status of a run and of its review, whose verdict stands for any run that ended.
pub fn exit_status(run: Result<u8, Error>, verdict: Option<u8>) -> Result<u8, Error> {
    match (run, verdict) {
        (Ok(_) | Err(Error::NothingAttempted), Some(verdict)) => Ok(verdict),
        (run, _) => run,
    }
}

fn read_baseline(options: &Options) -> Result<Option<(Run, AllowList)>, Error> {
    let Some(path) = &options.baseline else { return Ok(None) };
    let run = if is_dash(path) { Run::read(io::stdin(), None) } else { Run::open(path) };
    let run = run.map_err(|error| Error::named("read the baseline", path, error))?;
    if run.is_empty() {
        return Err(NotComparable::EmptyBaseline.into());
    }
    for note in run.notes() {
        remark(format_args!("note on the baseline: {note}"));
    }
    let allow = options.allow.as_deref().map(|path| {
        AllowList::open(path).map_err(|error| Error::named("read the allow list", path, error))
    });
    Ok(Some((run, allow.transpose()?.unwrap_or_default())))
}

/// Whether the options ask for an id. The suite is not consulted, so that a check that has been
/// removed from it is still missed.
fn selection<'a>(options: &'a Options, baseline: &Run, run: &Run) -> impl Fn(&str) -> bool + 'a {
    let is_id = |filter: &&str| run.find(filter).or(baseline.find(filter)).is_some();
    let (ids, parts): (HashSet<_>, HashSet<_>) =
        options.filters.iter().map(String::as_str).partition(is_id);
    move |id| {
        let is_present = match Kind::of(id) {
            Kind::Ordinary => true,
            Kind::SelfTest { number } => {
                options.self_test.is_some_and(|count| number.unwrap_or(0) <= count as u64)
            }
            Kind::Sweep { .. } => options.sweep,
        };
        let is_matched = ids.contains(id) || parts.iter().any(|part| id.contains(part));
        is_present && (options.filters.is_empty() || is_matched)
    }
}
