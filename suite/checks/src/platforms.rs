//! The platforms to which an expectation applies when no standard demands it.

use core::ffi::c_char;

use faultpad_core::{ABI, Platforms, functions};

functions! {
    lookup "libc" {
        fn gnu_get_libc_version() -> *const c_char;
    }
}

pub fn is_glibc() -> bool {
    gnu_get_libc_version.is_callable()
}

/// Emulators and the test loader forward a console's functions to their host's, with its flaws.
pub fn may_be_glibc() -> bool {
    ABI.is_console || is_glibc()
}

pub static CONSOLE: Platforms = Platforms { name: "a console", is_current: || ABI.is_console };

/// For a habit of FreeBSD that glibc shares. Other C libraries are free to differ.
pub static CONSOLE_AND_GLIBC: Platforms =
    Platforms { name: "a console and with glibc", is_current: || ABI.is_console || is_glibc() };

pub static HOST: Platforms = Platforms { name: "a host", is_current: || !ABI.is_console };

/// For what Linux's kernel decides, whichever C library runs on it.
pub static LINUX: Platforms = Platforms { name: "Linux", is_current: || ABI.futex.is_some() };
