//! The C functions that compiled Rust calls by itself: `memcpy`, `memmove`, `memset`, `memcmp`,
//! `bcmp` and `strlen`.
//!
//! A program with no C library needs its own. So does one that tests a C library, or else a wrong
//! `memmove` would make the expected bytes wrong in the same way. They are assembly because the
//! optimiser turns such loops into calls to these very functions.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(not(target_arch = "aarch64"))]
mod x86_64;

/// Gives the program its own `memcpy`, `memmove`, `memset`, `memcmp`, `bcmp` and `strlen`.
///
/// All code that is linked into the program calls these. Shared libraries keep the C library's, and
/// a lookup by name still finds those. With `local`, only the object file that holds the macro
/// calls them, which suits a library that is built as one object.
#[macro_export]
macro_rules! memory_functions {
    () => {
        $crate::define_memory_functions!(
            ".globl memcpy, memmove, memset, memcmp, bcmp, strlen",
            ".hidden memcpy, memmove, memset, memcmp, bcmp, strlen"
        );
    };
    (local) => {
        $crate::define_memory_functions!();
    };
}
