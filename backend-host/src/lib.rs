//! The faultpad platform traits over libc on Linux.
