//! Generators of formats, each with an input that mostly suits it.

use fastrand::Rng;

use super::directive::{Conversion, Directive, MOST_DIRECTIVES};
use crate::runtime::formatting::printf::cases::INTEGER_LENGTHS;
use crate::runtime::text::reading::SPACES;
use crate::runtime::text::{numerals, one_in, pick, put};

pub type Line = heapless::Vec<u8, 1200>;

/// What a check's formats are made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Formats {
    Mixed,
    Integers,
    Floats,
    /// `%c`, `%s` and `%[`.
    Strings,
    /// `%[a-z]`.
    Ranges,
    /// Mixed, with POSIX's `%1$d`.
    Numbered,
    /// Inputs such as `0x` and `1e+`.
    Unfinished,
}

pub const FORMATS: &[(&str, Formats)] = &[
    ("mixed", Formats::Mixed),
    ("integers", Formats::Integers),
    ("floats", Formats::Floats),
    ("strings", Formats::Strings),
    ("numbered-arguments", Formats::Numbered),
];

#[derive(Default)]
pub struct Case {
    pub directives: heapless::Vec<Directive, MOST_DIRECTIVES>,
    pub format: Line,
    pub text: Line,
    /// The position of each conversion's argument.
    pub positions: heapless::Vec<usize, MOST_DIRECTIVES>,
}

impl Case {
    pub fn generate(rng: &mut Rng, formats: Formats, size: usize) -> Self {
        let mut case = Self::default();
        let is_mixed = matches!(formats, Formats::Mixed | Formats::Numbered);
        // With the final `%n` that is at most 9 arguments, POSIX's least `NL_ARGMAX`.
        for _ in 0..if is_mixed { 1 + rng.usize(..=size * 7 / numerals::LARGEST) } else { 1 } {
            let kind = pick(rng, &[Formats::Integers, Formats::Floats, Formats::Strings]);
            match rng.u8(..8) {
                0 | 1 if is_mixed => case.add_literal(rng),
                2 if is_mixed => case.add_count(rng),
                _ if is_mixed => case.add_conversion(rng, kind, size / 2),
                _ if formats == Formats::Unfinished => case.add_conversion(rng, kind, size / 8),
                _ => case.add_conversion(rng, formats, size),
            }
            if is_mixed && !one_in(rng, 4) {
                case.text.extend([pick(rng, SPACES)]);
                if rng.bool() && case.directives.len() < 4 {
                    case.directives.extend([Directive::Space]);
                }
            }
        }
        case.add_count(rng);
        if formats == Formats::Unfinished || one_in(rng, 3) {
            numerals::damage(rng, &mut case.text);
        }
        case.spell(rng, formats == Formats::Numbered);
        case
    }

    fn add_literal(&mut self, rng: &mut Rng) {
        let byte = pick(rng, b"%%,:x]0");
        if byte == b'%' || one_in(rng, 8) {
            numerals::spaces(rng, &mut self.text);
        }
        self.text.extend([byte]);
        self.directives.extend([Directive::Literal(byte)]);
    }

    fn add_count(&mut self, rng: &mut Rng) {
        let length = if self.text.len() < 100 { pick(rng, INTEGER_LENGTHS) } else { "" };
        self.directives.extend([Directive::Conversion(Conversion { length, ..bare(b'n') })]);
    }

