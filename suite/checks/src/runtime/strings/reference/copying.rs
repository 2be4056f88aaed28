//! Copying, joining and filling.

use core::iter::repeat_n;

use faultpad_core::{Outcome, Probe};

use super::Operand::{Array, Named, Number};
use super::{Trial, Units, lengths};
use crate::runtime::buffers::string;
use crate::runtime::functions::free;
use crate::runtime::text::callee::Callee;

/// Functions that behave alike, by the name of the narrow one.
#[derive(Clone, Copy, PartialEq)]
pub enum Like {
    Memcpy,
    Memmove,
    Bcopy,
    Strcpy,
    Stpcpy,
    Strncpy,
    Strlcpy,
    Strcat,
    Strncat,
    Strlcat,
    Memset,
    Bzero,
}

/// Between two arrays.
pub fn copies(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    use Like::*;
    Trial::run(probe, callee, lengths(10), &|trial, length| {
        let is_memory = matches!(like, Memcpy | Memmove | Bcopy);
        let appends = matches!(like, Strcat | Strncat | Strlcat);
        let text = if is_memory { trial.memory(length) } else { trial.text(length) };
        let start = if appends { trial.position(length.min(40)) } else { 0 };
        let old = trial.text(start);
        let count = match like {
            Strncpy | Strlcpy | Strlcat => trial.count_near(start + length),
            Strncat => trial.limit_near(length),
            _ => length,
        };
        let from = match like {
            _ if is_memory => trial.place(1, &text, false),
            Strncpy | Strncat => trial.place_limited(1, &text, count),
            _ => trial.place_string(1, &text),
        };

        let mut wanted = old.clone();
        let copied = match like {
            Strlcpy | Strlcat => count.saturating_sub(start + 1),
            _ => count,
        };
        wanted.extend_from_slice(&text[..copied.min(length)]).expect("every length fits");
        match like {
            Strncpy => wanted.resize(count, 0).expect("every length fits"),
            Strlcpy if count == 0 => {}
            _ if is_memory => {}
            _ => wanted.extend([0]),
        }
        let area = &mut trial.areas[0];
        let to = area.reserve(wanted.len().max(if matches!(like, Strlcpy | Strlcat) {
            count
        } else {
            0
        }));
        if appends {
            area.write(0, &old);
            area.set(start, 0);
        }

        let to = if appends { Array(to, &old) } else { Named(to, "to") };
        let mut arguments = [to, Array(from, &text), Number(count)];
        if like == Bcopy {
            arguments.swap(0, 1);
        }
        let taken = if matches!(like, Strcpy | Stpcpy | Strcat) { 2 } else { 3 };
        // SAFETY: the source is terminated or as long as the count, and the result fits.
        let (result, call) = unsafe { trial.call(&arguments[..taken]) };
        trial.areas[0].holds(probe, &call, &wanted)?;
        match like {
            Bcopy => Ok(()),
            Strlcpy | Strlcat => probe.equal(call, result, start.min(count) + length),
            Stpcpy => trial.areas[0].points_at(probe, call, result, Some(length)),
            _ => trial.areas[0].points_at(probe, call, result, Some(0)),
        }
    })
}

/// Within one array: short moves by every distance, and longer ones by a few.
pub fn moves(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    const EXHAUSTIVE: usize = 18;
    let overlap = |trial: &mut Trial, length: usize, from: usize, to: usize| {
        let before: Units = (1..256).cycle().take(length + from + to).collect();
        let mut wanted = before.clone();
        wanted[to..][..length].copy_from_slice(&before[from..][..length]);
        let area = &mut trial.areas[0];
        area.place(&before);
        let mut arguments =
            [Named(area.address(to), "to"), Named(area.address(from), "from"), Number(length)];
        if like == Like::Bcopy {
            arguments.swap(0, 1);
        }
        // SAFETY: both ranges lie in the array.
        let (result, call) = unsafe { trial.call(&arguments) };
        let call = format_args!("{call}, from index {from} to index {to}");
        trial.areas[0].holds(probe, call, &wanted)?;
        if like == Like::Bcopy {
            Ok(())
        } else {
            trial.areas[0].points_at(probe, call, result, Some(to))
        }
    };
    Trial::run(probe, callee, lengths(1), &|trial, length| {
        let few = [1, 8 * trial.rng.usize(1..5), trial.position(length), length.max(1) - 1];
        let distances = (0..=length + 1).filter(|it| length <= EXHAUSTIVE || few.contains(it));
        for distance in distances {
            overlap(trial, length, 0, distance)?;
            overlap(trial, length, distance, 0)?;
        }
        Ok(())
    })
}

pub fn fills(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    Trial::run(probe, callee, lengths(10), &|trial, length| {
        let unit = if like == Like::Bzero || trial.rng.u8(..8) == 0 { 0 } else { trial.unit() };
        let wanted: Units = repeat_n(unit, length).collect();
        let (to, count) = (Named(trial.areas[0].reserve(length), "to"), Number(length));
        let arguments = [to, Number(trial.argument(unit)), count];
        let arguments = if like == Like::Bzero { &[to, count][..] } else { &arguments };
        // SAFETY: the array has that length.
        let (result, call) = unsafe { trial.call(arguments) };
        trial.areas[0].holds(probe, &call, &wanted)?;
        if like == Like::Bzero {
            Ok(())
        } else {
            trial.areas[0].points_at(probe, call, result, Some(0))
        }
    })
}

/// `strdup`, or with a limit `strndup`.
pub fn duplicates(probe: &Probe, callee: &Callee, is_limited: bool) -> Outcome {
    Trial::run(probe, callee, lengths(3), &|trial, length| {
        let limit = if is_limited { trial.limit_near(length) } else { usize::MAX };
        let text = trial.text(length);
        let arguments = [Array(trial.place_limited(0, &text, limit), &text), Number(limit)];
        // SAFETY: the array is terminated, or as long as the limit.
        let (copy, call) = unsafe { trial.call(&arguments[..1 + usize::from(is_limited)]) };
        let is_new = copy != 0 && copy != trial.areas[0].address(0);
        probe.equal(format_args!("{call} gives a new block"), is_new, true)?;
        let wanted: heapless::Vec<u8, 600> = text.iter().take(limit).map(|&it| it as u8).collect();
        // SAFETY: the block is ours until it is freed, which is after the comparison.
        unsafe {
            probe.holds(call, string(copy as *const u8).map_or(b"", |seen| seen.0), &wanted)?;
            if free.is_callable() {
                free(copy as *mut u8);
            }
        }
        Ok(())
    })
}
