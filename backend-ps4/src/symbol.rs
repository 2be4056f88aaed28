//! Naming a function that an eboot imports.

/// Makes the [`Symbol`](faultpad_hal::Symbol) for a function of a system library, as in
/// `import!("libkernel", "sigaction")`. An eboot imports it, and any other program looks it up.
#[cfg(faultpad_eboot)]
#[macro_export]
macro_rules! import {
    // The packer reads the library from this link name, which cannot clash with the eboot's own
    // `strlen`.
    ($library:expr, $name:expr) => {
        $crate::hal::symbol!(import $library, $name, concat!("__ps4_import.", $library, ".", $name))
    };
}

/// Makes the [`Symbol`](faultpad_hal::Symbol) for a function of a system library, as in
/// `import!("libkernel", "sigaction")`. An eboot imports it, and any other program looks it up.
#[cfg(not(faultpad_eboot))]
#[macro_export]
macro_rules! import {
    ($library:expr, $name:expr) => {
        $crate::hal::symbol!(lookup $library, $name)
    };
}
