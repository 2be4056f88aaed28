//! Generated cases for the functions on bytes and strings, narrow and wide, judged by plain loops.

pub mod comparing;
pub mod copying;
pub mod large;
pub mod searching;
pub mod splitting;

use core::fmt::{self, Display};

use fastrand::Rng;
use faultpad_core::{Outcome, Probe};

use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters};
use crate::runtime::text::{one_in, pick, quoted, seeded};

const MOST_UNITS: usize = 1300;

/// Characters of either width.
pub type Units = heapless::Vec<u32, MOST_UNITS>;

/// Each is a trap for some shortcut. `#` is also what lies around an argument.
const ALPHABETS: [&[u32]; 7] = [
    &[0x61, 0x62],
    &[0x61, 0x62, 0x63, 0x23],
    // The word-at-a-time test for a zero byte borrows and carries on these.
    &[0x01, 0x80, 0x81, 0x7F, 0xFF, 0xFE],
    // Letters of both cases, and their neighbours.
    &[0x41, 0x61, 0x5A, 0x7A, 0x40, 0x60, 0x5B, 0x7B, 0x5F, 0xC9, 0xE9],
    // These share a bit of one word or another in a bitmap of bytes.
    &[0x21, 0x41, 0x61, 0xA1, 0xE1, 0x3F, 0x40, 0xC0],
    // These differ only in their high bytes, or have a zero byte.
    &[0x61, 0x161, 0x100, 0x6100, 0xFF00],
    &[0x61, 0x1_0061, 0x1_0000, 0x10_FFFF],
];

/// One function's run of cases.
pub struct Trial<'a> {
    pub callee: &'a Callee,
    pub rng: Rng,
    /// For the first and the second array that the function takes.
    pub areas: [Area; 2],
    /// Empty for every byte.
    alphabet: &'static [u32],
}

/// Every length up to a few vector registers, and then those around the sizes of unrolled loops.
pub fn lengths(repeats: usize) -> impl Iterator<Item = usize> {
    let short = (0..40 * repeats).map(move |case| case / repeats);
    short.chain(40..72).chain([95, 96, 97, 127, 128, 129, 191, 255, 256, 257, 300, 513])
}

impl<'a> Trial<'a> {
    /// Runs a case for each length, with an alphabet of its own.
    pub fn run(
        probe: &Probe,
        callee: &'a Callee,
        lengths: impl Iterator<Item = usize>,
        case: &dyn Fn(&mut Self, usize) -> Outcome,
    ) -> Outcome {
        let area = |seed| Area::new(probe, callee.characters, MOST_UNITS, seed);
        let areas = [area(1)?, area(2)?];
        let mut trial = Self { callee, rng: seeded(), areas, alphabet: &[] };
        let usable = 5 + callee.characters.size().ilog2() as usize;
        for length in lengths {
            trial.alphabet =
                ALPHABETS[..usable].get(trial.rng.usize(..=usable)).unwrap_or(&&[][..]);
            case(&mut trial, length)?;
        }
        Ok(())
    }

    /// A character of the case's alphabet, which is never 0.
    pub fn unit(&mut self) -> u32 {
        if self.alphabet.is_empty() {
            self.rng.u32(1..256)
        } else {
            pick(&mut self.rng, self.alphabet)
        }
    }

    pub fn text(&mut self, length: usize) -> Units {
        let mut text = Units::new();
        text.resize(length, 0).expect("every length fits");
        let mut bits = 0;
        for (index, unit) in text.iter_mut().enumerate() {
            // One draw serves eight characters, which halves the time of a debug build.
            bits = if index % 8 == 0 { self.rng.u64(..) as usize } else { bits >> 8 };
            *unit = match self.alphabet.len() {
                0 => (bits % 255 + 1) as u32,
                letters => self.alphabet[(bits & 0xFF) % letters],
            };
        }
        text
    }

    /// Like [`text`](Self::text), with a few zeros in it.
    pub fn memory(&mut self, length: usize) -> Units {
        let mut units = self.text(length);
        self.scatter(&mut units, 0);
        units
    }

