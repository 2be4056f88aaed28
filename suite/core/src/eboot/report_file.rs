//! The report's file, and the copy of the one before it.

use core::ffi::CStr;

use faultpad_ps4::files::{self, Buffer, File};
use faultpad_report::{Sink, SinkError};

use crate::words::sink_error;

/// A report of a million checks is smaller than this.
const LARGEST_REPORT: usize = 256 << 20;

/// The paths of an eboot's files in one folder.
pub struct Paths {
    pub report: &'static CStr,
    previous: &'static CStr,
    list: &'static CStr,
}

/// In order of preference. Some systems let a title write only to `/download0`.
pub static FOLDERS: [Paths; 2] = [
    Paths {
        report: c"/data/faultpad-report.txt",
        previous: c"/data/faultpad-report.previous.txt",
        list: c"/data/faultpad-list.txt",
    },
    Paths {
        report: c"/download0/faultpad-report.txt",
        previous: c"/download0/faultpad-report.previous.txt",
        list: c"/download0/faultpad-list.txt",
    },
];

/// A file that is being written.
pub struct OutputFile {
    file: File,
    /// Each write is on the disk when it returns.
    is_synced: bool,
}

impl OutputFile {
    /// No check runs while the list is written, so nothing can crash the system.
    pub fn for_list(paths: &Paths) -> Option<Self> {
        File::create(paths.list).map(|file| Self { file, is_synced: false })
    }

    fn synced(file: File) -> Self {
        Self { file, is_synced: true }
    }

    fn create_with(path: &CStr, contents: &[u8]) -> Option<Self> {
        let mut file = Self::synced(File::create(path)?);
        file.write_all(contents).ok().map(|()| file)
    }
}

impl Sink for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let written = self.file.write(bytes).map_err(sink_error)?;
        if self.is_synced {
            self.file.sync();
        }
        Ok(written)
    }
}

/// The report's file as the last run left it. It is known to be writable, and is not yet changed.
pub struct EarlierReport {
    pub paths: &'static Paths,
    contents: Option<Buffer>,
}

impl EarlierReport {
    /// Looks in the first folder that will do. A report that cannot be read could not be kept
    /// either, so its folder is passed over.
    pub fn find() -> Option<Self> {
        FOLDERS.iter().find_map(|paths| {
            let contents = files::read(paths.report, LARGEST_REPORT).ok()?;
            match contents {
                Some(_) => File::open_existing(paths.report)?,
                None => File::create(paths.report)?,
            };
            Some(Self { paths, contents })
        })
    }

    pub fn contents(&self) -> &[u8] {
        self.contents.as_deref().unwrap_or_default()
    }

    /// Opens the file to write after its first `length` bytes.
    pub fn continue_after(&self, length: usize) -> Option<OutputFile> {
        let file = File::open_existing(self.paths.report).filter(|file| file.continue_at(length));
        let write_again = || OutputFile::create_with(self.paths.report, &self.contents()[..length]);
        file.map(OutputFile::synced).or_else(write_again)
    }

    /// Empties the file, once a copy of it is on the disk.
    pub fn replace(&self) -> Option<OutputFile> {
        // A run that died before its first section has nothing to tell, and must not push out the
        // copy of one that has.
        let mut lines = self.contents().split(|&byte| byte == b'\n');
        if lines.any(|line| line.starts_with(b"OBS|section|")) {
            OutputFile::create_with(self.paths.previous, self.contents())?;
        }
        OutputFile::create_with(self.paths.report, &[])
    }
}
