//! Allocation.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("034-allocation", "Allocation", "", &[]);
