//! The `printf` and `scanf` families, on strings.

pub(super) mod generated;
pub(super) mod printf;
mod printing;
mod scanf;
mod scanning;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "038-format",
    "Formatting and scanning",
    "Conversions, flags and variadic arguments",
    &joined!(printing::CHECKS, scanning::CHECKS, generated::CHECKS),
);
