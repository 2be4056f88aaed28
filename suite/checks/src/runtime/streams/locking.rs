//! The lock that each stream has.

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, MOMENT, Outcome, PATIENCE, Probe, Waited};

use super::operations::Operation::*;
use super::sequences::{BASIC_OPERATIONS, EVERY_KIND, Recipe};
use super::stream::*;
use super::*;

const LOCKED: &str = "065-stream/flockfile-counts-its-owners-calls";

pub fn is_free(probe: &Probe, what: &str, file: File, wanted: bool) -> Outcome {
    // SAFETY: the stream is open, and the worker gives back the lock that it takes.
    let is_taken =
        unsafe { probe.elsewhere(move || ftrylockfile(file) == 0 && (funlockfile(file), true).1) }?;
    probe.equal(format_args!("another thread gets the lock {what}"), is_taken, wanted)
}

/// Some libraries lock a stream only once the program has asked for its lock.
pub fn start_locking(file: File) -> Outcome {
    // SAFETY: the stream is open.
    unsafe { (flockfile(file), funlockfile(file)) };
    Ok(())
}

/// A call that takes the lock of the stream for reading or of the one for writing.
type Locker = fn(File, File) -> c_int;

// SAFETY: each is given open streams, and buffers of the sizes that it names.
const LOCKERS: [(&str, Locker); 14] = unsafe {
    [
        ("flockfile", |reader, _| start_locking(reader).is_ok().into()),
        ("fgetc", |reader, _| fgetc(reader)),
        ("getc", |reader, _| getc(reader)),
        ("fread", |reader, _| fread(&mut 0, 1, 1, reader) as c_int),
        ("fgets", |reader, _| fgets([0; 2].as_mut_ptr(), 2, reader).is_null().into()),
        ("fscanf", |reader, _| fscanf(reader, c"%*c".as_ptr())),
        ("fseek", |reader, _| fseek(reader, 0, ABI.SEEK_SET)),
        ("ftell", |reader, _| ftell(reader) as c_int),
        ("fputc", |_, writer| fputc(1, writer)),
        ("putc", |_, writer| putc(1, writer)),
        ("fputs", |_, writer| fputs(c"a".as_ptr(), writer)),
        ("fwrite", |_, writer| fwrite(&1, 1, 1, writer) as c_int),
        ("fprintf", |_, writer| fprintf(writer, c"%d".as_ptr(), 1)),
        ("fflush", |_, writer| fflush(writer)),
    ]
};

// SAFETY: the streams stay open while a worker can use them, and the bodies own nothing else.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("flockfile-counts-its-owners-calls", &flockfile, Spec, |probe| {
            let file = Stream::on(probe, b"", c"w")?.0.file;
            flockfile(file);
            is_free(probe, "after flockfile", file, false)?;
            flockfile(file);
            funlockfile(file);
            is_free(probe, "after two flockfile and one funlockfile", file, false)?;
            funlockfile(file);
            is_free(probe, "after two of each", file, true)
        })
        .needs(&[OPENS])
        .on_worker(),
        Check::new("ftrylockfile-succeeds-for-the-owner", &ftrylockfile, Spec, |probe| {
            let file = Stream::on(probe, b"", c"w")?.0.file;
            probe.equal("two calls", [ftrylockfile(file), ftrylockfile(file)], [0, 0])?;
            probe.equal("fputc by the owner", fputc(1, file), 1)?;
            funlockfile(file);
            is_free(probe, "after two ftrylockfile and one funlockfile", file, false)?;
            funlockfile(file);
            is_free(probe, "after two of each", file, true)
        })
        .needs(&[PUTS])
        .on_worker(),
        Check::new("funlockfile-releases-streams-in-any-order", &funlockfile, Spec, |probe| {
            let (first, path) = Stream::on(probe, b"", c"r")?;
            let streams =
                [first, Stream::open(probe, path, c"r")?, Stream::open(probe, path, c"r")?];
            // A library may keep a list of a thread's locks, and go through it when the thread ends.
            let files = streams.map(|stream| stream.file);
            probe.elsewhere(move || {
                for order in [[1, 0, 2], [2, 1, 0], [0, 1, 2]] {
                    files.into_iter().for_each(|file| flockfile(file));
                    order.into_iter().for_each(|index| funlockfile(files[index]));
                }
            })?;
            files.into_iter().try_for_each(|file| is_free(probe, "afterwards", file, true))
        })
        .needs(&[LOCKED]),
        Check::new("flockfile-makes-other-threads-wait", &flockfile, Spec, |probe| {
            let (reader, path) = Stream::on(probe, b"some text", c"r")?;
            let (reader, writer) = (reader.file, Stream::open(probe, path, c"a")?.file);
            let (begun, mut workers) = (probe.counter(), heapless::Vec::<_, 14>::new());
            [reader, writer].into_iter().for_each(|file| flockfile(file));
            let blocked = (|| {
                for (name, call) in LOCKERS {
                    let call = move || (begun.fetch_add(1, SeqCst), call(reader, writer)).1;
                    workers.extend([(name, probe.worker(call)?)]);
                }
                probe.eventually("the threads have started", || {
                    begun.load(SeqCst) == LOCKERS.len()
                })?;
                let mut time = MOMENT;
                workers.iter().try_for_each(|(name, worker)| {
                    let waits = matches!(worker.watch(time)?, Waited::Blocked);
                    time = Duration::ZERO;
                    probe.equal(format_args!("{name} waits for the lock"), waits, true)
                })
            })();
            [reader, writer].into_iter().for_each(|file| funlockfile(file));
            workers.iter().try_for_each(|(_, worker)| worker.returns_within(PATIENCE).map(drop))?;
            blocked
        })
        .needs(&[LOCKED]),
        Check::new("every-call-gives-the-lock-back", &funlockfile, Spec, |probe| {
            let others: &[_] =
                const { &[Print, Scan, Rewind, Bookmark, GetByte(&getc), PutByte(&putc)] };
            [(BASIC_OPERATIONS, 6), (others, 2)].into_iter().try_for_each(
                |(operations, sequences)| {
                    let recipe = Recipe { modes: EVERY_KIND, operations, sequences, longest: 20 };
                    recipe.run_between(probe, &start_locking, &|file| {
                        is_free(probe, "after a sequence of calls", file, true)
                    })
                },
            )
        })
        .needs(&[LOCKED, GETS_LINES, PUTS_STRINGS, CLEARS]),
    ]
};
