//! Watches processes that write `OBS|` records, and continues their run past hangs and deaths.
//!
//! ```
//! use std::io;
//! use std::process::ExitStatus;
//! use std::time::Duration;
//!
//! use faultpad_report::read::{Event, Scanner};
//! use faultpad_report::resume::Assignment;
//! use faultpad_report::{IoSink, gate::Verdict};
//! use faultpad_supervisor::{Error, Launcher, Limits, Route, Settings, supervise};
//!
//! /// A suite whose only check calls `exit`.
//! struct Exits(String);
//!
//! impl Launcher for Exits {
//!     fn route(&self) -> Route {
//!         Route::Direct
//!     }
//!
//!     fn launch(&mut self, _job: usize, assignment: &Assignment) -> Result<(), Error> {
//!         let rest = match assignment.checks.and_then(|checks| checks.below(1).next()) {
//!             Some(_) => "OBS|section|libc\nOBS|try|libc/exit\n",
//!             None => "OBS|end|host\n",
//!         };
//!         Ok(self.0 = format!("OBS|meta|1|1|1\nOBS|control|accepted\n{rest}"))
//!     }
//!
//!     fn wait(&mut self, _: Duration) {}
//!
//!     fn read(&mut self, _: usize, each: &mut dyn FnMut(Event)) -> io::Result<Option<ExitStatus>> {
//!         Scanner::default().feed(self.0.as_bytes(), |event| io::Result::Ok(each(event)))?;
//!         Ok(Some(ExitStatus::default()))
//!     }
//!
//!     fn stop(&mut self, _: usize, _: &mut dyn FnMut(Event)) {}
//! }
//!
//! let limits = Limits { startup: Duration::from_secs(60), check: Duration::from_secs(10) };
//! let mut report = Vec::new();
//! let verdict = supervise(&mut Exits(String::new()), &Settings::new(limits), &mut IoSink(&mut report))?;
//! assert_eq!(verdict, Verdict::Failed);
//! assert!(String::from_utf8_lossy(&report).contains("OBS|lost|libc/exit|exit|0x0|"));
//! # Ok::<(), Error>(())
//! ```
//!
//! [`supervise`] makes one report out of as many launches as it takes. `Emulator`, behind the
//! feature `emulator`, gives it an emulator to launch, and `faultpad-runner` forked processes.
//! This crate holds no guard, so it builds wherever emulators run.

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg(unix)]
pub mod descendants;

cfg_if::cfg_if! {
    if #[cfg(feature = "std")] {
        mod backtrace;
        #[cfg(feature = "emulator")]
        mod emulator;
        mod error;
        mod launcher;
        mod options;
        mod outputs;
        mod review;
        mod run;
        mod system;

        #[cfg(feature = "emulator")]
        pub use emulator::Emulator;
        pub use error::Error;
        pub use launcher::{Launcher, Remains, Route};
        pub use options::{Isolation, Options};
        pub use outputs::Outputs;
        pub use review::{Feed, Follower, Review, exit_status, with_follower};
        pub use run::{Limits, Settings, supervise};
        pub use system::{DeferredInterrupts, ScratchFolder, obey_interrupt};
    }
}
