//! What a swept function gives back.

/// A function's result, as a sweep records it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Observation {
    /// There is none, or none worth recording.
    Nothing,
    /// A number, which must be the same from run to run.
    Integer(i128),
    /// Its bits become the result's value.
    Float(f64),
    /// An address. It is recorded as an offset from an argument.
    Pointer(usize),
}

/// A type that a swept function may return. Implement it for a struct of your own.
pub trait Returned {
    /// What to record of it.
    fn observe(self) -> Observation;
}

impl Returned for () {
    fn observe(self) -> Observation {
        Observation::Nothing
    }
}

macro_rules! numbers {
    ($variant:ident: $($number:ty),+) => {$(
        impl Returned for $number {
            fn observe(self) -> Observation {
                Observation::$variant(self as _)
            }
        }
    )+};
}

numbers!(Integer: bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
numbers!(Float: f32, f64);

impl<T> Returned for *const T {
    fn observe(self) -> Observation {
        Observation::Pointer(self.addr())
    }
}

impl<T> Returned for *mut T {
    fn observe(self) -> Observation {
        self.cast_const().observe()
    }
}
