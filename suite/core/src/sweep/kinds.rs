//! The kinds of argument, and the awkward values of each.

use core::ffi::c_int;
use core::ptr;

use super::arena::{Content, EDGE, FENCE_BYTES, ROOM};

/// An argument before it has been given memory or a pipe.
#[derive(Clone, Copy)]
pub enum Value {
    /// As it is. The ends of `i128` stand for those of the parameter's type.
    Number(i128),
    Unmapped,
    /// This many bytes before a fence, of which the last is a NUL.
    ReadOnly(usize),
    Memory(Content),
    Pipe(End),
}

/// Which descriptor of a new pipe is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Reading,
    Writing,
    Closed,
}

/// A value, behind its part of a case's id.
pub type Named = (&'static str, Value);

/// A kind of argument.
pub trait Kind {
    /// Its values, in the order that they run.
    const VALUES: &'static [Named];
    /// How many values, at the end, are sizes too large to be multiplied by another.
    const LARGE_SIZES: usize = 0;
}

/// Says that a kind suits parameters of the type `T`.
#[diagnostic::on_unimplemented(
    message = "the kind `{Self}` does not suit a parameter of the type `{T}`",
    note = "a pointer is Readable, Writable or String, and a 32-bit size is Size32"
)]
pub trait Gives<T>: Kind {
    /// Converts a value's number or address.
    fn give(number: i128) -> T;
}

/// Far enough to jump a guard page of any usual size.
const LARGEST_SIZE: usize = 70_000;
/// A size may count elements of up to this many bytes.
const WIDEST_ELEMENT: usize = 16;
pub const MAX_SIZES: usize = 2;

const _: () = assert!(LARGEST_SIZE * WIDEST_ELEMENT < FENCE_BYTES);
const _: () = assert!((EDGE + 1).pow(MAX_SIZES as u32) * WIDEST_ELEMENT < FENCE_BYTES);

const fn number(name: &'static str, number: i128) -> Named {
    (name, Value::Number(number))
}

const fn memory(
    name: &'static str,
    room: usize,
    head: &'static [u8],
    is_terminated: bool,
) -> Named {
    (name, Value::Memory(Content { room, head, is_terminated }))
}

const NULL: Named = number("null", 0);
const ALL_ONES: Named = number("all-ones", -1);
const UNMAPPED: Named = ("unmapped", Value::Unmapped);

const BUFFERS: &[Named] = &[
    memory("valid", ROOM, b"", false),
    memory("misaligned", ROOM - 1, b"", false),
    memory("edge", EDGE, b"", false),
    ("read-only", Value::ReadOnly(ROOM)),
    NULL,
    UNMAPPED,
    ALL_ONES,
];

/// Memory that the function reads.
pub struct Readable;

impl Kind for Readable {
    const VALUES: &'static [Named] = BUFFERS;
}

/// Memory that the function writes. It suits only a `*mut`.
pub struct Writable;

impl Kind for Writable {
    const VALUES: &'static [Named] = BUFFERS;
}

/// A C string, which the function may also change or append to.
pub struct String;

impl Kind for String {
    const VALUES: &'static [Named] = &[
        memory("valid", ROOM, b"12 words\0", false),
        memory("empty", ROOM, b"\0", false),
        memory("high-bytes", ROOM, b"\xFF\x80\xC0\0", false),
        memory("long", ROOM, b"", true),
        memory("edge", EDGE, b"", true),
        memory("unterminated", EDGE, b"", false),
        ("read-only", Value::ReadOnly(EDGE)),
        NULL,
        UNMAPPED,
        ALL_ONES,
    ];
}

/// A file descriptor: an end of a pipe that the case makes for itself, or an invalid number.
pub struct Descriptor;

impl Kind for Descriptor {
    const VALUES: &'static [Named] = &[
        ("read-end", Value::Pipe(End::Reading)),
        ("write-end", Value::Pipe(End::Writing)),
        ("closed", Value::Pipe(End::Closed)),
        number("-1", -1),
        number("min", i128::MIN),
        number("max", i128::MAX),
    ];
}

const SIZES: [Named; 10] = [
    // Added to a pointer, an extreme size wraps round into the pointer's own fence, or else differs
    // from that only in the top bit, which a processor either refuses or ignores. A size such as
    // 4 GiB would do neither.
    number("size-max", usize::MAX as i128),
    number("ssize-max", isize::MAX as i128),
    number("ssize-max+1", isize::MAX as i128 + 1),
    number("0", 0),
    number("1", 1),
    number("64", EDGE as i128),
    number("65", EDGE as i128 + 1),
    number("4097", ROOM as i128 + 1),
    number("70000", LARGEST_SIZE as i128),
    number("-70000", -(LARGEST_SIZE as i128)),
];

/// A 64-bit count of bytes or elements, or an offset into a buffer.
pub struct Size;

impl Kind for Size {
    const VALUES: &'static [Named] = &SIZES;
    const LARGE_SIZES: usize = 3;
}

/// A [`Size`] of 32 bits. It has no extremes, since no fence could hold them.
pub struct Size32;

impl Kind for Size32 {
    const VALUES: &'static [Named] = SIZES.split_at(9).0.split_at(3).1;
    const LARGE_SIZES: usize = 2;
}

/// A number that is never used to reach memory.
pub struct Integer;

impl Kind for Integer {
    const VALUES: &'static [Named] = &[
        number("min", i128::MIN),
        number("-1", -1),
        number("0", 0),
        number("1", 1),
        number("10", 10),
        number("256", 256),
        number("max", i128::MAX),
    ];
}

macro_rules! gives_pointers {
    ($($kind:ty => $pointer:ty),*) => {$(
        impl<T> Gives<$pointer> for $kind {
            fn give(number: i128) -> $pointer {
                ptr::with_exposed_provenance_mut(number as usize)
            }
        }
    )*};
}

gives_pointers!(
    Readable => *const T, Readable => *mut T, Writable => *mut T, String => *const T, String => *mut T
);

macro_rules! gives_numbers {
    ($kind:ty => $($number:ty),*) => {$(
        impl Gives<$number> for $kind {
            fn give(number: i128) -> $number {
                match number {
                    i128::MIN => <$number>::MIN,
                    i128::MAX => <$number>::MAX,
                    number => number as $number,
                }
            }
        }
    )*};
}

gives_numbers!(Descriptor => c_int);
gives_numbers!(Size => usize, isize, u64, i64);
gives_numbers!(Size32 => u32, i32);
gives_numbers!(Integer => i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
