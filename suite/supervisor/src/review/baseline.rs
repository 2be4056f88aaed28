//! The file of `--baseline`: reading it, comparing with it, and replacing it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use faultpad_report::diff::{self, AllowList, Diff};
use faultpad_report::filter::Substrings;
use faultpad_report::id::CheckKind;
use faultpad_report::read::{Record, Run};
use faultpad_report::text::Plain;

use crate::options::is_dash;
use crate::outputs::remark;
use crate::{Error, Options};

const REPLACE: &str = "replace the baseline";

pub struct Baseline<'a> {
    options: &'a Options,
    path: &'a Path,
    /// `None` if `--accept` is to make the first one.
    pub run: Option<Run>,
    allow: AllowList,
}

impl<'a> Baseline<'a> {
    pub fn read(options: &'a Options, path: &'a Path) -> Result<Self, Error> {
        let allow = options.allow.as_deref().map(|path| {
            AllowList::open(path).map_err(|error| Error::named("read the allow list", path, error))
        });
        let mut baseline =
            Self { options, path, run: None, allow: allow.transpose()?.unwrap_or_default() };
        if options.accept && (is_dash(path) || path.exists() && !path.is_file()) {
            return Err(Error::named(REPLACE, path, "it is not a file"));
        }
        if !options.accept || path.exists() {
            let run = if is_dash(path) { Run::read(io::stdin(), None) } else { Run::open(path) };
            let run = run.map_err(|error| Error::named("read the baseline", path, error))?;
            diff::check_baseline(&run)?;
            run.notes()
                .iter()
                .for_each(|note| remark(format_args!("note on the baseline: {note}")));
            baseline.run = Some(run);
        }
        if options.accept {
            baseline.refuse_to_drop_checks(&Run::default())?;
        }
        Ok(baseline)
    }

    pub fn compare<'r>(&'r self, run: &'r Run) -> Result<Option<Diff<'r>>, Error> {
        let Some(baseline) = &self.run else { return Ok(None) };
        let selected = selection(self.options, baseline, run);
        let options = diff::Options { allow: self.allow.clone(), selected: Some(&selected) };
        Ok(Some(Diff::new(baseline, run, &options)?))
    }

    /// Puts a run's report in the baseline's place, whole or not at all.
    pub fn replace(&self, run: &Run, report: &[u8]) -> Result<(), Error> {
        if !run.ended || !run.attempted_any() {
            return Err(Error::named(
                REPLACE,
                self.path,
                "this run did not finish, or attempted no check",
            ));
        }
        self.refuse_to_drop_checks(run)?;
        // A link stays a link.
        let path = fs::canonicalize(self.path).unwrap_or_else(|_| self.path.to_owned());
        let new = path.with_added_extension(format!("{}.new", std::process::id()));
        let write = || {
            let mut file = File::create(&new)?;
            if let Ok(old) = fs::metadata(&path) {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(&repeatable(report)).and_then(|()| file.sync_all())?;
            fs::rename(&new, &path)
        };
        write()
            .inspect_err(|_| _ = fs::remove_file(&new))
            .map_err(|error| Error::named(REPLACE, self.path, error))
    }

    fn refuse_to_drop_checks(&self, run: &Run) -> Result<(), Error> {
        let Some(baseline) = &self.run else { return Ok(()) };
        let selected = selection(self.options, baseline, run);
        // A run with filters may still bring a check along as a prerequisite.
        let is_certain = run.ended || self.options.filters.is_empty();
        match baseline.checks().find(|check| !selected(check.id) && run.find(check.id).is_none()) {
            Some(check) if is_certain => Err(Error::named(
                REPLACE,
                self.path,
                format_args!(
                    "it has checks that these options leave out, such as {}",
                    Plain(check.id)
                ),
            )),
            _ => Ok(()),
        }
    }
}

/// A report without the records that differ from run to run, and that the gate does not read. A
/// stored baseline then changes only where a result does.
fn repeatable(report: &[u8]) -> Vec<u8> {
    let varies = |line: &[u8]| {
        let record =
            str::from_utf8(line.trim_ascii_end()).ok().and_then(|it| Record::parse(it).ok());
        record.is_some_and(|it| it.describes().is_some() && !matches!(it, Record::Missing { .. }))
    };
    report
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| !varies(line))
        .flatten()
        .copied()
        .collect()
}

/// Whether the options ask for an id. The suite is not consulted, so that a check that has been
/// removed from it is still missed.
fn selection<'a>(
    options: &'a Options,
    baseline: &Run,
    run: &Run,
) -> impl Fn(&str) -> bool + use<'a> {
    let is_id = |filter: &&str| run.find(filter).or(baseline.find(filter)).is_some();
    let (ids, parts): (HashSet<_>, HashSet<_>) =
        options.filters.iter().map(String::as_str).partition(is_id);
    let parts = Substrings::new(vec![0; Substrings::slots_for(parts.iter().copied())], parts);
    move |id| {
        let is_present = match CheckKind::of(id) {
            CheckKind::Ordinary => true,
            CheckKind::SelfTest { number } => {
                options.self_test.is_some_and(|count| number.unwrap_or(0) <= count as u64)
            }
            CheckKind::Sweep { .. } => options.sweep,
        };
        is_present && (options.filters.is_empty() || ids.contains(id) || parts.matches(id))
    }
}
