//! The console's further names for a POSIX function. Emulators register each of them separately.
//!
//! A check is written against POSIX's name, signature and errors. [`spellings!`] declares the other
//! names, and the harness runs the same body under each of them.

use core::ffi::c_int;

use faultpad_core::{Provenance, Spelling, fail_running_check, platform, sce_error};

use crate::platforms::CONSOLE;

/// The same name, imported from libScePosix.
pub static LIB_SCE_POSIX: Spelling =
    Spelling { suffix: "libScePosix", platforms: &CONSOLE, provenance: |same| same };

/// The name behind an underscore, by which the console's C library calls libkernel.
pub static UNDERSCORE: Spelling =
    Spelling { suffix: "underscore", platforms: &CONSOLE, provenance: outside_the_standard };

/// The vendor's own name, which returns `0x8002…` errors.
pub static SCE: Spelling =
    Spelling { suffix: "sce", platforms: &CONSOLE, provenance: outside_the_standard };

/// A further name of a timed wait, which takes microseconds in place of a deadline. Only shadPS4
/// gives these signatures.
pub static RELATIVE: Spelling =
    Spelling { suffix: "relative", platforms: &CONSOLE, provenance: |_| Provenance::Assumed };

/// For [`not_spelled`](faultpad_core::Check::not_spelled): the spellings that take no deadline.
pub const WITH_MICROSECONDS: &[&Spelling] = &[&SCE, &RELATIVE];

/// For [`not_spelled`](faultpad_core::Check::not_spelled).
pub const AS_SCE: &[&Spelling] = &[&SCE];

fn outside_the_standard(first: Provenance) -> Provenance {
    if first == Provenance::Spec { Provenance::Derived } else { first }
}

/// The error number in an `sce` function's result, if it holds one.
pub fn error_in(result: i64) -> Option<c_int> {
    let number = c_int::try_from(result).ok()?.checked_sub(sce_error(0))?;
    (1..=0xFFFF).contains(&number).then_some(number)
}

/// Translates an `sce` result for a POSIX function that returns its error number.
pub fn code(name: &str, result: c_int) -> c_int {
    match error_in(result.into()) {
        Some(number) => number,
        None if result > 0 => wrong_convention(name, result),
        None => result,
    }
}

/// Translates an `sce` result for a POSIX function that returns -1 and sets `errno`.
pub fn errno<T: Copy + TryInto<i64> + From<i8>>(name: &str, result: T) -> T {
    let wide = result.try_into().unwrap_or(0);
    match error_in(wide) {
        Some(number) => {
            platform::set_errno(number);
            T::from(-1)
        }
        None if wide == -1 => T::from(wrong_convention(name, -1) as i8),
        None => result,
    }
}

/// Passes on a result that needs no translation.
pub fn plain<T>(_name: &str, result: T) -> T {
    result
}

/// Fails the check. On a thread that the harness did not start, it gives a result that no check wants.
fn wrong_convention(name: &str, result: c_int) -> c_int {
    fail_running_check(format_args!("{name}: wanted an SCE_KERNEL_ERROR code, saw {result}"));
    -2
}

