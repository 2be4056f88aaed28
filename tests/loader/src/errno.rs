//! FreeBSD's error numbers (`sys/errno.h`), and the ways libkernel returns them.

use std::cell::Cell;

/// An error in FreeBSD's numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

/// What a stand-in function gives, before a convention encodes it.
pub type Result<T = ()> = std::result::Result<T, Errno>;

macro_rules! errors {
    ($($name:ident $number:literal)*) => {
        $(pub const $name: Errno = Errno($number);)*
        const HOST_NUMBERS: &[(i32, Errno)] = &[$((libc::$name, $name)),*];
    };
}

errors! {
    EPERM 1 ENOENT 2 ESRCH 3 EINTR 4 EIO 5 ENXIO 6 EBADF 9 EDEADLK 11 ENOMEM 12 EACCES 13 EFAULT 14
    EBUSY 16 EEXIST 17 EXDEV 18 ENODEV 19 ENOTDIR 20 EISDIR 21 EINVAL 22 ENFILE 23 EMFILE 24
    ENOTTY 25 EFBIG 27 ENOSPC 28 ESPIPE 29 EROFS 30 EMLINK 31 EPIPE 32 EDOM 33 ERANGE 34 EAGAIN 35
    ENOTSUP 45 ETIMEDOUT 60 ELOOP 62 ENAMETOOLONG 63 ENOTEMPTY 66 ENOSYS 78 EOVERFLOW 84
    ECANCELED 85 EILSEQ 86 E2BIG 7 ENOEXEC 8 ECHILD 10
}

thread_local! {
    static GUEST_ERRNO: Cell<i32> = const { Cell::new(0) };
}

impl Errno {
    /// Translates a Linux error number.
    pub fn from_host(number: i32) -> Self {
        let known = HOST_NUMBERS.iter().find(|(host, _)| *host == number);
        known.map_or(EIO, |(_, guest)| *guest)
    }

    /// The host's last error on this thread.
    pub fn last() -> Self {
        Self::from_host(std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }

    /// Linux's number for this error, where it has one.
    pub fn to_host(self) -> Option<i32> {
        let known = HOST_NUMBERS.iter().find(|(_, guest)| *guest == self);
        known.map(|(host, _)| *host)
    }

    /// Stores this as the guest's `errno`.
    pub fn set(self) {
        GUEST_ERRNO.set(self.0);
    }
}

impl std::fmt::Display for Errno {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::io::Error::from_raw_os_error(self.to_host().unwrap_or(libc::EIO)).fmt(formatter)
    }
}

impl std::error::Error for Errno {}

/// Fails with `error` unless `condition` holds.
pub fn require(condition: bool, error: Errno) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Where this thread's guest `errno` lives.
pub fn location() -> usize {
    GUEST_ERRNO.with(Cell::as_ptr) as usize
}

/// The ways of returning a result, as `exports!` names them.
pub mod convention {
    use super::Result;
    use crate::boundary::Register;

    /// -1, with the error in `errno`.
    pub fn posix(result: Result<impl Register>) -> usize {
        let result = result.inspect_err(|error| error.set());
        result.map_or(usize::MAX, Register::into_register)
    }

    /// The error number itself, as the `pthread_` functions return it.
    pub fn code(result: Result<impl Register>) -> usize {
        result.map_or_else(|error| error.0 as usize, Register::into_register)
    }

    /// `0x80020000` plus the error number, as a negative value.
    pub fn sce(result: Result<impl Register>) -> usize {
        let encode = |error: super::Errno| (0x8002_0000_u32 as i32 + error.0) as usize;
        result.map_or_else(encode, Register::into_register)
    }

    /// As `sce`, and the error is in `errno` too, since these wrap the POSIX calls.
    pub fn sce_and_errno(result: Result<impl Register>) -> usize {
        sce(result.inspect_err(|error| error.set()))
    }

    /// A function that cannot fail.
    pub fn plain(value: impl Register) -> usize {
        value.into_register()
    }
}
