//! A function under test, called by its address. One reference can so judge many functions, narrow
//! and wide, although the size of `wchar_t` is known only at run time.

use core::fmt::{self, Display};
use core::mem;

use faultpad_core::{ABI, Subject};

/// The characters that a function works on.
#[derive(Clone, Copy, PartialEq)]
pub enum Characters {
    Narrow,
    Wide,
}

impl Characters {
    /// The bytes in one.
    pub fn size(self) -> usize {
        match self {
            Self::Narrow => 1,
            Self::Wide if ABI.WCHAR_MAX == 0xFFFF => 2,
            Self::Wide => 4,
        }
    }

    /// The bits of a number that one holds.
    pub fn truncate(self, value: usize) -> u32 {
        value as u32 & (u32::MAX >> (32 - 8 * self.size()))
    }
}

#[derive(Clone, Copy)]
pub struct Callee {
    pub subject: &'static Subject,
    pub characters: Characters,
}

impl Callee {
    pub fn address(&self) -> usize {
        self.subject.address().expect("a check runs only if its subject is callable")
    }

    /// Calls it with up to six integers and pointers. Of the result, only the bits of the C type count.
    ///
    /// # Safety
    ///
    /// The arguments are valid for the function.
    pub unsafe fn call(&self, arguments: &[usize]) -> usize {
        // SAFETY: the result is in the register that holds any integer or pointer.
        unsafe { self.call_for(arguments) }
    }

    /// Like [`call`](Self::call), for a function that returns a `T` in registers.
    ///
    /// # Safety
    ///
    /// The arguments are valid for the function.
    pub unsafe fn call_for<T>(&self, arguments: &[usize]) -> T {
        type Six<T> = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> T;
        let mut all = [0; 6];
        all[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f] = all;
        // SAFETY: both processors pass six arguments in registers, and a function ignores those that
        // it does not take.
        unsafe { mem::transmute::<usize, Six<T>>(self.address())(a, b, c, d, e, f) }
    }
}

impl Display for Callee {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.subject.name())
    }
}

/// The address of a local that a function is to write.
pub fn out<T: ?Sized>(place: &mut T) -> usize {
    core::ptr::from_mut(place).expose_provenance()
}

/// The address of something that a function only reads.
pub fn input<T: ?Sized>(value: &T) -> usize {
    core::ptr::from_ref(value).expose_provenance()
}

/// Declares functions of the C library that are called only as a [`Callee`].
macro_rules! callees {
    ($($visibility:vis $name:ident),* $(,)?) => {
        faultpad_core::functions! { import "libSceLibcInternal" { $($visibility fn $name();)* } }
    };
}
pub(in crate::runtime) use callees;

/// The [`Callee`] for a function, as in `callee!(Wide wcslen)`.
macro_rules! callee {
    ($characters:ident $function:ident) => {
        $crate::runtime::text::callee::Callee {
            subject: $function.subject(),
            characters: $crate::runtime::text::callee::Characters::$characters,
        }
    };
}
pub(in crate::runtime) use callee;

/// The check `<function>-matches-the-reference`. Its body gets the probe, the [`Callee`] and then
/// the arguments that are given here.
macro_rules! generated {
    ($characters:ident $function:ident, $provenance:ident, $($body:ident)::+($($argument:expr),*)) => {
        $crate::runtime::text::callee::generated!(
            "matches-the-reference", $characters $function, $provenance, $($body)::+($($argument),*)
        )
    };
    ($slug:literal, $characters:ident $function:ident, $provenance:ident,
        $($body:ident)::+($($argument:expr),*)) => {
        faultpad_core::Check::with_data(
            concat!(stringify!($function), "-", $slug),
            &$function,
            faultpad_core::Provenance::$provenance,
            const { &$crate::runtime::text::callee::callee!($characters $function) },
            |probe, callee| $($body)::+(probe, callee $(, $argument)*),
        )
    };
}
pub(in crate::runtime) use generated;

/// The checks `<function>-matches-the-reference/<row>`, with a body like that of [`generated`] that
/// gets the row last.
macro_rules! generated_rows {
    ($characters:ident $function:ident, $provenance:ident, $rows:expr,
        $($body:ident)::+($($argument:expr),*)) => {
        faultpad_core::Check::family(
            concat!(stringify!($function), "-matches-the-reference"),
            &$function,
            faultpad_core::Provenance::$provenance,
            const {
                &faultpad_core::Rows::new($rows, |probe, &row| {
                    let callee = $crate::runtime::text::callee::callee!($characters $function);
                    $($body)::+(probe, &callee, $($argument,)* row)
                })
            },
        )
    };
}
pub(in crate::runtime) use generated_rows;
