//! A scratch copy of an application folder, whose `faultpad.args` the supervisor may write.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::outputs::remark;
use crate::{Error, Resume};

const ARGUMENTS: &str = "faultpad.args";
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 1 << 30;

pub struct Application {
    /// The copy of the eboot.
    pub eboot: PathBuf,
    words: Vec<String>,
}

impl Application {
    /// Copies the eboot, with its whole folder if that is an application's, which has `sce_sys`.
    pub fn copy(eboot: &Path, scratch: &Path, words: Vec<String>) -> Result<Self, Error> {
        let unreadable = |error| Error::named("read the eboot", eboot, error);
        fs::File::open(eboot).map_err(unreadable)?;
        let whole_path = std::path::absolute(eboot).map_err(unreadable)?;
        let folder = whole_path.parent().unwrap_or(&whole_path);
        let root = if folder.join("sce_sys").is_dir() { folder } else { &whole_path };
        let entries = list(root).map_err(|error| Error::named("copy", root, error))?;
        if folder.join(ARGUMENTS).exists() {
            remark(format_args!("the command line replaces the folder's {ARGUMENTS}"));
        }

        // One level down, since emulators look for updates and add-ons beside the folder.
        let home = std::path::absolute(scratch)?.join("app");
        let copy_of = |path: &Path| home.join(path.strip_prefix(folder).unwrap_or(path));
        fs::create_dir(&home)?;
        for entry in entries.iter().filter(|entry| entry.path() != folder.join(ARGUMENTS)) {
            let (path, kind) = (entry.path(), entry.file_type());
            if kind.is_dir() {
                fs::create_dir_all(copy_of(path))?;
            } else if kind.is_file() {
                fs::copy(path, copy_of(path)).map_err(|error| Error::named("copy", path, error))?;
            }
        }
        Ok(Self { eboot: copy_of(&whole_path), words })
    }

    /// Writes the options of the next launch.
    pub fn prepare(&self, resume: &Resume) -> io::Result<()> {
        let words = self.words.iter().cloned().chain(resume.words(0));
        let text: String = words.map(|word| word + "\n").collect();
        fs::write(self.eboot.with_file_name(ARGUMENTS), text)
    }
}

fn list(root: &Path) -> io::Result<Vec<DirEntry>> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(root).follow_links(true) {
        let entry = entry?;
        bytes += entry.metadata()?.len();
        entries.push(entry);
        if entries.len() > MAX_FILES || bytes > MAX_BYTES {
            return Err(io::Error::other(format!(
                "it has over {MAX_FILES} files or {} GiB; give the eboot a folder of its own",
                MAX_BYTES >> 30
            )));
        }
    }
    Ok(entries)
}
