//! What differs between operating systems: ending a launch whole, interrupts, and terminals.

cfg_if::cfg_if! {
    if #[cfg(unix)] {
        mod unix;
        pub use unix::*;
    } else {
        mod windows;
        pub use windows::*;
    }
}

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

/// A private temporary folder, which is removed when dropped. On Unix it also goes if this process
/// is killed outright.
pub struct ScratchFolder {
    path: PathBuf,
    #[cfg_attr(windows, expect(dead_code))]
    janitor: Janitor,
}

impl ScratchFolder {
    /// Makes the folder.
    pub fn new() -> io::Result<Self> {
        let name = format!("faultpad-{:016x}", RandomState::new().hash_one(()));
        let path = std::path::absolute(std::env::temp_dir().join(name))?;
        let janitor = Janitor::start(&path)?;
        private(&mut DirBuilder::new()).create(&path)?;
        Ok(Self { path, janitor })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// If this process is killed, the folder stays until every copy of this descriptor is closed.
    /// A process that ends the launches keeps one, so that nothing is writing there by then.
    #[cfg(unix)]
    pub fn in_use(&self) -> std::os::fd::BorrowedFd<'_> {
        self.janitor.in_use()
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
