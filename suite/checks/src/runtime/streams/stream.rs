//! The stream functions, and a stream that is closed when its check ends.

use core::ffi::{CStr, c_int, c_long};
use core::fmt::Display;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad_core::{ABI, Opaque, Outcome, Probe, functions, must};

use crate::kernel::scratch::{Descriptor, Path, Scratch, read, unlink};
use crate::runtime::functions::Text;

pub const EOF: c_int = -1;

/// A `FILE *`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct File(pub usize);

impl File {
    pub const NULL: Self = Self(0);
}

functions! {
    import "libkernel" {
        pub fn pipe(ends: &mut [c_int; 2]) -> c_int;
        pub fn dup2(from: c_int, to: c_int) -> c_int;
        pub fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    }
    import "libSceLibcInternal" {
        pub fn fopen(path: Path, mode: Text) -> File;
        pub fn fdopen(descriptor: c_int, mode: Text) -> File;
        pub fn freopen(path: Option<&u8>, mode: Text, file: File) -> File;
        pub fn fclose(file: File) -> c_int;
        pub fn fflush(file: File) -> c_int;
        pub fn fileno(file: File) -> c_int;
        pub fn setvbuf(file: File, buffer: *mut u8, kind: c_int, size: usize) -> c_int;
        pub fn setbuf(file: File, buffer: *mut u8);

        pub fn fread(to: *mut u8, size: usize, count: usize, file: File) -> usize;
        pub fn fgetc(file: File) -> c_int;
        pub fn getc(file: File) -> c_int;
        pub fn getc_unlocked(file: File) -> c_int;
        pub fn getw(file: File) -> c_int;
        pub fn fgets(to: *mut u8, size: c_int, file: File) -> *mut u8;
        pub fn fgetln(file: File, length: &mut usize) -> *const u8;
        pub fn ungetc(byte: c_int, file: File) -> c_int;
        pub fn fscanf(file: File, format: Text, ...) -> c_int;

        pub fn fwrite(from: *const u8, size: usize, count: usize, file: File) -> usize;
        pub fn fputc(byte: c_int, file: File) -> c_int;
        pub fn putc(byte: c_int, file: File) -> c_int;
        pub fn putc_unlocked(byte: c_int, file: File) -> c_int;
        pub fn putw(word: c_int, file: File) -> c_int;
        pub fn fputs(text: Text, file: File) -> c_int;
        pub fn fprintf(file: File, format: Text, ...) -> c_int;

        pub fn fseek(file: File, offset: c_long, whence: c_int) -> c_int;
        pub fn fseeko(file: File, offset: i64, whence: c_int) -> c_int;
        pub fn ftell(file: File) -> c_long;
        pub fn ftello(file: File) -> i64;
        pub fn rewind(file: File);
        pub fn fgetpos(file: File, position: &Opaque) -> c_int;
        pub fn fsetpos(file: File, position: &Opaque) -> c_int;

        pub fn feof(file: File) -> c_int;
        pub fn feof_unlocked(file: File) -> c_int;
        pub fn ferror(file: File) -> c_int;
        pub fn ferror_unlocked(file: File) -> c_int;
        pub fn clearerr(file: File);
        pub fn clearerr_unlocked(file: File);

        pub fn flockfile(file: File);
        pub fn ftrylockfile(file: File) -> c_int;
        pub fn funlockfile(file: File);
        pub fn fwide(file: File, orientation: c_int) -> c_int;
    }
}

/// An open stream, which is closed when the check ends if not before.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub file: File,
    probe: &'a Probe,
    closes: &'static AtomicUsize,
}

impl<'a> Stream<'a> {
    pub fn open(probe: &'a Probe, path: Path, mode: &CStr) -> Outcome<Self> {
        // SAFETY: the path and the mode are C strings.
        let file = unsafe { fopen(path, mode.as_ptr()) };
        Self::of(probe, format_args!("fopen with {mode:?}"), file)
    }

    /// A stream on a new file with these contents.
    pub fn on(probe: &'a Probe, contents: &[u8], mode: &CStr) -> Outcome<(Self, Path)> {
        let path = Scratch::new(probe)?.file("file", contents)?;
        Ok((Self::open(probe, path, mode)?, path))
    }

    /// Hands a descriptor over to a new stream.
    pub fn over(probe: &'a Probe, descriptor: Descriptor, mode: &CStr) -> Outcome<Self> {
        // SAFETY: the descriptor is the check's own, and only the stream closes it from now on.
        let file = unsafe { fdopen(descriptor.number, mode.as_ptr()) };
        let stream = Self::of(probe, format_args!("fdopen with {mode:?}"), file)?;
        descriptor.disown();
        Ok(stream)
    }

