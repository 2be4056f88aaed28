//! Seeded sequences of operations on a stream. Each check adds one function to those that earlier
//! checks have passed, so that a failure names the function that is wrong.

use core::ffi::CStr;
use core::slice;

use faultpad_core::Provenance::{Derived, Spec};
use faultpad_core::{Check, Mapping, Outcome, Probe, Rows};

use super::model::Model;
use super::operations::Operation::{self, *};
use super::operations::{MARGIN, Pair, fill, length};
use super::stream::*;
use super::*;
use crate::kernel::scratch::Scratch;
use crate::runtime::text::{pick, seeded};

/// What a check's sequences are made of.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub modes: &'static [&'static CStr],
    /// The first is drawn more often than the rest.
    pub operations: &'static [Operation],
    pub sequences: usize,
    /// The longest transfer in the last sequence.
    pub longest: usize,
}

const READING: &[&CStr] = &[c"rb"];
const WRITING: &[&CStr] = &[c"wb", c"ab"];
pub const EVERY_KIND: &[&CStr] = &[c"r+b", c"rb", c"w+b", c"a+b", c"wb", c"ab"];
const READABLE: &[&CStr] = EVERY_KIND.split_at(4).0;
const WRITABLE: &[&CStr] = &[c"wb", c"r+b", c"w+b", c"a+b", c"ab"];

pub const BASIC_OPERATIONS: &[Operation] = &[
    Read,
    Write,
    Write,
    Seek(&fseek),
    Tell(&ftell),
    Flush,
    GetByte(&fgetc),
    PutByte(&fputc),
    Unget,
    GetLine,
    PutString,
    IsAtEnd(&feof),
    HasError(&ferror),
    Clear(&clearerr),
    Forbidden,
];

impl Recipe {
    pub const fn new(modes: &'static [&'static CStr], operations: &'static [Operation]) -> Self {
        Self { modes, operations, sequences: 10, longest: 5000 }
    }

    /// For transfers longer than any library's buffer.
    const fn long(self) -> Self {
        Self { sequences: 16, longest: 70_000, ..self }
    }

    fn run(&self, probe: &Probe) -> Outcome {
        self.run_between(probe, &|_| Ok(()), &|_| Ok(()))
    }

    /// Calls `first` on each stream that has just been opened, and `last` before it is closed.
    pub fn run_between(
        &self,
        probe: &Probe,
        first: &dyn Fn(File) -> Outcome,
        last: &dyn Fn(File) -> Outcome,
    ) -> Outcome {
        let (path, rng) = (Scratch::new(probe)?.path("file")?, &mut seeded());
        let room = 3 * self.longest;
        let memory = Mapping::new(3 * (room + 2 * MARGIN)).or_else(|error| probe.skip(error))?;
        // SAFETY: the mapping has this size, and outlives the slices.
        let all =
            unsafe { slice::from_raw_parts_mut(memory.start().as_ptr(), 3 * (room + 2 * MARGIN)) };
        let (bytes, buffers) = all.split_at_mut(room);
        let (seen, wanted) = buffers.split_at_mut(room + 2 * MARGIN);
        for (index, &mode) in (1..=self.sequences).zip(self.modes.iter().cycle()) {
            let longest = 8 + (self.longest - 8) * index.pow(4) / self.sequences.pow(4);
            let size = longest + length(rng, longest);
            fill(rng, &mut bytes[..size]);
            bytes[size / 2] = 0;
            replace(probe, path, &bytes[..size])?;
            let stream = Stream::open(probe, path, mode)?;
            first(stream.file)?;
            let (file, model) = (stream.file, Model::opened(mode, bytes, size));
            let (bookmark, calls) = (None, heapless::Deque::new());
            let mut pair = Pair {
                probe,
                rng,
                file,
                path,
                mode,
                model,
                longest,
                seen,
                wanted,
                bookmark,
                calls,
            };
            // ISO C does not say where a stream that appends starts.
            if pair.model.appends && self.operations.len() > 1 {
                pair.seek_to(Seek(&fseek), size / 3, 0)?;
            }
            for _ in 0..(4 + 3 * self.operations.len()) * (2 + index) / 6 {
                let any = pick(pair.rng, self.operations);
                let operation = pick(pair.rng, &[self.operations[0], any, any, any]);
                pair.apply(operation)?;
            }
            last(file)?;
            pair.record(format_args!("fclose"));
            stream.close()?;
            file_is(probe, &pair, path, pair.model.contents())?;
        }
        Ok(())
    }
}

/// The check `<function>-follows-the-model`, whose first operation is that function's.
macro_rules! modelled {
    ($function:ident, $provenance:ident, $recipe:expr, $needs:expr) => {
        Check::with_data(
            concat!(stringify!($function), "-follows-the-model"),
            &$function,
            $provenance,
            const { &$recipe },
            |probe, recipe| recipe.run(probe),
        )
        .needs($needs)
    };
}

/// The operations, among plain reads, writes and seeks.
macro_rules! among {
    ($modes:expr, $($operation:expr),*) => {
        Recipe::new($modes, const { &[$($operation,)* Read, Write, Seek(&fseek)] })
    };
}

