//! Classes and case. ISO C settles ASCII. In a UTF-8 locale the rest is held to `core`'s Unicode
//! tables, but only in old and stable blocks, and only where glibc and musl agree.

use core::ffi::{CStr, c_char, c_int};
use core::ops::RangeInclusive;

use faultpad_core::Provenance::Spec;
use faultpad_core::{Check, Outcome, Probe, functions};

use crate::runtime::text::callee::{Callee, Characters, callees, generated_rows};
use crate::runtime::text::locale::{LOCALES, Locale};

callees!(iswalnum, iswalpha, iswblank, iswcntrl, iswdigit, iswgraph, iswlower, iswprint, iswpunct);
callees!(iswspace, iswupper, iswxdigit, towlower, towupper);

functions! {
    import "libSceLibcInternal" {
        // A descriptor is an integer or a pointer, and fits a register either way.
        fn wctype(name: *const c_char) -> usize;
        fn iswctype(character: u32, class: usize) -> c_int;
        fn wctrans(name: *const c_char) -> usize;
        fn towctrans(character: u32, mapping: usize) -> u32;
    }
}

/// Letters that have the same two cases in every version of Unicode.
const CASED: &[RangeInclusive<char>] = &[
    'À'..='Ö',
    'Ø'..='Þ',
    'à'..='ö',
    'ø'..='į',
    'Ĳ'..='ķ',
    'Ĺ'..='ň',
    'Ŋ'..='ž',
    'Α'..='Ρ',
    'Σ'..='Ϋ',
    'α'..='ώ',
    'Ѐ'..='ҁ',
    'Ա'..='Ֆ',
    'ա'..='ֆ',
    'Ḁ'..='ẕ',
    'ἀ'..='ἕ',
    'Ⰰ'..='Ⱞ',
    'Ａ'..='Ｚ',
    'ａ'..='ｚ',
    '\u{10400}'..='\u{1044F}',
];
const UNCASED: &[RangeInclusive<char>] = &[
    '\u{5D0}'..='\u{5EA}',
    '\u{3041}'..='\u{3096}',
    '\u{4E00}'..='\u{4E10}',
    '\u{AC00}'..='\u{AC10}',
    '\u{D790}'..='\u{D7A3}',
    '\u{20000}'..='\u{20010}',
];
const MARKS: &[RangeInclusive<char>] = &[
    '¡'..='©',
    '×'..='×',
    '÷'..='÷',
    '‐'..='‧',
    '←'..='⇿',
    '、'..='〃',
    '\u{1D100}'..='\u{1D110}',
];
const SPACES: &[RangeInclusive<char>] = &[
    '\u{2000}'..='\u{2006}',
    '\u{2008}'..='\u{200A}',
    '\u{205F}'..='\u{205F}',
    '\u{3000}'..='\u{3000}',
];
const SEPARATORS: &[RangeInclusive<char>] = &['\u{2028}'..='\u{2029}'];
const CONTROLS: &[RangeInclusive<char>] = &['\u{80}'..='\u{84}', '\u{86}'..='\u{9F}'];

fn characters(locale: Locale) -> impl Iterator<Item = char> {
    let others =
        [CASED, UNCASED, MARKS, SPACES, SEPARATORS, CONTROLS].into_iter().flatten().cloned();
    let assigned = others.flatten().filter(move |&character| character <= locale.last());
    ('\0'..='\x7F').chain(assigned)
}

/// Where `wchar_t` has 16 bits, no source gives the width of `wint_t`, and so the value of `WEOF`.
fn end_of_file() -> Option<u32> {
    (Characters::Wide.size() == 4).then_some(u32::MAX)
}

/// Whether a character is in a class, or `None` where libraries differ.
fn is_in(class: &CStr, character: char) -> Option<bool> {
    let is_control = character.is_control() || SEPARATORS[0].contains(&character);
    let is_graphic = !is_control && !character.is_whitespace();
    let is_alphanumeric = character.is_alphabetic() || character.is_ascii_digit();
    Some(match class.to_bytes() {
        b"alnum" => is_alphanumeric,
        b"alpha" => character.is_alphabetic(),
        b"blank" if character.is_whitespace() && !character.is_ascii() => return None,
        b"blank" => matches!(character, ' ' | '\t'),
        b"cntrl" => is_control,
        b"digit" => character.is_ascii_digit(),
        b"graph" => is_graphic,
        b"lower" => character.is_lowercase(),
        b"print" => !is_control,
        b"punct" => is_graphic && !is_alphanumeric,
        b"space" => character.is_whitespace(),
        b"upper" => character.is_uppercase(),
        _ => character.is_ascii_hexdigit(),
    })
}

const CLASSES: [&CStr; 12] = [
    c"alnum", c"alpha", c"blank", c"cntrl", c"digit", c"graph", c"lower", c"print", c"punct",
    c"space", c"upper", c"xdigit",
];

