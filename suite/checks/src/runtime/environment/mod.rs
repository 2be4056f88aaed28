//! What a process inherits and may change: its environment and its locale.

mod locales;
pub mod variables;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "066-environment",
    "Environment and locale",
    "Variables, and the categories of the locale",
    &joined!(variables::CHECKS, locales::CHECKS),
);
