//! The stream forms of `printf` and `scanf`. Their conversions are those of the string forms, so
//! these checks are about what is their own: the arguments, the buffer, and where the stream is left.

use faultpad_core::{Check, Outcome, Probe};

use super::buffering::Buffering;
use super::stream::*;
use super::wide::{character, fgetwc};
use super::*;
use crate::kernel::scratch::Scratch;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, callees, generated, input, out};
use crate::runtime::text::float::{Float, Format};
use crate::runtime::text::variadic::Argument;
use crate::runtime::text::variadic::Passing::{self, Directly, InList};
use crate::runtime::text::{pick, put, quoted, seeded};

callees!(vfprintf, fwprintf, vfwprintf, vfscanf, fwscanf, vfwscanf);

type Contents = heapless::Vec<u8, 8192>;

/// Each with how many lines the file has. The last outgrows the buffers of glibc and musl.
const ROUNDS: [(Buffering, usize); 3] =
    [(Buffering::Unbuffered, 4), (Buffering::Lines, 4), (Buffering::Full, 100)];

fn prints(probe: &Probe, callee: &Callee, passing: Passing) -> Outcome {
    // There are more integers than registers, and a field longer than a library's padding.
    const FORMAT: &[u8] = b"%*d|%s|%.2f|%lx %c%u%%%n\n";
    let (path, rng) = (Scratch::new(probe)?.path("file")?, &mut seeded());
    let mut area = Area::new(probe, callee.characters, 64, 1)?;
    for (buffering, lines) in ROUNDS {
        replace(probe, path, b"")?;
        let (stream, mut wanted) = (Stream::open(probe, path, c"a")?, Contents::new());
        buffering.set(probe, stream.file, &mut [])?;
        for line in 0..lines {
            let (width, number, bits) =
                (if line == 1 { 300 } else { 1 }, rng.i32(..), rng.usize(..));
            let (word, quarters) = (pick(rng, &[c"", c"word"]), f64::from(rng.i16(..)) / 4.0);
            let (start, mut count) = (wanted.len(), 0_i32);
            let text = word.to_str().unwrap_or_default();
            put!(&mut wanted, "{number:width$}|{text}|{quarters:.2}|{bits:x} c{line}%\n");
            let integers = [width, number as usize, input(word), bits, 0x63, line, out(&mut count)];
            let [a, b, c, d, e, f, g] = integers.map(Argument::Integer);
            let float =
                Argument::Float(Float::from_bits(Format::DOUBLE, quarters.to_bits().into()));
            let fixed = [stream.file.0, area.place_string(FORMAT)];
            // SAFETY: the stream is open, and the arguments suit the format.
            let result =
                unsafe { callee.call_variadic(passing, &fixed, &[a, b, c, float, d, e, f, g]) };
            let (what, length) = (quoted(&wanted[start..]), (wanted.len() - start) as i32);
            probe.equal(
                format_args!("the result and %n for {what}"),
                (result, count),
                (length, length - 1),
            )?;
        }
        if buffering != Buffering::Full {
            file_is(probe, "before fclose", path, &wanted)?;
        }
        stream.close()?;
        file_is(probe, "after fclose", path, &wanted)?;
    }
    Ok(())
}

fn scans(probe: &Probe, callee: &Callee, passing: Passing) -> Outcome {
    let (path, mut area) =
        (Scratch::new(probe)?.path("file")?, Area::new(probe, callee.characters, 64, 1)?);
    let record = |rng: &mut fastrand::Rng| {
        (
            rng.i32(..),
            rng.u64(..),
            f64::from(rng.i16(..)) / 4.0,
            pick(rng, &["a", "word", "letters"]),
        )
    };
    // With no buffer, musl's wide forms lose the character that ends white space.
    for (buffering, lines) in
        ROUNDS.into_iter().skip((callee.characters == Characters::Wide).into())
    {
        let (mut rng, mut text, mut ends) =
            (seeded(), Contents::new(), heapless::Vec::<_, 100>::new());
        for _ in 0..lines {
            let ((number, bits, quarters, word), start) = (record(&mut rng), text.len());
            put!(&mut text, "\n {number},{bits:#x}\t{quarters:e} skipped {word};!");
            ends.extend([(start, text.len())]);
        }
        replace(probe, path, &text)?;
        let (stream, mut rng) = (Stream::open(probe, path, c"r")?, seeded());
        buffering.set(probe, stream.file, &mut [])?;
        // SAFETY: the stream is open, and each place has room for its field.
        let mut scan = |format: &[u8], places: [usize; 5]| unsafe {
            let fixed = [stream.file.0, area.place_string(format)];
            callee.call_variadic(passing, &fixed, &places.map(Argument::Integer))
        };
        // SAFETY: the function suits the stream's orientation.
        let next = || unsafe {
            match callee.characters {
                Characters::Narrow => u32::try_from(fgetc(stream.file)).ok(),
                Characters::Wide => character(fgetwc(stream.file)),
            }
        };
        for (start, end) in ends {
            let (wanted, what) = (record(&mut rng), quoted(&text[start..end]));
            let (mut number, mut bits, mut quarters, mut word, mut count) =
                (0, 0, 0.0, [1_u8; 10], 0_i32);
            let places = [
                out(&mut number),
                out(&mut bits),
                out(&mut quarters),
                out(&mut word),
                out(&mut count),
            ];
            probe.equal(
                format_args!("the result for {what}"),
                scan(b"%d,%lx%lf%*s %9[adelorstw]%n", places),
                4,
            )?;
            probe.equal(
                format_args!("the integers in {what}"),
                (number, bits),
                (wanted.0, wanted.1),
            )?;
            probe.equal(format_args!("the float in {what}"), quarters, wanted.2)?;
            let seen = word.split(|&byte| byte == 0).next().unwrap_or_default();
            probe.holds(format_args!("the word in {what}"), seen, wanted.3.as_bytes())?;
            probe.equal(format_args!("%n for {what}"), count as usize, end - start - 2)?;
            probe.equal("the result of %d on ';'", scan(b"%d", places), 0)?;
            probe.equal("the result of \";?%d\" on \";!\"", scan(b";?%d", places), 0)?;
            probe.equal("the character that did not match", next(), Some(b'!'.into()))?;
        }
        probe.equal("the result at the end", scan(b" %d", [out(&mut 0_i32); 5]), EOF)?;
        stream.indicates("the end", true, false)?;
        stream.close()?;
    }
    Ok(())
}

// SAFETY: the bodies own only streams and mappings.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        generated!("prints-through-each-buffer", Narrow fprintf, Spec, prints(Directly)).needs(&[WRITES]),
        generated!("prints-through-each-buffer", Narrow vfprintf, Spec, prints(InList)).needs(&[WRITES]),
        generated!("prints-through-each-buffer", Wide fwprintf, Spec, prints(Directly)).needs(&[WRITES]),
        generated!("prints-through-each-buffer", Wide vfwprintf, Spec, prints(InList)).needs(&[WRITES]),
        generated!("leaves-what-it-does-not-match", Narrow fscanf, Spec, scans(Directly)).needs(BASICS),
        generated!("leaves-what-it-does-not-match", Narrow vfscanf, Spec, scans(InList)).needs(BASICS),
        generated!("leaves-what-it-does-not-match", Wide fwscanf, Spec, scans(Directly)).needs(BASICS),
        generated!("leaves-what-it-does-not-match", Wide vfwscanf, Spec, scans(InList)).needs(BASICS),
    ]
};
