//! Backtraces, output and log lines, as the lines that every view shows below an outcome.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use hashbrown::HashSet;

use super::{Count, Plain};
use crate::Frame;
use crate::read::Evidence;

/// How much of an outcome's evidence is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The first frames, the last output and the most telling log lines.
    Brief,
    /// Everything.
    Full,
}

impl Evidence {
    /// The backtrace, the further failures, the output, and the log with its most telling line
    /// first. Safe to print.
    pub fn lines(&self, detail: Detail) -> Vec<String> {
        let [frames, output, log] = match detail {
            Detail::Brief => [4, 3, 3],
            Detail::Full => [usize::MAX; 3],
        };
        // The innermost frames may all be the C library's, and the reader wants their own source.
        let first_source = self.frames.iter().position(|frame| !frame.file.is_empty());
        let frames = self.frames.len().min(frames.max(first_source.map_or(0, |at| at + 1)));
        let mut lines = backtrace(&self.frames[..frames]);
        lines.extend(self.failures.iter().map(|line| format!("also failed: {}", Plain(line))));
        let output = &self.output[self.output.len().saturating_sub(output)..];
        lines.extend(output.iter().map(|line| format!("output: {}", Plain(line))));
        let log = telling_lines(&self.log).into_iter().take(log);
        lines.extend(log.map(|line| format!("log: {}", Plain(line))));
        lines
    }
}

fn backtrace(frames: &[Frame<String>]) -> Vec<String> {
    const WIDEST_NAME: usize = 40;
    let widths = frames.iter().map(|frame| frame.function.chars().count());
    let width = widths.filter(|&width| width <= WIDEST_NAME).max().unwrap_or(0);
    let mut lines = Vec::new();
    for frame in frames {
        let function = Plain(if frame.function.is_empty() { "?" } else { &frame.function });
        let inlined = if frame.inlined { " (inlined)" } else { "" };
        lines.push(format!("{function:width$}  {}{inlined}", frame.place()).trim_end().to_owned());
        let repeats = Count(frame.repeats, "more time");
        match (frame.repeats, frame.cycle) {
            (0, _) => {}
            (_, 0 | 1) => lines.push(format!("... that frame {repeats}")),
            (_, cycle) => lines.push(format!("... those {cycle} frames {repeats}")),
        }
    }
    lines
}

impl Frame<String> {
    /// The file and line, or else the module and offset. Safe to print.
    pub fn place(&self) -> impl Display {
        fmt::from_fn(|f| match (&*self.file, self.line, self.offset) {
            ("", _, None) => Plain(&self.module).fmt(f),
            ("", _, Some(offset)) if self.module.is_empty() => write!(f, "{offset:#x}"),
            ("", _, Some(offset)) => write!(f, "{}+{offset:#x}", Plain(&self.module)),
            (file, None, _) => Plain(file).fmt(f),
            (file, Some(line), _) => write!(f, "{}:{line}", Plain(file)),
        })
    }
}

/// The words that emulators mark their log lines with, the most serious first.
const SEVERITIES: [&[&str]; 4] = [
    &["assert", "assertion", "critical", "fatal", "panic", "panicked", "unreachable", "unhandled"],
    &["error", "failed", "stub", "stubbed", "unimplemented", "unsupported", "unresolved"],
    &["warn", "warning"],
    &["info", "debug", "trace"],
];

/// An emulator's log lines without blanks and repeats: the most serious first, and then the latest.
///
/// A line with no mark of its own, such as an assertion's message, stays behind the line before it.
pub fn telling_lines(log: &[impl AsRef<str>]) -> Vec<&str> {
    let mut seen = HashSet::new();
    let lines = log.iter().map(|line| line.as_ref().trim());
    let mut message = None;
    let mut ranked = Vec::new();
    for (position, line) in lines.filter(|&line| !line.is_empty() && seen.insert(line)).enumerate()
    {
        let severity = SEVERITIES.iter().position(|marks| {
            let mut words = line.split(|c: char| !c.is_alphanumeric());
            words.any(|word| marks.iter().any(|mark| word.eq_ignore_ascii_case(mark)))
        });
        message = severity.map(|severity| (severity, Reverse(position))).or(message);
        ranked.push((message.unwrap_or((SEVERITIES.len(), Reverse(position))), line));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, line)| line).collect()
}
