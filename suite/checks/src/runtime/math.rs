//! Floating-point maths.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("037-math", "Floating-point maths", "", &[]);
