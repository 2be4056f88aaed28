//! libSceRandom. A sound generator fails each statistical check less than once in 10^9 runs.

use super::*;

pub static SECTION: Section =
    section("074-random", "Random bytes", "libSceRandom", |probe| LIBRARY.load(probe), CHECKS);

functions! {
    late "libSceRandom" {
        fn sceRandomGetRandomNumber(bytes: *mut u8, length: usize) -> c_int;
    }
}

static LIBRARY: Library = Library::new("libSceRandom", Module::Optional(0xBA), || {
    let mut bytes = [0; MOST];
    // SAFETY: the length is the buffer's.
    answers(&sceRandomGetRandomNumber, |call| unsafe { call(bytes.as_mut_ptr(), MOST) })
        || bytes != [0; MOST]
});

/// The most bytes of one call.
const MOST: usize = 64;

/// Asks for `length` bytes, in a buffer with room to spare.
fn draw(probe: &Probe, length: usize) -> Outcome<[u8; 2 * MOST]> {
    let mut bytes = [UNWRITTEN; 2 * MOST];
    // SAFETY: no check asks for more than the buffer holds.
    unsafe { must!(probe, sceRandomGetRandomNumber(bytes.as_mut_ptr(), length)) };
    Ok(bytes)
}

/// Shows 16,384 bytes to `count`, each with its place in its call.
fn sample(probe: &Probe, mut count: impl FnMut(usize, u8)) -> Outcome {
    (0..256).try_for_each(|_| {
        draw(probe, MOST)?.into_iter().take(MOST).enumerate().for_each(|(at, it)| count(at, it));
        Ok(())
    })
}

const fn check(slug: &'static str, body: fn(&Probe) -> Outcome) -> Check {
    // SAFETY: the bodies below own nothing.
    unsafe { Check::new(slug, &sceRandomGetRandomNumber, Implementations, body) }
}

const CHECKS: &[Check] = &[
    check("fills-exactly-its-length", |probe| {
        (1..=MOST).try_for_each(|length| {
            let mut was_written = [false; 2 * MOST];
            // A random byte may equal the one that it replaces, but not eight times in a row.
            for _ in 0..8 {
                let bytes = draw(probe, length)?;
                was_written.iter_mut().zip(bytes).for_each(|(was, it)| *was |= it != UNWRITTEN);
            }
            let wrong = (0..2 * MOST).find(|&at| was_written[at] != (at < length));
            probe.equal(format_args!("of {length} bytes, the first left or overrun"), wrong, None)
        })
    }),
    check("refuses-more-than-64-bytes", |probe| {
        let mut bytes = [UNWRITTEN; MOST + 1];
        // SAFETY: the length is the buffer's.
        let status = unsafe { sceRandomGetRandomNumber(bytes.as_mut_ptr(), bytes.len()) };
        probe.differs("the status", status, 0)?;
        untouched(probe, "by the refused call", &bytes)
    }),
    check("calls-do-not-repeat", |probe| {
        let mut earlier = heapless::Vec::<_, 64>::new();
        while !earlier.is_full() {
            let bytes = draw(probe, 16)?;
            probe.equal("a call repeats an earlier one", earlier.contains(&bytes), false)?;
            earlier.extend([bytes]);
        }
        Ok(())
    }),
    check("each-bit-is-set-half-the-time", |probe| {
        let mut ones = [0_usize; 8];
        sample(probe, |_, byte| (0..8).for_each(|bit| ones[bit] += usize::from(byte >> bit & 1)))?;
        // Eight standard deviations.
        probe.equal("a biased bit", ones.iter().position(|it| it.abs_diff(8192) > 512), None)
    }),
    check("every-byte-value-occurs", |probe| {
        let mut occurs = [false; 256];
        sample(probe, |_, byte| occurs[usize::from(byte)] = true)?;
        probe.equal("some value never occurs", occurs.contains(&false), false)
    }),
    check("bytes-of-a-call-are-independent", |probe| {
        let (mut call, mut repeats) = ([0; MOST], [0; MOST]);
        sample(probe, |at, byte| {
            call[at] = byte;
            (1..=at).for_each(|back| repeats[back] += usize::from(call[at - back] == byte));
        })?;
        // Chance gives at most 63 repeats at one distance, on average.
        probe.equal(
            "a distance at which bytes repeat",
            repeats.iter().position(|&it| it > 160),
            None,
        )
    }),
];
