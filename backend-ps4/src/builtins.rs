//! What compiled Rust expects from a C library. Checks reach the platform's through imports instead.

/// Defines those functions for the whole program, or with `local` for one object file.
#[doc(hidden)]
#[macro_export]
macro_rules! builtins {
    () => {
        $crate::hal::memory_functions!();
        $crate::builtins!(@personality ".globl rust_eh_personality", ".hidden rust_eh_personality");
    };
    (local) => {
        $crate::hal::memory_functions!(local);
        $crate::builtins!(@personality);
    };
    // The prebuilt `core` names it. Nothing unwinds, so nothing calls it.
    (@personality $($directive:literal),*) => {
        ::core::arch::global_asm!($($directive,)* "rust_eh_personality: ud2");
    };
}
