//! One operation with random arguments, on a real stream and on its model.

use core::ffi::{CStr, c_int};
use core::fmt::{self, Display, Write};

use fastrand::Rng;
use faultpad_core::{ABI, Function, Observed, Opaque, Outcome, Probe};

use super::model::Direction::{self, Input, Output};
use super::model::Model;
use super::stream::*;
use crate::kernel::scratch::Path;
use crate::runtime::buffers::UNTOUCHED;
use crate::runtime::text::{one_in, pick};

type Query<T> = &'static Function<unsafe extern "C" fn(File) -> T>;

#[derive(Clone, Copy)]
pub enum Operation {
    Read,
    GetByte(Query<c_int>),
    GetWord,
    GetLine,
    BorrowLine,
    Scan,
    Unget,
    Write,
    PutByte(&'static Function<unsafe extern "C" fn(c_int, File) -> c_int>),
    PutWord,
    PutString,
    Print,
    Flush,
    Seek(&'static Function<unsafe extern "C" fn(File, i64, c_int) -> c_int>),
    Tell(Query<i64>),
    Rewind,
    /// `fgetpos` the first time, and then that or `fsetpos`.
    Bookmark,
    IsAtEnd(Query<c_int>),
    HasError(Query<c_int>),
    Clear(Query<()>),
    /// A transfer that the stream's mode forbids, which sets the error indicator.
    Forbidden,
}

use Operation::*;

impl Operation {
    fn direction(self) -> Option<Direction> {
        match self {
            Read | GetByte(_) | GetWord | GetLine | BorrowLine | Scan | Unget => Some(Input),
            Write | PutByte(_) | PutWord | PutString | Print => Some(Output),
            _ => None,
        }
    }
}

/// Bytes after a buffer that a call must leave alone.
pub const MARGIN: usize = 16;

/// The buffer sizes of musl, glibc and the console, and other likely ones.
const BUFFER_SIZES: [usize; 6] = [64, 512, 1024, 4096, 8192, 0x1_0000];

/// A length up to `most`: often tiny, and often within one of a buffer's size.
pub fn length(rng: &mut Rng, most: usize) -> usize {
    let near_a_buffer = pick(rng, &BUFFER_SIZES) + rng.usize(..3) - 1;
    match rng.u8(..8) {
        0..3 => rng.usize(..=most.min(9)),
        3 | 4 if near_a_buffer <= most => near_a_buffer,
        3..6 => rng.usize(..=most.min(300)),
        _ => rng.usize(..=most),
    }
}

/// Fills a buffer with lines of any bytes but NUL. The period is no multiple of a buffer's size.
pub fn fill(rng: &mut Rng, to: &mut [u8]) {
    let mut filled = to.len().min(pick(rng, &[61, 127]));
    let has_lines = !one_in(rng, 4);
    for byte in &mut to[..filled] {
        *byte = match rng.u8(..16) {
            0 if has_lines => b'\n',
            1 => 0xFF,
            _ => rng.u8(b'\n' + 1..),
        };
    }
    while filled < to.len() {
        let count = filled.min(to.len() - filled);
        to.copy_within(..count, filled);
        filled += count;
    }
}

/// A stream and its model, in step.
pub struct Pair<'a> {
    pub probe: &'a Probe,
    pub rng: &'a mut Rng,
    pub file: File,
    pub path: Path,
    pub mode: &'a CStr,
    pub model: Model<'a>,
    /// The longest transfer. Both buffers have a [`MARGIN`] more.
    pub longest: usize,
    pub seen: &'a mut [u8],
    pub wanted: &'a mut [u8],
    pub bookmark: Option<(&'static Opaque, usize)>,
    /// The last few calls, the latest at the back.
    pub calls: heapless::Deque<heapless::String<40>, 4>,
}

impl Display for Pair<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.mode)?;
        out.write_str(if self.calls.is_full() { " ..." } else { "" })?;
        self.calls.iter().try_for_each(|call| write!(out, " {call}"))
    }
}