    fn of(probe: &'a Probe, what: impl Display, file: File) -> Outcome<Self> {
        probe.expect(file != File::NULL, what, "a stream", "null")?;
        let closes = probe.counter();
        // SAFETY: the stream is the check's own, and is closed only once.
        probe.defer(move || closes.load(SeqCst) == 0 && unsafe { fclose(file) } == 0);
        Ok(Self { file, probe, closes })
    }

    /// Gives the stream to a call that closes it.
    pub fn disown(self) -> File {
        self.closes.fetch_add(1, SeqCst);
        self.file
    }

    pub fn close(self) -> Outcome {
        // SAFETY: the stream is open, and nothing else closes it.
        self.probe.completes("fclose", || unsafe { fclose(self.disown()) })
    }

    pub fn put(self, bytes: &[u8]) -> Outcome {
        // SAFETY: the pointer and the count describe `bytes`.
        let written = unsafe { fwrite(bytes.as_ptr(), 1, bytes.len(), self.file) };
        self.probe.equal("the result of fwrite", written, bytes.len())
    }

    /// The next bytes must be these.
    pub fn yields(self, wanted: &[u8]) -> Outcome {
        let seen = &mut [0; 64][..wanted.len()];
        // SAFETY: the pointer and the count describe `seen`.
        let count = unsafe { fread(seen.as_mut_ptr(), 1, seen.len(), self.file) };
        self.probe.holds("the bytes from fread", &seen[..count.min(wanted.len())], wanted)
    }

    /// The end-of-file and error indicators must be these.
    pub fn indicates(self, what: impl Display, end: bool, error: bool) -> Outcome {
        // SAFETY: the stream is open.
        let seen = unsafe { (feof(self.file) != 0, ferror(self.file) != 0) };
        self.probe.equal(format_args!("feof and ferror after {what}"), seen, (end, error))
    }
}

/// The ends for reading and for writing of a pipe that never blocks.
pub fn pipe_ends(probe: &Probe) -> Outcome<[Descriptor<'_>; 2]> {
    let mut ends = [0; 2];
    // SAFETY: `pipe` writes only `ends`, and the descriptors are the check's own.
    unsafe {
        must!(probe, pipe(&mut ends));
        let [reader, writer] = ends.map(|end| Descriptor::from_call(probe, "pipe", || end));
        let ends = [reader?, writer?];
        for end in ends {
            must!(probe, fcntl(end.number, ABI.F_SETFL, ABI.O_NONBLOCK));
        }
        Ok(ends)
    }
}

/// Gives the name to a new file with these contents.
pub fn replace(probe: &Probe, path: Path, contents: &[u8]) -> Outcome {
    // Some file systems go to the disk when a file is truncated and written again.
    // SAFETY: the path is in the check's own folder.
    unsafe { unlink(path) };
    let file = Descriptor::open(probe, path, ABI.O_WRONLY | ABI.O_CREAT)?;
    if !contents.is_empty() {
        file.put(contents)?;
    }
    file.close()
}

/// The whole file must be these bytes, however many they are.
pub fn file_is(probe: &Probe, what: impl Display, path: Path, wanted: &[u8]) -> Outcome {
    let (file, mut buffer, mut at) = (Descriptor::open(probe, path, ABI.O_RDONLY)?, [0; 8192], 0);
    loop {
        // SAFETY: the pointer and the length describe the buffer.
        let call = || unsafe { read(file.number, buffer.as_mut_ptr(), buffer.len()) };
        let count = (probe.succeeds("read", call)? as usize).min(buffer.len());
        let part = &wanted[at..wanted.len().min(at + buffer.len())];
        same_bytes(probe, format_args!("{what}: the file from byte {at}"), &buffer[..count], part)?;
        if count < buffer.len() {
            return file.close();
        }
        at += count;
    }
}

/// Like [`Probe::holds`], but quick for long buffers that are right.
pub fn same_bytes(probe: &Probe, what: impl Display, seen: &[u8], wanted: &[u8]) -> Outcome {
    if seen == wanted {
        return Ok(());
    }
    if seen.len().max(wanted.len()) > 24 {
        let at = seen.iter().zip(wanted).take_while(|(seen, wanted)| seen == wanted).count();
        let near = |bytes: &[u8]| at..bytes.len().min(at + 8);
        let what = format_args!("{what}, at offset {at}");
        return probe.holds(what, &seen[near(seen)], &wanted[near(wanted)]);
    }
    probe.holds(what, seen, wanted)
}