fn agrees_on_class(
    probe: &Probe,
    locale: Locale,
    class: &CStr,
    test: &dyn Fn(u32) -> c_int,
) -> Outcome {
    let cases = characters(locale).filter_map(|it| Some((u32::from(it), is_in(class, it)?)));
    cases.chain(end_of_file().map(|it| (it, false))).try_for_each(|(character, wanted)| {
        probe.equal(format_args!("{character:#x} is in {class:?}"), test(character) != 0, wanted)
    })
}

fn agrees_on_case(
    probe: &Probe,
    locale: Locale,
    mapping: &CStr,
    map: &dyn Fn(u32) -> u32,
) -> Outcome {
    let mapped = |it: char| {
        if mapping == c"toupper" { it.to_uppercase().next() } else { it.to_lowercase().next() }
    };
    let cases = characters(locale).filter_map(|it| Some((u32::from(it), u32::from(mapped(it)?))));
    cases.chain(end_of_file().map(|it| (it, it))).try_for_each(|(character, wanted)| {
        let seen = Characters::Wide.truncate(map(character) as usize);
        probe.equal(format_args!("{mapping:?} of {character:#x}"), seen, wanted)
    })
}

fn classifies(probe: &Probe, callee: &Callee, class: &CStr, locale: Locale) -> Outcome {
    locale.enter(probe)?;
    // SAFETY: it takes any wide character.
    agrees_on_class(probe, locale, class, &|it| unsafe { callee.call(&[it as usize]) } as c_int)
}

fn converts(probe: &Probe, callee: &Callee, mapping: &CStr, locale: Locale) -> Outcome {
    locale.enter(probe)?;
    // SAFETY: it takes any wide character.
    agrees_on_case(probe, locale, mapping, &|it| unsafe { callee.call(&[it as usize]) } as u32)
}

/// Known names give descriptors that differ, and others give 0.
fn describes(probe: &Probe, look_up: &dyn Fn(&CStr) -> usize, names: &[&CStr]) -> Outcome {
    // A descriptor may be narrower than its register.
    let low = |name: &CStr| look_up(name) as u32;
    for (index, name) in names.iter().enumerate() {
        let is_own = low(name) != 0 && names[..index].iter().all(|other| low(other) != low(name));
        probe.equal(format_args!("{name:?} has a descriptor of its own"), is_own, true)?;
    }
    [c"", c"alph", c"alphas", c"Alpha", c"xdigi", c"tolowe", c"touppers"].iter().try_for_each(
        |name| probe.equal(format_args!("{name:?} has a descriptor"), low(name) != 0, false),
    )
}

// SAFETY: the bodies own nothing, and each descriptor comes from the function that makes them.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        generated_rows!(Wide iswalnum, Implementations, LOCALES, classifies(c"alnum")),
        generated_rows!(Wide iswalpha, Implementations, LOCALES, classifies(c"alpha")),
        generated_rows!(Wide iswblank, Implementations, LOCALES, classifies(c"blank")),
        generated_rows!(Wide iswcntrl, Implementations, LOCALES, classifies(c"cntrl")),
        generated_rows!(Wide iswdigit, Spec, LOCALES, classifies(c"digit")),
        generated_rows!(Wide iswgraph, Implementations, LOCALES, classifies(c"graph")),
        generated_rows!(Wide iswlower, Implementations, LOCALES, classifies(c"lower")),
        generated_rows!(Wide iswprint, Implementations, LOCALES, classifies(c"print")),
        generated_rows!(Wide iswpunct, Implementations, LOCALES, classifies(c"punct")),
        generated_rows!(Wide iswspace, Implementations, LOCALES, classifies(c"space")),
        generated_rows!(Wide iswupper, Implementations, LOCALES, classifies(c"upper")),
        generated_rows!(Wide iswxdigit, Spec, LOCALES, classifies(c"xdigit")),
        generated_rows!(Wide towlower, Implementations, LOCALES, converts(c"tolower")),
        generated_rows!(Wide towupper, Implementations, LOCALES, converts(c"toupper")),
        Check::new("wctype-knows-the-twelve-classes", &wctype, Spec, |probe| {
            describes(probe, &|name| wctype(name.as_ptr()), &CLASSES)
        }),
        Check::new("iswctype-tests-each-class", &iswctype, Spec, |probe| {
            CLASSES.iter().try_for_each(|class| {
                let descriptor = wctype(class.as_ptr());
                agrees_on_class(probe, Locale::C, class, &|it| iswctype(it, descriptor))
            })
        })
        .needs(&["061-wide/wctype-knows-the-twelve-classes"]),
        Check::new("wctrans-knows-both-cases", &wctrans, Spec, |probe| {
            describes(probe, &|name| wctrans(name.as_ptr()), &[c"tolower", c"toupper"])
        }),
        Check::new("towctrans-maps-each-way", &towctrans, Spec, |probe| {
            [c"tolower", c"toupper"].iter().try_for_each(|mapping| {
                let descriptor = wctrans(mapping.as_ptr());
                agrees_on_case(probe, Locale::C, mapping, &|it| towctrans(it, descriptor))
            })
        })
        .needs(&["061-wide/wctrans-knows-both-cases"]),
    ]
};
