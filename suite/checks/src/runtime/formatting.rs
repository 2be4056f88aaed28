//! Formatting and scanning.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("038-format", "Formatting and scanning", "", &[]);
