//! Splitting a string into tokens.

use faultpad_core::{Outcome, Probe};

use super::Operand::{Array, Named};
use super::{Trial, lengths};
use crate::runtime::text::callee::{Callee, out};
use crate::runtime::text::{one_in, quoted};

/// Functions that behave alike, by the name of the narrow one.
#[derive(Clone, Copy, PartialEq)]
pub enum Like {
    Strtok,
    StrtokR,
    StrtokS,
    Strsep,
}

pub fn splits(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    Trial::run(probe, callee, lengths(8).filter(|&length| length < 20), &|trial, length| {
        let text = trial.text(length);
        let mut wanted = text.clone();
        wanted.extend([0]);
        let start = trial.areas[0].place(&wanted);
        // A first call must ignore what the saved pointer holds.
        let (mut saved, mut room) = (if like == Like::Strsep { start } else { 1 }, length + 1);
        let (mut set, mut next, mut misses) = (trial.text(0), Some(0), 0);
        for number in 1.. {
            if number == 1 || one_in(&mut trial.rng, 4) {
                let members = trial.rng.usize(..4);
                set = trial.text(members);
            }
            let first_from = |from: usize, is_member| {
                (from..length).find(|&at| set.contains(&text[at]) == is_member)
            };
            let token =
                if like == Like::Strsep { next } else { next.and_then(|at| first_from(at, false)) };
            let end = token.and_then(|at| first_from(at, true));
            end.inspect(|&at| wanted[at] = 0);
            next = end.map(|at| at + 1);

            let string = if number == 1 { Named(start, "text") } else { Named(0, "NULL") };
            let delimiters = Array(trial.place_string(1, &set), &set);
            let rest = Named(out(&mut saved), "&rest");
            let arguments = match like {
                Like::Strtok => &[string, delimiters][..],
                Like::StrtokR => &[string, delimiters, rest],
                Like::StrtokS => &[string, Named(out(&mut room), "&room"), delimiters, rest],
                Like::Strsep => &[rest, delimiters],
            };
            // SAFETY: both strings are terminated, and only the function changes the saved values.
            let (found, call) = unsafe { trial.call(arguments) };
            let call = format_args!("call {number} on {}, {call}", quoted(&text));
            trial.areas[0].points_at(probe, call, found, token)?;
            trial.areas[0].holds(probe, call, &wanted)?;
            // A scan that has ended stays so. Annex K does not say that of `strtok_s`.
            misses += usize::from(token.is_none());
            if misses == 2 || (like == Like::StrtokS && next.is_none()) {
                break;
            }
        }
        Ok(())
    })
}
