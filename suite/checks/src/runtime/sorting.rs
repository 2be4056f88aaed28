//! Sorting and searching.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("039-sort", "Sorting and searching", "", &[]);
