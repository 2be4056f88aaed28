//! When output reaches the file, and that a stream works alike with every kind of buffer.

use core::ffi::c_int;
use core::ptr::null_mut;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Outcome, Probe, Rows};

use super::operations::{MARGIN, Operation};
use super::sequences::{BASIC_OPERATIONS, EVERY_KIND, Recipe};
use super::stream::*;
use super::*;
use crate::kernel::scratch::Scratch;
use crate::runtime::buffers::UNTOUCHED;
use crate::runtime::text::{pick, seeded};

#[derive(Clone, Copy, PartialEq)]
pub enum Buffering {
    Unbuffered,
    Lines,
    Full,
}

use Buffering::*;

impl Buffering {
    /// Sets it on a new stream, with the library's own buffer if this one is empty.
    pub fn set(self, probe: &Probe, file: File, buffer: *mut [u8]) -> Outcome {
        let kind = [ABI._IONBF, ABI._IOLBF, ABI._IOFBF][self as usize];
        let (start, size) =
            if buffer.is_empty() { (null_mut(), 1024) } else { (buffer.cast(), buffer.len()) };
        // SAFETY: nothing has used the stream yet, and the buffer lasts.
        probe.completes("setvbuf", || unsafe { setvbuf(file, start, kind, size) })
    }
}

const SENDS: &str = "065-stream/setvbuf-decides-when-output-is-sent";

/// Each with the size of the buffer that it supplies.
const BUFFERS: &[(&str, (Buffering, usize))] = &[
    ("unbuffered", (Unbuffered, 0)),
    ("lines", (Lines, 0)),
    ("lines-in-40-bytes", (Lines, 40)),
    ("full-in-3-bytes", (Full, 3)),
    ("full-in-9-bytes", (Full, 9)),
    ("full-in-200-bytes", (Full, 200)),
];

fn follows_the_model(probe: &Probe, &(buffering, size): &(Buffering, usize)) -> Outcome {
    let memory = probe.lasting_bytes(size + 2 * MARGIN);
    memory.fill(UNTOUCHED);
    let buffer = &raw mut memory[MARGIN..MARGIN + size];
    let formatted: &[_] =
        const { &[Operation::Print, Operation::Scan, Operation::Unget, Operation::Tell(&ftell)] };
    for (operations, sequences) in [(BASIC_OPERATIONS, 6), (formatted, 3)] {
        let recipe = Recipe { modes: EVERY_KIND, operations, sequences, longest: 250 };
        recipe.run_between(probe, &|file| buffering.set(probe, file, buffer), &|_| Ok(()))?;
    }
    probe.holds("the bytes before the buffer", &memory[..MARGIN], &[UNTOUCHED; MARGIN])?;
    probe.holds("the bytes after the buffer", &memory[MARGIN + size..], &[UNTOUCHED; MARGIN])
}

/// Writes short pieces in every way, and sees how much of them has reached the file.
fn sends(probe: &Probe, buffering: Buffering, set: &dyn Fn(File) -> Outcome) -> Outcome {
    let (scratch, rng) = (Scratch::new(probe)?, &mut seeded());
    let path = scratch.path("file")?;
    let (stream, mut written) = (Stream::open(probe, path, c"w")?, heapless::Vec::<u8, 256>::new());
    set(stream.file)?;
    for _ in 0..32 {
        let piece = pick(rng, &[c"a", c"\n", c"bc", c"d\n", c"\ne", c"f\ng\nh"]);
        let (bytes, file) = (piece.to_bytes(), stream.file);
        let name = pick(rng, &["fwrite", "fputs", "fputc", "fprintf"]);
        // SAFETY: the stream is open, and the piece is a C string.
        unsafe {
            match name {
                "fwrite" => stream.put(bytes)?,
                "fputs" => _ = fputs(piece.as_ptr(), file),
                "fputc" => bytes.iter().for_each(|&byte| _ = fputc(byte.into(), file)),
                _ => _ = fprintf(file, c"%s".as_ptr(), piece.as_ptr()),
            }
        }
        written.extend(bytes.iter().copied());
        let lines = written.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let due = [written.len(), lines, 0][buffering as usize];
        let sent = scratch.status(path)?.get(ABI.st_size);
        let what = format_args!("the file's size after {name} of {piece:?}");
        probe.within(what, sent, due..=written.len())?;
        // No standard forbids sending it early, but programs count on the speed.
        if sent > due && buffering == Full {
            return probe.partial(format_args!("{what}: wanted 0 with a full buffer, saw {sent}"));
        }
    }
    stream.close()?;
    file_is(probe, "fclose", path, &written)
}

// SAFETY: the bodies own only streams and mappings, and each buffer lasts.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("setvbuf-decides-when-output-is-sent", &setvbuf, Spec, |probe| {
            [(Unbuffered, 0), (Lines, 0), (Lines, 300), (Full, 0), (Full, 300)]
                .into_iter()
                .try_for_each(|(buffering, size)| {
                    let buffer = &raw mut *probe.lasting_bytes(size);
                    sends(probe, buffering, &|file| buffering.set(probe, file, buffer))
                })
        })
        .needs(BASICS),
        Check::new("setvbuf-refuses-an-unknown-mode", &setvbuf, Spec, |probe| {
            let (stream, _) = Stream::on(probe, b"", c"w")?;
            probe.differs("the result", setvbuf(stream.file, null_mut(), c_int::MAX, 512), 0)
        })
        .needs(&[OPENS]),
        Check::family(
            "setvbuf-follows-the-model",
            &setvbuf,
            Spec,
            &Rows::new(BUFFERS, follows_the_model),
        )
        .needs(&[SENDS]),
        Check::new("setbuf-takes-a-buffer-or-none", &setbuf, Spec, |probe| {
            // No library's `BUFSIZ` is larger.
            let buffer = probe.lasting_bytes(0x1_0000).as_mut_ptr();
            [(Unbuffered, null_mut()), (Full, buffer)].into_iter().try_for_each(
                |(buffering, buffer)| {
                    sends(probe, buffering, &|file| {
                        setbuf(file, buffer);
                        Ok(())
                    })
                },
            )
        })
        .needs(BASICS),
    ]
};
