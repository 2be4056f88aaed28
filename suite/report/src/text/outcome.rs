//! Results, retries and incidents in words, as every view gives them.

use std::fmt::{self, Display};

use super::{AFTER_CRASH, Detail, Plain, joined};
use crate::read::{Check, Incident, Retry, Run};
use crate::{CheckOutcome, IncidentKind};

impl Check<'_> {
    /// What was seen, safe to print: the detail and the value, or that the call did not return.
    pub fn explanation(&self) -> impl Display {
        fmt::from_fn(move |f| {
            if self.outcome == CheckOutcome::Dangling {
                return write!(f, "{}", joined([self.symbol, "did not return"], " "));
            }
            // What a stub leaves in a register or a buffer says nothing.
            if let Some(missing) = &self.evidence.missing
                && self.outcome != CheckOutcome::Skip
            {
                return write!(f, "{} is missing: it is only a stub", Plain(&missing.symbol));
            }
            write!(f, "{}", joined([self.cause, self.detail], ": "))?;
            let bare = self.cause.is_empty() && self.detail.is_empty();
            match self.value {
                "" => Ok(()),
                value if bare => Plain(value).fmt(f),
                value if self.detail.ends_with(&format!("({value})")) => Ok(()),
                value => write!(f, " ({})", Plain(value)),
            }
        })
    }

    /// The provenance in brackets after two spaces, or nothing if the report gives none.
    pub(crate) fn provenance_mark(&self) -> impl Display {
        fmt::from_fn(move |f| match self.provenance {
            "" => Ok(()),
            provenance => write!(f, "  [{}]", Plain(provenance)),
        })
    }

    /// The [`explanation`](Self::explanation) after two spaces, or nothing if there is none.
    pub(crate) fn trailer(&self) -> impl Display {
        fmt::from_fn(move |f| {
            let silent = [self.cause, self.detail, self.value].iter().all(|text| text.is_empty());
            if silent && self.outcome != CheckOutcome::Dangling {
                return Ok(());
            }
            write!(f, "  {}", self.explanation())
        })
    }
}

/// The record's outcome, safe to print.
impl Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", joined([&self.first, &self.value], " "))?;
        if !self.detail.is_empty() {
            write!(f, " ({})", Plain(&self.detail))?;
        }
        Ok(())
    }
}

/// One line, safe to print.
impl Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match IncidentKind::from_word(&self.kind) {
            Some(IncidentKind::Death) => "the process died between checks",
            Some(IncidentKind::StrayFault) => "a stray thread faulted",
            Some(IncidentKind::LateFault) => "a worker faulted after its check had ended",
            None => &self.kind,
        };
        write!(f, "{}", joined([self.id.as_deref().unwrap_or_default(), what], "  "))?;
        if self.count > 1 {
            write!(f, ", {} times", self.count)?;
        }
        match &*self.detail {
            "" if self.cause.is_empty() => Ok(()),
            "" => write!(f, ": {}", joined([&self.cause, &self.value], " ")),
            detail => write!(f, ": {}", Plain(detail)),
        }
    }
}

impl Run {
    /// One line about the `retry` of this check, which names its culprits. Safe to print.
    pub fn retry_line(&self, id: &str) -> impl Display {
        fmt::from_fn(move |f| {
            let Some(retry) = self.retries.get(id) else { return Ok(()) };
            let check = self.find(id);
            let result = Plain(check.map_or("not reported", |check| check.status)).to_string();
            let (first_outcome, first, fresh) = if retry.later {
                (check.map(|check| check.outcome), result, retry.to_string())
            } else {
                (Some(retry.outcome()), retry.to_string(), result)
            };
            let Some(culprits) = self.culprits.get(id) else {
                return write!(
                    f,
                    "{}  at first {first}, but {fresh} in a fresh process",
                    Plain(id)
                );
            };
            let verb = match first_outcome {
                Some(CheckOutcome::Crash) => "crashes",
                Some(CheckOutcome::Lost) => "is lost",
                _ => "fails",
            };
            let culprits = culprits.join(" and ");
            write!(
                f,
                "{} {verb} only after {}: there {first}, but {fresh} alone",
                Plain(id),
                Plain(&culprits)
            )
        })
    }

    /// All that the report says about a check: its outcome and any retry, each with its evidence
    /// indented below it. Safe to print, and empty for a plain pass.
    pub fn account(&self, check: &Check<'_>) -> Vec<String> {
        let indented = |line| format!("    {line}");
        let mut lines = Vec::new();
        if check.outcome != CheckOutcome::Pass {
            let explanation = check.explanation().to_string();
            let mut line = joined([check.status, &explanation], ": ").to_string();
            if check.is_suspect() {
                line = format!("{line} {AFTER_CRASH}");
            }
            lines.push(line);
        }
        lines.extend(check.evidence.lines(Detail::Full).into_iter().map(indented));
        if let Some(retry) = self.retries.get(check.id) {
            lines.push(format!("retry: {}", self.retry_line(check.id)));
            lines.extend(retry.evidence.lines(Detail::Full).into_iter().map(indented));
        }
        lines
    }
}
