//! Faults that are no check's result.

use faultpad::Fault;
use faultpad_report::{IncidentKind, Loss, WriteError, id};

use super::Run;
use crate::platform::services;
use crate::running::{console_number, located, take_late_fault};

/// How many of each this process has had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counters {
    strays: usize,
    unguarded_calls: usize,
}

impl Counters {
    #[inline]
    pub fn now() -> Self {
        Self { strays: faultpad::strays().count, unguarded_calls: services().unguarded_calls() }
    }
}

impl Run<'_> {
    /// Records what has happened since the last call.
    #[inline]
    pub(super) fn report_incidents(&mut self) -> Result<(), WriteError> {
        while let Some(late) = take_late_fault() {
            let mut ids = self.plan.index.group_at(late.position).ids();
            let (id, kind) = (Some(ids.at(late.position)), IncidentKind::LateFault);
            match late.fault {
                Ok(fault) => self.incident(id, kind, fault)?,
                Err(failure) => {
                    self.score.incident(id);
                    self.writer.incident(id, kind, Loss::Unknown, None, failure)?;
                }
            }
        }
        let now = Counters::now();
        let before = core::mem::replace(&mut self.counters, now);
        for fault in (before.strays..now.strays).filter_map(faultpad::stray) {
            self.incident(None, IncidentKind::StrayFault, fault)?;
        }
        if now.unguarded_calls != before.unguarded_calls {
            let count = now.unguarded_calls as u64;
            self.writer.measure(
                id::GUARD,
                "(too many threads)",
                "unguarded-calls",
                count,
                "count",
            )?;
        }
        Ok(())
    }

    #[cold]
    fn incident(
        &mut self,
        id: Option<&str>,
        kind: IncidentKind,
        fault: Fault,
    ) -> Result<(), WriteError> {
        self.distrust()?;
        self.score.incident(id);
        crate::snapshot::send(&mut self.writer, id.unwrap_or_default(), Some(fault))?;
        let signal = Some(console_number(fault.signal()));
        self.writer.incident(id, kind, Loss::Signal, signal, located(fault))
    }
}
