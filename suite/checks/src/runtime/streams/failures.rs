//! What a stream does when the file under it ends, grows, refuses or takes only a part.

use core::ffi::c_int;

use faultpad_core::Provenance::{Implementations, Spec};
use faultpad_core::{ABI, Check, Outcome, Probe, Rows, must};

use super::buffering::Buffering;
use super::operations::fill;
use super::stream::*;
use super::*;
use crate::kernel::scratch::{Descriptor, close, opened, read};
use crate::platforms::HOST;
use crate::runtime::text::seeded;

/// A call on a stream, which says whether its result was the expected one.
pub type Attempt = fn(File) -> bool;

// SAFETY: each is given an open stream, and buffers of the sizes that it names.
const WRITERS: &[(&str, (Buffering, Attempt))] = unsafe {
    use Buffering::*;
    &[
        ("fputc", (Unbuffered, |file| fputc(1, file) == EOF)),
        ("fputs", (Unbuffered, |file| fputs(c"text".as_ptr(), file) == EOF)),
        ("fprintf", (Unbuffered, |file| fprintf(file, c"%d".as_ptr(), 1) < 0)),
        ("fputc-of-a-newline", (Lines, |file| fputc(1, file) == 1 && fputc(10, file) == EOF)),
        ("fputs-of-a-line", (Lines, |file| fputs(c"one\ntwo".as_ptr(), file) == EOF)),
        ("fwrite", (Full, |file| fwrite([1; 20_000].as_ptr(), 2, 10_000, file) < 10_000)),
        ("fprintf-of-a-wide-field", (Full, |file| fprintf(file, c"%20000d".as_ptr(), 1) < 0)),
        ("fflush", (Full, |file| fputc(1, file) == 1 && fflush(file) == EOF)),
        ("fflush-of-null", (Full, |file| fputc(1, file) == 1 && fflush(File::NULL) == EOF)),
        ("fseek", (Full, |file| fputc(1, file) == 1 && fseek(file, 0, ABI.SEEK_SET) == -1)),
    ]
};

// SAFETY: as for `WRITERS`.
const READERS: &[(&str, Attempt)] = unsafe {
    &[
        ("fgetc", |file| fgetc(file) == EOF),
        ("fgets", |file| fgets([0; 8].as_mut_ptr(), 8, file).is_null()),
        ("fread", |file| fread([0; 8].as_mut_ptr(), 1, 8, file) == 0),
        ("fscanf", |file| fscanf(file, c"%*d".as_ptr()) == EOF),
    ]
};

/// A stream whose descriptor has been replaced by one that works only the other way.
fn broken(probe: &Probe, is_for_writing: bool) -> Outcome<Stream<'_>> {
    let (mode, other) = if is_for_writing { (c"w", ABI.O_RDONLY) } else { (c"r", ABI.O_WRONLY) };
    let (stream, path) = Stream::on(probe, b"text", mode)?;
    let other = Descriptor::open(probe, path, other)?;
    // SAFETY: both descriptors are the check's own.
    probe.succeeds("dup2", || unsafe { dup2(other.number, fileno(stream.file)) })?;
    Ok(stream)
}

fn reports(probe: &Probe, stream: Stream, attempt: Attempt) -> Outcome {
    probe.refuses("the call on a bad descriptor", ABI.EBADF, || {
        -c_int::from(attempt(stream.file))
    })?;
    stream.indicates("the failure", false, true)
}

