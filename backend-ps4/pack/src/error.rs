//! Why a program cannot be packed.

use std::path::PathBuf;

/// Why a program cannot be packed. Names from the file are shown escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is something else altogether.
    #[error("this is not an ELF file")]
    NotElf,
    /// The file is already a PS4 executable.
    #[error("this is already a PS4 executable; give the ELF that the linker wrote")]
    AlreadyPacked,
    /// The file is for another processor.
    #[error("this ELF is not for x86-64; compile for x86_64-unknown-linux-gnu")]
    WrongMachine,
    /// The file is an object, or an executable with fixed addresses.
    #[error(
        "this ELF is not a linked, position-independent program; compile with -fPIC and link with -shared"
    )]
    NotPositionIndependent,
    /// The named part lies beyond the end of the file.
    #[error("the file is truncated: it ends before its {0}")]
    Truncated(&'static str),
    /// The file contradicts itself.
    #[error("the file is damaged: {0}")]
    Damaged(&'static str),
    /// The entry point is missing, or is not in code.
    #[error("the program has no entry point in its code; define `_start`")]
    NoEntry,
    /// The program was linked against Linux libraries.
    #[error(
        "the program is linked against a Linux C library, which a PS4 lacks; link with -nostdlib"
    )]
    Hosted,
    /// The program has thread-local variables.
    #[error(
        "the program uses thread-local storage, which emulators do not give reliably; use scePthreadKeyCreate"
    )]
    ThreadLocal,
    /// The segments cannot become one of code followed by one of data.
    #[error("a console cannot map this program: {0}")]
    Layout(&'static str),
    /// A relocation that cannot be applied.
    #[error("cannot apply the relocation of type {kind} at {address:#x}: {reason}")]
    Relocation {
        /// Its `R_X86_64_*` number.
        kind: u32,
        /// Where it points in the ELF.
        address: u64,
        /// What is wrong, and the remedy.
        reason: &'static str,
    },
    /// Relocations are stored in a form other than RELA or RELR.
    #[error(
        "the relocations are neither RELA nor RELR; link without -z rel and --pack-dyn-relocs=android"
    )]
    RelocationFormat,
    /// Nothing is imported, so the program could neither write nor exit.
    #[error(
        "the program imports nothing: a linker drops imports from a PIE when told to ignore undefined symbols; link with -shared, or add -E (GNU ld) or -z dynamic-undefined-weak (lld)"
    )]
    NoImports,
    /// Undefined names that are not in the table of imports.
    #[error(
        "no library is known for {}; define what is your own, and name an import that the table lacks `__ps4_import.<library>.<name>`",
        list(.0)
    )]
    UnknownImports(Vec<String>),
    /// An explicit import that does not name a console's library and something in it.
    #[error(
        "the import {0:?} is not `__ps4_import.<library>.<name>` with a library that a PS4 has"
    )]
    UnknownLibrary(String),
    /// [`Options::title`](crate::Options::title) does not fit.
    #[error("the title {0:?} is not one line of 1 to 127 bytes")]
    Title(String),
    /// [`Options::title_id`](crate::Options::title_id) is malformed.
    #[error("the title id {0:?} is not four capital letters and five digits, such as FPAD00001")]
    TitleId(String),
    /// The files that are already in the folder could not be listed for the project file.
    #[error("cannot list the files of the package")]
    List(#[source] std::io::Error),
    /// A file's name cannot be written in the project file.
    #[error("the name of {0:?} is not plain text, which a package needs; rename the file")]
    FileName(PathBuf),
    /// An output file could not be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = (names.iter().take(SHOWN)).map(|name| format!("{name:?}")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
