//! The program's option words: those of its two options files, then its arguments.

use core::ffi::{CStr, c_char, c_int};
use core::{fmt, slice};

use faultpad_hal::PlatformError;

use crate::arguments::{self, EXPANSION};
use crate::files::{self, Buffer, ReadError};

/// The file beside the eboot. An installed title cannot change it.
const APPLICATION_FILE: &CStr = c"/app0/faultpad.args";
/// The file that the owner of a console can change.
const DATA_FILE: &CStr = c"/data/faultpad.args";
/// How the word starts that a supervisor gives to every launch.
const SUPERVISORS_WORD: &str = "--launch=";
/// Room for some 100,000 check ids.
const LARGEST_FILE: usize = 4 << 20;

/// What `rdi` points at on entry.
#[repr(C)]
pub struct Arguments {
    count: c_int,
    values: [*const c_char; 0],
}

/// The option words.
#[derive(Clone, Copy)]
pub struct Words {
    files: [&'static str; 2],
    arguments: &'static [*const c_char],
}

impl Words {
    /// # Safety
    ///
    /// `arguments` is null or what the loader passed.
    pub(super) unsafe fn read(arguments: *const Arguments) -> Result<Self, Error> {
        // SAFETY: the loader leaves that many pointers behind the count, for the life of the process.
        let mut values = unsafe { arguments.as_ref() }.map_or(&[][..], |header| unsafe {
            let first = (&raw const (*arguments).values).cast();
            slice::from_raw_parts(first, header.count.try_into().unwrap_or(0))
        });
        if let [first, rest @ ..] = values
            && text(*first).is_some_and(|first| arguments::names_the_program(first, values.len()))
        {
            values = rest;
        }
        if let Some(index) = values.iter().position(|&value| text(value).is_none()) {
            return Err(Error::NotText(index + 1));
        }
        let read = |path| read_file(path).map_err(|error| Error::File(path, error));
        let mut words = Self { files: [read(APPLICATION_FILE)?, ""], arguments: values };
        // A file left in an emulator's `/data` must not change what a supervisor asked for.
        if !words.iter().any(|word| word.starts_with(SUPERVISORS_WORD)) {
            words.files[1] = read(DATA_FILE)?;
        }
        Ok(words)
    }

    /// The words, in order.
    pub fn iter(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let arguments = self.arguments.iter().filter_map(|&value| text(value));
        let in_files = self.files.into_iter().flat_map(arguments::words);
        in_files.chain(arguments.filter(|word| !word.is_empty()))
    }
}

fn text(argument: *const c_char) -> Option<&'static str> {
    // SAFETY: the loader's arguments are C strings that last as long as the process.
    if argument.is_null() { Some("") } else { unsafe { CStr::from_ptr(argument) }.to_str().ok() }
}

fn read_file(path: &CStr) -> Result<&'static str, PlatformError> {
    let bytes = match files::read(path, LARGEST_FILE) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Ok(""),
        Err(ReadError::TooLong) => return Err(PlatformError::new("it is larger than 4 MiB")),
        Err(ReadError::Failed(error)) => return Err(error),
    };
    let text = arguments::decode(&bytes, Buffer::zeroed(bytes.len() * EXPANSION)?.leak());
    if text.contains('\0') {
        return Err(PlatformError::new("it is neither UTF-8 nor UTF-16 with a byte-order mark"));
    }
    Ok(text)
}

pub enum Error {
    NotText(usize),
    File(&'static CStr, PlatformError),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotText(number) => write!(out, "argument {number} is not UTF-8"),
            Self::File(path, error) => {
                write!(out, "cannot read {}: {error}", path.to_bytes().escape_ascii())
            }
        }
    }
}
