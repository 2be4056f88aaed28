//! What stands for `children.rs` on a platform that has no `fork`.

use core::fmt::Display;

use faultpad_report::Status;

use super::{Outcome, Probe, ProcessEnd};

#[derive(Default)]
pub struct Children {}

impl Children {
    pub fn forward(&self, _: Status, _: Option<u64>, _: &dyn Display) {}
}

impl Probe {
    pub(super) fn take_verdicts_of_children(&self) {}
}

/// # Safety
///
/// It has no condition, since nothing is called.
pub unsafe fn run(probe: &Probe, _: &mut dyn FnMut()) -> Outcome<Option<ProcessEnd>> {
    probe.skip("needs fork, which this platform lacks")
}
