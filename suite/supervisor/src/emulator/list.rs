//! `--list` for an eboot, whose lines come wrapped in an emulator's log.

use std::collections::HashSet;

use faultpad_report::read::{Event, Record};
use faultpad_report::text::Plain;
use faultpad_report::{Provenance, id};

use crate::run::log::Log;
use crate::run::pool::{Observer, Pace, Pool, Request};
use crate::{Error, Launcher, Limits, Route, outputs};

pub fn print(launcher: &mut dyn Launcher, limits: Limits) -> Result<u8, Error> {
    let mut list = List::default();
    let ending = Pool::new(launcher, limits, 1).run(&Request::default(), &mut list)?;
    match list.error {
        Some(error) => Err(error),
        None if list.seen.is_empty() => Err(list.log.no_record(ending.into_death(Route::Emulator))),
        None => Ok(0),
    }
}

#[derive(Default)]
struct List {
    /// An emulator may log each line on both of its streams.
    seen: HashSet<String>,
    log: Log,
    error: Option<Error>,
}

impl Observer for List {
    fn event(&mut self, event: Event<'_>) -> Option<Pace> {
        let noise = match event {
            Event::Noise(noise) => noise,
            Event::Record { record: Record::End { .. }, .. } => return Some(Pace::Finished),
            _ => return None,
        };
        self.log.add(noise);
        let lines = noise.lines().filter_map(|line| without_prefix(&line));
        let new: String = lines.filter(|line| self.seen.insert(line.clone())).collect();
        if new.is_empty() {
            return None;
        }
        let is_read = outputs::print(new.as_bytes()).map_err(|error| self.error = Some(error));
        Some(if is_read == Ok(true) { Pace::Advanced } else { Pace::Unwanted })
    }
}

/// The id, function and provenance at the end of a line, if they are there.
fn without_prefix(line: &str) -> Option<String> {
    let mut fields = line.rsplit('\t');
    let (provenance, function) = (Provenance::from_word(fields.next()?)?, fields.next()?);
    let id = fields.next()?.rsplit(' ').next().filter(|id| id::validate_check(id).is_ok())?;
    Some(format!("{}\t{}\t{provenance}\n", Plain(id), Plain(function)))
}
