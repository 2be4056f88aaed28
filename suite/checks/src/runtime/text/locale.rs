//! The two encodings that checks run in.

use core::ffi::{CStr, c_char, c_int};

use fastrand::Rng;
use faultpad_core::{ABI, Outcome, Probe, functions};

use super::callee::Characters;
use super::pick;

functions! {
    import "libSceLibcInternal" {
        pub fn setlocale(category: c_int, name: *const c_char) -> *const c_char;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Locale {
    /// The one that every program starts in. Only ASCII is the same in all libraries.
    C,
    Utf8,
}

pub const LOCALES: &[(&str, Locale)] = &[("c-locale", Locale::C), ("utf-8", Locale::Utf8)];

impl Locale {
    /// Makes it the locale of characters until the check ends, or skips the check.
    pub fn enter(self, probe: &Probe) -> Outcome {
        // SAFETY: the name is a C string, and no other thread of the check uses the locale.
        let select = |name: &CStr| unsafe { !setlocale(ABI.LC_CTYPE, name.as_ptr()).is_null() };
        if self == Self::Utf8 {
            if ![c"C.UTF-8", c"en_US.UTF-8"].into_iter().any(select) {
                return probe.skip("there is no UTF-8 locale");
            }
            probe.defer(move || select(c"C"));
        }
        Ok(())
    }

    /// The last character that it has and that fits a `wchar_t`.
    pub fn last(self) -> char {
        match self {
            Self::C => '\x7F',
            Self::Utf8 if Characters::Wide.size() == 2 => '\u{FFFF}',
            Self::Utf8 => char::MAX,
        }
    }

    /// A character other than NUL, often one at which UTF-8 changes its length or its first byte.
    pub fn character(self, rng: &mut Rng) -> char {
        let edge = pick(
            rng,
            &[
                0x80, 0x800, 0x1000, 0xD000, 0xD800, 0xE000, 0x1_0000, 0x4_0000, 0x10_0000,
                0x11_0000,
            ],
        );
        let end = pick(rng, &[0x80, 0x800, 0x1_0000, 0x11_0000]);
        let number = match rng.u8(..4) {
            0 => edge - rng.u32(..2),
            _ => rng.u32(1..end),
        };
        let character = char::from_u32(number).filter(|&character| character <= self.last());
        character.unwrap_or_else(|| rng.char('\x01'..='\x7F'))
    }
}
