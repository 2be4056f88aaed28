//! A job object, which ends every process in it when its handle closes.

use std::cell::Cell;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use win32job::{ExtendedLimitInfo, Job};

/// Ends a child and all that it started, also when this process is killed outright.
pub struct Watchdog(Cell<Option<Job>>);

impl Watchdog {
    pub fn start(_scratch: Option<&Path>) -> io::Result<Self> {
        Ok(Self(Cell::new(None)))
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        job.assign_process(child.as_raw_handle() as isize).inspect_err(|_| _ = child.kill())?;
        self.0.set(Some(job));
        Ok(child)
    }

    pub fn end(&self, _child: u32) {
        self.0.set(None);
    }
}

/// Ctrl-C ends this process at once, which closes the job.
pub fn is_interrupted() -> bool {
    false
}

/// Does nothing on Windows, where Ctrl-C ends the process at once.
pub fn obey_interrupt() {}

pub fn fatal_signal(_: ExitStatus) -> Option<(String, Option<u64>)> {
    None
}
