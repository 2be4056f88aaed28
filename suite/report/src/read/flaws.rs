//! What is missing from a run's report, or is there twice.

use super::{Check, Run};
use crate::CheckOutcome;
use crate::text::{Count, Plain};

impl Run {
    /// The check in which the run died, if it did die in one.
    pub fn died_in(&self) -> Option<Check<'_>> {
        let last = self.checks().next_back();
        last.filter(|check| !self.ended && check.outcome == CheckOutcome::Dangling)
    }

    /// How many of the announced checks the report does not mention.
    pub fn unreported(&self) -> u64 {
        self.announced.unwrap_or(0).saturating_sub(self.len() as u64)
    }

    /// Why this is not the whole report of a finished run, safe to print. Such a report passes no gate.
    pub fn shortfall(&self) -> Option<String> {
        if self.ended {
            return self.dropped_records();
        }
        Some(match (self.died_in(), self.checks().next_back()) {
            (Some(check), _) => format!("it died in {}", Plain(check.id)),
            (None, Some(last)) => format!("it stops after {}, with no end record", Plain(last.id)),
            (None, None) => "it stops before its first check".to_owned(),
        })
    }

    /// Says so, if the run ended and its log has dropped results.
    fn dropped_records(&self) -> Option<String> {
        let counts = self.counts();
        let results = counts.tally().total() + counts[CheckOutcome::Unknown];
        let untallied = self.tally.map_or(0, |tally| tally.total().saturating_sub(results));
        let (count, source) = match (self.unreported(), untallied, counts[CheckOutcome::Dangling]) {
            (0, 0, 0) => return None,
            (0, 0, dangling) => (Count(dangling, "result"), "a try announces"),
            (0, untallied, _) => (Count(untallied, "result"), "the tally counts"),
            (unreported, ..) => (Count(unreported, "check"), "meta announces"),
        };
        Some(format!("the log lacks {count} that {source}"))
    }

    /// Says so, if an id is repeated. Its worst outcome counts, which in a baseline excuses too much.
    pub(crate) fn repetition(&self) -> Option<String> {
        let Check { line, id, .. } = self.repeated().next()?;
        Some(format!("line {line} repeats {}", Plain(id)))
    }

    /// What a user should know about how the log was read, safe to print.
    pub fn notes(&self) -> Vec<String> {
        const SHOWN: usize = 10;
        let mut notes = Vec::from_iter(self.origin.note());
        if self.announced.is_none() {
            notes.push("the report has no meta record: the capture may have started late".into());
        }
        notes.extend(self.ended.then(|| self.dropped_records()).flatten());
        let damage = self.damage.iter().map(|(line, damage)| format!("line {line}: {damage}"));
        let repeats = self.repeated().map(|Check { line, id, .. }| {
            format!("line {line}: {} is repeated; its worst outcome counts", Plain(id))
        });
        notes.extend(damage.chain(repeats).take(SHOWN));
        if let more @ 1.. = (self.damage.len() + self.repeated().len()).saturating_sub(SHOWN) {
            notes.push(format!("and {more} more such lines, which `faultpad verify` lists"));
        }
        notes
    }
}
