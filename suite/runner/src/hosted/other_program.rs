//! Supervising a suite that lives in [another program](crate::program).

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::{Command, ExitCode};

use faultpad_supervisor::{Options, Review};
use rustix::fs::{MemfdFlags, memfd_create};

use super::{Result, or_complain, run_servers};
use crate::CANNOT_RUN;
use crate::program::SERVE;

/// Like [`run_with`](super::run_with), for the suite in the program that `command` starts. That
/// program calls [`program::serve`](crate::program::serve). The run is always supervised.
pub fn run_program(
    command: &dyn Fn() -> Command,
    options: &Options,
    rerun: Option<String>,
) -> ExitCode {
    or_complain(run(command, options, rerun)).into()
}

/// Starts the program only to check the options, or to list its checks. A wrong filter or library is
/// so refused once, and before any file is opened. Gives the exit status if there is no more to do.
pub fn check_options(command: &dyn Fn() -> Command, options: &Options) -> Result<Option<u8>> {
    let status = command().arg(SERVE).stdin(file_of(options.words())?).status();
    let status = status.map_err(|error| format!("cannot start the checks' program: {error}"))?;
    match status.code() {
        Some(0) => Ok(options.list.then_some(0)),
        // It has said why.
        Some(code) if code == i32::from(CANNOT_RUN) => Ok(Some(CANNOT_RUN)),
        _ => Err(format!("the checks' program ended before its first check, with {status}").into()),
    }
}

fn run(command: &dyn Fn() -> Command, options: &Options, rerun: Option<String>) -> Result<u8> {
    if let Some(status) = check_options(command, options)? {
        return Ok(status);
    }
    let review = Review::prepare(options, rerun)?;
    let words = file_of(options.words().chain(review.known_results().map(|it| it.to_string())))?;
    let mut start = |channel: OwnedFd| {
        let argument = format!("{SERVE}={}", channel.as_raw_fd());
        Ok(command().arg(argument).stdin(words.try_clone()?).spawn()?.id())
    };
    Ok(run_servers(options, &review, &mut start)?)
}

fn file_of(words: impl Iterator<Item = String>) -> io::Result<File> {
    let mut file = File::from(memfd_create(c"faultpad-options", MemfdFlags::CLOEXEC)?);
    file.write_all(words.map(|word| word + "\0").collect::<String>().as_bytes())?;
    Ok(file)
}
