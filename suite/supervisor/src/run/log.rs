//! The last lines of a launch's output that were no records.

use std::collections::VecDeque;
use std::fmt::Write;

use faultpad_report::read::Noise;
use faultpad_report::text::Plain;

use super::ending::Death;
use crate::Error;

const MAX_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 500;

#[derive(Default)]
pub struct Log {
    lines: VecDeque<String>,
    /// How many of the lines have come since [`mark`](Self::mark).
    since_mark: usize,
}

impl Log {
    pub fn add(&mut self, noise: Noise<'_>) {
        let newest: Vec<_> =
            noise.lines().rev().filter(|line| !line.is_empty()).take(MAX_LINES).collect();
        self.since_mark = (self.since_mark + newest.len()).min(MAX_LINES);
        for mut line in newest.into_iter().rev() {
            line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
            self.lines.push_back(line);
        }
        self.lines.drain(..self.lines.len().saturating_sub(MAX_LINES));
    }

    /// Notes that a check starts or ends here.
    pub fn mark(&mut self) {
        self.since_mark = 0;
    }

    /// The lines since the mark, oldest first.
    pub fn recent(&self) -> impl Iterator<Item = &str> {
        self.lines.range(self.lines.len() - self.since_mark..).map(String::as_str)
    }

    /// How a launch ended, with its log below, safe to print.
    pub fn explain(&self, death: Death) -> String {
        let mut text = death.detail;
        if !self.lines.is_empty() {
            text += "; its last output:";
        }
        for line in &self.lines {
            let _ = write!(text, "\n  {}", Plain(line));
        }
        text
    }

    /// Why a launch gave no record. A suite that refuses its options says so itself, and how the
    /// emulator took its exit is then beside the point.
    pub fn no_record(&self, death: Death) -> Error {
        let said = self.lines.iter().find_map(|line| {
            let (prefix, words) = line.split_once("faultpad: ")?;
            (prefix.is_empty() || prefix.ends_with(' ')).then_some(words)
        });
        Error::NoRecord(match said {
            // The supervisor passes on only options that it knows.
            Some(words) if words.starts_with("unknown option") => {
                "the eboot is from another version of faultpad; build it again".to_owned()
            }
            Some(words) => format!("the probe says: {}", Plain(words)),
            None => self.explain(death),
        })
    }
}
