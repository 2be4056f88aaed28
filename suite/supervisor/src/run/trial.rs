//! Launches that are made only to learn something, and whose records stay out of the report.

use std::ops::Range;

use faultpad_report::CheckOutcome;
use faultpad_report::read::{Event, Record, parse_value};
use faultpad_report::resume::{Message, Padding};

use super::ending::{Death, Ending, Observation};
use super::pool::{Observer, Pace, Pool, Request, message};
use super::records::{Entry, Records};
use crate::Error;

/// What one process made of some checks.
#[derive(Default)]
pub struct Trial {
    /// The id and the outcome of each check that it came to, in order.
    pub outcomes: Vec<(String, Observation)>,
    /// The last outcome followed a fault in the same process, so it proves nothing.
    pub ends_with_suspect: bool,
    /// How the process died, if it did. A check that was running is lost in `outcomes` too.
    pub death: Option<Death>,
    pub incidents: Records,
    running: Option<String>,
    has_header: bool,
}

impl Trial {
    /// Runs these checks in a fresh process, in this order.
    pub fn run(pool: &mut Pool<'_>, checks: &[Range<u64>], unmet: &[u64]) -> Result<Self, Error> {
        let mut trial = Self::default();
        let request = Request { checks: Some(checks), unmet, ..Request::default() };
        if let Ending::Died(death) = pool.run(&request, &mut trial)? {
            trial.outcomes.extend(trial.running.take().map(|id| (id, Observation::from(&death))));
            trial.death = Some(death);
        }
        Ok(trial)
    }

    /// How this check went, if it was the last that the process came to.
    pub fn last(&self, id: &str) -> Option<&Observation> {
        self.outcomes.last().filter(|(last, _)| last == id).map(|(_, observation)| observation)
    }
}

impl Observer for Trial {
    fn event(&mut self, event: Event<'_>) -> Option<Pace> {
        let Event::Record { text, record, .. } = event else { return None };
        match (record, message(&event)) {
            (Record::Meta { .. }, _) if self.has_header => return Some(Pace::Garbled),
            (Record::Meta { .. }, _) => {
                self.has_header = true;
                return None;
            }
            (Record::Try { id, .. }, _) => self.running = Some(id.to_owned()),
            (Record::Res { id, status, value, detail, .. }, _) => {
                let outcome = CheckOutcome::of_status(status);
                self.outcomes.push((
                    id.to_owned(),
                    Observation::result(outcome, parse_value(value), detail),
                ));
                self.running = None;
            }
            (Record::Incident { id, .. }, _) => {
                self.incidents.copy(Entry::Incident, id.unwrap_or_default(), text);
            }
            (_, Some(Message::Prerequisite { .. })) => {}
            (_, Some(Message::Suspect(finding))) => {
                self.outcomes.extend(self.running.take().map(|id| (id, finding.into())));
                self.ends_with_suspect = true;
                return Some(Pace::Finished);
            }
            (Record::End { .. }, _) | (_, Some(Message::Leaving)) => return Some(Pace::Finished),
            _ => return None,
        }
        Some(Pace::Advanced)
    }
}

/// Whether the emulator's log holds its last lines back until more follow.
pub fn log_lags(pool: &mut Pool<'_>) -> Result<bool, Error> {
    #[derive(Default)]
    struct Watcher {
        has_padding: bool,
        has_last_line: bool,
    }
    impl Observer for Watcher {
        fn event(&mut self, event: Event<'_>) -> Option<Pace> {
            match message(&event)? {
                Message::Padding => self.has_padding = true,
                Message::Flushed => self.has_last_line = true,
                _ => return None,
            }
            Some(if self.has_last_line { Pace::Unwanted } else { Pace::Draining })
        }
    }
    let (mut watcher, checks) = (Watcher::default(), Some(&[][..]));
    pool.run(&Request { checks, padding: Padding::Test, ..Request::default() }, &mut watcher)?;
    Ok(watcher.has_padding && !watcher.has_last_line)
}

/// Has an eboot remove the scratch folders that earlier launches left. How that ends does not
/// matter, since it calls functions that no check may have asked the emulator for.
pub fn remove_leftovers(pool: &mut Pool<'_>) -> Result<(), Error> {
    let request = Request { checks: Some(&[]), removes_leftovers: true, ..Request::default() };
    pool.run(&request, &mut Trial::default()).map(drop)
}
