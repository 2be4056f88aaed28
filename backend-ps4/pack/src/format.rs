//! Facts of the PS4's executable format that several stages need.

/// The console's page size.
pub const PAGE: u64 = 0x4000;

/// The first bytes of the container around every PS4 executable.
pub const CONTAINER_MAGIC: [u8; 4] = [0x4F, 0x15, 0x3D, 0x1D];

/// The ELF type of a relocatable executable.
pub const ET_SCE_DYNEXEC: u16 = 0xFE10;
/// The ELF type of a module, which is the PS4's shared library.
pub const ET_SCE_DYNAMIC: u16 = 0xFE18;

/// What is being packed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The application's program.
    Eboot,
    /// A module of this name, which exports one function from a library of the same name.
    Module(&'static str),
}
