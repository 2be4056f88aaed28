//! Where the records go.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use faultpad_report::{Sink, SinkError};

use crate::{Error, Options};

/// Files and pipes that each get every record. Writing takes no lock and allocates nothing.
#[derive(Debug, Default)]
pub struct Outputs(pub Vec<File>);

impl Outputs {
    /// Empties and opens the `-o` file, or else takes standard output unless it is a terminal.
    pub fn open(options: &Options) -> Result<Self, Error> {
        Ok(Self(match &options.output {
            Some(path) => {
                refuse_to_replace(path, options.baseline.as_deref(), "it is the baseline")?;
                refuse_to_replace(path, options.allow.as_deref(), "it is the allow list")?;
                vec![File::create(path).map_err(|error| Error::named(WRITE, path, error))?]
            }
            None if io::stdout().is_terminal() => vec![],
            None => vec![standard_output()?],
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
    // Comparing opens both, which would wait for the other end of a named pipe.
    let is_same = |input: &Path| {
        output.is_file()
            && input.is_file()
            && same_file::is_same_file(output, input).is_ok_and(|same| same)
    };
    if input.is_some_and(is_same) {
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
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        for file in &mut self.0 {
            let mut unsent = bytes;
            while !unsent.is_empty() {
                match file.write(unsent) {
                    Ok(0) => return Ok(0),
                    Ok(count) => unsent = &unsent[count..],
                    Err(error) => match error.kind() {
                        ErrorKind::Interrupted => {}
                        // Another program can leave a shared pipe or terminal non-blocking.
                        ErrorKind::WouldBlock => std::thread::sleep(Duration::from_millis(1)),
                        _ => return Err(SinkError::Os(error.raw_os_error().unwrap_or(0))),
                    },
                }
            }
        }
        Ok(bytes.len())
    }
}
