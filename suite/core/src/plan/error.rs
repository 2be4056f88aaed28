//! Why nothing was run.

use core::fmt;

use faultpad::hal::PlatformError;
use faultpad_report::id;

use super::MAX_CHECKS;
use super::groups::Id;

/// Why nothing was run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)] // the messages say it
pub enum PlanError {
    Malformed { id: Id, problem: id::Error },
    Duplicate(Id),
    SectionOrder { section: &'static str, previous: &'static str },
    UnknownPrerequisite { check: &'static str, needed: &'static str },
    NoMatch(Id),
    OnlySweepsMatch(Id),
    TooMany,
    Memory(PlatformError),
}

impl fmt::Display for PlanError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed { id, problem } => write!(out, "the id {id:?} is malformed: {problem}"),
            Self::Duplicate(id) => write!(out, "two checks have the id {id:?}"),
            Self::SectionOrder { section, previous } => write!(
                out,
                "the section {section:?} comes after {previous:?}: section ids must be distinct and ascend, so number them"
            ),
            Self::UnknownPrerequisite { check, needed } => {
                write!(
                    out,
                    "the check {check:?} needs {needed:?}, which is not the id of an earlier check"
                )
            }
            Self::NoMatch(filter) => {
                write!(out, "no check matches {filter:?}; --list shows the ids")
            }
            Self::OnlySweepsMatch(filter) => {
                write!(out, "only sweep cases match {filter:?}; add --sweep to run them")
            }
            Self::TooMany => write!(out, "there are more than {MAX_CHECKS} checks"),
            Self::Memory(error) => write!(out, "there is no memory to list the checks in: {error}"),
        }
    }
}

impl core::error::Error for PlanError {}

/// As much of a text as an error can hold.
pub fn shortened(text: &str) -> Id {
    let mut id = Id::new();
    text.chars().take_while(|&character| id.try_push(character).is_ok()).for_each(drop);
    id
}
