//! Blocks of many pages, for which libraries change to string instructions or to other loops.

use core::ffi::c_int;

use faultpad_core::{Outcome, Probe};

use crate::runtime::text::area::Area;
use crate::runtime::text::callee::Callee;

/// The last does not fit 16 bits.
const SIZES: [usize; 5] = [1031, 2048, 4097, 16_391, 66_003];

/// No power of two divides it, so bytes that are copied from the wrong page differ.
const PERIOD: usize = 251;

/// Functions that behave alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Like {
    Memcpy,
    Memmove,
    Memset,
    Memcmp,
    Memchr,
    Strlen,
}

/// Places bytes that repeat 1 to [`PERIOD`].
fn place_pattern(area: &mut Area, size: usize) -> usize {
    let (address, period) =
        (area.reserve(size), core::array::from_fn::<_, PERIOD, _>(|at| at as u8 + 1));
    area.bytes_mut()
        .chunks_mut(PERIOD)
        .for_each(|part| part.copy_from_slice(&period[..part.len()]));
    address
}

pub fn handles(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    let area = |seed| Area::new(probe, callee.characters, 2 * SIZES[4], seed);
    let (mut actual, mut model) = (area(1)?, area(2)?);
    let shifts: &[isize] = if like == Like::Memmove { &[-700, -1, 1, 64, 700] } else { &[0] };
    for (size, shift) in SIZES.into_iter().flat_map(|size| shifts.iter().map(move |&it| (size, it)))
    {
        let (total, last) = (size + shift.unsigned_abs(), size - 1);
        let (first, second) = (place_pattern(&mut actual, total), place_pattern(&mut model, total));
        let (to, from) = (shift.max(0) as usize, (-shift).max(0) as usize);
        match like {
            Like::Memcpy => actual.bytes_mut().fill(0),
            Like::Memmove => model.bytes_mut().copy_within(from..from + size, to),
            Like::Memset => model.bytes_mut().fill(0xA5),
            Like::Memcmp | Like::Memchr | Like::Strlen => actual.set(last, 0),
        }
        let arguments = match like {
            Like::Memcpy | Like::Memcmp => [first, second, size],
            Like::Memmove => [first + to, first + from, size],
            Like::Memset => [first, 0xA5, size],
            Like::Memchr | Like::Strlen => [first, 0, size],
        };
        // SAFETY: each range lies in its array, and the string ends with the array.
        let result = unsafe { callee.call(&arguments) };
        let what = format_args!("{size} bytes");
        match like {
            Like::Memcmp => {
                probe.within(format_args!("{what}, the last less"), result as c_int, ..0)
            }
            Like::Memchr => actual.points_at(probe, what, result, Some(last)),
            Like::Strlen => probe.equal(format_args!("{what} with the NUL"), result, last),
            _ if actual.bytes() == model.bytes() => actual.kept_to_its_bounds(probe, what),
            _ => {
                probe.holds(format_args!("{what}, moved by {shift}"), actual.bytes(), model.bytes())
            }
        }?;
    }
    Ok(())
}
