//! Opening, reopening and closing streams, and their descriptors.

use core::ffi::{CStr, c_int};

use faultpad_core::Provenance::{Derived, Implementations, Spec};
use faultpad_core::{ABI, Check, Outcome, Probe, functions, must};

use super::stream::*;
use super::*;
use crate::kernel::scratch::{Descriptor, Path, Scratch, opened};
use crate::platforms::HOST;

functions! {
    import "libSceLibcInternal" {
        fn fileno_unlocked(file: File) -> c_int;
        fn fpurge(file: File) -> c_int;
    }
}

const ADOPTS: &[&str] = &["065-stream/fdopen-starts-at-the-descriptors-offset"];

/// The call must give no stream, and set `errno`.
fn refuses(probe: &Probe, what: &str, error: c_int, call: impl FnOnce() -> File) -> Outcome {
    probe.refuses(what, error, || -c_int::from(call() == File::NULL))
}

fn is_closed(probe: &Probe, descriptor: c_int) -> Outcome {
    // SAFETY: the command only asks.
    let ask = || unsafe { fcntl(descriptor, ABI.F_GETFL) };
    probe.refuses("fcntl on the stream's old descriptor", ABI.EBADF, ask)
}

fn reopen(probe: &Probe, stream: Stream, path: Option<Path>, mode: &CStr) -> Outcome {
    let path = path.map(|path| &path.text().to_bytes_with_nul()[0]);
    // SAFETY: the path and the mode are C strings, and a stream that this closes is used no more.
    let result = unsafe { freopen(path, mode.as_ptr(), stream.file) };
    if result == File::NULL {
        stream.disown();
    }
    probe.equal(format_args!("freopen with {mode:?} gives its stream"), result == stream.file, true)
}

fn gives_the_descriptor(probe: &Probe, number_of: unsafe extern "C" fn(File) -> c_int) -> Outcome {
    let (descriptor, _) = opened(probe, b"", ABI.O_RDONLY)?;
    let stream = Stream::over(probe, descriptor, c"r")?;
    // SAFETY: the stream is open.
    let is_same = unsafe { number_of(stream.file) } == descriptor.number;
    probe.equal("the result is the descriptor that fdopen got", is_same, true)
}

// SAFETY: the bodies own only streams, which are closed when the check ends.
pub const FIRST: &[Check] = unsafe {
    &[Check::new("fopen-gives-each-call-a-stream", &fopen, Spec, |probe| {
        let (first, path) = Stream::on(probe, b"text", c"rb")?;
        let second = Stream::open(probe, path, c"rb")?;
        if first.file == second.file {
            second.disown();
        }
        probe.equal("both calls give the same stream", first.file == second.file, false)
    })]
};

