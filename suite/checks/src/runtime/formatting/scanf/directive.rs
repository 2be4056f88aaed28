//! A reference for `scanf`, from ISO C 7.21.6.2.

use crate::runtime::formatting::printf::conversion::integer_size;
use crate::runtime::text::float::{Float, Format, InRange};
use crate::runtime::text::reading::{self, Reading, SPACES};
use crate::runtime::text::rounding::Rounding;

pub const MOST_DIRECTIVES: usize = 12;

#[derive(Clone)]
pub enum Directive {
    Space,
    /// A `%` is written `%%`.
    Literal(u8),
    Conversion(Conversion),
}

#[derive(Clone)]
pub struct Conversion {
    pub is_suppressed: bool,
    pub width: Option<usize>,
    pub length: &'static str,
    pub specifier: u8,
    /// What stands between the brackets of a `%[`.
    pub set: heapless::Vec<u8, 16>,
}

/// What a conversion leaves in its argument.
#[derive(Clone, Copy)]
pub enum Stored<'a> {
    Integer {
        value: u64,
        size: usize,
    },
    Float(Float),
    Characters {
        text: &'a [u8],
        is_terminated: bool,
    },
    /// A failed `%c`, `%s` or `%[` may have written its array.
    Anything,
}

/// Why a scan stops early.
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Input,
    Matching,
    /// A matching failure, where the input held only the start of what the conversion takes.
    Unfinished,
    /// ISO C does not say what happens, as for a number that does not fit its type.
    Undefined,
}

pub struct Scanned<'a> {
    /// For the conversions that have an argument and were reached, in order.
    pub stored: heapless::Vec<Stored<'a>, MOST_DIRECTIVES>,
    pub assigned: i32,
    /// A suppressed conversion has been completed.
    pub has_skipped: bool,
    pub failure: Option<Failure>,
}

impl Conversion {
    pub fn float_format(&self) -> Format {
        match self.length {
            "" => Format::FLOAT,
            "l" => Format::DOUBLE,
            _ => Format::LONG_DOUBLE,
        }
    }

    pub fn base(&self) -> u32 {
        match self.specifier {
            b'i' => 0,
            b'o' => 8,
            b'x' | b'X' => 16,
            _ => 10,
        }
    }

    /// A `-` between two members is a range. ISO C leaves that open, so only some checks write one.
    pub fn takes(&self, byte: u8) -> bool {
        let members = self.set.strip_prefix(b"^");
        let set = members.unwrap_or(&self.set);
        let is_in_range = set.windows(3).any(|it| it[1] == b'-' && (it[0]..=it[2]).contains(&byte));
        let is_listed = match byte {
            b'-' => set.starts_with(b"-") || set.ends_with(b"-"),
            _ => set.contains(&byte),
        };
        (is_in_range || is_listed) != members.is_some()
    }

    /// Reads the start of a field that is not empty, and gives how much it used.
    fn read<'a>(&self, field: &'a [u8]) -> Result<(Stored<'a>, usize), Failure> {
        fn whole<T>(reading: Reading<T>) -> Result<(T, usize), Failure> {
            match reading {
                Reading { is_unfinished: true, .. } => Err(Failure::Unfinished),
                Reading { used: 0, .. } => Err(Failure::Matching),
                Reading { value, used, .. } => Ok((value, used)),
            }
        }
        let run =
            |takes: &dyn Fn(u8) -> bool| match field.iter().take_while(|&&it| takes(it)).count() {
                0 => Err(Failure::Matching),
                used => {
                    Ok((Stored::Characters { text: &field[..used], is_terminated: true }, used))
                }
            };
        match self.specifier {
            b'c' if field.len() < self.width.unwrap_or(1) => Err(Failure::Unfinished),
            b'c' => Ok((Stored::Characters { text: field, is_terminated: false }, field.len())),
            b's' => run(&|byte| !SPACES.contains(&byte)),
            b'[' => run(&|byte| self.takes(byte)),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                let (value, used) = whole(reading::integer(field, self.base()))?;
                let size = integer_size(self.length);
                let limit = 1_i128 << (8 * size);
                let range = if b"di".contains(&self.specifier) {
                    -limit / 2..limit / 2
                } else {
                    1 - limit..limit
                };
                let stored = Stored::Integer { value: value as u64, size };
                if range.contains(&value) { Ok((stored, used)) } else { Err(Failure::Undefined) }
            }
            _ => {
                let reading = reading::float(field, self.float_format(), Rounding::ToNearest);
                let ((rounded, digits), used) = whole(reading)?;
                let is_exact = rounded.range == InRange::Yes && digits <= Format::EXACT_DIGITS;
                if is_exact {
                    Ok((Stored::Float(rounded.float), used))
                } else {
                    Err(Failure::Undefined)
                }
            }
        }
    }
}

impl<'a> Scanned<'a> {
    pub fn new(directives: &[Directive], text: &'a [u8]) -> Self {
        let mut scanned =
            Self { stored: heapless::Vec::new(), assigned: 0, has_skipped: false, failure: None };
        let mut at = 0;
        scanned.failure =
            directives.iter().try_for_each(|it| scanned.follow(it, text, &mut at)).err();
        scanned
    }

    fn follow(
        &mut self,
        directive: &Directive,
        text: &'a [u8],
        at: &mut usize,
    ) -> Result<(), Failure> {
        let skips_spaces = match directive {
            Directive::Space => true,
            Directive::Literal(byte) => *byte == b'%',
            Directive::Conversion(conversion) => !b"c[n".contains(&conversion.specifier),
        };
        if skips_spaces {
            *at += text[*at..].iter().take_while(|byte| SPACES.contains(byte)).count();
        }
        let rest = &text[*at..];
        match directive {
            Directive::Space => {}
            Directive::Conversion(Conversion { specifier: b'n', length, .. }) => {
                self.stored
                    .extend([Stored::Integer { value: *at as u64, size: integer_size(length) }]);
            }
            _ if rest.is_empty() => return Err(Failure::Input),
            Directive::Literal(byte) if rest[0] == *byte => *at += 1,
            Directive::Literal(_) => return Err(Failure::Matching),
            Directive::Conversion(conversion) => {
                let default = if conversion.specifier == b'c' { 1 } else { usize::MAX };
                let read =
                    conversion.read(&rest[..rest.len().min(conversion.width.unwrap_or(default))]);
                if conversion.is_suppressed {
                    self.has_skipped |= read.is_ok();
                } else if let Ok((stored, _)) = read {
                    self.stored.extend([stored]);
                    self.assigned += 1;
                } else if b"cs[".contains(&conversion.specifier) {
                    self.stored.extend([Stored::Anything]);
                }
                *at += read?.1;
            }
        }
        Ok(())
    }
}
