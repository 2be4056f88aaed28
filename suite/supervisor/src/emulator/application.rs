//! Scratch copies of an application folder, whose `faultpad.args` the supervisor may write.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use faultpad_report::resume::Assignment;
use walkdir::{DirEntry, WalkDir};

use crate::Error;
use crate::outputs::remark;

const ARGUMENTS: &str = "faultpad.args";
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 1 << 30;

pub struct Application {
    folder: PathBuf,
    eboot: PathBuf,
    /// What is copied: the eboot, with its whole folder if that is an application's.
    entries: Vec<DirEntry>,
    /// The options of every launch, one a line.
    words: String,
}

impl Application {
    /// Lists the files to copy. An application's folder is one that has `sce_sys`.
    pub fn find(eboot: &Path, words: Vec<String>) -> Result<Self, Error> {
        let unreadable = |error| Error::named("read the eboot", eboot, error);
        fs::File::open(eboot).map_err(unreadable)?;
        let eboot = std::path::absolute(eboot).map_err(unreadable)?;
        let folder = eboot.parent().unwrap_or(&eboot).to_owned();
        let root = if folder.join("sce_sys").is_dir() { &folder } else { &eboot };
        let mut entries = list(root).map_err(|error| Error::named("copy", root, error))?;
        let own_options = folder.join(ARGUMENTS);
        if own_options.exists() {
            remark(format_args!("the command line replaces the folder's {ARGUMENTS}"));
            entries.retain(|entry| entry.path() != own_options);
        }
        Ok(Self {
            folder,
            eboot,
            entries,
            words: words.into_iter().map(|word| word + "\n").collect(),
        })
    }

    /// Writes a launch's options into the copy below `home`, which is made if it is not there yet.
    /// Gives the path of the copy's eboot.
    pub fn prepare(&self, home: &Path, assignment: &Assignment<'_>) -> Result<PathBuf, Error> {
        // One level down, since emulators look for updates and add-ons beside the folder.
        let copy = home.join("app");
        let copy_of = |path: &Path| copy.join(path.strip_prefix(&self.folder).unwrap_or(path));
        if !copy.exists() {
            fs::create_dir_all(&copy)?;
            for entry in &self.entries {
                let (path, kind) = (entry.path(), entry.file_type());
                if kind.is_dir() {
                    fs::create_dir_all(copy_of(path))?;
                } else if kind.is_file() {
                    fs::copy(path, copy_of(path))
                        .map_err(|error| Error::named("copy", path, error))?;
                }
            }
        }
        fs::write(copy.join(ARGUMENTS), format!("{}{assignment}", self.words))?;
        Ok(copy_of(&self.eboot))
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