// SAFETY: the bodies own only streams and descriptors, which are closed when the check ends.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("end-of-file-stays-until-it-is-cleared", &fgetc, Spec, |probe| {
            let (stream, path) = Stream::on(probe, b"a", c"r")?;
            probe.equal("two calls", [fgetc(stream.file), fgetc(stream.file)], [0x61, EOF])?;
            Descriptor::open(probe, path, ABI.O_WRONLY | ABI.O_APPEND)?.put(b"bc")?;
            probe.equal("fgetc after the file has grown", fgetc(stream.file), EOF)?;
            clearerr(stream.file);
            stream.yields(b"bc")
        })
        .needs(BASICS),
        Check::new("fread-counts-only-whole-elements", &fread, Spec, |probe| {
            let ((stream, _), mut to) = (Stream::on(probe, b"0123456789", c"rb")?, [0; 12]);
            probe.equal("3 of 4 bytes from 10", fread(to.as_mut_ptr(), 4, 3, stream.file), 2)?;
            probe.holds("the elements", &to[..8], b"01234567")
        })
        .needs(&[OPENS]),
        Check::new("fseek-refuses-and-stays-in-place", &fseek, Spec, |probe| {
            let (stream, _) = Stream::on(probe, b"0123456789", c"rb")?;
            stream.yields(b"01")?;
            let seek = |offset, whence| fseek(stream.file, offset, whence);
            probe.refuses("an unknown origin", ABI.EINVAL, || seek(0, 3))?;
            probe.refuses("-3 from position 2", ABI.EINVAL, || seek(-3, ABI.SEEK_CUR))?;
            probe.refuses("-11 from the end of 10", ABI.EINVAL, || seek(-11, ABI.SEEK_END))?;
            stream.yields(b"234")
        })
        .needs(&[SEEKS]),
        Check::new("positions-have-64-bits", &ftell, Spec, |probe| {
            // Nothing is written there, since a console's file system may not leave a hole.
            let ((stream, _), saved) = (Stream::on(probe, b"text", c"rb")?, probe.opaque());
            let (file, far) = (stream.file, (1 << 32) + 1);
            must!(probe, fseek(file, far, ABI.SEEK_SET));
            probe.equal("ftell", ftell(file), far)?;
            must!(probe, fgetpos(file, saved));
            must!(probe, fseeko(file, -far, ABI.SEEK_CUR));
            stream.yields(b"te")?;
            must!(probe, fsetpos(file, saved));
            probe.equal("ftello after fsetpos", ftello(file), far)
        })
        .needs(&[SEEKS, TELLS]),
        Check::new("ungetc-works-before-the-first-read", &ungetc, Spec, |probe| {
            let (stream, path) = Stream::on(probe, b"ext", c"r")?;
            probe.equal("the result", ungetc(b't'.into(), stream.file), b't'.into())?;
            stream.yields(b"text")?;
            file_is(probe, "ungetc", path, b"ext")
        })
        .needs(&[READS]),
        Check::new("ungetc-gives-back-all-that-it-accepts", &ungetc, Spec, |probe| {
            let (stream, _) = Stream::on(probe, b"rest", c"r")?;
            let accepted = (0..40).take_while(|&byte| ungetc(byte, stream.file) == byte).count();
            probe.within("the bytes accepted", accepted, 1..)?;
            for byte in (0..accepted as c_int).rev() {
                probe.equal("fgetc", fgetc(stream.file), byte)?;
            }
            stream.yields(b"rest")
        })
        .needs(&[READS, GETS]),
        Check::family(
            "ferror-shows-a-failed-write",
            &ferror,
            Spec,
            &Rows::new(WRITERS, |probe, &(buffering, attempt)| {
                let stream = broken(probe, true)?;
                buffering.set(probe, stream.file, &mut [])?;
                reports(probe, stream, attempt)
            }),
        )
        .needs(BASICS)
        .listed_on(&HOST),
        Check::family(
            "ferror-shows-a-failed-read",
            &ferror,
            Spec,
            &Rows::new(READERS, |probe, &attempt| reports(probe, broken(probe, false)?, attempt)),
        )
        .needs(BASICS)
        .listed_on(&HOST),
        Check::new("fprintf-keeps-an-earlier-error-apart", &fprintf, Implementations, |probe| {
            let (stream, path) = Stream::on(probe, b"", c"w")?;
            probe.equal("fgetc on a stream for writing", fgetc(stream.file), EOF)?;
            probe.equal("the result", fprintf(stream.file, c"%d".as_ptr(), 123), 3)?;
            stream.indicates("fprintf", false, true)?;
            let reader = Stream::open(probe, path, c"r")?;
            probe.within(
                "fprintf to a stream for reading",
                fprintf(reader.file, c"a".as_ptr()),
                ..0,
            )
        })
        .needs(BASICS),
        Check::new("fclose-reports-what-it-could-not-do", &fclose, Spec, |probe| {
            let stream = broken(probe, true)?;
            stream.put(b"lost")?;
            probe.refuses("fclose that cannot write", ABI.EBADF, || fclose(stream.disown()))?;
            let (descriptor, _) = opened(probe, b"", ABI.O_RDONLY)?;
            let stream = Stream::over(probe, descriptor, c"r")?;
            must!(probe, close(descriptor.number));
            probe.refuses("fclose that cannot close", ABI.EBADF, || fclose(stream.disown()))
        })
        .needs(&[WRITES])
        .listed_on(&HOST),
        Check::new("fread-takes-a-pipe-in-parts", &fread, Spec, |probe| {
            let [reader, writer] = pipe_ends(probe)?;
            let (stream, mut to) = (Stream::over(probe, reader, c"r")?, [0; 16]);
            let file = stream.file;
            writer.put(b"abcde")?;
            stream.yields(b"a")?;
            probe.refuses("ftell on a pipe", ABI.ESPIPE, || ftell(file))?;
            probe.refuses("fseek on a pipe", ABI.ESPIPE, || fseek(file, 0, ABI.SEEK_END))?;
            probe.differs("fgetpos on a pipe", fgetpos(file, probe.opaque()), 0)?;
            probe.equal("9 bytes with 4 left", fread(to.as_mut_ptr(), 1, 9, file), 4)?;
            probe.errno_is(ABI.EAGAIN)?;
            probe.holds("the bytes", &to[..4], b"bcde")?;
            stream.indicates("an empty pipe", false, true)?;
            clearerr(file);
            writer.put(b"fg")?;
            writer.close()?;
            probe.equal("9 bytes with 2 left", fread(to.as_mut_ptr(), 1, 9, file), 2)?;
            stream.indicates("a closed pipe", true, false)
        })
        .needs(BASICS)
        .listed_on(&HOST),
        Check::new("fwrite-counts-what-a-full-pipe-took", &fwrite, Spec, |probe| {
            const BUFFER: usize = 256;
            const FIRST: usize = 10;
            let [reader, writer] = pipe_ends(probe)?;
            let stream = Stream::over(probe, writer, c"w")?;
            Buffering::Full.set(probe, stream.file, probe.lasting_bytes(BUFFER))?;
            // A pipe holds 16 pages.
            let [sent, taken] = [(); 2].map(|()| probe.lasting_bytes(18 * ABI.page_size));
            fill(&mut seeded(), sent);
            stream.put(&sent[..FIRST])?;
            let count = fwrite(sent[FIRST..].as_ptr(), 1, sent.len() - FIRST, stream.file);
            stream.indicates("a full pipe", false, true)?;
            let drain = || read(reader.number, taken.as_mut_ptr(), taken.len());
            let drained = probe.succeeds("read", drain)? as usize;
            same_bytes(probe, "the bytes in the pipe", &taken[..drained], &sent[..drained])?;
            let unsent = (FIRST + count).wrapping_sub(drained).cast_signed();
            probe.within("the bytes counted but not sent", unsent, 0..=BUFFER as isize)
        })
        .needs(BASICS)
        .listed_on(&HOST),
    ]
};
