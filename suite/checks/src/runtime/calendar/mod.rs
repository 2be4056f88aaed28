//! Calendar time. No result depends on the machine's own time zone.

mod days;
mod examples;
mod splitting;
mod writing;
mod zones;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "055-calendar",
    "Calendar time",
    "Dates, and how they are written",
    &joined!(examples::CHECKS, splitting::CHECKS, zones::CHECKS, writing::CHECKS),
);
