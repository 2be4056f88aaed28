//! `sscanf`.

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use crate::runtime::buffers::buffer;
use crate::runtime::functions::*;

const EOF: i32 = -1;

/// Fails unless `sscanf`, given the addresses of these places, returns this count.
macro_rules! scans {
    ($probe:ident, $text:literal, $format:literal $(, $place:expr)* => $count:expr) => {
        $probe.equal(
            format_args!("the result of {:?} on {:?}", $format, $text),
            sscanf($text.as_ptr(), $format.as_ptr() $(, &raw mut $place)*),
            $count,
        )
    };
}

// SAFETY: each place has the type and the size that its conversion needs.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("sscanf-stops-at-the-first-mismatch", &sscanf, Spec, |probe| {
            let mut numbers = [0_i32; 3];
            scans!(probe, c"1,-2;3", c"%d,%d,%d", numbers[0], numbers[1], numbers[2] => 2)?;
            probe.equal("the numbers", numbers, [1, -2, 0])
        }),
        Check::new("sscanf-tells-eof-from-a-mismatch", &sscanf, Spec, |probe| {
            let mut number = 0_i32;
            scans!(probe, c"  ", c"%d", number => EOF)?;
            scans!(probe, c"x", c"%d", number => 0)
        }),
        Check::new("sscanf-i-takes-its-base-from-the-prefix", &sscanf, Spec, |probe| {
            let mut numbers = [0_i32; 3];
            scans!(probe, c"0x1f 017 017", c"%i%i%d", numbers[0], numbers[1], numbers[2] => 3)?;
            probe.equal("the numbers", numbers, [31, 15, 17])
        }),
        Check::new("sscanf-width-splits-digits", &sscanf, Spec, |probe| {
            let mut numbers = [0_i32; 2];
            scans!(probe, c" -12345", c"%3d%2d", numbers[0], numbers[1] => 2)?;
            probe.equal("the numbers", numbers, [-12, 34])
        }),
        Check::new("sscanf-stores-exactly-its-width", &sscanf, Spec, |probe| {
            let (mut bytes, mut shorts, mut long) = ([9_i8; 2], [9_i16; 2], 9_i64);
            scans!(probe, c"-1 -2 -3", c"%hhd%hd%ld", bytes[0], shorts[0], long => 3)?;
            probe.equal("the char and its neighbour", bytes, [-1, 9])?;
            probe.equal("the short and its neighbour", shorts, [-2, 9])?;
            probe.equal("the long", long, -3)
        }),
        Check::new("sscanf-f-is-a-float-and-lf-a-double", &sscanf, Spec, |probe| {
            let (mut floats, mut double) = ([9_f32; 2], 0_f64);
            scans!(probe, c"0.1 1e-1", c"%f%lf", floats[0], double => 2)?;
            probe.equal("the float and its neighbour", floats, [0.1, 9.0])?;
            probe.equal("the double", double, 0.1)
        }),
        Check::new("sscanf-s-terminates-past-its-width", &sscanf, Spec, |probe| {
            let mut word = buffer::<5>(b"");
            scans!(probe, c"  abcdef", c"%3s", word => 1)?;
            probe.holds("the buffer", &word, b"abc\0#")
        }),
        Check::new("sscanf-c-keeps-space-and-adds-no-nul", &sscanf, Spec, |probe| {
            let mut characters = buffer::<3>(b"");
            scans!(probe, c" ab", c"%2c", characters => 1)?;
            probe.holds("the buffer", &characters, b" a#")
        }),
        Check::new("sscanf-sets-take-a-bracket-and-a-negation", &sscanf, Spec, |probe| {
            let (mut first, mut second) = (buffer::<5>(b""), buffer::<5>(b""));
            scans!(probe, c"a]ab c,d", c"%4[]a]%4[^,]", first, second => 2)?;
            probe.holds("the first", &first, b"a]a\0#")?;
            probe.holds("the second", &second, b"b c\0#")
        }),
        Check::new("sscanf-counts-neither-star-nor-n", &sscanf, Spec, |probe| {
            let (mut number, mut used) = (0_i32, 0_i32);
            scans!(probe, c"10 20 30", c"%*d%d%n", number, used => 1)?;
            probe.equal("the number and the bytes used", (number, used), (20, 5))
        }),
    ]
};
