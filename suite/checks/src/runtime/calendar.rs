//! Calendar time.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("055-calendar", "Calendar time", "", &[]);
