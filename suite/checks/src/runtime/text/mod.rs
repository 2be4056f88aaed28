//! What the checks of text share: ways to call a function that a table names, fenced memory for its
//! arguments, and exact arithmetic for judging numbers.

pub mod area;
pub mod callee;
pub mod decimal;
pub mod float;
pub mod locale;
pub mod numerals;
pub mod reading;
pub mod rounding;
pub mod variadic;

use core::fmt::{self, Display};

use fastrand::Rng;

/// Words for the detail of a failure, if it is one that public sources predict for a console.
pub fn console_note(is_predicted: bool) -> &'static str {
    if is_predicted && faultpad_core::ABI.is_console {
        " (a console is expected to fail this)"
    } else {
        ""
    }
}

/// Appends formatted text to a `heapless::Vec<u8>`.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {
        core::fmt::Write::write_fmt($text, format_args!($($format)*)).expect("the text has room")
    };
}
pub(super) use put;

/// The generator of a check's cases, which are the same in every run.
pub fn seeded() -> Rng {
    Rng::with_seed(0x7E87)
}

/// One of these, each as likely as the others.
pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// True once in so many times.
pub fn one_in(rng: &mut Rng, times: u32) -> bool {
    rng.u32(..times) == 0
}

/// Narrow or wide characters as a C literal. The middle of a long one is left out, so that several
/// fit in a failure's detail.
pub fn quoted<T: Copy + Into<u32>>(units: &[T]) -> impl Display {
    const AT_EACH_END: usize = 32;
    fmt::from_fn(move |out| {
        let escape = |out: &mut fmt::Formatter<'_>, units: &[T]| {
            units.iter().try_for_each(|&unit| match u8::try_from(unit.into()) {
                Ok(byte) => byte.escape_ascii().fmt(out),
                Err(_) => write!(out, "\\u{{{:x}}}", unit.into()),
            })
        };
        let is_plain = units.iter().all(|&unit| (0x20..0x7F).contains(&unit.into()));
        let kept = if is_plain { AT_EACH_END } else { AT_EACH_END / 4 };
        out.write_str("\"")?;
        if units.len() <= 2 * kept + 8 {
            escape(out, units)?;
        } else {
            escape(out, &units[..kept])?;
            write!(out, "\"..{} more..\"", units.len() - 2 * kept)?;
            escape(out, &units[units.len() - kept..])?;
        }
        out.write_str("\"")
    })
}