    fn add_conversion(&mut self, rng: &mut Rng, kind: Formats, size: usize) {
        let text = &mut self.text;
        numerals::spaces(rng, text);
        let (start, mut conversion) = (text.len(), bare(0));
        match kind {
            Formats::Integers => {
                (conversion.specifier, conversion.length) =
                    (pick(rng, b"ddiiouxX"), pick(rng, INTEGER_LENGTHS));
                let size = size.min(match conversion.length {
                    "hh" => 1,
                    "h" => 3,
                    "" => 9,
                    _ => size,
                });
                numerals::integer(rng, conversion.base(), size, text);
            }
            Formats::Floats => {
                (conversion.specifier, conversion.length) =
                    (pick(rng, b"aefgAEFG"), pick(rng, &["", "l", "L"]));
                match rng.u8(..6) {
                    0 => numerals::special(rng, text),
                    1 => numerals::hexadecimal(rng, conversion.float_format(), size, text),
                    _ => {
                        numerals::short_decimal(rng, conversion.float_format(), size.min(14), text)
                    }
                }
            }
            _ => {
                conversion.specifier =
                    if kind == Formats::Ranges { b'[' } else { pick(rng, b"cs[[") };
                conversion.set = set(rng, kind == Formats::Ranges);
                for _ in 0..rng.usize(1..=2 + 2 * size) {
                    // The members and their neighbours tell whether a set is right at its edges.
                    let near = pick(rng, &conversion.set) + rng.u8(..3) - 1;
                    let any = rng.u8(1..0x7F);
                    let tries = [near, pick(rng, &conversion.set), any];
                    let taken = tries.into_iter().find(|&byte| conversion.takes(byte));
                    text.extend([taken
                        .filter(|_| !one_in(rng, 8))
                        .unwrap_or(pick(rng, &[near, any, b'-']))]);
                }
            }
        }
        if one_in(rng, if conversion.specifier == b'c' { 2 } else { 3 }) {
            conversion.width = Some(rng.usize(1..=text.len() - start + 1));
        }
        conversion.is_suppressed = one_in(rng, 8);
        self.directives.extend([Directive::Conversion(conversion)]);
    }

    fn spell(&mut self, rng: &mut Rng, is_numbered: bool) {
        let has_argument =
            |it: &&Directive| matches!(it, Directive::Conversion(it) if !it.is_suppressed);
        self.positions.extend(0..self.directives.iter().filter(has_argument).count());
        if is_numbered {
            rng.shuffle(&mut self.positions);
        }
        let (format, mut positions) = (&mut self.format, self.positions.iter());
        for directive in &self.directives {
            match directive {
                Directive::Space => format.extend((0..rng.usize(1..4)).map(|_| pick(rng, SPACES))),
                Directive::Literal(b'%') => format.extend(*b"%%"),
                Directive::Literal(byte) => format.extend([*byte]),
                Directive::Conversion(Conversion {
                    is_suppressed,
                    width,
                    length,
                    specifier,
                    set,
                }) => {
                    format.extend(*b"%");
                    if *is_suppressed {
                        format.extend(*b"*");
                    } else if let Some(position) = positions.next().filter(|_| is_numbered) {
                        put!(format, "{}$", position + 1);
                    }
                    width.inspect(|width| put!(format, "{width}"));
                    put!(format, "{length}{}", char::from(*specifier));
                    if *specifier == b'[' {
                        format.extend(set.iter().copied().chain(*b"]"));
                    }
                }
            }
        }
    }
}

fn bare(specifier: u8) -> Conversion {
    Conversion {
        is_suppressed: false,
        width: None,
        length: "",
        specifier,
        set: heapless::Vec::new(),
    }
}

/// The inside of a `%[`, with `]`, `-` and `^` only where ISO C makes them members.
fn set(rng: &mut Rng, has_ranges: bool) -> heapless::Vec<u8, 16> {
    let mut set: heapless::Vec<u8, 16> = pick(rng, &["", "", "^"]).bytes().collect();
    set.extend(pick(rng, &["", "", "]", "-"]).bytes());
    for _ in 0..rng.usize(1..4) {
        if has_ranges && !one_in(rng, 4) {
            let first = pick(rng, b"0Aap");
            set.extend([first, b'-', first + rng.u8(..10)]);
        } else {
            set.extend([pick(rng, b"abz09 \t\n%[,\\")]);
        }
    }
    set.extend(pick(rng, &["", "", "^", "-"]).bytes());
    set
}
