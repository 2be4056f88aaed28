//! Windows, where a job object ends every process in it when its handle closes.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::windows::io::OwnedHandle;
use std::path::Path;
use std::process::ExitStatus;

use same_file::Handle;

/// A running command. Dropping this ends it and all its descendants, and so does this process's death.
#[cfg(feature = "emulator")]
pub struct ProcessTree {
    _job: win32job::Job,
}

#[cfg(feature = "emulator")]
impl ProcessTree {
    /// Starts the command. The function that comes with it waits for the command's exit status.
    pub fn spawn(
        mut command: std::process::Command,
        _: &crate::ScratchFolder,
    ) -> io::Result<(Self, impl FnOnce() -> ExitStatus + Send + use<>)> {
        use std::os::windows::io::AsRawHandle;
        use win32job::{ExtendedLimitInfo, Job};

        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        job.assign_process(child.as_raw_handle() as isize).inspect_err(|_| _ = child.kill())?;
        Ok((Self { _job: job }, move || child.wait().unwrap_or_default()))
    }
}

/// The reading and the writing end of a stream for a command's output.
#[cfg(feature = "emulator")]
pub fn log_stream() -> io::Result<(File, File)> {
    io::pipe().map(|(ours, theirs)| (into_file(ours), into_file(theirs)))
}

/// Nothing removes a scratch folder here once this process is gone.
pub struct Janitor;

impl Janitor {
    pub fn start(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }
}

pub fn private(folder: &mut DirBuilder) -> &mut DirBuilder {
    folder
}

/// What tells a regular file from any other. `None` stands for standard input.
pub fn file_identity(path: Option<&Path>) -> Option<impl PartialEq + use<>> {
    match path {
        // A handle opens its file, which would wait for the other end of a named pipe.
        Some(path) => path.is_file().then(|| Handle::from_path(path).ok())?,
        None => Handle::stdin().ok(),
    }
}

pub fn into_file(stream: impl Into<OwnedHandle>) -> File {
    stream.into().into()
}

/// Does nothing on Windows, where Ctrl-C ends the process at once.
pub struct DeferredInterrupts;

impl DeferredInterrupts {
    /// See the type.
    pub fn start() -> Self {
        Self
    }
}

pub fn is_interrupted() -> bool {
    false
}

/// Does nothing on Windows, where Ctrl-C ends the process at once.
pub fn obey_interrupt() {}

pub fn fatal_signal(_: ExitStatus) -> Option<String> {
    None
}
