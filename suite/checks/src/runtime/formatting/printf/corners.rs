//! What the generated formats do not reach: pointers, the ends of `long double`, and counts that
//! overflow an `int`.

use faultpad_core::{ABI, Bytes, Outcome, Probe};

use super::cases::bare;
use super::conversion::{Conversion, Value};
use super::{Case, Like, Printer};
use crate::runtime::text::callee::{Callee, input};
use crate::runtime::text::float::{Float, Format};
use crate::runtime::text::rounding::Rounding;
use crate::runtime::text::variadic::Argument::Integer;
use crate::runtime::text::variadic::Passing;
use crate::runtime::text::{put, seeded};

/// The form is the library's choice, but all write the address in hexadecimal.
pub fn prints_pointers(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    let mut printer = Printer::new(probe, callee, like, Passing::Directly)?;
    for address in [0x1A, 0x1_0000_00F0, usize::MAX] {
        // SAFETY: `%p` only prints its argument.
        let mut print = |format: &[u8]| unsafe { printer.call(64, format, &[Integer(address)]).1 };
        let text = print(b"%p");
        let text = str::from_utf8(&text).unwrap_or("").trim_end_matches('\0');
        if text.is_empty() && like == Like::Swprintf && !ABI.is_console {
            return probe.partial("\"%p\": wanted an address, saw nothing, as in musl 1.2");
        }
        let digits = text.trim_start_matches("0x").trim_start_matches("0X");
        let is_right = usize::from_str_radix(digits, 16) == Ok(address);
        probe.expect(is_right, "\"%p\"", format_args!("{address:#x}"), text)?;
        let mut wanted = heapless::Vec::<u8, 200>::new();
        put!(&mut wanted, "{text:>24}\0{text:<24}\0");
        probe.holds("\"%24p\"", &print(b"%24p"), &wanted[..25])?;
        probe.holds("\"%-24p\"", &print(b"%-24p"), &wanted[25..])?;
    }
    Ok(())
}

/// Prints each float alone, with its specifier and its precision.
fn prints_floats(
    probe: &Probe,
    callee: &Callee,
    floats: impl Iterator<Item = (u8, i32, Float)>,
) -> Outcome {
    let (rng, mut printer) =
        (&mut seeded(), Printer::new(probe, callee, Like::Snprintf, Passing::Directly)?);
    for (specifier, precision, value) in floats {
        let length = if value.format == Format::DOUBLE { "" } else { "L" };
        let mut case = Case::default();
        case.pieces.extend([(
            "",
            Conversion { length, precision, ..bare(specifier, Value::Float(value)) },
        )]);
        case.spell(rng, None);
        printer.check(rng, &case, Rounding::ToNearest, false)?;
    }
    Ok(())
}

/// Accepts each form that ISO C allows for these specifiers and values.
pub fn prints_doubles(probe: &Probe, callee: &Callee, doubles: &[(u8, f64)]) -> Outcome {
    let float = |value: f64| Float::from_bits(Format::DOUBLE, value.to_bits().into());
    prints_floats(
        probe,
        callee,
        doubles.iter().map(|&(specifier, value)| (specifier, -1, float(value))),
    )
}

/// The greatest and the least floats, in full.
pub fn prints_extremes(probe: &Probe, callee: &Callee) -> Outcome {
    let (double, long) = (Format::DOUBLE, Format::LONG_DOUBLE);
    let float = |format, ordinal| Float { format, is_negative: false, ordinal };
    let extremes = [
        (b'f', 2, float(double, double.infinity() - 1)),
        (b'f', 1080, float(double, 1)),
        (b'e', 770, float(double, double.least_normal() - 1)),
        (b'g', 800, float(double, double.least_normal() - 1)),
        (b'f', 0, float(long, long.infinity() - 1)),
        (b'a', -1, float(long, long.infinity() - 1)),
        (b'e', 20, float(long, 1)),
        (b'a', -1, float(long, 1)),
    ];
    prints_floats(probe, callee, extremes.into_iter())
}

/// Bytes that are no text must pass through a narrow function unchanged.
pub fn prints_any_byte(probe: &Probe, callee: &Callee) -> Outcome {
    let mut printer = Printer::new(probe, callee, Like::Snprintf, Passing::Directly)?;
    for byte in 0..=u8::MAX {
        let string = [byte.max(1), 0];
        let address = input(&string);
        // SAFETY: the arguments are a character and a string.
        let (result, seen) = unsafe {
            printer.call(8, b"%2c%s", &[Integer(0x100 + usize::from(byte)), Integer(address)])
        };
        let what = format_args!("\"%2c%s\" of byte {byte}");
        probe.equal(what, (result, Bytes(&seen)), (3, Bytes(&[b' ', byte, string[0], 0])))?;
    }
    Ok(())
}

/// POSIX has a result above `INT_MAX` fail. Each of these is refused before any padding is written,
/// which would take seconds.
pub fn refuses_overflow(probe: &Probe, callee: &Callee, like: Like) -> Outcome {
    let mut printer = Printer::new(probe, callee, like, Passing::InList)?;
    for format in
        ["%2147483648d", "%4294967297d", "%.2147483648d", "%.4294967297d", "%21474836470d"]
    {
        probe.set_errno(0);
        // SAFETY: the format takes one `int`.
        let (result, _) = unsafe { printer.call(8, format.as_bytes(), &[Integer(1)]) };
        let errno = probe.errno();
        probe.within(format_args!("the result of {format:?}"), result, ..0)?;
        probe.status(format_args!("errno after {format:?}"), errno, ABI.EOVERFLOW)?;
    }
    Ok(())
}

/// Libraries keep digits in groups, often of nine. So a carry through all of the digits, and the
/// zeros that `%g` removes, are tried with the number's ends at every place in a group.
pub fn prints_at_every_place(probe: &Probe, callee: &Callee) -> Outcome {
    let cases = (1..=15).flat_map(|digits| {
        let power = 10_u64.pow(digits as u32) as f64;
        let carries = [
            (b'g', digits.min(6), power - 0.25),
            (b'e', 0, power - 1.0),
            (b'f', 0, power - 0.25),
            (b'f', digits - 1, 1.0 - 1.0 / power),
            (b'g', digits - 1, (power - 1.0) / power / power),
        ];
        let zeros = [(b'g', 17 + digits, power + 0.5), (b'g', 50, power + 0.5), (b'g', 50, power)];
        carries.into_iter().chain(zeros)
    });
    let float = |value: f64| Float::from_bits(Format::DOUBLE, value.to_bits().into());
    prints_floats(
        probe,
        callee,
        cases.map(|(letter, precision, it)| (letter, precision, float(it))),
    )
}
