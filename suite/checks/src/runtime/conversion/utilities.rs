//! Integer arithmetic, random numbers and wide strings.

use core::array;

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use crate::runtime::buffers::buffer;
use crate::runtime::functions::*;

const SEED: u64 = 0xABCD_1234_330E;

/// The generator that POSIX lays down for the `rand48` functions.
fn next_48(state: u64) -> u64 {
    state.wrapping_mul(0x5_DEEC_E66D).wrapping_add(0xB) & ((1 << 48) - 1)
}

fn words(state: u64) -> [u16; 3] {
    array::from_fn(|index| (state >> (16 * index)) as u16)
}

// SAFETY: the bodies own nothing, and every result fits its buffer.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("abs-drops-the-sign", &abs, Spec, |probe| {
            probe.equal(
                "of -7, 7 and -INT_MAX",
                [-7, 7, -i32::MAX].map(|n| abs(n)),
                [7, 7, i32::MAX],
            )
        }),
        Check::new("labs-is-64-bits-wide", &labs, Spec, |probe| {
            probe.equal("the result", labs(-5_000_000_000), 5_000_000_000)
        }),
        Check::new("div-truncates-towards-zero", &div, Spec, |probe| {
            let Division { quotient, remainder } = div(-7, 2);
            probe.equal("-7 by 2", (quotient, remainder), (-3, -1))
        }),
        Check::new("ldiv-returns-both-halves", &ldiv, Spec, |probe| {
            // The pair comes back in two registers, where Windows would use memory.
            let Division { quotient, remainder } = ldiv(50_000_000_003, -10);
            // One at a time, since a stub leaves garbage in the second register.
            probe.equal("50000000003 by -10", quotient, -5_000_000_000)?;
            probe.equal("the remainder", remainder, 3)
        }),
        Check::new("srand-repeats-a-sequence", &srand, Spec, |probe| {
            let sequence = |seed| {
                srand(seed);
                [(); 4].map(|()| rand())
            };
            let (first, other, again) = (sequence(7), sequence(8), sequence(7));
            probe.equal("the same seed's numbers", again, first)?;
            probe.differs("another seed's numbers", other, first)
        }),
        Check::new("nrand48-follows-the-posix-generator", &nrand48, Spec, |probe| {
            let mut state = words(SEED);
            probe.equal("the number", nrand48(&mut state), (next_48(SEED) >> 17) as i64)?;
            probe.equal("the new state", state, words(next_48(SEED)))
        }),
        Check::new("jrand48-is-signed", &jrand48, Spec, |probe| {
            let (mut state, mut expected) = (words(SEED), SEED);
            (0..8).try_for_each(|step| {
                expected = next_48(expected);
                let wanted = i64::from((expected >> 16) as i32);
                probe.equal(format_args!("number {step}"), jrand48(&mut state), wanted)
            })
        }),
        Check::new("wide-strings-convert-there-and-back", &mbstowcs, Spec, |probe| {
            // It has room for a `wchar_t` of either width.
            let (mut wide, mut text) = ([u32::MAX; 8], buffer::<6>(b""));
            let wide = wide.as_mut_ptr().cast();
            probe.equal("the wide characters", mbstowcs(wide, c"wide".as_ptr(), 8), 4)?;
            probe.equal("the bytes", wcstombs(text.as_mut_ptr(), wide, 6), 4)?;
            probe.holds("the text", &text, b"wide\0#")
        }),
    ]
};
