//! Ordering and measuring.

use core::cmp::Ordering;
use core::ffi::c_int;

use faultpad_core::{Outcome, Probe};

use super::Operand::{Array, Named, Number};
use super::{Trial, Units, lengths};
use crate::runtime::text::callee::Callee;
use crate::runtime::text::{one_in, quoted};

/// Where a comparison ends if it finds no difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Count,
    Nul,
    NulOrCount,
}

/// What a comparison tells apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Sees {
    Order,
    OrderWithoutCase,
    Equality,
}

fn lower_case(unit: u32) -> u32 {
    if matches!(unit, 0x41..=0x5A) { unit + 0x20 } else { unit }
}

/// Two texts that are the same up to some index, and that index.
fn similar_pair(trial: &mut Trial, length: usize, until: Until) -> ([Units; 2], usize) {
    let left = if until == Until::Count { trial.memory(length) } else { trial.text(length) };
    let (mut right, at) = (left.clone(), trial.position(length));
    match trial.rng.u8(..4) {
        0 if until != Until::Count => right.truncate(at),
        1 => right[at..].copy_from_slice(&trial.text(length - at)),
        _ if at < length => right[at] = trial.unit(),
        _ => {}
    }
    (if trial.rng.bool() { [left, right] } else { [right, left] }, at)
}

pub fn compares(probe: &Probe, callee: &Callee, until: Until, sees: Sees) -> Outcome {
    Trial::run(probe, callee, lengths(12), &|trial, length| {
        let ([mut left, right], at) = similar_pair(trial, length, until);
        let ignores_case = sees == Sees::OrderWithoutCase;
        if ignores_case || one_in(&mut trial.rng, 16) {
            let letters = left.iter_mut().filter(|unit| matches!(lower_case(**unit), 0x61..=0x7A));
            letters.step_by(trial.rng.usize(1..3)).for_each(|letter| *letter ^= 0x20);
        }
        let limit = match until {
            Until::Count => trial.count_near(at).min(length),
            Until::Nul => usize::MAX,
            Until::NulOrCount => trial.limit_near(at),
        };
        let [first, second] =
            [0, 1].map(|area| trial.place_limited(area, [&left, &right][area], limit));
        let fold = |&unit: &u32| if ignores_case { lower_case(unit) } else { unit };
        let wanted = left.iter().take(limit).map(fold).cmp(right.iter().take(limit).map(fold));
        let arguments = [Array(first, &left), Array(second, &right), Number(limit)];
        // SAFETY: each array is terminated, or as long as the limit.
        let (result, call) =
            unsafe { trial.call(&arguments[..3 - (until == Until::Nul) as usize]) };
        let seen = (result as c_int).cmp(&0);
        match sees {
            Sees::Equality => {
                probe.equal(format_args!("{call} is 0"), seen.is_eq(), wanted.is_eq())
            }
            _ => probe.equal(call, seen, wanted),
        }
    })
}

pub fn measures(probe: &Probe, callee: &Callee, until: Until) -> Outcome {
    Trial::run(probe, callee, lengths(12), &|trial, length| {
        let limit = if until == Until::Nul { usize::MAX } else { trial.limit_near(length) };
        let text = trial.text(length);
        let arguments = [Array(trial.place_limited(0, &text, limit), &text), Number(limit)];
        // SAFETY: the array is terminated, or as long as the limit.
        let (seen, call) = unsafe { trial.call(&arguments[..2 - (until == Until::Nul) as usize]) };
        probe.equal(call, seen, length.min(limit))
    })
}

/// `strxfrm`. Only the order of its keys is specified, and in the "C" locale it is that of the texts.
pub fn transforms(probe: &Probe, callee: &Callee) -> Outcome {
    let key_of = |trial: &mut Trial, text: &[u32]| -> Outcome<Units> {
        let from = Array(trial.place_string(1, text), text);
        let arguments = [Named(0, "NULL"), from, Number(0)];
        // SAFETY: with a size of 0 the destination may be null.
        let (length, call) = unsafe { trial.call(&arguments) };
        probe.within(call, length, usize::from(!text.is_empty())..=8 * text.len() + 8)?;
        for size in [trial.count_near(length), length + 1] {
            let arguments = [Named(trial.areas[0].reserve(size), "to"), from, Number(size)];
            // SAFETY: the destination has that size.
            let (seen, call) = unsafe { trial.call(&arguments) };
            probe.equal(&call, seen, length)?;
            trial.areas[0].kept_to_its_bounds(probe, call)?;
        }
        let key: Units = (0..=length).map(|index| trial.areas[0].get(index)).collect();
        let end = key.iter().position(|&unit| unit == 0);
        probe.equal(format_args!("the NUL in the key of {}", quoted(text)), end, Some(length))?;
        Ok(key)
    };
    Trial::run(probe, callee, lengths(3).filter(|&length| length < 50), &|trial, length| {
        let ([left, right], _) = similar_pair(trial, length, Until::Nul);
        let seen: Ordering = key_of(trial, &left)?.cmp(&key_of(trial, &right)?);
        let what = format_args!("the keys of {} and {}", quoted(&left), quoted(&right));
        probe.equal(what, seen, left.cmp(&right))
    })
}
