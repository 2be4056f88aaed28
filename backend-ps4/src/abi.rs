//! The console's values for the names from C headers that the backend uses.
//!
//! They are FreeBSD 9's, and agree with shadPS4's libkernel wherever it defines them. OpenOrbis's
//! headers are no guide, since several hold Linux's values.

use core::ffi::c_int;

pub const PAGE_SIZE: usize = 0x4000;

pub const EINTR: c_int = 4;
pub const ENOENT: c_int = 2;
pub const MAP_ANON: c_int = 0x1000;
pub const MAP_PRIVATE: c_int = 2;
pub const PROT_NONE: c_int = 0;
pub const PROT_READ: c_int = 1;
pub const PROT_WRITE: c_int = 2;
pub const SA_NODEFER: c_int = 0x10;
pub const SA_ONSTACK: c_int = 1;
pub const SA_RESETHAND: c_int = 4;
pub const SA_RESTART: c_int = 2;
pub const SA_SIGINFO: c_int = 0x40;
pub const SIG_BLOCK: c_int = 1;
pub const SIG_SETMASK: c_int = 3;
pub const SIG_UNBLOCK: c_int = 2;
pub const SS_DISABLE: c_int = 4;
pub const O_CREAT: c_int = 0x200;
pub const O_RDONLY: c_int = 0;
pub const O_TRUNC: c_int = 0x400;
pub const O_WRONLY: c_int = 1;