/// Declares libkernel's POSIX functions, each with its further spellings.
///
/// ```text
/// fn pread(file: c_int, to: *mut u8, size: usize, at: i64) -> isize { libScePosix, sceKernelPread as errno }
/// ```
///
/// | Spelling | Meaning |
/// |---|---|
/// | `libScePosix` | The same name in that library |
/// | `underscore` | The same name behind `_` |
/// | `name as code` | An `sce` name with the same arguments, for a function that returns its error |
/// | `name as errno` | The same, for a function that returns -1 and sets `errno` |
/// | `name as plain` | The same, for a function whose result needs no translation |
/// | `name as (code: arguments)` | An `sce` name that takes these arguments, and returns the same type. `errno` or `plain` may stand for `code`, and `[RELATIVE]` before the name picks that spelling |
/// | `name(types) -> type as { call }` | An `sce` name with its own signature. The block calls it with the POSIX arguments, and gives the POSIX result. In it, `code` and `errno` of this module translate an error |
macro_rules! spellings {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident $parameters:tt $(-> $result:ty)? { $($aliases:tt)* }
    )*) => {$(
        spellings!(@function [$(#[$attribute])* $visibility] $name $parameters [$(-> $result)?] $($aliases)*);
    )*};

    (@function [$($prefix:tt)*] $name:ident $parameters:tt $result:tt
        $($([$spelling:ident])? $alias:ident $(($($own:tt)*) $(-> $own_result:ty)?)? $(as $how:tt)?),* $(,)?
    ) => {
        #[unsafe(link_section = "faultpad_functions")]
        #[allow(non_upper_case_globals)]
        $($prefix)* static $name: spellings!(@type $parameters $result) = {
            static ALIASES: &[faultpad_core::Alias] = &[$(spellings!(
                @alias $name $parameters $result $alias $(in $spelling)? $([($($own)*) [$(-> $own_result)?]])? $($how)?
            )),*];
            let symbol = faultpad_core::symbol!(import "libkernel", stringify!($name));
            // SAFETY: the type is a function pointer, and each alias below has or is given its signature.
            unsafe { <spellings!(@type $parameters $result)>::new(symbol).with_aliases(ALIASES) }
        };
    };

    (@type ($($parameters:tt)*) [$($result:tt)*]) => {
        faultpad_core::Function<unsafe extern "C" fn($($parameters)*) $($result)*>
    };

    (@alias $name:ident $parameters:tt $result:tt libScePosix) => {
        spellings!(@unadapted $parameters $result LIB_SCE_POSIX "libScePosix", stringify!($name))
    };
    (@alias $name:ident $parameters:tt $result:tt underscore) => {
        spellings!(@unadapted $parameters $result UNDERSCORE "libkernel", concat!("_", stringify!($name)))
    };
    (@alias $name:ident $parameters:tt $result:tt $alias:ident plain) => {
        spellings!(@unadapted $parameters $result SCE "libkernel", stringify!($alias))
    };
    (@alias $name:ident $parameters:tt $result:tt $alias:ident ($($call:tt)*)) => {
        spellings!(@alias $name $parameters $result $alias in SCE ($($call)*))
    };
    (@alias $name:ident $parameters:tt [$($result:tt)*] $alias:ident in $spelling:ident
        ($translate:ident: $($argument:expr),*)
    ) => {
        spellings!(@adapted $spelling $parameters [$($result)*] $alias [() []] {
            let call: unsafe extern "C" fn($(spellings!(@inferred $argument)),*) $($result)* =
                core::mem::transmute(*$alias);
            $crate::spellings::$translate(stringify!($alias), call($($argument),*))
        })
    };
    (@alias $name:ident ($($argument:ident: $type:ty),* $(,)?) $result:tt $alias:ident $translate:ident) => {
        spellings!(@alias $name ($($argument: $type),*) $result $alias [($($type),*) $result] {
            $crate::spellings::$translate(stringify!($alias), $alias($($argument),*))
        })
    };
    (@alias $name:ident $parameters:tt $result:tt $alias:ident $signature:tt $call:block) => {
        spellings!(@adapted SCE $parameters $result $alias $signature $call)
    };

    (@inferred $argument:expr) => { _ };

    (@adapted $spelling:ident $parameters:tt [$($result:tt)*] $alias:ident [$own:tt $own_result:tt] $call:block) => {{
        spellings!(@import $alias: spellings!(@type $own $own_result), "libkernel", stringify!($alias));
        unsafe extern "C" fn adapter $parameters $($result)* {
            // SAFETY: both spellings ask the same of the arguments, which the check has vouched for.
            unsafe { $call }
        }
        // SAFETY: the adapter was declared with the first spelling's signature.
        unsafe {
            faultpad_core::Alias::new(&$crate::spellings::$spelling, $alias.subject(), adapter as *const ())
        }
    }};

    (@unadapted $parameters:tt $result:tt $spelling:ident $library:literal, $name:expr) => {{
        spellings!(@import ALIAS: spellings!(@type $parameters $result), $library, $name);
        // SAFETY: the table says that both spellings have one signature.
        unsafe {
            faultpad_core::Alias::new(&$crate::spellings::$spelling, ALIAS.subject(), core::ptr::null())
        }
    }};

    (@import $static:ident: $type:ty, $library:literal, $name:expr) => {
        // Outside an eboot no check calls it, so it is kept out of the functions that are looked up.
        #[cfg_attr(faultpad_eboot, unsafe(link_section = "faultpad_functions"))]
        #[allow(non_upper_case_globals)]
        static $static: $type = {
            let symbol = faultpad_core::symbol!(import $library, $name);
            // SAFETY: the type is a function pointer.
            unsafe { faultpad_core::Function::new(symbol) }
        };
    };
}
