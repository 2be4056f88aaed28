//! Bad-argument sweeps: one check for each combination of awkward values.
//!
//! Declare one with [`sweep!`](crate::sweep!). This module holds the kinds of argument.

#![allow(unsafe_code)]

mod arena;
mod case;
mod kinds;
mod pipes;
mod returned;

use core::fmt;

use faultpad_report::Provenance::Assumed;

#[doc(hidden)]
pub use case::Arguments;
pub use kinds::{Descriptor, Integer, Readable, Size, Size32, String, Writable};
#[doc(hidden)]
pub use kinds::{Gives, Kind};
pub use returned::{Observation, Returned};

use crate::{Check, Function, Outcome, Probe, Table};
use kinds::{MAX_SIZES, Named};

/// How many arguments a sweep may vary.
const MAX_PARAMETERS: usize = 6;

/// Declares a sweep of a [`Function`]: a [`Check`] with a case for each combination of its
/// arguments' awkward values. It runs only with `--sweep`, and only where the guard is on.
///
/// ```
/// use std::ffi::{c_char, c_int, c_long};
/// use faultpad_core::{Section, functions, sweep};
///
/// functions! {
///     import "libSceLibcInternal" {
///         fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8;
///         fn strtol(text: *const c_char, end: *mut *mut c_char, base: c_int) -> c_long;
///     }
/// }
///
/// // SAFETY: these take no lock, and reach memory only through their arguments.
/// static SWEEPS: Section = Section::new("900-arguments", "Bad arguments", "", unsafe {
///     &[
///         sweep!(memmove(to: Writable, from: Readable, size: Size)),
///         sweep!(strtol(text: String, end: Writable, base = 10)),
///     ]
/// });
/// ```
///
/// An argument is `name: Kind`, with a kind from [the module](mod@crate::sweep), or `name = value`
/// to hold it fixed. A variadic one needs its type: `name: String as *const c_char`.
///
/// A kind that does not suit the parameter's type is refused:
///
/// ```compile_fail,E0277
/// # faultpad_core::functions! { import "libc" { fn strlen(text: *const u8) -> usize; } }
/// let check = unsafe { faultpad_core::sweep!(strlen(text: Integer)) };
/// ```
///
/// # Safety
///
/// The macro needs an `unsafe` block:
///
/// ```compile_fail,E0133
/// # faultpad_core::functions! { import "libc" { fn strlen(text: *const u8) -> usize; } }
/// let check = faultpad_core::sweep!(strlen(text: String));
/// ```
///
/// With any of the values, the function:
///
/// - keeps the contract of [`catch`](faultpad::Guard::catch), so holds no lock when it faults;
/// - reaches memory only by walking from a pointer argument, or at an offset from one that is at
///   most 16 times the product of its sizes. An [`Integer`] is no offset;
/// - neither keeps, frees nor unmaps a pointer argument, and closes no descriptor;
/// - takes no argument as a process id, a path or an address to map, and only a [`Descriptor`] as a
///   descriptor.
#[macro_export]
macro_rules! sweep {
    ($function:ident($($name:ident $(: $kind:ident $(as $type:ty)?)? $(= $fixed:expr)?),+ $(,)?)) => {
        $crate::sweep::Sweep::check(
            &const {
                $crate::sweep::Sweep::new(
                    &const {
                        [$($($crate::sweep::Parameter::new::<$crate::sweep::$kind>(stringify!($name)),)?)+]
                    },
                    |arguments| {
                        $crate::sweep::Returned::observe($function($(
                            $(::core::convert::identity$(::<$type>)?(
                                arguments.take::<$crate::sweep::$kind, _>()
                            ))?
                            $($fixed)?
                        ),+))
                    },
                )
            },
            concat!("sweep/", stringify!($function)),
            &$function,
        )
    };
}

/// An argument that a sweep varies.
#[doc(hidden)]
pub struct Parameter {
    name: &'static str,
    values: &'static [Named],
    large_sizes: usize,
}

impl Parameter {
    pub const fn new<K: Kind>(name: &'static str) -> Self {
        Self { name, values: K::VALUES, large_sizes: K::LARGE_SIZES }
    }
}

/// The table behind [`sweep!`](crate::sweep!).
#[doc(hidden)]
pub struct Sweep {
    parameters: &'static [Parameter],
    /// The function may multiply them, and the product of large ones would pass the fence.
    has_several_sizes: bool,
    call: fn(&mut Arguments<'_>) -> Observation,
}

/// A parameter's name, and its value in one case.
type Choice = (&'static str, &'static Named);

impl Sweep {
    pub const fn new(
        parameters: &'static [Parameter],
        call: fn(&mut Arguments<'_>) -> Observation,
    ) -> Self {
        assert!(!parameters.is_empty(), "a sweep needs an argument with a kind");
        assert!(parameters.len() <= MAX_PARAMETERS, "a sweep varies at most six arguments");
        let (mut sizes, mut rest) = (0, parameters);
        while let [parameter, later @ ..] = rest {
            sizes += (parameter.large_sizes > 0) as usize;
            rest = later;
        }
        assert!(sizes <= MAX_SIZES, "the fence covers the product of at most two sizes");
        Self { parameters, has_several_sizes: sizes > 1, call }
    }

    /// # Safety
    ///
    /// See [`sweep!`](crate::sweep!).
    pub const unsafe fn check<F>(
        &'static self,
        slug: &'static str,
        function: &'static Function<F>,
    ) -> Check {
        // SAFETY: each row calls the swept function inside a `catch` of its own, so a fault there
        // abandons no frame that owns anything.
        unsafe { Check::family(slug, function, Assumed, self) }.needs_guard()
    }

    fn values(&self, parameter: &Parameter) -> &'static [Named] {
        let left_out = if self.has_several_sizes { parameter.large_sizes } else { 0 };
        &parameter.values[..parameter.values.len() - left_out]
    }

    /// Reads the row as a number with a digit for each parameter. The last varies fastest.
    fn choices(&self, row: usize) -> impl Iterator<Item = Choice> {
        let mut stride = self.rows();
        self.parameters.iter().map(move |parameter| {
            let values = self.values(parameter);
            stride /= values.len();
            (parameter.name, &values[row / stride % values.len()])
        })
    }
}

impl Table for Sweep {
    fn rows(&self) -> usize {
        self.parameters.iter().map(|parameter| self.values(parameter).len()).product()
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.choices(row).enumerate().try_for_each(|(position, (parameter, (value, _)))| {
            let separator = if position == 0 { "" } else { "," };
            [separator, parameter, "=", value].into_iter().try_for_each(|part| out.write_str(part))
        })
    }

    fn run(&self, row: usize, probe: &Probe) -> Outcome {
        // SAFETY: a `Sweep` becomes a check only through `check`, whose caller vouched for the call.
        unsafe { case::run(probe, self.choices(row), self.call) }
    }
}
