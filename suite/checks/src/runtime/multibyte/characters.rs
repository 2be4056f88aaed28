//! One character at a time.

use core::ffi::c_int;

use faultpad_core::{Outcome, Probe};

use super::{INCOMPLETE, INVALID, Restartable, State, gave, malformed};
use super::{btowc, mbrtowc, mbsrtowcs, mbtowc, wcrtomb, wctob};
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, callee, input, out};
use crate::runtime::text::locale::Locale;
use crate::runtime::text::{one_in, pick, quoted, seeded};

/// `mbrtoc16`'s result for the second half of a pair, which takes no input.
const FROM_THE_STATE: isize = -3;
const UNWRITTEN: u64 = 0x2323_2323_2323_2323;

/// The type of a character that is not multibyte.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Wide,
    Utf16,
    Utf32,
}

impl Unit {
    fn bits(self) -> usize {
        match self {
            Self::Wide => 8 * Characters::Wide.size(),
            Self::Utf16 => 16,
            Self::Utf32 => 32,
        }
    }

    fn encode(self, character: char) -> heapless::Vec<u32, 2> {
        match self {
            Self::Utf16 => {
                character.encode_utf16(&mut [0; 2]).iter().map(|&unit| unit.into()).collect()
            }
            _ => [character.into()].into_iter().collect(),
        }
    }
}

/// Gives the signed result, and `errno`.
///
/// # Safety
///
/// The arguments are valid for the function.
unsafe fn call(
    probe: &Probe,
    callee: &Callee,
    restartable: Restartable,
    arguments: &[usize],
) -> (isize, c_int) {
    probe.set_errno(0);
    // SAFETY: the arguments are valid for `callee`, and setting `errno` has changed none of them.
    let result = unsafe { callee.call(arguments) };
    (
        if restartable == Restartable::Yes { result as isize } else { result as c_int as isize },
        probe.errno(),
    )
}

/// `unit` is what the function stores, if anything.
pub fn decodes(
    probe: &Probe,
    callee: &Callee,
    unit: Option<Unit>,
    restartable: Restartable,
    locale: Locale,
) -> Outcome {
    locale.enter(probe)?;
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, 16, 1)?);
    let mut decode = |bytes: Option<&[u8]>,
                      size: usize,
                      state: usize,
                      stores: bool,
                      wanted,
                      value: Option<u32>| {
        let from = area.reserve(bytes.map_or(0, <[u8]>::len));
        area.bytes_mut().copy_from_slice(bytes.unwrap_or(b""));
        let mut stored = UNWRITTEN;
        let arguments =
            [if stores { out(&mut stored) } else { 0 }, bytes.map_or(0, |_| from), size, state];
        // SAFETY: the bytes hold a whole character or `size` bytes, and the others are places or null.
        let result =
            unsafe { call(probe, callee, restartable, &arguments[usize::from(unit.is_none())..]) };
        let null = if bytes.is_none() { "NULL, not " } else { "" };
        let what = format_args!(
            "{callee} of {null}{} with a size of {size}",
            quoted(bytes.unwrap_or(b""))
        );
        gave(probe, what, result, wanted)?;
        let Some((unit, value)) = unit.zip(value).filter(|_| stores) else { return Ok(()) };
        let wanted = (UNWRITTEN >> unit.bits() << unit.bits()) | u64::from(value);
        probe.equal(format_args!("the character and its neighbours after {what}"), stored, wanted)
    };
    let can_resume = restartable == Restartable::Yes;
    let mut state = State::default();
    let own = out(&mut state);
    for index in 0..if locale == Locale::C { 128 } else { 500 } {
        let character = u8::try_from(index)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| locale.character(rng), char::from);
        let mut bytes: heapless::Vec<u8, 8> = character.encode_utf8(&mut [0; 4]).bytes().collect();
        let (length, units) = (bytes.len(), unit.unwrap_or(Unit::Utf32).encode(character));
        // With a null state the function keeps its own. glibc loses half a pair that has no place.
        let (state, stores) =
            (if one_in(rng, 4) { 0 } else { own }, units.len() > 1 || !one_in(rng, 4));
        let mut start = 0;
        while can_resume && one_in(rng, 2) {
            let part = &bytes[start..rng.usize(start..length)];
            decode(Some(part), part.len(), state, stores, INCOMPLETE, None)?;
            start += part.len();
        }
        let more = if character == '\0' { 0 } else { rng.usize(..3) };
        bytes.extend(b"\xBFa"[..more].iter().copied());
        let used = if character == '\0' { 0 } else { length - start } as isize;
        decode(Some(&bytes[start..]), bytes.len() - start, state, stores, used, Some(units[0]))?;
        if let Some(&second) = units.get(1) {
            decode(Some(b"a"), 1, state, stores, FROM_THE_STATE, Some(second))?;
        }
        if !can_resume && character != '\0' {
            let size = rng.usize(..length);
            let (result, _) = {
                // SAFETY: the size is less than the bytes' length.
                unsafe {
                    call(
                        probe,
                        callee,
                        restartable,
                        &[0, input(&bytes[..]), size][usize::from(unit.is_none())..],
                    )
                }
            };
            probe.equal(
                format_args!("{callee} of only {size} of {}", quoted(&bytes[..length])),
                result,
                INVALID,
            )?;
        }
        // No encoding here has shift states, and this resets the function's own state.
        if !can_resume || one_in(rng, 8) {
            decode(None, 0, state, true, 0, None)?;
        }
    }
    for _ in 0..if locale == Locale::Utf8 { 200 } else { 0 } {
        let (bytes, mut state) = (malformed(rng), State::default());
        let is_begun = str::from_utf8(&bytes[..1]).is_err_and(|error| error.error_len().is_none());
        let start = usize::from(can_resume && is_begun && rng.bool());
        if start > 0 {
            decode(Some(&bytes[..1]), 1, out(&mut state), true, INCOMPLETE, None)?;
        }
        if start > 0 && one_in(rng, 4) {
            // A null text stands for a NUL, which cannot go on a character.
            decode(None, 0, out(&mut state), true, INVALID, None)?;
            continue;
        }
        decode(
            Some(&bytes[start..]),
            bytes.len() - start,
            out(&mut state),
            rng.bool(),
            INVALID,
            None,
        )?;
        if !can_resume {
            decode(None, 0, 0, false, 0, None)?;
        }
    }
    Ok(())
}

