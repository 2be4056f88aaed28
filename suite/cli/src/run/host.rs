//! The built-in suite on this machine: with this program's C library, or with another.

#![allow(unsafe_code)]

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result};
use faultpad_checks::SUITE;
use faultpad_report::text::shell_word;
use faultpad_runner::program;
use faultpad_supervisor::{Options, ScratchFolder};

use super::{Library, compiler};

// The C library is under test, so no expected value and no report may depend on it.
faultpad_core::hal::memory_functions!();

/// Serves the supervisor, if this process is a copy that `--preload` has started. Becomes the
/// supervisor, if a program of C tests has started it.
pub fn serve_if_asked() -> Option<ExitCode> {
    if let Some(status) = faultpad_runner::supervise_if_asked() {
        return Some(status);
    }
    // SAFETY: `main` calls this first, so there is no other thread.
    unsafe { program::serve(&SUITE, env::args_os().nth(1)?.as_bytes(), None) }.map(ExitCode::from)
}

pub fn run(options: &Options, library: &Library) -> Result<ExitCode> {
    if library.cc.is_none() && library.preload.is_none() {
        // Tests show that the whole suite has the same results in parallel, but only on a sound C
        // library. One that keeps bad state between calls is best caught in a single process.
        let mut options = options.clone();
        if options.filters.is_empty() && env::var_os("LD_PRELOAD").is_none_or(|it| it.is_empty()) {
            options.isolation.jobs.get_or_insert(0);
        }
        return Ok(faultpad_runner::run_with(&SUITE, &options, None));
    }
    let folder = ScratchFolder::new().context("cannot make a temporary folder")?;
    let preload =
        library.preload.as_deref().map(|file| loadable(file, folder.path())).transpose()?;
    let program = match &library.cc {
        Some(command) => compiler::link_suite(command, folder.path())?,
        None => env::current_exe().context("cannot find this program")?,
    };
    let command = || {
        let mut command = Command::new(&program);
        match &preload {
            Some(file) => command.env("LD_PRELOAD", file),
            None => command.env_remove("LD_PRELOAD"),
        };
        command
    };
    let cc = library.cc.iter().map(|command| format!(" --cc {}", shell_word(command)));
    let preload = library
        .preload
        .iter()
        .map(|file| format!(" --preload {}", shell_word(&file.to_string_lossy())));
    let rerun = format!("faultpad run{}", cc.chain(preload).collect::<String>());
    Ok(faultpad_runner::run_program(&command, options, Some(rerun)))
}

/// A name for the file that `LD_PRELOAD` can hold: there a space or a colon separates two files, and
/// a dollar sign starts a variable.
fn loadable(file: &Path, folder: &Path) -> Result<PathBuf> {
    const SPECIAL: [char; 3] = [' ', ':', '$'];
    let whole =
        fs::canonicalize(file).with_context(|| format!("cannot preload {}", file.display()))?;
    if whole.to_str().is_some_and(|path| !path.contains(SPECIAL)) {
        return Ok(whole);
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy().replace(SPECIAL, "_");
    let link = folder.join(name);
    std::os::unix::fs::symlink(whole, &link).context("cannot link to the library")?;
    Ok(link)
}
