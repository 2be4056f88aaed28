//! Where the records go, and the text for people.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use faultpad_report::{IoSink, Sink, SinkError, WriteError};

use crate::options::is_dash;
use crate::{Error, Options, system};

/// Files and pipes that each get every record. Writing takes no lock and allocates nothing.
#[derive(Debug, Default)]
pub struct Outputs {
    /// The `-o` file, if there is one, comes first.
    pub files: Vec<File>,
    /// That file keeps its contents until there is a record to put in their place.
    has_old_contents: bool,
    /// That file is new, and is removed again if no record comes.
    created: Option<PathBuf>,
    has_records: bool,
}

impl Outputs {
    /// Opens the `-o` file, or else takes standard output unless it is a terminal.
    pub fn open(options: &Options) -> Result<Self, Error> {
        let mut outputs = Self::default();
        if options.has_records_on_stdout() {
            outputs.files.push(standard_output()?);
        } else if let Some(path) = &options.output {
            refuse_to_replace(path, options.allow.as_deref(), "it is the allow list")?;
            outputs.created = (!path.exists() && !path.is_symlink()).then(|| path.clone());
            let file = File::options().write(true).create(true).truncate(false).open(path);
            let file = file.map_err(|error| Error::named(WRITE, path, error))?;
            outputs.has_old_contents = file.metadata()?.len() > 0 && path.is_file();
            outputs.files.push(file);
            refuse_to_replace(
                path,
                options.baseline.as_deref(),
                "it is the baseline, which --accept replaces",
            )?;
        }
        Ok(outputs)
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        if let Some(path) = self.created.as_ref().filter(|_| !self.has_records) {
            let _ = std::fs::remove_file(path);
        }
    }
}

const WRITE: &str = "write the report to";

/// Fails, with this reason, if writing the report to `output` would destroy `input`.
pub(crate) fn refuse_to_replace(
    output: &Path,
    input: Option<&Path>,
    reason: &str,
) -> Result<(), Error> {
    let input =
        input.and_then(|path| system::file_identity(Some(path).filter(|path| !is_dash(path))));
    if input.is_some() && input == system::file_identity(Some(output)) {
        return Err(Error::named(WRITE, output, format_args!("{reason}; choose another file")));
    }
    Ok(())
}

/// A handle of its own on standard output, with no lock and no buffer.
fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    copy.map(File::from)
}

impl Sink for Outputs {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        self.has_records = true;
        if std::mem::take(&mut self.has_old_contents) {
            self.files[0]
                .set_len(0)
                .map_err(|error| SinkError::Os(error.raw_os_error().unwrap_or(0)))?;
        }
        match self.files.iter_mut().try_for_each(|file| IoSink(file).write_all(bytes)) {
            Ok(()) => Ok(bytes.len()),
            Err(WriteError::Stalled) => Ok(0),
            Err(WriteError::Os(errno)) => Err(SinkError::Os(errno)),
        }
    }
}

/// Prints whole lines, and says whether their reader wants more. One that has left is no error.
pub(crate) fn print(lines: &[u8]) -> Result<bool, Error> {
    match io::stdout().write_all(lines) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::named("write to", "standard output".as_ref(), error)),
    }
}

/// Prints a remark on standard error, if anyone is there to read it.
pub(crate) fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "faultpad: {text}");
}
