//! `--list` for an eboot, whose lines come wrapped in an emulator's log.

use std::collections::HashSet;

use faultpad_report::read::Event;
use faultpad_report::text::Plain;
use faultpad_report::{Provenance, id};

use crate::outputs;
use crate::supervisor::no_record;
use crate::watch::{Observer, Pace, watch};
use crate::{Error, Launcher, Limits, Resume};

pub fn print(mut launcher: impl Launcher, limits: Limits) -> Result<u8, Error> {
    let mut list = List::default();
    launcher.launch(&Resume::default())?;
    let ending = watch(&mut launcher, limits, &mut list)?;
    if list.seen.is_empty() { Err(no_record(ending, &launcher)) } else { Ok(0) }
}

#[derive(Default)]
struct List {
    unsent: String,
    /// An emulator may log each line on both of its streams.
    seen: HashSet<String>,
}

impl Observer for List {
    fn event(&mut self, event: Event<'_>) {
        if let Event::Noise(noise) = event {
            let lines = noise.lines().filter_map(|line| without_prefix(&line));
            self.unsent.extend(lines.filter(|line| self.seen.insert(line.clone())));
        }
    }

    fn catch_up(&mut self) -> Result<Pace, Error> {
        if self.unsent.is_empty() {
            return Ok(Pace::Silent);
        }
        let is_read = outputs::print(std::mem::take(&mut self.unsent).as_bytes())?;
        Ok(if is_read { Pace::Advanced } else { Pace::Finished })
    }
}

/// The id, function and provenance at the end of a line, if they are there.
fn without_prefix(line: &str) -> Option<String> {
    let mut fields = line.rsplit('\t');
    let (provenance, function) = (Provenance::from_word(fields.next()?)?, fields.next()?);
    let id = fields.next()?.rsplit(' ').next().filter(|id| id::validate_check(id).is_ok())?;
    Some(format!("{}\t{}\t{provenance}\n", Plain(id), Plain(function)))
}
