//! Faults and deaths that are no check's result.

use super::{Evidence, Measure, parse_value};
use crate::{IncidentKind, id};

/// A fault or a death that is no check's result. Text that the report does not give is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct Incident {
    /// The check that it is charged to, or `None` for the run.
    pub id: Option<String>,
    /// A word of [`IncidentKind`].
    pub kind: String,
    /// `signal`, `exit` or `timeout`.
    pub cause: String,
    /// The signal's number or the exit status.
    pub value: String,
    /// The explanation.
    pub detail: String,
    /// How many times it happened. Only a `measure` record can stand for more than one.
    pub count: u64,
    /// Its backtrace and log lines.
    #[cfg_attr(feature = "views", serde(flatten))]
    pub evidence: Evidence,
}

/// Reads the other form of an incident: a `measure` that holds the count so far in its process.
#[derive(Debug, Default)]
pub(super) struct FaultCounters {
    strays: u64,
    late_faults: u64,
}

impl FaultCounters {
    /// The faults that this measurement adds, if it is one of the counters.
    pub(super) fn advance(&mut self, measure: Measure<'_>) -> Option<Incident> {
        let (kind, counter) = match (measure.id, measure.quantity) {
            (id::GUARD, "stray-threads-ended") => (IncidentKind::StrayFault, &mut self.strays),
            (id::GUARD, "late-faults") => (IncidentKind::LateFault, &mut self.late_faults),
            _ => return None,
        };
        let total = parse_value(measure.value).unwrap_or(1);
        let earlier = std::mem::replace(counter, total);
        // A counter is written only when it grows, so one that did not grow is a new process's.
        let count = if total > earlier { total - earlier } else { total };
        let (kind, detail) = (kind.as_str().into(), measure.symbol.into());
        (count > 0).then(|| Incident { kind, detail, count, ..Incident::default() })
    }
}
