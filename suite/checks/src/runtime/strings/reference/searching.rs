//! Finding a character, a member of a set, or a substring.

use faultpad_core::{Outcome, Probe};

use super::Operand::{Array, Number};
use super::comparing::Until;
use super::{Trial, Units, lengths};
use crate::runtime::text::callee::Callee;
use crate::runtime::text::one_in;

#[derive(Clone, Copy, PartialEq)]
pub enum Occurrence {
    First,
    Last,
}

pub fn finds(probe: &Probe, callee: &Callee, until: Until, occurrence: Occurrence) -> Outcome {
    Trial::run(probe, callee, lengths(14), &|trial, length| {
        let is_string = until == Until::Nul;
        let mut text = if is_string { trial.text(length) } else { trial.memory(length) };
        let sought = if one_in(&mut trial.rng, 10) { 0 } else { trial.unit() };
        // With a small alphabet, every search would otherwise end within a few characters.
        let other = if sought < 2 { 2 } else { sought ^ 1 };
        text.iter_mut().filter(|unit| **unit == sought).for_each(|unit| *unit = other);
        if sought != 0 || !is_string {
            trial.scatter(&mut text, sought);
        }
        let wanted = match occurrence {
            _ if is_string && sought == 0 => Some(length),
            Occurrence::First => text.iter().position(|&unit| unit == sought),
            Occurrence::Last => text.iter().rposition(|&unit| unit == sought),
        };
        let array = Array(trial.place(0, &text, is_string), &text);
        let arguments = [array, Number(trial.argument(sought)), Number(length)];
        // SAFETY: the array is terminated, or has that length.
        let (found, call) = unsafe { trial.call(&arguments[..3 - usize::from(is_string)]) };
        trial.areas[0].points_at(probe, call, found, wanted)
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    /// `strspn`.
    OfMembers,
    /// `strcspn`.
    OfOthers,
    /// `strpbrk`.
    ToFirstMember,
}

pub fn spans(probe: &Probe, callee: &Callee, span: Span) -> Outcome {
    Trial::run(probe, callee, lengths(12).filter(|&length| length < 130), &|trial, length| {
        // Libraries have paths for sets of one and of two, and for those that fill a vector.
        let members = if one_in(&mut trial.rng, 8) { 14 } else { 0 } + trial.rng.usize(..5);
        let (set, mut text) = (trial.text(members), trial.text(length));
        let goes_on = |unit: &u32| set.contains(unit) == (span == Span::OfMembers);
        let (stop, mut wanted) = (trial.position(length), 0);
        while wanted < length {
            if wanted < stop && !goes_on(&text[wanted]) {
                let member = set.get(wanted % members.max(1)).filter(|_| span == Span::OfMembers);
                text[wanted] = *member.unwrap_or(&0x7E);
            }
            if !goes_on(&text[wanted]) {
                break;
            }
            wanted += 1;
        }
        let arguments =
            [Array(trial.place_string(0, &text), &text), Array(trial.place_string(1, &set), &set)];
        // SAFETY: both are terminated.
        let (result, call) = unsafe { trial.call(&arguments) };
        if span == Span::ToFirstMember {
            trial.areas[0].points_at(probe, call, result, (wanted < length).then_some(wanted))
        } else {
            probe.equal(call, result, wanted)
        }
    })
}

/// A needle that mostly repeats a short period, and a haystack of its pieces. Those reach the
/// factorisation, the remembered prefix and the shift table of a two-way search.
fn needle_and_haystack(trial: &mut Trial, length: usize) -> (Units, Units) {
    let mut needle = trial.text(length);
    let period = 1 + trial.position(length.min(12));
    for index in period..length {
        needle[index] = needle[index - period];
    }
    let flaw = trial.unit();
    if trial.rng.bool() {
        trial.scatter(&mut needle, flaw);
    }
    let mut haystack = Units::new();
    for _ in 0..trial.rng.usize(..if length < 100 { 6 } else { 4 }) {
        let (start, cut) = (haystack.len(), trial.rng.usize(..=length));
        let piece = match trial.rng.u8(..6) {
            0 | 1 => &needle[..cut],
            2 => &needle[cut..],
            _ => &needle,
        };
        haystack.extend_from_slice(piece).expect("every length fits");
        if piece.len() == length && length > 0 && trial.rng.bool() {
            haystack[start + trial.position(length - 1)] = trial.unit();
        }
        if one_in(&mut trial.rng, 3) {
            // A long gap makes a search look ahead for the end of the haystack more than once.
            let gap = if one_in(&mut trial.rng, 12) { trial.rng.usize(..140) } else { 1 };
            haystack.extend_from_slice(&trial.text(gap)).expect("every length fits");
        }
    }
    (needle, haystack)
}

pub fn finds_substrings(probe: &Probe, callee: &Callee, until: Until) -> Outcome {
    let repeats = if until == Until::Nul { 160 } else { 20 };
    let short = (0..14 * repeats).map(|case| case / repeats);
    let long = lengths(3).filter(|length| (14..290).contains(length));
    Trial::run(probe, callee, short.chain(long), &|trial, length| {
        let (needle, haystack) = needle_and_haystack(trial, length);
        let first = (0..(haystack.len() + 1).saturating_sub(length))
            .find(|&at| haystack[at..at + length] == *needle);
        let critical = first.map_or(haystack.len(), |at| at + length);
        let limit = if until == Until::Nul { usize::MAX } else { trial.limit_near(critical) };
        let arguments = [
            Array(trial.place_limited(0, &haystack, limit), &haystack),
            Array(trial.place_string(1, &needle), &needle),
            Number(limit),
        ];
        // SAFETY: the needle is terminated, and so is the haystack unless it is as long as the limit.
        let (found, call) = unsafe { trial.call(&arguments[..3 - (until == Until::Nul) as usize]) };
        trial.areas[0].points_at(probe, call, found, first.filter(|_| critical <= limit))
    })
}
