//! The application folder: which files it has, and how they are written.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempPath;
use walkdir::WalkDir;

use crate::dynlib::FINGERPRINT;
use crate::error::Error;
use crate::options::Options;
use crate::{executable, project, sfo};

const PARAM_SFO: &str = "sce_sys/param.sfo";
const ICON: &str = "sce_sys/icon0.png";
/// A package's icon must be 512 by 512 pixels of 24 bits, with no alpha.
const DEFAULT_ICON: &[u8] = include_bytes!("../data/icon0.png");

/// A console loads these two before the entry point, whatever the eboot imports, and ends the
/// process if either is missing.
const MODULES: [(&str, &str); 2] =
    [("libc", "sce_module/libc.prx"), ("libSceFios2", "sce_module/libSceFios2.prx")];

/// Where a user's own files are taken into the package from. The rest of the folder may hold
/// anything, such as sources or an earlier package.
const PACKAGED: [&str; 4] = ["faultpad.args", "assets", "sce_module", "sce_sys"];

/// The files of an application folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Application {
    /// `eboot.bin`: the program in a fake-signed container.
    pub eboot: Vec<u8>,
    /// `sce_sys/param.sfo`: its title and id.
    pub param_sfo: Vec<u8>,
    /// The path and the contents of each empty module in `sce_module`.
    pub modules: [(&'static str, Vec<u8>); 2],
    /// What to add to an address in the ELF to get its offset from the eboot's load address.
    pub shift: i64,
    elf: Vec<u8>,
    content_id: String,
}

impl Application {
    /// Where the program lies in an application folder.
    pub const EBOOT: &str = "eboot.bin";
    /// Where the ELF that was packed is kept, for its symbols and line tables.
    pub const ELF: &str = "eboot.bin.elf";
    /// Where the project file for a packaging tool lies.
    pub const PROJECT: &str = "faultpad.gp4";

    /// Packs a linked ELF, or says why a console could not load it.
    pub fn pack(elf: &[u8], options: &Options) -> Result<Self, Error> {
        options.validate()?;
        let (eboot, shift) = executable::eboot(elf, options.sdk_version)?;
        let module = |(name, path)| (path, executable::empty_module(name, options.sdk_version));
        Ok(Self {
            eboot,
            param_sfo: sfo::encode(options),
            modules: MODULES.map(module),
            shift,
            elf: elf.to_vec(),
            content_id: options.content_id(),
        })
    }

    /// Writes the files into `folder`, which is made if need be. An icon that is already there is
    /// kept, and so is a module from another tool. No earlier file is replaced until every new
    /// one is whole on disk.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let mut files = vec![(PARAM_SFO, &self.param_sfo[..]), (Self::EBOOT, &self.eboot)];
        let modules = self.modules.iter().map(|(path, module)| (*path, &module[..]));
        files.extend(modules.filter(|(path, _)| !is_from_another_tool(&folder.join(path))));
        if !folder.join(ICON).is_file() {
            files.push((ICON, DEFAULT_ICON));
        }

        let mut packaged = files_to_package(folder)?;
        packaged.extend(files.iter().map(|&(path, _)| path.to_owned()));
        let project = project::encode(&self.content_id, &packaged);
        files.extend([(Self::PROJECT, &project[..]), (Self::ELF, &self.elf)]);

        let failed = |name, source| Error::Write { path: folder.join(name), source };
        let mut temporary_files = Vec::new();
        for (name, contents) in files {
            let written = write_beside(&folder.join(name), contents);
            temporary_files.push((name, written.map_err(|source| failed(name, source))?));
        }
        temporary_files.into_iter().try_for_each(|(name, temporary)| {
            temporary.persist(folder.join(name)).map_err(|failure| failed(name, failure.error))
        })
    }
}

fn is_from_another_tool(module: &Path) -> bool {
    let is_ours = |bytes: Vec<u8>| bytes.windows(FINGERPRINT.len()).any(|part| part == FINGERPRINT);
    module.is_file() && !fs::read(module).is_ok_and(is_ours)
}

/// The files in [`PACKAGED`], as the project file spells them. Hidden files are left out.
fn files_to_package(folder: &Path) -> Result<BTreeSet<String>, Error> {
    let mut files = BTreeSet::new();
    for root in PACKAGED.map(|name| folder.join(name)).iter().filter(|root| root.exists()) {
        let entries = WalkDir::new(root).follow_links(true).into_iter();
        for entry in entries.filter_entry(|it| !it.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry.map_err(|error| Error::List(error.into()))?;
            if !entry.file_type().is_file() {
                continue;
            }
            let path = entry.path().strip_prefix(folder).expect("the walk began in the folder");
            // XML can hold neither control characters nor bytes that are not text.
            let name = path.to_str().filter(|name| !name.contains(char::is_control));
            let name = name.ok_or_else(|| Error::FileName(entry.path().into()))?;
            files.insert(name.replace(std::path::MAIN_SEPARATOR, "/"));
        }
    }
    Ok(files)
}

/// Writes `contents` to a temporary file in the folder of `path`.
fn write_beside(path: &Path, contents: &[u8]) -> io::Result<TempPath> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().expect("the path was joined to a folder");
    fs::create_dir_all(folder)?;
    // `tempfile` would make the file readable by its owner alone, so it is opened here.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}
