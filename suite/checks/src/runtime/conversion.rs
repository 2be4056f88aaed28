//! Conversion.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("036-conversion", "Conversion", "", &[]);
