//! The program's option words: those of `/app0/faultpad.args`, then its arguments.

use core::ffi::{CStr, c_char, c_int};
use core::{fmt, slice};

use faultpad_hal::PlatformError;

use super::open;
use crate::abi::{self, PAGE_SIZE};
use crate::arguments::{self, EXPANSION};
use crate::libkernel::{functions, status_of};
use crate::memory;

functions! {
    READ = "sceKernelRead": unsafe extern "C" fn(c_int, *mut u8, usize) -> isize;
    CLOSE = "sceKernelClose": unsafe extern "C" fn(c_int) -> c_int;
}

/// Room for some 100,000 check ids.
const LARGEST_FILE: usize = 4 << 20;
const NO_SUCH_FILE: c_int = status_of(abi::ENOENT);

/// What `rdi` points at on entry.
#[repr(C)]
pub struct Arguments {
    count: c_int,
    values: [*const c_char; 0],
}

/// The option words.
#[derive(Clone, Copy)]
pub struct Words {
    file: &'static str,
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
            && text(*first).is_some_and(arguments::is_program_path)
        {
            values = rest;
        }
        match values.iter().position(|&value| text(value).is_none()) {
            Some(index) => Err(Error::NotText(index + 1)),
            None => Ok(Self { file: read_file().map_err(Error::File)?, arguments: values }),
        }
    }

    /// The words, in order.
    pub fn iter(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let arguments = self.arguments.iter().filter_map(|&value| text(value));
        arguments::words(self.file).chain(arguments.filter(|word| !word.is_empty()))
    }
}

fn text(argument: *const c_char) -> Option<&'static str> {
    // SAFETY: the loader's arguments are C strings that last as long as the process.
    if argument.is_null() { Some("") } else { unsafe { CStr::from_ptr(argument) }.to_str().ok() }
}

fn read_file() -> Result<&'static str, PlatformError> {
    let file = match open(c"/app0/faultpad.args", abi::O_RDONLY) {
        Ok(file) => file,
        Err(0 | NO_SUCH_FILE) => return Ok(""),
        Err(code) => return Err(PlatformError::with_code("sceKernelOpen failed", code)),
    };
    // One byte more shows a file that is too long.
    let (bytes, mut length) = (allocate(LARGEST_FILE + 1)?, 0);
    loop {
        let free = &mut bytes[length..];
        // SAFETY: the pointer and the length describe the free part of the buffer.
        let status = READ.get().map(|read| unsafe { read(file, free.as_mut_ptr(), free.len()) });
        match status.ok_or(PlatformError::new("sceKernelRead is missing"))? as c_int {
            0 => break,
            count @ 1.. => length += count as usize,
            code => return Err(PlatformError::with_code("sceKernelRead failed", code)),
        }
        if length > LARGEST_FILE {
            return Err(PlatformError::new("it is larger than 4 MiB"));
        }
    }
    // SAFETY: the descriptor is ours, and is not used again.
    CLOSE.get().inspect(|close| _ = unsafe { close(file) });
    let text = arguments::decode(&bytes[..length], allocate(length * EXPANSION + 1)?);
    if text.contains('\0') {
        return Err(PlatformError::new("it is neither UTF-8 nor UTF-16 with a byte-order mark"));
    }
    Ok(text)
}

fn allocate(length: usize) -> Result<&'static mut [u8], PlatformError> {
    let start = memory::map(length.next_multiple_of(PAGE_SIZE))?;
    // SAFETY: the mapping is zeroed, ours alone, and never given back.
    Ok(unsafe { slice::from_raw_parts_mut(start.as_ptr(), length) })
}

pub enum Error {
    NotText(usize),
    File(PlatformError),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotText(number) => write!(out, "argument {number} is not UTF-8"),
            Self::File(error) => write!(out, "cannot read /app0/faultpad.args: {error}"),
        }
    }
}
