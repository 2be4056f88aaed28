//! Taking apart paths and network addresses. Nothing here touches a file or a network.

mod addresses;
mod paths;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "064-names",
    "Paths and addresses",
    "Parts of a path, addresses as text, and network byte order",
    &joined!(paths::CHECKS, addresses::CHECKS),
);
