//! Turns a linked ELF into a PS4 homebrew `eboot.bin`.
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

mod bytes;
mod container;
mod dynlib;
mod error;
mod exports;
mod image;
mod input;
mod parameters;
mod probe;
mod relocations;
mod sfo;
mod vendor_elf;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempPath;

pub use error::Error;
pub use exports::nid;
pub use probe::{BuildError, Probe};

/// How the application describes itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The name that an emulator shows: one line of 1 to 127 bytes.
    pub title: String,
    /// Four capital letters and five digits.
    pub title_id: String,
    /// The SDK version in the process parameters, by which system libraries choose behaviour.
    pub sdk_version: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            title: "faultpad probe".into(),
            title_id: "FPAD00001".into(),
            // The default of OpenOrbis's create-fself, so what most homebrew runs with.
            sdk_version: 0x0100_0051,
        }
    }
}

/// The files of an application folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Application {
    /// `eboot.bin`: the program in a fake-signed container.
    pub eboot: Vec<u8>,
    /// `sce_sys/param.sfo`: its title and id.
    pub param_sfo: Vec<u8>,
    /// What to add to an address in the ELF to get its offset from the eboot's load address.
    pub shift: i64,
}

impl Application {
    /// Where the program lies in an application folder.
    pub const EBOOT: &str = "eboot.bin";

    /// Packs a linked ELF, or says why a console could not load it.
    pub fn pack(elf: &[u8], options: &Options) -> Result<Self, Error> {
        let param_sfo = sfo::encode(options)?;
        let input = input::Input::parse(elf)?;
        let mut image = image::Image::lay_out(&input)?;
        let mut relocations = relocations::Relocations::convert(&input, &mut image)?;
        parameters::write(options.sdk_version, &mut image, &mut relocations);
        let vendor_elf = vendor_elf::VendorElf::new(&input, &image, &relocations)?;
        Ok(Self { eboot: container::wrap(&vendor_elf), param_sfo, shift: image.shift })
    }

    /// Writes the files into `folder`, which is made if need be. Nothing else there is touched,
    /// and no earlier file is replaced until both new ones are whole on disk.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let files = [
            (folder.join("sce_sys").join("param.sfo"), &self.param_sfo),
            (folder.join(Self::EBOOT), &self.eboot),
        ];
        let failed = |path: &Path, source| Error::Write { path: path.into(), source };
        let mut staged = Vec::new();
        for (path, contents) in &files {
            let temporary = stage(path, contents).map_err(|source| failed(path, source))?;
            staged.push((temporary, path));
        }
        staged.into_iter().try_for_each(|(temporary, path)| {
            (temporary.persist(path)).map_err(|failure| failed(path, failure.error))
        })
    }
}

/// Writes `contents` to a temporary file beside `path`.
fn stage(path: &Path, contents: &[u8]) -> io::Result<TempPath> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().expect("the path was joined to a folder");
    fs::create_dir_all(folder)?;
    // Opened here, because the library's own files are readable by their owner alone.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}
