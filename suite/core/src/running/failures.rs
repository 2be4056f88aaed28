//! The failures of a check that goes on after one. Its detail has room only for the first.

use core::fmt::Display;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use arrayvec::ArrayVec;
use faultpad_report::Status;

use super::list::{List, Node};
use super::{Finished, Probe};
use crate::text;

/// Past this many, failures are only counted, so that a loop cannot flood the report.
pub const MAX_FAILURES: usize = 1000;

pub struct Failures {
    texts: List<&'static str>,
    count: AtomicUsize,
}

/// The failures that a check had when it finished.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailureList {
    texts: &'static [&'static str],
    count: usize,
}

impl Failures {
    pub const fn new() -> Self {
        Self { texts: List::new(), count: AtomicUsize::new(0) }
    }

    /// Counts failures whose texts were not kept.
    #[cfg(feature = "host")]
    pub fn add_unlisted(&self, count: usize) {
        self.count.fetch_add(count, SeqCst);
    }
}

impl Probe {
    /// Fails the check and lets it go on. Unlike with [`fail`](Self::fail), the report lists each
    /// failure, up to 1,000 for a check, and keeps them if the check then crashes.
    pub fn add_failure(&self, detail: impl Display) {
        let detail = text::detail(detail);
        self.judge(Status::Fail, None, detail);
        if self.failures.count.fetch_add(1, SeqCst) < MAX_FAILURES
            && let Ok(bytes) = self.memory.copy(detail.as_bytes())
            && let Ok(node) = self.memory.store(Node::new(str::from_utf8(bytes).unwrap_or("")))
        {
            self.failures.texts.push(node);
        }
    }

    #[inline]
    pub(super) fn list_failures(&self) -> FailureList {
        let count = self.failures.count.load(SeqCst);
        if count == 0 { FailureList::default() } else { self.copy_failures(count) }
    }

    #[cold]
    fn copy_failures(&self, count: usize) -> FailureList {
        let mut texts: ArrayVec<_, MAX_FAILURES> = self.failures.texts.iter().copied().collect();
        texts.reverse();
        FailureList { texts: self.memory.copy(&texts).unwrap_or_default(), count }
    }
}

impl Finished {
    /// Calls `each` for the failures that the detail does not show.
    #[inline]
    pub(crate) fn further_failures<E>(
        &self,
        mut each: impl FnMut(&dyn Display) -> Result<(), E>,
    ) -> Result<(), E> {
        let FailureList { texts, count } = self.failures;
        let shown = usize::from(texts.first().is_some_and(|first| *first == &*self.detail));
        texts[shown..].iter().try_for_each(|text| each(text))?;
        match count.saturating_sub(texts.len()) {
            0 => Ok(()),
            unlisted => each(&format_args!("{unlisted} more, which are not listed")),
        }
    }
}
