//! What a runner does after each check, with means that only its platform has.

use faultpad_report::Status;
use spin::Once;

use crate::running::Finished;
use crate::text::detail;

/// Asks tools such as sanitizers about a check, and says if they need a fresh process for the next.
pub static JUDGE: Once<fn(&mut Finished) -> bool> = Once::new();

/// Is given one line of output.
pub type EachLine<'a> = dyn FnMut(&dyn core::fmt::Display) + 'a;

/// Empties the captured output of a check, and hands over its lines if they are wanted.
pub static TAKE_OUTPUT: Once<fn(&Finished, Option<&mut EachLine<'_>>)> = Once::new();

/// Takes a snapshot of a blocked worker of the check at this position, and stops that worker.
pub static SAMPLE_WORKER: Once<fn(usize)> = Once::new();

impl Finished {
    /// Makes the check a `fail` with this detail, unless it has crashed.
    pub fn fail(&mut self, finding: impl core::fmt::Display) {
        if self.status != Status::Crash {
            (self.status, self.value, self.detail) = (Status::Fail, None, detail(finding));
        }
    }
}