pub fn encodes(
    probe: &Probe,
    callee: &Callee,
    unit: Unit,
    restartable: Restartable,
    locale: Locale,
) -> Outcome {
    locale.enter(probe)?;
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, 16, 1)?);
    let mut encode = |value: u32, state: usize, wanted: Option<&[u8]>| {
        // SAFETY: no encoding needs more than 16 bytes for a character.
        let result =
            unsafe { call(probe, callee, restartable, &[area.reserve(16), value as usize, state]) };
        let what = format_args!("{callee} of {value:#x}");
        gave(probe, what, result, wanted.map_or(INVALID, |bytes| bytes.len() as isize))?;
        let Some(wanted) = wanted else { return Ok(()) };
        area.holds(
            probe,
            what,
            &wanted.iter().map(|&byte| byte.into()).collect::<heapless::Vec<u32, 4>>(),
        )
    };
    let mut state = State::default();
    for index in 0..if locale == Locale::C { 128 } else { 500 } {
        let character = u8::try_from(index)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| locale.character(rng), char::from);
        let (units, state) =
            (unit.encode(character), if one_in(rng, 4) { 0 } else { out(&mut state) });
        if units.len() > 1 {
            encode(units[0], state, Some(b""))?;
        }
        encode(units[units.len() - 1], state, Some(character.encode_utf8(&mut [0; 4]).as_bytes()))?;
    }
    // With no buffer, it gives the length of a NUL or says that there are no shift states.
    // SAFETY: the buffer may be null.
    let result = unsafe { call(probe, callee, restartable, &[0, 0x20AC, out(&mut state)]) };
    gave(
        probe,
        format_args!("{callee} into NULL"),
        result,
        (restartable == Restartable::Yes).into(),
    )?;
    if locale == Locale::C {
        return encode(0x20AC, out(&mut state), None);
    }
    for surrogate in [0xD800, 0xDBFF, 0xDC00, 0xDFFF] {
        let mut state = State::default();
        if unit == Unit::Utf16 && surrogate < 0xDC00 {
            encode(surrogate, out(&mut state), Some(b""))?;
            encode(pick(rng, &[0x61, 0xD800, 0xE000]), out(&mut state), None)?;
        } else {
            encode(surrogate, out(&mut state), None)?;
        }
    }
    Ok(())
}

