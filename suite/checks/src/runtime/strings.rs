//! C runtime.

use faultpad_harness::Section;

pub static SECTION: Section = Section::new("035-libc", "C runtime", "", &[]);
