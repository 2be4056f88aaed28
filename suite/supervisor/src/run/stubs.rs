//! Finding out which of an emulator's failing functions are only stubs.
//!
//! The suite calls each of them with invalid arguments. That can end the emulator, so it happens in
//! launches of their own, after the checks, and nothing but the answers enters the report.

use std::collections::{BTreeMap, VecDeque};

use faultpad_report::id::CheckKind;
use faultpad_report::read::{Event, Record};
use faultpad_report::resume::{Message, Response};
use faultpad_report::{Absence, CheckOutcome};

use super::log::Log;
use super::pool::{Observer, Pace, Pool, Request, message};
use super::records::Lines;
use crate::Error;

/// Each real function that ends the emulator costs one. Those that are then left count as real.
const MAX_LAUNCHES: usize = 8;

/// The functions that a run has tested, by library and name.
#[derive(Default)]
pub struct Functions {
    tested: BTreeMap<(String, String), Function>,
    /// What the last `try` named, until its outcome comes.
    running: Option<(String, String)>,
}

#[derive(Default)]
struct Function {
    /// The number and id of each check that it failed, unless the suite has said that it is missing.
    failures: Vec<(u64, String)>,
    has_passed: bool,
}

fn records(lines: &[u8]) -> impl Iterator<Item = Record<'_>> {
    str::from_utf8(lines).unwrap_or_default().lines().filter_map(|line| Record::parse(line).ok())
}

impl Functions {
    /// Takes in the lines of a `try`.
    pub fn attempt(&mut self, lines: &[u8]) {
        self.running = records(lines).find_map(|record| match record {
            Record::Try { id, library, symbol } if CheckKind::of(id) == CheckKind::Ordinary => {
                Some((library.to_owned(), symbol.to_owned()))
            }
            _ => None,
        });
    }

    /// Takes in the outcome of the check with this number, and the lines that give it.
    pub fn outcome(&mut self, number: u64, id: &str, outcome: CheckOutcome, lines: &[u8]) {
        let Some(name) = self.running.take() else { return };
        let function = self.tested.entry(name).or_default();
        function.has_passed |= outcome == CheckOutcome::Pass;
        if matches!(outcome, CheckOutcome::Fail | CheckOutcome::Partial)
            && !records(lines).any(|record| matches!(record, Record::Missing { .. }))
        {
            function.failures.push((number, id.to_owned()));
        }
    }

    /// Writes a `missing` record for each failure of a function that proves to be a stub.
    pub fn find_stubs(&self, pool: &mut Pool<'_>, out: &mut Lines) -> Result<(), Error> {
        let open = self.tested.iter().filter(|(_, it)| !it.has_passed && !it.failures.is_empty());
        let mut examination = Examination { waiting: open.collect(), log: Log::default(), out };
        for _ in 0..MAX_LAUNCHES {
            if examination.waiting.is_empty() {
                break;
            }
            let numbers = examination.waiting.iter().map(|(_, function)| function.failures[0].0);
            let checks = Vec::from_iter(numbers.map(|number| number..number + 1));
            let request =
                Request { checks: Some(&checks), finds_stubs: true, ..Request::default() };
            pool.run(&request, &mut examination)?;
            // If any is left, the emulator ended in the first of them, which no stub makes it do.
            examination.waiting.pop_front();
        }
        Ok(())
    }
}

struct Examination<'a> {
    waiting: VecDeque<(&'a (String, String), &'a Function)>,
    log: Log,
    out: &'a mut Lines,
}

impl Observer for Examination<'_> {
    fn event(&mut self, event: Event<'_>) -> Option<Pace> {
        if let Event::Noise(noise) = event {
            self.log.add(noise);
        }
        let (number, response) = match message(&event)? {
            Message::Examined { number, response } => (number, response),
            Message::Padding => return Some(Pace::Advanced),
            _ => return None,
        };
        let is_next = |(_, function): &mut (_, &Function)| function.failures[0].0 == number;
        let Some(((library, symbol), function)) = self.waiting.pop_front_if(is_next) else {
            return Some(Pace::Garbled);
        };
        let is_stub = match response {
            Response::Stub => true,
            Response::Unclear => self.log.recent().any(|line| calls_it_a_stub(line, symbol)),
            Response::Reacts => false,
        };
        for (_, id) in function.failures.iter().filter(|_| is_stub) {
            self.out.write(|writer| writer.missing(id, library, symbol, Absence::Stub));
        }
        self.log.mark();
        Some(if self.waiting.is_empty() { Pace::Unwanted } else { Pace::Advanced })
    }
}

fn calls_it_a_stub(line: &str, function: &str) -> bool {
    const MARKS: [&str; 4] = ["stub", "stubbed", "unimplemented", "unresolved"];
    let words = || line.split(|c: char| !c.is_alphanumeric() && c != '_');
    words().any(|word| word == function)
        && words().any(|word| MARKS.iter().any(|mark| word.eq_ignore_ascii_case(mark)))
}
