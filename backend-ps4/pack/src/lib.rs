//! Turns a linked ELF into a PS4 homebrew `eboot.bin`, and writes the folder around it.
//!
//! The input is a freestanding, position-independent x86-64 program from an ordinary linker. Its
//! undefined symbols become imports: plain names such as `sceKernelWrite`, or
//! `__ps4_import.<library>.<name>`. The same input always gives the same bytes.
//!
//! ```
//! use faultpad_pack::{Application, Options};
//!
//! fn pack(elf: &[u8]) -> Result<(), faultpad_pack::Error> {
//!     Application::pack(elf, &Options::default())?.write("probe".as_ref())
//! }
//!
//! let refusal = pack(b"#!/bin/sh").unwrap_err();
//! assert_eq!(refusal.to_string(), "this is not an ELF file");
//! assert_eq!(faultpad_pack::nid("sceKernelLoadStartModule"), "wzvqT4UqKX8");
//! ```
//!
//! [`Probe`] makes such an ELF from a Rust crate.

// The stages run one way, and no file uses one to its right:
//
// input, exports -> image -> relocations -> parameters, dynlib -> vendor_elf -> container
//     -> executable, sfo, project -> application

mod application;
mod bytes;
mod cargo;
mod container;
mod dynlib;
mod error;
mod executable;
mod exports;
mod format;
mod image;
mod input;
mod options;
mod parameters;
mod project;
mod relocations;
mod sfo;
mod vendor_elf;

pub use application::Application;
pub use cargo::{BuildError, Probe};
pub use error::Error;
pub use exports::nid;
pub use options::Options;
