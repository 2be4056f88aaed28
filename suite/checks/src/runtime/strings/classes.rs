//! Character classes and case, for `EOF` and all of ASCII.
//!
//! Bytes from 0x80 up are tried only where ISO C says what they are in the "C" locale.

use core::ffi::c_int;
use core::ops::RangeInclusive;

use faultpad_core::Provenance::Spec;
use faultpad_core::{Check, Outcome, Probe};

use crate::runtime::functions::*;

type OfCharacter = unsafe extern "C" fn(c_int) -> c_int;

const EOF: c_int = -1;
const ASCII: RangeInclusive<c_int> = EOF..=0x7F;
const EVERY_BYTE: RangeInclusive<c_int> = EOF..=0xFF;

fn classifies(
    probe: &Probe,
    function: OfCharacter,
    mut characters: RangeInclusive<c_int>,
    is_member: fn(&u8) -> bool,
) -> Outcome {
    characters.try_for_each(|character| {
        let wanted = u8::try_from(character).is_ok_and(|byte| is_member(&byte));
        // SAFETY: it is `EOF` or an `unsigned char`.
        let seen = unsafe { function(character) } != 0;
        probe.equal(format_args!("character {character} is in the class"), seen, wanted)
    })
}

fn converts(probe: &Probe, function: OfCharacter, convert: fn(&u8) -> u8) -> Outcome {
    EVERY_BYTE.into_iter().try_for_each(|character| {
        let wanted = u8::try_from(character).map_or(EOF, |byte| convert(&byte).into());
        // SAFETY: it is `EOF` or an `unsigned char`.
        probe.equal(format_args!("character {character}"), unsafe { function(character) }, wanted)
    })
}

// SAFETY: the bodies own nothing.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("isalpha-is-the-52-letters", &isalpha, Spec, |probe| {
            classifies(probe, *isalpha, EVERY_BYTE, u8::is_ascii_alphabetic)
        }),
        Check::new("isalnum-leaves-out-the-underscore", &isalnum, Spec, |probe| {
            classifies(probe, *isalnum, EVERY_BYTE, u8::is_ascii_alphanumeric)
        }),
        Check::new("isupper-is-a-to-z", &isupper, Spec, |probe| {
            classifies(probe, *isupper, EVERY_BYTE, u8::is_ascii_uppercase)
        }),
        Check::new("islower-is-a-to-z", &islower, Spec, |probe| {
            classifies(probe, *islower, EVERY_BYTE, u8::is_ascii_lowercase)
        }),
        Check::new("isdigit-is-the-ten-digits", &isdigit, Spec, |probe| {
            classifies(probe, *isdigit, EVERY_BYTE, u8::is_ascii_digit)
        }),
        Check::new("isxdigit-takes-both-cases", &isxdigit, Spec, |probe| {
            classifies(probe, *isxdigit, EVERY_BYTE, u8::is_ascii_hexdigit)
        }),
        Check::new("isspace-includes-the-vertical-tab", &isspace, Spec, |probe| {
            classifies(probe, *isspace, EVERY_BYTE, |byte| b" \t\n\x0B\x0C\r".contains(byte))
        }),
        Check::new("isblank-is-space-and-tab", &isblank, Spec, |probe| {
            classifies(probe, *isblank, EVERY_BYTE, |byte| b" \t".contains(byte))
        }),
        Check::new("iscntrl-includes-delete", &iscntrl, Spec, |probe| {
            classifies(probe, *iscntrl, ASCII, u8::is_ascii_control)
        }),
        Check::new("isprint-includes-the-space", &isprint, Spec, |probe| {
            classifies(probe, *isprint, ASCII, |byte| !byte.is_ascii_control())
        }),
        Check::new("isgraph-leaves-out-the-space", &isgraph, Spec, |probe| {
            classifies(probe, *isgraph, ASCII, u8::is_ascii_graphic)
        }),
        Check::new("ispunct-is-every-other-mark", &ispunct, Spec, |probe| {
            classifies(probe, *ispunct, ASCII, u8::is_ascii_punctuation)
        }),
        Check::new("tolower-changes-only-letters", &tolower, Spec, |probe| {
            converts(probe, *tolower, u8::to_ascii_lowercase)
        }),
        Check::new("toupper-changes-only-letters", &toupper, Spec, |probe| {
            converts(probe, *toupper, u8::to_ascii_uppercase)
        }),
    ]
};