// SAFETY: as for `FIRST`.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("fopen-creates-and-truncates-by-mode", &fopen, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.path("old")?, scratch.path("new")?);
            for mode in [c"r", c"r+", c"w", c"w+", c"a", c"a+", c"rb+", c"wb+", c"ab+"] {
                let first = mode.to_bytes()[0];
                replace(probe, old, b"kept")?;
                Stream::open(probe, old, mode)?.close()?;
                let wanted: &[u8] = if first == b'w' { b"" } else { b"kept" };
                file_is(probe, format_args!("fopen with {mode:?}"), old, wanted)?;
                if first != b'r' {
                    Stream::open(probe, new, mode)?.close()?;
                    let permissions = scratch.status(new)?.get(ABI.st_mode) & 0o600;
                    probe.equal("the owner's permissions on a new file", permissions, 0o600)?;
                    probe.completes("unlink", || crate::kernel::scratch::unlink(new))?;
                }
            }
            Ok(())
        })
        .needs(&[OPENS]),
        Check::new("fopen-says-why-it-fails", &fopen, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (missing, file) = (scratch.path("missing")?, scratch.file("file", b"kept")?);
            let open = |path, mode: &CStr| fopen(path, mode.as_ptr());
            refuses(probe, "\"r\" on a missing file", ABI.ENOENT, || open(missing, c"r"))?;
            refuses(probe, "\"r+\" on a missing file", ABI.ENOENT, || open(missing, c"r+"))?;
            refuses(probe, "\"w\" on a folder", ABI.EISDIR, || open(scratch.root(), c"w"))?;
            refuses(probe, "the mode \"z\"", ABI.EINVAL, || open(file, c"z"))?;
            file_is(probe, "a refused fopen", file, b"kept")
        })
        .needs(&[OPENS]),
        Check::new("fopen-with-x-takes-only-a-new-name", &fopen, Spec, |probe| {
            let path = Scratch::new(probe)?.path("file")?;
            Stream::open(probe, path, c"wx")?.close()?;
            replace(probe, path, b"kept")?;
            for mode in [c"wx", c"w+x", c"wbx"] {
                // shadPS4's parser of modes follows the console's, and knows no x.
                let what = if ABI.is_console {
                    "x on a file (a console may fail this)"
                } else {
                    "x on a file"
                };
                refuses(probe, what, ABI.EEXIST, || fopen(path, mode.as_ptr()))?;
            }
            file_is(probe, "a refused fopen", path, b"kept")
        })
        .needs(&[OPENS]),
        Check::new("fopen-sets-the-descriptors-flags", &fopen, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"")?;
            let (append, mask) = (ABI.O_APPEND, ABI.O_ACCMODE | ABI.O_APPEND);
            for (mode, flags) in [
                (c"r", ABI.O_RDONLY),
                (c"w", ABI.O_WRONLY),
                (c"a", ABI.O_WRONLY | append),
                (c"r+", ABI.O_RDWR),
                (c"re", ABI.O_RDONLY),
                (c"a+e", ABI.O_RDWR | append),
            ] {
                let (fresh, reopened) =
                    (Stream::open(probe, path, mode)?, Stream::open(probe, path, c"r")?);
                reopen(probe, reopened, Some(path), mode)?;
                for (name, stream) in [("fopen", fresh), ("freopen", reopened)] {
                    let number = fileno(stream.file);
                    let seen = (fcntl(number, ABI.F_GETFL) & mask, fcntl(number, ABI.F_GETFD));
                    let closes = if mode.to_bytes().contains(&b'e') { ABI.FD_CLOEXEC } else { 0 };
                    let what = format_args!("F_GETFL and F_GETFD after {name} with {mode:?}");
                    probe.equal(what, seen, (flags, closes))?;
                }
            }
            Ok(())
        })
        .expected_on(&HOST),
        Check::new("append-follows-another-writer", &fwrite, Spec, |probe| {
            let (stream, path) = Stream::on(probe, b"one ", c"a")?;
            stream.put(b"two ")?;
            must!(probe, fflush(stream.file));
            Descriptor::open(probe, path, ABI.O_WRONLY | ABI.O_APPEND)?.put(b"three ")?;
            stream.put(b"four")?;
            stream.close()?;
            file_is(probe, "two writers", path, b"one two three four")
        })
        .needs(&[WRITES, FLUSHES]),
        Check::new("fdopen-starts-at-the-descriptors-offset", &fdopen, Spec, |probe| {
            let (descriptor, path) = opened(probe, b"0123456789", ABI.O_RDWR)?;
            descriptor.seek(3, ABI.SEEK_SET, 3)?;
            let stream = Stream::over(probe, descriptor, c"w+")?;
            probe.equal("ftell", ftell(stream.file), 3)?;
            stream.put(b"ab")?;
            must!(probe, fflush(stream.file));
            stream.yields(b"567")?;
            stream.close()?;
            file_is(probe, "fdopen with \"w+\", which does not truncate", path, b"012ab56789")
        })
        .needs(BASICS),
        Check::new("fdopen-keeps-to-its-own-mode", &fdopen, Spec, |probe| {
            let (descriptor, path) = opened(probe, b"text", ABI.O_RDWR)?;
            refuses(probe, "the mode \"z\"", ABI.EINVAL, || {
                fdopen(descriptor.number, c"z".as_ptr())
            })?;
            let reader = Stream::over(probe, descriptor, c"r")?;
            probe.equal("fputc on a stream for reading", fputc(1, reader.file), EOF)?;
            let writer = Stream::over(probe, Descriptor::open(probe, path, ABI.O_RDWR)?, c"w")?;
            probe.equal("fgetc on a stream for writing", fgetc(writer.file), EOF)
        })
        .needs(BASICS),
        Check::new("fdopen-with-a-appends", &fdopen, Implementations, |probe| {
            let (descriptor, path) = opened(probe, b"first ", ABI.O_WRONLY)?;
            let stream = Stream::over(probe, descriptor, c"a")?;
            must!(probe, fseek(stream.file, 0, ABI.SEEK_SET));
            stream.put(b"second")?;
            probe.equal("ftell", ftell(stream.file), 12)?;
            stream.close()?;
            file_is(probe, "fdopen with \"a\"", path, b"first second")
        })
        .needs(BASICS)
        .expected_on(&HOST),
        Check::new("fileno-gives-the-descriptor", &fileno, Spec, |probe| {
            gives_the_descriptor(probe, *fileno)
        })
        .needs(ADOPTS),
        Check::new("fileno_unlocked-gives-the-descriptor", &fileno_unlocked, Derived, |probe| {
            gives_the_descriptor(probe, *fileno_unlocked)
        })
        .needs(ADOPTS),
        Check::new("fclose-flushes-and-closes-the-descriptor", &fclose, Spec, |probe| {
            let (descriptor, path) = opened(probe, b"", ABI.O_WRONLY)?;
            let stream = Stream::over(probe, descriptor, c"w")?;
            stream.put(b"last words")?;
            stream.close()?;
            is_closed(probe, descriptor.number)?;
            file_is(probe, "fclose", path, b"last words")
        })
        .needs(&[WRITES]),
        Check::new("fflush-of-null-reaches-every-open-stream", &fflush, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let mut streams = heapless::Vec::<_, 6>::new();
            for name in ["a", "b", "c", "d", "e", "f"] {
                let path = scratch.path(name)?;
                streams.extend([(Stream::open(probe, path, c"w")?, path)]);
            }
            // A library keeps a list, from which these take the middle, the newest and the oldest.
            for (round, closed) in [3, 2, 3, 0, 1].into_iter().enumerate() {
                streams.remove(closed).0.close()?;
                streams.iter().try_for_each(|(stream, _)| stream.put(b"x"))?;
                must!(probe, fflush(File::NULL));
                for &(_, path) in &streams {
                    file_is(probe, "fflush(NULL)", path, &b"xxxxx"[..=round])?;
                }
            }
            Ok(())
        })
        .needs(&[WRITES, FLUSHES]),
        Check::new("fflush-gives-back-unread-input", &fflush, Spec, |probe| {
            let (descriptor, _) = opened(probe, b"0123456789", ABI.O_RDONLY)?;
            let stream = Stream::over(probe, descriptor, c"r")?;
            stream.yields(b"012")?;
            must!(probe, fflush(stream.file));
            descriptor.seek(0, ABI.SEEK_CUR, 3)?;
            stream.yields(b"3456789")
        })
        .needs(&[READS])
        // Only POSIX defines this, and the console's library does nothing.
        .expected_on(&HOST),
        Check::new("fpurge-drops-waiting-output", &fpurge, Derived, |probe| {
            let (stream, path) = Stream::on(probe, b"", c"w")?;
            stream.put(b"dropped")?;
            must!(probe, fpurge(stream.file));
            stream.put(b"kept")?;
            stream.close()?;
            file_is(probe, "fpurge", path, b"kept")
        })
        .needs(&[WRITES]),
        Check::new("freopen-starts-afresh-on-another-file", &freopen, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (first, second) = (scratch.path("first")?, scratch.file("second", b"second")?);
            let stream = Stream::open(probe, first, c"w")?;
            stream.put(b"first")?;
            reopen(probe, stream, Some(second), c"r")?;
            file_is(probe, "freopen", first, b"first")?;
            probe.equal("fputc after freopen with \"r\"", fputc(1, stream.file), EOF)?;
            stream.yields(b"second")?;
            probe.equal("fgetc at the end", fgetc(stream.file), EOF)?;
            reopen(probe, stream, Some(first), c"r+")?;
            stream.indicates("freopen", false, false)?;
            if fwide(stream.file, 0) != 0 {
                // musl before 1.2.4 keeps it, and the rest of the check still applies there.
                let _ = probe
                    .partial::<()>("the orientation after freopen: wanted none, saw the old one");
            }
            stream.yields(b"fi")?;
            reopen(probe, stream, Some(second), c"a+")?;
            stream.put(b"!")?;
            must!(probe, fseek(stream.file, 0, ABI.SEEK_SET));
            stream.yields(b"second!")
        })
        .needs(BASICS),
        Check::new("freopen-flushes-even-when-it-fails", &freopen, Spec, |probe| {
            let (stream, path) = Stream::on(probe, b"", c"w")?;
            stream.put(b"kept")?;
            let missing = &Scratch::new(probe)?.path("missing")?.text().to_bytes()[0];
            let (number, file) = (fileno(stream.file), stream.disown());
            refuses(probe, "a missing file", ABI.ENOENT, || {
                freopen(Some(missing), c"r".as_ptr(), file)
            })?;
            is_closed(probe, number)?;
            file_is(probe, "a failed freopen", path, b"kept")
        })
        .needs(&[WRITES]),
        Check::new("freopen-of-null-changes-the-mode", &freopen, Implementations, |probe| {
            let (stream, path) = Stream::on(probe, b"", c"w")?;
            stream.put(b"first ")?;
            reopen(probe, stream, None, c"ae")?;
            probe.equal("F_GETFD", fcntl(fileno(stream.file), ABI.F_GETFD), ABI.FD_CLOEXEC)?;
            must!(probe, fseek(stream.file, 0, ABI.SEEK_SET));
            stream.put(b"second")?;
            stream.close()?;
            file_is(probe, "freopen with \"ae\"", path, b"first second")
        })
        .needs(BASICS)
        .expected_on(&HOST),
    ]
};
