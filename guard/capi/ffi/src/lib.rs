//! The functions of `faultpad.h`, for a Rust program that links C code.
//!
//! ```
//! # #[cfg(feature = "host")] {
//! use std::ffi::{c_int, c_void};
//! use std::ptr::null_mut;
//!
//! use faultpad_ffi as _; // links the C functions into this program
//!
//! // What the C code in the program sees.
//! unsafe extern "C" {
//!     fn faultpad_call(body: unsafe extern "C" fn(*mut c_void), argument: *mut c_void,
//!                      fault: *mut c_void) -> c_int;
//!     fn atoi(text: *mut c_void);
//! }
//!
//! // SAFETY: the body holds no lock and owns nothing.
//! let nested = unsafe { faultpad::catch(|| faultpad_call(atoi, null_mut(), null_mut())) };
//! assert_eq!(nested, Ok(11)); // the inner pad got the SIGSEGV
//! # }
//! ```
//!
//! They use the program's own `faultpad` crate, so C and Rust pads nest in each other. Linking
//! `libfaultpad` instead would add a second guard. A dependent's build script finds the headers in
//! the folder `DEP_FAULTPAD_INCLUDE`; they are the reference for every function here.

#![no_std]
#![cfg(any(feature = "host", feature = "ps4"))]
#![allow(unsafe_code)] // every module here is called from C

mod call;
mod fault;
mod install;
mod pad;
#[cfg(all(feature = "ps4", not(feature = "host")))]
mod ps4;
mod stubs;
