//! Compares what went wrong outside the results: retries and incidents.

use hashbrown::HashMap;

use super::allow::RETRY;
use super::outcomes::is_worse;
use super::{AllowList, Change, Diff, Item, Options};
use crate::id::CheckKind;
use crate::read::Retry;
use crate::{CheckOutcome, IncidentKind, gate};

impl Diff<'_> {
    pub(super) fn compare_retries(&mut self, allow: &AllowList) {
        let after = self.after;
        if after.retries.is_empty() {
            return;
        }
        let known_crashes =
            Vec::from_iter((0..after.len()).filter(|&at| self.is_known_crash(at, allow)));
        for (id, retry) in &after.retries {
            let is_known = self.baseline_has(id, retry)
                || !retry.later && self.is_explained(id, &known_crashes);
            let is_death = retry.outcome() == CheckOutcome::Lost;
            let change = if is_known { Change::Retried } else { Change::NewRetry };
            self.add(change, Item::Retry { id }, || {
                allow.contains(id)
                    || allow.contains_kind(RETRY)
                    || is_death && allow.contains_kind(IncidentKind::Death.as_str())
            });
        }
    }

    /// Whether this check of the later run crashed as expected, and so may have damaged its process.
    fn is_known_crash(&self, position: usize, allow: &AllowList) -> bool {
        let check = self.after.check(position);
        let crashed_before =
            || self.before.find(check.id).is_some_and(|old| old.outcome == check.outcome);
        check.outcome == CheckOutcome::Crash
            // The self-test faults in code of our own, which holds no lock and writes nothing.
            && !matches!(CheckKind::of(check.id), CheckKind::SelfTest { .. })
            && (crashed_before() || allow.contains(check.id))
    }

    /// Whether the baseline has the retry's outcome or a worse one, as a retry or as a result.
    fn baseline_has(&self, id: &str, retry: &Retry) -> bool {
        let Some(old) = self.before.find(id) else {
            return !gate::retry_fails(id) || self.before.retries.contains_key(id);
        };
        let old_retry = self.before.retries.get(id).map(Retry::outcome);
        let covers = |old| !is_worse(id, Some(old), retry.outcome());
        // A later retry explains the check's result, so it is as new as that result is.
        let result = self.after.find(id).filter(|_| retry.later);
        let is_result_new = result.is_some_and(|new| is_worse(id, Some(old.outcome), new.outcome));
        !is_result_new && (old_retry.is_some_and(covers) || covers(old.outcome))
    }

    /// Whether a known crash is the check's culprit, or else came before it in its first process.
    fn is_explained(&self, id: &str, known_crashes: &[usize]) -> bool {
        let position = |id: &str| self.after.locate(id, 0);
        if let Some(culprits) = self.after.culprits.get(id) {
            let is_known = |at| known_crashes.binary_search(&at).is_ok();
            return culprits.iter().any(|culprit| position(culprit).is_some_and(is_known));
        }
        let Some(earlier) = position(id).map(|at| self.after.earlier_in_process(at)) else {
            return false;
        };
        let first = known_crashes.get(known_crashes.partition_point(|&at| at < earlier.start));
        first.is_some_and(|at| earlier.contains(at))
    }

    /// Each incident of the baseline excuses one of the same kind. Whether a fault can be charged
    /// to a check depends on timing, so one that is charged to the run matches any check's.
    pub(super) fn compare_incidents(&mut self, options: &Options<'_>) {
        let (before, after) = (self.before, self.after);
        let mut known = HashMap::<_, u64>::new();
        let mut known_by_kind = HashMap::<_, u64>::new();
        for old in
            before.incidents.iter().filter(|it| it.id.as_ref().is_none_or(|id| options.selects(id)))
        {
            for count in [
                known.entry((&*old.kind, old.id.as_deref())).or_default(),
                known_by_kind.entry(&*old.kind).or_default(),
            ] {
                *count = count.saturating_add(old.count);
            }
        }
        // Those of the run go last, since they can use whatever the others leave.
        let (charged, uncharged): (Vec<_>, Vec<_>) =
            after.incidents.iter().partition(|incident| incident.id.is_some());
        for incident in charged.into_iter().chain(uncharged) {
            let (kind, id) = (&*incident.kind, incident.id.as_deref());
            let take = |left: Option<&mut u64>| {
                left.filter(|left| **left >= incident.count)
                    .map(|left| *left -= incident.count)
                    .is_some()
            };
            let has_match = id.is_none()
                || take(known.get_mut(&(kind, id)))
                || take(known.get_mut(&(kind, None)));
            let is_known = has_match && take(known_by_kind.get_mut(kind));
            let is_compared = id.is_some_and(|id| before.find(id).is_some());
            if !is_known && (is_compared || gate::incident_fails(id)) {
                self.add(Change::NewIncident, Item::Incident(incident), || {
                    options.allow.contains_kind(kind)
                        || id.is_some_and(|id| options.allow.contains(id))
                });
            }
        }
    }
}
