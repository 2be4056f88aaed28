//! Watches a process that writes `OBS|` records, and resumes it past hangs and deaths.
//!
//! ```
//! use std::io;
//! use std::process::ExitStatus;
//! use std::time::Duration;
//!
//! use faultpad_report::IoSink;
//! use faultpad_report::read::{Event, Scanner};
//! use faultpad_supervisor::{Error, Launcher, Limits, Resume, Supervisor};
//!
//! /// A suite whose only check calls `exit`.
//! struct Exits(&'static str);
//!
//! impl Launcher for Exits {
//!     fn launch(&mut self, resume: &Resume) -> Result<(), Error> {
//!         self.0 = match resume.words(0).next() {
//!             None => "OBS|meta|1|1|1\nOBS|section|libc\nOBS|try|libc/exit\n",
//!             Some(_) => "OBS|meta|1|1|1\nOBS|end|host\n",
//!         };
//!         Ok(())
//!     }
//!
//!     fn poll(&mut self, _: Duration, each: &mut dyn FnMut(Event)) -> io::Result<Option<ExitStatus>> {
//!         Scanner::default().feed(self.0.as_bytes(), |event| io::Result::Ok(each(event)))?;
//!         Ok(Some(ExitStatus::default()))
//!     }
//!
//!     fn stop(&mut self) {}
//! }
//!
//! let limits = Limits { startup: Duration::from_secs(60), check: Duration::from_secs(10) };
//! let mut report = Vec::new();
//! let status = Supervisor::start(Exits(""), limits)?.run(&mut IoSink(&mut report))?;
//! assert_eq!(status, 1);
//! assert!(String::from_utf8_lossy(&report).contains("OBS|lost|libc/exit|exit|0x0|"));
//! # Ok::<(), Error>(())
//! ```
//!
//! A [`Supervisor`] makes one report out of as many launches as it takes. [`Emulator`] gives it
//! an emulator to launch, and `faultpad-harness` a forked child. This crate holds no guard, so it
//! builds wherever emulators run.

mod emulator;
mod error;
mod launcher;
mod merge;
mod options;
mod outputs;
mod report;
mod review;
mod supervisor;
mod system;
mod watch;

pub use emulator::Emulator;
pub use error::Error;
pub use launcher::{Launcher, Resume};
pub use options::{Isolation, Options};
pub use outputs::Outputs;
pub use review::{Review, exit_status};
pub use supervisor::Supervisor;
#[cfg(unix)]
pub use system::Watchdog;
pub use system::obey_interrupt;
pub use watch::Limits;
