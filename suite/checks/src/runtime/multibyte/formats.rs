//! The conversions of `printf` and `scanf` that change between multibyte and wide characters.

use core::iter::repeat_n;

use fastrand::Rng;
use faultpad_core::{Outcome, Probe};

use super::{INVALID, gave};
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters};
use crate::runtime::text::locale::Locale;
use crate::runtime::text::variadic::{Argument::Integer, Passing};
use crate::runtime::text::{one_in, pick, put, quoted, seeded};

type Text = heapless::Vec<char, 48>;
type Units = heapless::Vec<u32, 200>;

fn encoded(text: &[char], characters: Characters) -> Units {
    let mut units = Units::new();
    for &character in text {
        match characters {
            Characters::Narrow => {
                units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from))
            }
            Characters::Wide => units.extend([character.into()]),
        }
    }
    units
}

fn terminated(text: &[char], characters: Characters) -> Units {
    encoded(text, characters).into_iter().chain([0]).collect()
}

/// Characters of every length in UTF-8, and none that is white space or has a meaning in a format.
fn word(rng: &mut Rng, length: usize) -> Text {
    let choices = ['a', 'z', 'é', 'ÿ', 'š', '€', '\u{10348}'];
    (0..length).map(|_| pick(rng, &choices).min(Locale::Utf8.last())).collect()
}

/// Areas for a format and one more string of the function's own kind, and for an argument of each.
fn areas(probe: &Probe, own: Characters) -> Outcome<([Area; 2], [Area; 2])> {
    let area = |characters, seed| Area::new(probe, characters, 200, seed);
    Ok(([area(own, 1)?, area(own, 2)?], [area(Characters::Narrow, 3)?, area(Characters::Wide, 4)?]))
}

fn format_of(text: &[u8], characters: Characters) -> Units {
    terminated(&str::from_utf8(text).unwrap_or("").chars().collect::<Text>(), characters)
}

/// Widths and precisions count what the function writes: bytes, or wide characters.
pub fn prints(probe: &Probe, callee: &Callee) -> Outcome {
    Locale::Utf8.enter(probe)?;
    let (rng, own) = (&mut seeded(), callee.characters);
    let ([mut format_area, mut output], mut argument_areas) = areas(probe, own)?;
    for length in (0..400).map(|case| case / 40) {
        let specifier = pick(rng, &["ls", "ls", "ls", "S", "s", "s", "lc", "C"]);
        let is_character = matches!(specifier, "lc" | "C");
        let kind = if specifier == "s" { Characters::Narrow } else { Characters::Wide };
        // A narrow `%s` only copies bytes, and may cut a character.
        if (own, kind) == (Characters::Narrow, Characters::Narrow) {
            continue;
        }
        let text = word(rng, if is_character { 1 } else { length });
        let (is_left, width) = (rng.bool(), rng.usize(..2) * rng.usize(..3 * length + 4));
        let precision = (!is_character && rng.bool()).then(|| rng.usize(..2 * length + 2));
        let mut format = heapless::Vec::<u8, 32>::new();
        put!(&mut format, "é%{}", if is_left { "-" } else { "" });
        (width > 0).then(|| put!(&mut format, "{width}"));
        precision.inspect(|precision| put!(&mut format, ".{precision}"));
        put!(&mut format, "{specifier}€");

        let fits = |&count: &usize| {
            precision.is_none_or(|most| encoded(&text[..count], own).len() <= most)
        };
        let shown = &text[..(0..=text.len()).rfind(fits).unwrap_or(0)];
        let padding = repeat_n(' ', width.saturating_sub(encoded(shown, own).len()));
        let mut wanted: Text = ['é'].into_iter().collect();
        wanted.extend(padding.clone().filter(|_| !is_left).chain(shown.iter().copied()));
        wanted.extend(padding.filter(|_| is_left).chain(['€']));
        let wanted = terminated(&wanted, own);

        let area = &mut argument_areas[kind as usize];
        let argument =
            if is_character { text[0] as usize } else { area.place(&terminated(&text, kind)) };
        let fixed = [
            output.reserve(wanted.len()),
            wanted.len(),
            format_area.place(&format_of(&format, own)),
        ];
        // SAFETY: the argument suits the format, and the buffer has that size.
        let result =
            unsafe { callee.call_variadic(Passing::Directly, &fixed, &[Integer(argument)]) };
        let text = encoded(&text, Characters::Wide);
        let what = format_args!("{} of {}", quoted(&format), quoted(&text));
        if own == Characters::Wide && is_character && width > 1 && result == 3 {
            let _ = probe.partial::<()>(format_args!(
                "{what}: wanted the width kept, saw no padding, as in musl before 1.2.4"
            ));
            continue;
        }
        probe.equal(format_args!("the result of {what}"), result, wanted.len() as i32 - 1)?;
        output.holds(probe, what, &wanted)?;
    }
    let (kind, format, text): (_, &[u8], &[u32]) = match own {
        Characters::Narrow => (Characters::Wide, b"%ls", &[0x61, 0xD800, 0]),
        Characters::Wide => (Characters::Narrow, b"%s", &[0x61, 0xFF, 0]),
    };
    let fixed = [output.reserve(20), 20, format_area.place_string(format)];
    let argument = Integer(argument_areas[kind as usize].place(text));
    probe.set_errno(0);
    // SAFETY: the format takes one string, which is terminated, and the buffer holds 20 characters.
    let result = unsafe { callee.call_variadic(Passing::Directly, &fixed, &[argument]) };
    let what = format_args!("{} of {}", quoted(format), quoted(text));
    gave(probe, what, ((result as isize).max(INVALID), probe.errno()), INVALID)
}

