//! Several exports with one behaviour, such as `read` and `sceKernelRead`, checked by one body.

#![allow(unsafe_code)]

use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use faultpad_report::Provenance;

use crate::{Platforms, Subject};

/// A further way to name a set of functions.
///
/// A check of a function that has this spelling runs once more, as `<id>/<suffix>`. While it runs,
/// every call of a [`Function`](crate::Function) goes to this spelling, if that function has it.
pub struct Spelling {
    /// The last part of the check's id.
    pub suffix: &'static str,
    /// Where it exists. Elsewhere its checks are not listed.
    pub platforms: &'static Platforms,
    /// Gives the provenance of a check under this spelling, from its provenance under the first.
    pub provenance: fn(Provenance) -> Provenance,
}

/// One function under a further spelling.
pub struct Alias {
    pub(crate) spelling: &'static Spelling,
    pub(crate) subject: &'static Subject,
    /// Null, or what is called in place of the subject.
    pub(crate) adapter: *const (),
}

// SAFETY: the pointer is null or a function, and never changes.
unsafe impl Sync for Alias {}

impl Alias {
    /// `subject` is the function under this spelling.
    ///
    /// # Safety
    ///
    /// `adapter` is a function with the signature of the first spelling. It may be null if `subject`
    /// has that signature itself.
    pub const unsafe fn new(
        spelling: &'static Spelling,
        subject: &'static Subject,
        adapter: *const (),
    ) -> Self {
        Self { spelling, subject, adapter }
    }
}

/// One serves the whole process, because checks run one at a time and may start threads of their own.
static SELECTED: AtomicPtr<Spelling> = AtomicPtr::new(ptr::null_mut());

/// Sends calls to this spelling, or with `None` to the first.
pub(crate) fn select(spelling: Option<&'static Spelling>) {
    SELECTED.store(spelling.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
}

impl Spelling {
    /// Whether the running check uses this spelling.
    pub fn is_selected(&self) -> bool {
        ptr::eq(self, SELECTED.load(Acquire))
    }
}
