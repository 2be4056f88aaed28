//! Reading and writing whole files, with as little of libkernel as will do.
//!
//! Young emulators lack `rename` and `O_APPEND`, so neither is used.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int};

use faultpad_hal::{PlatformError, WriteError};

use crate::abi;
use crate::libkernel::{functions, status_of};
pub use crate::memory::Buffer;
use crate::output;

functions! {
    OPEN = "sceKernelOpen": unsafe extern "C" fn(*const c_char, c_int, c_int) -> c_int;
    READ = "sceKernelRead": unsafe extern "C" fn(c_int, *mut u8, usize) -> isize;
    STAT = "sceKernelStat": unsafe extern "C" fn(*const c_char, *mut [u64; 16]) -> c_int;
    SEEK = "sceKernelLseek": extern "C" fn(c_int, i64, c_int) -> i64;
    TRUNCATE = "sceKernelFtruncate": extern "C" fn(c_int, i64) -> c_int;
    SYNC = "sceKernelFsync": extern "C" fn(c_int) -> c_int;
    CLOSE = "sceKernelClose": extern "C" fn(c_int) -> c_int;
}

const SEEK_END: c_int = 2;

/// Why a file could not be read.
#[derive(Clone, Copy, Debug)]
pub enum ReadError {
    /// It is longer than the limit.
    TooLong,
    /// A call failed.
    Failed(PlatformError),
}

impl From<PlatformError> for ReadError {
    fn from(error: PlatformError) -> Self {
        Self::Failed(error)
    }
}

/// The contents of a file of at most `limit` bytes, or `None` if there is no such file.
pub fn read(path: &CStr, limit: usize) -> Result<Option<Buffer>, ReadError> {
    let file = match File::open(path, abi::O_RDONLY) {
        Ok(file) => file,
        Err(status) if is_missing(path, status) => return Ok(None),
        Err(status) => return Err(PlatformError::with_code("sceKernelOpen failed", status).into()),
    };
    let read = READ.get().ok_or(PlatformError::new("sceKernelRead is missing"))?;
    let (mut buffer, mut length) = (Buffer::zeroed(abi::PAGE_SIZE)?, 0);
    while length <= limit {
        if length == buffer.len() {
            let mut larger = Buffer::zeroed((2 * length).min(limit + 1))?;
            larger[..length].copy_from_slice(&buffer);
            buffer = larger;
        }
        let free = &mut buffer[length..];
        // SAFETY: the pointer and the length describe the free part of the buffer.
        match unsafe { read(file.0, free.as_mut_ptr(), free.len()) } as c_int {
            0 => {
                buffer.truncate(length);
                return Ok(Some(buffer));
            }
            count @ 1.. => length += free.len().min(count as usize),
            status => return Err(PlatformError::with_code("sceKernelRead failed", status).into()),
        }
    }
    Err(ReadError::TooLong)
}

/// A stub of `sceKernelOpen` gives 0. Kyty gives `EACCES` for a missing file, and so does a system
/// that hides the folder from a title, so any other failure is put to `sceKernelStat`.
fn is_missing(path: &CStr, open_status: c_int) -> bool {
    let mut status = [0; 16];
    open_status == 0
        || open_status == status_of(abi::ENOENT)
        // SAFETY: the path is a C string, and the 128 bytes have room for a `struct stat` of 120.
        || STAT.get().is_some_and(|stat| unsafe { stat(path.as_ptr(), &raw mut status) } < 0)
}

/// A file that is open for writing.
pub struct File(c_int);

impl File {
    /// The error is libkernel's status. A stub's 0 is no new descriptor, since it is standard input.
    fn open(path: &CStr, flags: c_int) -> Result<Self, c_int> {
        // SAFETY: the path is a C string.
        let status = OPEN.get().map_or(0, |open| unsafe { open(path.as_ptr(), flags, 0o666) });
        if status > 0 { Ok(Self(status)) } else { Err(status) }
    }

    /// A file that cannot be synced may lose its last lines, which say what ended the process. So
    /// where there is no `fsync`, nothing is opened. That also spares Kyty, which on Linux ends the
    /// process once it has created a file.
    fn open_to_write(path: &CStr, flags: c_int) -> Option<Self> {
        SYNC.get()?;
        Self::open(path, abi::O_WRONLY | flags).ok()
    }

    /// Makes an empty file, in place of any earlier one.
    pub fn create(path: &CStr) -> Option<Self> {
        Self::open_to_write(path, abi::O_CREAT | abi::O_TRUNC)
    }

    /// Opens a file that exists, and changes nothing in it.
    pub fn open_existing(path: &CStr) -> Option<Self> {
        Self::open_to_write(path, 0)
    }

    /// Drops what follows the first `length` bytes and moves to the end. It says whether that worked.
    pub fn continue_at(&self, length: usize) -> bool {
        let length = length as i64;
        // A platform that cannot truncate is good enough if the file has that length already.
        TRUNCATE.get().inspect(|truncate| _ = truncate(self.0, length));
        SEEK.get().is_some_and(|seek| seek(self.0, 0, SEEK_END) == length)
    }

    /// Writes some of `bytes`, and says how many.
    pub fn write(&self, bytes: &[u8]) -> Result<usize, WriteError> {
        output::write_to(self.0, bytes)
    }

    /// Waits until what was written would survive the end of the process or of the system.
    pub fn sync(&self) {
        SYNC.get().inspect(|sync| _ = sync(self.0));
    }
}

impl Drop for File {
    fn drop(&mut self) {
        CLOSE.get().inspect(|close| _ = close(self.0));
    }
}