const TRANSFERS: &[&str] = &[READS, SEEKS, WRITES];
const INDICATORS: &[&str] = &[READS, SEEKS, WRITES, SEES_THE_END, SEES_ERRORS];

const MODES: &[(&str, &[&CStr])] = &[
    ("read", &[c"r", c"rb"]),
    ("write", &[c"w", c"wb"]),
    ("append", &[c"a", c"ab"]),
    ("read-update", &[c"r+", c"r+b", c"rb+"]),
    ("write-update", &[c"w+", c"w+b", c"wb+"]),
    ("append-update", &[c"a+", c"a+b", c"ab+"]),
];

// SAFETY: a sequence owns only a mapping, which leaks if it is not dropped.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        modelled!(fread, Spec, Recipe::new(READING, &[Read]).long(), &[OPENS]),
        modelled!(fseek, Spec, Recipe::new(READING, const { &[Seek(&fseek), Read, Read] }).long(), &[READS]),
        modelled!(fwrite, Spec, Recipe::new(WRITING, &[Write]).long(), &[OPENS]),
        Check::new("fseek-turns-a-stream-round", &fseek, Spec, |probe| among!(WRITABLE, Write).long().run(probe))
            .needs(TRANSFERS),
        modelled!(fflush, Spec, among!(WRITABLE, Flush, Write), TRANSFERS),
        modelled!(ftell, Spec, among!(EVERY_KIND, Tell(&ftell)), TRANSFERS),
        modelled!(ftello, Spec, among!(EVERY_KIND, Tell(&ftello)), TRANSFERS),
        modelled!(fseeko, Spec, among!(EVERY_KIND, Seek(&fseeko)), TRANSFERS),
        modelled!(fgetc, Spec, among!(READABLE, GetByte(&fgetc)), TRANSFERS),
        modelled!(getc, Spec, among!(READABLE, GetByte(&getc)), TRANSFERS),
        modelled!(getc_unlocked, Spec, among!(READABLE, GetByte(&getc_unlocked)), TRANSFERS),
        modelled!(fputc, Spec, among!(WRITABLE, PutByte(&fputc)), TRANSFERS),
        modelled!(putc, Spec, among!(WRITABLE, PutByte(&putc)), TRANSFERS),
        modelled!(putc_unlocked, Spec, among!(WRITABLE, PutByte(&putc_unlocked)), TRANSFERS),
        modelled!(getw, Derived, among!(READABLE, GetWord), TRANSFERS),
        modelled!(putw, Derived, among!(WRITABLE, PutWord), TRANSFERS),
        modelled!(feof, Spec, among!(READABLE, IsAtEnd(&feof), Read), TRANSFERS),
        modelled!(feof_unlocked, Derived, among!(READABLE, IsAtEnd(&feof_unlocked), Read), TRANSFERS),
        modelled!(ferror, Spec, among!(EVERY_KIND, HasError(&ferror), Forbidden), TRANSFERS),
        modelled!(ferror_unlocked, Derived, among!(EVERY_KIND, HasError(&ferror_unlocked), Forbidden), TRANSFERS),
        modelled!(clearerr, Spec,
            among!(EVERY_KIND, Clear(&clearerr), Forbidden, Read, IsAtEnd(&feof), HasError(&ferror)), INDICATORS),
        modelled!(clearerr_unlocked, Derived,
            among!(EVERY_KIND, Clear(&clearerr_unlocked), Forbidden, Read, IsAtEnd(&feof), HasError(&ferror)), INDICATORS),
        modelled!(rewind, Spec, among!(EVERY_KIND, Rewind, Forbidden, IsAtEnd(&feof), HasError(&ferror)), INDICATORS),
        modelled!(ungetc, Spec, among!(READABLE, Unget, Read, IsAtEnd(&feof), Tell(&ftell)),
            &[READS, SEEKS, WRITES, SEES_THE_END, TELLS]),
        modelled!(fgets, Spec, among!(READABLE, GetLine, Unget, IsAtEnd(&feof)), &[UNGETS]),
        modelled!(fgetln, Derived, among!(READABLE, BorrowLine, Unget), &[UNGETS]),
        modelled!(fputs, Spec, among!(WRITABLE, PutString), TRANSFERS),
        modelled!(fgetpos, Spec, among!(EVERY_KIND, Bookmark), TRANSFERS),
        modelled!(fsetpos, Spec, among!(READABLE, Bookmark, Unget, IsAtEnd(&feof)), &[UNGETS]),
        modelled!(fprintf, Spec, among!(WRITABLE, Print), TRANSFERS),
        modelled!(fscanf, Spec, among!(READABLE, Scan, Unget, Tell(&ftell)), &[UNGETS]),
        Check::family("fopen-mode-follows-the-model", &fopen, Spec, &Rows::new(MODES, |probe, modes| {
            Recipe { sequences: 6, ..Recipe::new(modes, BASIC_OPERATIONS) }.run(probe)
        }))
        .needs(BASICS),
    ]
};