pub fn scans(probe: &Probe, callee: &Callee) -> Outcome {
    Locale::Utf8.enter(probe)?;
    let (rng, own) = (&mut seeded(), callee.characters);
    let ([mut format_area, mut input], mut places) = areas(probe, own)?;
    for length in (0..300).map(|case| 1 + case / 25) {
        let specifier = pick(rng, &["ls", "S", "l[^ ]", "lc", "C", "s", "[^ ]", "c"]);
        let is_character = specifier.ends_with(['c', 'C']);
        let is_wide = specifier.starts_with(['l', 'S', 'C']);
        let kind = if is_wide { Characters::Wide } else { Characters::Narrow };
        // Libraries differ on whether a narrow function's width counts bytes or characters.
        let has_width = is_character || one_in(rng, 3);
        let mut text = word(rng, length);
        if own == Characters::Narrow && has_width {
            text.iter_mut().for_each(|character| *character = (*character).min('z'));
        }
        let taken = if has_width { rng.usize(1..=length) } else { length };
        let mut format = heapless::Vec::<u8, 32>::new();
        put!(&mut format, "é%");
        (has_width && (taken > 1 || !is_character)).then(|| put!(&mut format, "{taken}"));
        put!(&mut format, "{specifier}");
        let wanted = if is_character {
            encoded(&text[..taken], kind)
        } else {
            terminated(&text[..taken], kind)
        };

        text.insert(0, 'é').expect("the text has room");
        text.extend(pick(rng, &["", " a"]).chars());
        let (text, place) = (terminated(&text, own), &mut places[kind as usize]);
        let fixed = [input.place(&text), format_area.place(&format_of(&format, own))];
        // Some libraries add the bytes that end a shift state, so the place has room to spare.
        let argument = Integer(place.reserve(wanted.len() + 8));
        // SAFETY: both strings are terminated, and the field fits its place.
        let result = unsafe { callee.call_variadic(Passing::Directly, &fixed, &[argument]) };
        let what = format_args!("{} on {}", quoted(&format), quoted(&text));
        probe.equal(format_args!("the result of {what}"), result, 1)?;
        if own == Characters::Wide && !is_wide && !is_character {
            place.starts_with(probe, what, &wanted)?;
        } else {
            place.holds(probe, what, &wanted)?;
        }
    }
    let (kind, format, text): (_, &[u8], &[u32]) = match own {
        Characters::Narrow => (Characters::Wide, b"%ls", &[0xC3, 0x61, 0]),
        Characters::Wide => (Characters::Narrow, b"%s", &[0xD800, 0]),
    };
    let fixed = [input.place(text), format_area.place_string(format)];
    let argument = Integer(places[kind as usize].reserve(20));
    // SAFETY: both strings are terminated, and the text is shorter than the place for its field.
    let result = unsafe { callee.call_variadic(Passing::Directly, &fixed, &[argument]) };
    probe.within(format_args!("the result of {} on {}", quoted(format), quoted(text)), result, ..=0)
}
