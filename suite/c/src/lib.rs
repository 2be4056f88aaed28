//! The library behind `faultpad_test.h`. It turns the tests of a C or C++ program into a suite, and
//! brings the program's entry point. `guard/capi/install` builds it, for Linux and for an eboot.

#![no_std]
#![cfg(any(feature = "host", feature = "ps4"))]
#![allow(unsafe_code)] // every module here calls C, or is called from it

mod expectations;
#[cfg_attr(feature = "host", path = "linux.rs")]
#[cfg_attr(not(feature = "host"), path = "eboot.rs")]
mod platform;
mod registry;
mod running;