pub fn knows_the_initial_state(probe: &Probe, callee: &Callee, locale: Locale) -> Outcome {
    locale.enter(probe)?;
    let mut state = State::default();
    // SAFETY: the state is null or an `mbstate_t`.
    let is_initial = |state| unsafe { callee.call(&[state]) } as c_int != 0;
    probe.equal("a null state is initial", is_initial(0), true)?;
    probe.equal("a state of zeros is initial", is_initial(out(&mut state)), true)?;
    if locale == Locale::C || !mbrtowc.is_callable() {
        return Ok(());
    }
    for (byte, wanted) in "€".bytes().zip([INCOMPLETE, INCOMPLETE, 1]) {
        // SAFETY: there is one byte to read, and nothing is stored.
        if unsafe { callee!(Wide mbrtowc).call(&[0, input(&byte), 1, out(&mut state)]) } as isize
            != wanted
        {
            return probe.skip("mbrtowc does not take a character byte by byte");
        }
        let what = format_args!("the state after {byte:#x} of the euro sign is initial");
        probe.equal(what, is_initial(out(&mut state)), wanted == 1)?;
    }
    Ok(())
}

/// `btowc`, or else `wctob`. Both give all ones for what is no character of one byte.
pub fn converts_single_bytes(
    probe: &Probe,
    callee: &Callee,
    is_widening: bool,
    locale: Locale,
) -> Outcome {
    locale.enter(probe)?;
    let last = if locale == Locale::C { 0x7F } else { 0xFF };
    let others: &[u32] = if is_widening { &[u32::MAX] } else { &[0x161, 0x20AC, 0xFFFF] };
    (0..=last).chain(others.iter().copied()).try_for_each(|value| {
        // SAFETY: it takes any character, and `EOF`.
        let seen = Characters::Wide.truncate(unsafe { callee.call(&[value as usize]) });
        let wanted =
            Characters::Wide.truncate(if value < 0x80 { value as usize } else { usize::MAX });
        probe.equal(format_args!("{callee} of {value:#x}"), seen, wanted)
    })
}

/// What the "C" locale makes of a byte from 0x80 up is the library's choice. But if it is a
/// character, every function must see the same one, and give the byte back.
pub fn agrees_on_high_bytes(probe: &Probe, callee: &Callee) -> Outcome {
    let kin = [
        callee!(Wide btowc),
        callee!(Wide wctob),
        callee!(Wide wcrtomb),
        callee!(Wide mbtowc),
        callee!(Wide mbsrtowcs),
    ];
    if let Some(missing) = kin.iter().find(|it| it.subject.address().is_none()) {
        return probe.skip(format_args!("{missing} is not callable"));
    }
    let [widen, narrow, encode, decode, decode_string] = kin;
    for byte in 0x80..=0xFF_u8 {
        let (text, mut state, mut back) = ([byte, 0], State::default(), [0_u8; 16]);
        let (mut character, mut again, mut string, mut from) =
            (0_usize, 0_usize, [0_usize; 2], input(&text));
        // SAFETY: each place has room for what is stored, and the text is terminated.
        unsafe {
            match callee.call(&[out(&mut character), input(&text), 1, out(&mut state)]) as isize {
                INVALID => continue,
                length => probe.equal(format_args!("the length of {byte:#x}"), length, 1)?,
            }
            let differs = |function: Callee, agrees: bool| match agrees {
                true => Ok(()),
                // Which of the two is wrong cannot be told.
                false => probe.fail(format_args!(
                    "{function} on {byte:#x}: wanted what {callee} gives, saw another result"
                )),
            };
            differs(
                widen,
                Characters::Wide.truncate(widen.call(&[byte.into()])) == character as u32,
            )?;
            differs(narrow, narrow.call(&[character]) as c_int == c_int::from(byte))?;
            differs(
                encode,
                encode.call(&[out(&mut back), character, out(&mut state)]) == 1 && back[0] == byte,
            )?;
            differs(
                decode,
                decode.call(&[out(&mut again), input(&text), 1]) as c_int == 1
                    && again == character,
            )?;
            differs(
                decode_string,
                decode_string.call(&[0, out(&mut from), 0, out(&mut state)]) == 1,
            )?;
            let length =
                decode_string.call(&[out(&mut string), out(&mut from), 2, out(&mut state)]);
            differs(decode_string, (length, string[0], from) == (1, character, 0))?;
        }
    }
    Ok(())
}
