//! Runs the stages that make a PS4 executable: the eboot, or one of its empty modules.

use crate::error::Error;
use crate::exports::Import;
use crate::format::Role;
use crate::image::Image;
use crate::input::Input;
use crate::relocations::Relocations;
use crate::vendor_elf::VendorElf;
use crate::{container, parameters};

/// Gives the eboot, and how far the addresses of the ELF moved.
pub fn eboot(elf: &[u8], sdk_version: u32) -> Result<(Vec<u8>, i64), Error> {
    let input = Input::parse(elf)?;
    let mut image = Image::lay_out(&input, parameters::SIZE)?;
    let relocations = Relocations::convert(&input, &mut image)?;
    let shift = image.shift;
    Ok((finish(Role::Eboot, image, relocations, sdk_version), shift))
}

/// Gives a module whose only function returns 0.
pub fn empty_module(name: &'static str, sdk_version: u32) -> Vec<u8> {
    // The function is never called. It is there to give the table of PLT relocations an entry.
    let imports = vec![Import::kernel_function("__error")];
    let relocations = Relocations { imports, ..Relocations::default() };
    finish(Role::Module(name), Image::empty(parameters::SIZE), relocations, sdk_version)
}

fn finish(role: Role, mut image: Image, mut relocations: Relocations, sdk_version: u32) -> Vec<u8> {
    parameters::write(role, sdk_version, &mut image, &mut relocations);
    container::wrap(&VendorElf::new(role, &image, &relocations))
}
