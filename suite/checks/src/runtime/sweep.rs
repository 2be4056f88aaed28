//! Bad-argument sweep.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("950-sweep", "Bad-argument sweep", "", &[]);