    /// Puts a character in none, one or a few places.
    pub fn scatter(&mut self, units: &mut [u32], unit: u32) {
        for _ in 0..pick(&mut self.rng, &[0, 1, 1, 2, 3]).min(units.len()) {
            units[self.position(units.len() - 1)] = unit;
        }
    }

    /// A number up to `last`, often at one end.
    pub fn position(&mut self, last: usize) -> usize {
        match self.rng.u8(..8) {
            0 => 0,
            1 | 2 => last,
            _ => self.rng.usize(..=last),
        }
    }

    /// A count, often next to `critical`.
    pub fn count_near(&mut self, critical: usize) -> usize {
        match self.rng.u8(..8) {
            0..4 => (critical + self.rng.usize(..4)).saturating_sub(1),
            _ => self.rng.usize(..=critical + 20),
        }
    }

    /// Like [`count_near`](Self::count_near), or a limit that no string reaches. Those overflow an
    /// end pointer, or are small once cut to 32 bits.
    pub fn limit_near(&mut self, critical: usize) -> usize {
        let huge = pick(&mut self.rng, &[usize::MAX, usize::MAX / 2 + 1, 1 << 32]);
        if one_in(&mut self.rng, 8) { huge } else { self.count_near(critical) }
    }

    /// Places an array. Half of the time more of the alphabet follows, for a function that reads on
    /// to find.
    pub fn place(&mut self, area: usize, units: &[u32], is_terminated: bool) -> usize {
        let (end, more) = (units.len() + usize::from(is_terminated), self.rng.usize(..8));
        let total = end + more.saturating_sub(3);
        let address = self.areas[area].reserve(total);
        self.areas[area].write(0, units);
        for index in units.len()..total {
            let unit = if index < end { 0 } else { self.unit() };
            self.areas[area].set(index, unit);
        }
        address
    }

    pub fn place_string(&mut self, area: usize, text: &[u32]) -> usize {
        self.place(area, text, true)
    }

    /// Places a string of which the function may read only `limit` characters.
    pub fn place_limited(&mut self, area: usize, text: &[u32], limit: usize) -> usize {
        match text.get(..limit) {
            Some(readable) if self.rng.bool() => self.areas[area].place(readable),
            _ => self.place_string(area, text),
        }
    }

    /// A character as an argument. A narrow function must ignore the high bits of its `int`.
    pub fn argument(&mut self, unit: u32) -> usize {
        let is_narrow = self.callee.characters == Characters::Narrow;
        let high = if is_narrow { pick(&mut self.rng, &[0, 0, 0x100, 0xFFFF_FF00]) } else { 0 };
        (unit | high) as usize
    }

    /// Calls the function.
    ///
    /// # Safety
    ///
    /// Each argument that is a pointer is valid as the function uses it.
    pub unsafe fn call<'b>(
        &self,
        arguments: &'b [Operand<'b>],
    ) -> (usize, impl Display + use<'a, 'b>) {
        let mut words = [0; 4];
        for (word, argument) in words.iter_mut().zip(arguments) {
            let (Operand::Array(value, _) | Operand::Number(value) | Operand::Named(value, _)) =
                argument;
            *word = *value;
        }
        let (callee, [first, second]) = (self.callee, self.areas.each_ref().map(Area::alignment));
        let shown = fmt::from_fn(move |out| {
            write!(out, "{callee}")?;
            for (index, argument) in arguments.iter().enumerate() {
                out.write_str(if index == 0 { "(" } else { ", " })?;
                match argument {
                    Operand::Array(_, units) => quoted(units).fmt(out),
                    Operand::Number(number @ 0..0x1_0000) => number.fmt(out),
                    Operand::Number(number) => write!(out, "{number:#x}"),
                    Operand::Named(_, name) => name.fmt(out),
                }?;
            }
            write!(out, ") at alignments {first} and {second}")
        });
        // SAFETY: the words are the arguments that this function's contract vouches for.
        (unsafe { self.callee.call(&words) }, shown)
    }
}

/// An argument, with how a failure shows it.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(usize, &'a [u32]),
    Number(usize),
    Named(usize, &'static str),
}
