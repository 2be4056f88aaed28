//! Where the records go, and the text for people.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use faultpad_report::{IoSink, Sink, SinkError, WriteError};
use same_file::Handle;

use crate::options::is_dash;
use crate::{Error, Options};

/// Files and pipes that each get every record. Writing takes no lock and allocates nothing.
#[derive(Debug, Default)]
pub struct Outputs(pub Vec<File>);

impl Outputs {
    /// Empties and opens the `-o` file, or else takes standard output unless it is a terminal.
    pub fn open(options: &Options) -> Result<Self, Error> {
        Ok(Self(match &options.output {
            _ if options.has_records_on_stdout() => vec![standard_output()?],
            Some(path) => {
                refuse_to_replace(path, options.baseline.as_deref(), "it is the baseline")?;
                refuse_to_replace(path, options.allow.as_deref(), "it is the allow list")?;
                vec![File::create(path).map_err(|error| Error::named(WRITE, path, error))?]
            }
            None => vec![],
        }))
    }
}

const WRITE: &str = "write the report to";

/// Fails, with this reason, if writing the report to `output` would destroy `input`.
pub(crate) fn refuse_to_replace(
    output: &Path,
    input: Option<&Path>,
    reason: &str,
) -> Result<(), Error> {
    // A handle opens its file, which would wait for the other end of a named pipe.
    let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = input.and_then(|it| if is_dash(it) { Handle::stdin().ok() } else { file(it) });
    if input.is_some() && input == file(output) {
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
        match self.0.iter_mut().try_for_each(|file| IoSink(file).write_all(bytes)) {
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
