//! Expectations about values, and how a value is compared and shown.

use core::ffi::CStr;
use core::fmt::{self, Debug, Display};
use core::ops::RangeBounds;

use faultpad_report::Status;

use crate::{Outcome, Probe};

impl Probe {
    /// Fails unless `seen` is `wanted`, as in `the length: wanted 4, saw 5`.
    pub fn equal<T: Observed>(&self, what: impl Display, seen: T, wanted: T) -> Outcome {
        self.expect(seen.same_as(&wanted), what, shown(&wanted), &seen)
    }

    /// Fails if `seen` is `unwanted`.
    pub fn differs<T: Observed>(&self, what: impl Display, seen: T, unwanted: T) -> Outcome {
        let holds = !seen.same_as(&unwanted);
        self.expect(holds, what, format_args!("anything but {}", shown(&unwanted)), &seen)
    }

    /// Fails unless `seen` lies in the range.
    pub fn within<T>(
        &self,
        what: impl Display,
        seen: T,
        wanted: impl RangeBounds<T> + Debug,
    ) -> Outcome
    where
        T: Observed + PartialOrd,
    {
        self.expect(wanted.contains(&seen), what, format_args!("{wanted:?}"), &seen)
    }

    /// Fails unless a buffer holds exactly these bytes. Of a long one it shows the first wrong byte.
    pub fn holds(&self, what: impl Display, seen: &[u8], wanted: &[u8]) -> Outcome {
        const SHOWN: usize = 64;
        match seen.iter().zip(wanted).position(|(seen, wanted)| seen != wanted) {
            Some(at) if wanted.len() > SHOWN => {
                self.equal(format_args!("{what}, byte {at}"), seen[at], wanted[at])
            }
            _ => self.equal(what, Bytes(seen), Bytes(wanted)),
        }
    }

    /// Fails unless a condition holds, which `wanted` puts in words.
    pub fn expect(
        &self,
        holds: bool,
        what: impl Display,
        wanted: impl Display,
        seen: impl Observed,
    ) -> Outcome {
        if holds {
            return Ok(());
        }
        let detail = format_args!("{what}: wanted {wanted}, saw {}", shown(&seen));
        Err(self.judge(Status::Fail, seen.value(), detail))
    }
}

fn shown(observed: &impl Observed) -> impl Display {
    fmt::from_fn(|out| observed.show(out))
}

/// A value that an expectation can compare and show. An empty `impl` is enough.
pub trait Observed: PartialEq + Debug {
    /// Whether it is the wanted value.
    fn same_as(&self, wanted: &Self) -> bool {
        self == wanted
    }

    /// Writes it for a failure's detail.
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self:?}")
    }

    /// The value of a failure's `res` record. Addresses have none: they differ between runs.
    fn value(&self) -> Option<u64> {
        None
    }
}

macro_rules! observed_integers {
    ($($integer:ty as $unsigned:ty),*) => {$(
        impl Observed for $integer {
            /// Large numbers are mostly error codes and bit patterns, which read better in hex.
            fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(out, "{self}")?;
                if self.abs_diff(0) as u64 > 0xFFFF { write!(out, " ({self:#x})") } else { Ok(()) }
            }

            fn value(&self) -> Option<u64> {
                Some(*self as $unsigned as u64)
            }
        }
    )*};
}

observed_integers!(i8 as u8, i16 as u16, i32 as u32, i64 as u64, isize as usize);
observed_integers!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, usize as usize);

macro_rules! observed_floats {
    ($($float:ty),*) => {$(
        /// Compared exactly: the two zeros differ, and any NaN matches any other.
        impl Observed for $float {
            fn same_as(&self, wanted: &Self) -> bool {
                self.to_bits() == wanted.to_bits() || (self.is_nan() && wanted.is_nan())
            }

            /// `Debug` would give a subnormal hundreds of zeros on a thread that flushes them.
            fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.is_subnormal() { write!(out, "{self:e}") } else { write!(out, "{self:?}") }
            }

            fn value(&self) -> Option<u64> {
                Some(self.to_bits().into())
            }
        }
    )*};
}

observed_floats!(f32, f64);

impl Observed for bool {
    fn value(&self) -> Option<u64> {
        Some((*self).into())
    }
}

/// Bytes that are shown as a string.
#[derive(PartialEq)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Debug for Bytes<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", self.0.escape_ascii())
    }
}

/// Text is compared byte by byte, since `==` calls `memcmp`, which may be the function under test.
macro_rules! observed_text {
    ($($text:ty: $bytes:expr),*) => {$(
        impl Observed for $text {
            fn same_as(&self, wanted: &Self) -> bool {
                let bytes: fn(&Self) -> &[u8] = $bytes;
                bytes(self).same_as(bytes(wanted))
            }
        }
    )*};
}

observed_text!(Bytes<'_>: |bytes| bytes.0, str: str::as_bytes, CStr: CStr::to_bytes);

impl Observed for () {}
impl Observed for char {}
impl Observed for core::cmp::Ordering {}
impl Observed for core::time::Duration {}
impl Observed for faultpad::Signal {}
impl Observed for faultpad::Cause {}
impl<T> Observed for *const T {}
impl<T> Observed for *mut T {}

// What holds other values compares them by their own rule, which for floats is not `==`.

impl<T: Observed> Observed for Option<T> {
    fn same_as(&self, wanted: &Self) -> bool {
        self.as_slice().same_as(wanted.as_slice())
    }

    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Some(value) => value.show(out),
            None => out.write_str("none"),
        }
    }
}

impl<T: Observed> Observed for [T] {
    fn same_as(&self, wanted: &Self) -> bool {
        self.len() == wanted.len() && self.iter().zip(wanted).all(|(a, b)| a.same_as(b))
    }
}

impl<T: Observed, const N: usize> Observed for [T; N] {
    fn same_as(&self, wanted: &Self) -> bool {
        self[..].same_as(wanted)
    }
}

impl<T: Observed, E: PartialEq + Debug> Observed for Result<T, E> {
    fn same_as(&self, wanted: &Self) -> bool {
        if let (Ok(seen), Ok(wanted)) = (self, wanted) {
            seen.same_as(wanted)
        } else {
            self == wanted
        }
    }
}

impl<A: Observed, B: Observed> Observed for (A, B) {
    fn same_as(&self, wanted: &Self) -> bool {
        self.0.same_as(&wanted.0) && self.1.same_as(&wanted.1)
    }
}

impl<T: Observed + ?Sized> Observed for &T {
    fn same_as(&self, wanted: &Self) -> bool {
        T::same_as(self, wanted)
    }

    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::show(self, out)
    }

    fn value(&self) -> Option<u64> {
        T::value(self)
    }
}
