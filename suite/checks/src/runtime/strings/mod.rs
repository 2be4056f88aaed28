//! Bytes, strings and character classes, in the "C" locale that every program starts in.

mod bytes;
mod classes;
mod comparing;
mod copying;
mod generated;
pub(super) mod messages;
pub(super) mod reference;
mod searching;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "035-libc",
    "C runtime",
    "Bytes, strings and character classes",
    &joined!(
        bytes::CHECKS,
        copying::CHECKS,
        messages::CHECKS,
        comparing::CHECKS,
        searching::CHECKS,
        classes::CHECKS,
        generated::CHECKS
    ),
);