impl Pair<'_> {
    pub fn record(&mut self, call: fmt::Arguments) {
        if self.calls.is_full() {
            self.calls.pop_front();
        }
        let mut text = heapless::String::new();
        let _ = text.write_fmt(call);
        let _ = self.calls.push_back(text);
    }

    fn returned<T: Observed>(&self, seen: T, wanted: T) -> Outcome {
        self.probe.equal(format_args!("{self}: the result"), seen, wanted)
    }

    /// Prepares a buffer of `size` bytes for a call to fill.
    fn buffer(&mut self, size: usize) -> *mut u8 {
        self.seen[..size + MARGIN].fill(UNTOUCHED);
        self.seen.as_mut_ptr()
    }

    /// The buffer of `size` bytes must start with the first `count` that are wanted.
    fn stored(&self, count: usize, size: usize) -> Outcome {
        let what = format_args!("{self}: the bytes");
        same_bytes(self.probe, what, &self.seen[..count], &self.wanted[..count])?;
        let what = format_args!("{self}: the bytes after the buffer");
        same_bytes(self.probe, what, &self.seen[size..][..MARGIN], &[UNTOUCHED; MARGIN])
    }

    /// Makes a string for a call to write, and writes it to the model.
    fn output(&mut self, length: usize, has_a_nul: bool) -> *const u8 {
        fill(self.rng, &mut self.wanted[..length]);
        if has_a_nul && length > 0 {
            self.wanted[self.rng.usize(..length)] = 0;
        }
        self.wanted[length] = 0;
        self.model.write(&self.wanted[..length]);
        self.wanted.as_ptr()
    }

    pub fn seek_to(&mut self, operation: Operation, target: usize, whence: usize) -> Outcome {
        let Seek(function) = operation else { return Ok(()) };
        let (name, whence, origin) = [
            ("SET", ABI.SEEK_SET, 0),
            ("END", ABI.SEEK_END, self.model.length),
            ("CUR", ABI.SEEK_CUR, self.model.position),
        ][whence];
        let offset = target as i64 - origin as i64;
        self.record(format_args!("{}({offset}, SEEK_{name})", function.name()));
        self.model.seek(target);
        // SAFETY: the stream is open.
        self.returned(unsafe { function(self.file, offset, whence) }, 0)
    }

    /// Does nothing where ISO C would not say what happens.
    pub fn apply(&mut self, operation: Operation) -> Outcome {
        let Some(direction) = operation.direction() else { return self.control(operation) };
        if !self.model.allows(direction) {
            return Ok(());
        }
        if self.model.must_turn(direction) {
            let whence = self.rng.usize(..3);
            self.seek_to(Seek(&fseek), self.model.position, whence)?;
        }
        let length = length(self.rng, self.longest);
        match direction {
            Input => self.read(operation, length),
            Output if self.model.room() < length + 4 => Ok(()),
            Output => self.write(operation, length),
        }
    }

    fn read(&mut self, operation: Operation, length: usize) -> Outcome {
        let file = self.file;
        // SAFETY: the stream is open, and each buffer has the size that the call is given.
        unsafe {
            match operation {
                Read => {
                    // ISO C leaves the position open after part of an element.
                    let left = self.model.length.saturating_sub(self.model.position);
                    let size = pick(self.rng, &[1, 1, 1, 2, 7, length]);
                    let is_whole = length <= left || left.is_multiple_of(size);
                    let size = if is_whole { size } else { 1 };
                    let count = length.checked_div(size).unwrap_or(3);
                    self.record(format_args!("fread({size}, {count})"));
                    let got = self.model.read(&mut self.wanted[..size * count], false);
                    let result = fread(self.buffer(size * count), size, count, file);
                    self.returned(result, got / size.max(1))?;
                    self.stored(got, size * count)
                }
                GetByte(function) => (0..=length % 4).try_for_each(|_| {
                    self.record(format_args!("{}", function.name()));
                    let mut byte = [0];
                    let got = self.model.read(&mut byte, false);
                    self.returned(function(file), if got == 1 { byte[0].into() } else { EOF })
                }),
                GetWord => {
                    self.record(format_args!("getw"));
                    let mut word = [0; 4];
                    let is_whole = self.model.read(&mut word, false) == 4;
                    self.returned(getw(file), if is_whole { i32::from_ne_bytes(word) } else { EOF })
                }
                GetLine => {
                    // With room for only the NUL, ISO C does not say what the end of the file gives.
                    let length = length.max((self.model.position >= self.model.length).into());
                    self.record(format_args!("fgets({})", length + 1));
                    let got = self.model.read(&mut self.wanted[..length], true);
                    let to = self.buffer(length + 1);
                    let result = fgets(to, length as c_int + 1, file);
                    let is_nothing = got == 0 && length > 0;
                    let seen = if result == to { "the buffer" } else { "another pointer" };
                    let seen = if result.is_null() { "null" } else { seen };
                    self.returned(seen, if is_nothing { "null" } else { "the buffer" })?;
                    self.wanted[got] = if is_nothing { UNTOUCHED } else { 0 };
                    self.stored(got + 1, length + 1)
                }
                BorrowLine => {
                    self.record(format_args!("fgetln"));
                    let (got, mut count) = (self.model.read(self.wanted, true), 0);
                    let line = fgetln(file, &mut count);
                    self.returned((!line.is_null()).then_some(count), (got > 0).then_some(got))?;
                    self.buffer(got).copy_from(if got > 0 { line } else { &0 }, got);
                    self.stored(got, got)
                }
                // Libraries differ on whether a field that ends the file sets the indicator.
                Scan if self.model.position + 5 < self.model.length => {
                    self.record(format_args!("fscanf(\"%5c\")"));
                    self.model.read(&mut self.wanted[..5], false);
                    let result = fscanf(file, c"%5c".as_ptr(), self.buffer(5));
                    self.returned(result, 1)?;
                    self.stored(5, 5)
                }
                Unget if self.model.can_push_back() => {
                    let (same, any) =
                        (self.model.contents()[self.model.position - 1], self.rng.u8(..));
                    let byte = pick(self.rng, &[same, any, b'\n', 0, 0xFF]).into();
                    let argument = pick(self.rng, &[byte, byte, byte, byte - 0x200, EOF]);
                    self.record(format_args!("ungetc({argument})"));
                    if argument != EOF {
                        self.model.push_back(byte as u8);
                    }
                    self.returned(ungetc(argument, file), if argument == EOF { EOF } else { byte })
                }
                _ => Ok(()),
            }
        }
    }

    fn write(&mut self, operation: Operation, length: usize) -> Outcome {
        let file = self.file;
        // SAFETY: the stream is open, and each call reads only what `output` has just made.
        unsafe {
            match operation {
                Write => {
                    let size = pick(self.rng, &[1, 1, 1, 2, 7, length]);
                    let count = length.checked_div(size).unwrap_or(3);
                    self.record(format_args!("fwrite({size}, {count})"));
                    let result = fwrite(self.output(size * count, true), size, count, file);
                    self.returned(result, if size == 0 { 0 } else { count })
                }
                PutByte(function) => (0..=length % 4).try_for_each(|_| {
                    let any = self.rng.i32(-0x100..0x200);
                    let argument = pick(self.rng, &[any, any, b'\n'.into(), 0, EOF]);
                    self.record(format_args!("{}({argument})", function.name()));
                    self.model.write(&[argument as u8]);
                    self.returned(function(argument, file), argument & 0xFF)
                }),
                PutWord => {
                    let word = self.rng.i32(..);
                    self.record(format_args!("putw({word})"));
                    self.model.write(&word.to_ne_bytes());
                    self.returned(putw(word, file), 0)
                }
                PutString => {
                    self.record(format_args!("fputs({length} bytes)"));
                    let result = fputs(self.output(length, false).cast(), file);
                    self.probe.within(format_args!("{self}: the result"), result, 0..)
                }
                _ => {
                    self.record(format_args!("fprintf(\"%s|%02d\", {length} bytes, 7)"));
                    let result = fprintf(file, c"%s|%02d".as_ptr(), self.output(length, false), 7);
                    self.model.write(b"|07");
                    self.returned(result, length as c_int + 3)
                }
            }
        }
    }

    fn control(&mut self, operation: Operation) -> Outcome {
        let (file, position, end) = (self.file, self.model.position, self.model.length);
        // Dinkumware's library counts output that waits to be appended from where it was put.
        let may_tell =
            !(ABI.is_console && self.model.appends && self.model.direction == Some(Output));
        // SAFETY: the stream is open, and a position is used only after `fgetpos` has stored it.
        unsafe {
            match operation {
                // ISO C does not define it for input.
                Flush if self.model.is_writable && self.model.direction != Some(Input) => {
                    self.record(format_args!("fflush"));
                    self.model.direction = None;
                    self.returned(fflush(file), 0)?;
                    file_is(self.probe, &*self, self.path, self.model.contents())
                }
                Seek(_) => {
                    let (distance, whence) = (length(self.rng, end), self.rng.usize(..3));
                    let (back, on) = (position.saturating_sub(distance), position + distance);
                    let targets = [distance, end - distance, back, on.min(end), end + distance % 9];
                    let target = pick(self.rng, &targets);
                    self.seek_to(operation, target, whence)
                }
                Tell(function) if may_tell => {
                    self.record(format_args!("{}", function.name()));
                    self.returned(function(file), position as i64)
                }
                Rewind => {
                    self.record(format_args!("rewind"));
                    rewind(file);
                    self.model.seek(0);
                    self.model.has_error = false;
                    Ok(())
                }
                Bookmark => match self.bookmark {
                    Some((saved, position)) if self.rng.bool() => {
                        self.record(format_args!("fsetpos({position})"));
                        self.model.seek(position);
                        self.returned(fsetpos(file, saved), 0)
                    }
                    _ if may_tell => {
                        self.record(format_args!("fgetpos"));
                        let saved = self.probe.opaque();
                        self.bookmark = Some((saved, position));
                        self.returned(fgetpos(file, saved), 0)
                    }
                    _ => Ok(()),
                },
                IsAtEnd(function) => {
                    self.record(format_args!("{}", function.name()));
                    let seen = function(file) != 0;
                    self.returned(seen, self.model.is_at_end.unwrap_or(seen))
                }
                HasError(function) => {
                    self.record(format_args!("{}", function.name()));
                    self.returned(function(file) != 0, self.model.has_error)
                }
                Clear(function) => {
                    if self.model.direction == Some(Input) && self.model.is_at_end == Some(true) {
                        self.model.direction = Some(Input).filter(|_| !self.model.is_writable);
                    }
                    self.record(format_args!("{}", function.name()));
                    function(file);
                    (self.model.is_at_end, self.model.has_error) = (Some(false), false);
                    Ok(())
                }
                Forbidden if !(self.model.is_readable && self.model.is_writable) => {
                    self.seek_to(Seek(&fseek), position, 0)?;
                    let writes = self.model.is_readable;
                    self.record(format_args!("{}(1, 1)", if writes { "fwrite" } else { "fread" }));
                    let byte = self.buffer(1);
                    let result =
                        if writes { fwrite(byte, 1, 1, file) } else { fread(byte, 1, 1, file) };
                    self.model.has_error = true;
                    self.returned(result, 0)
                }
                _ => Ok(()),
            }
        }
    }
}
