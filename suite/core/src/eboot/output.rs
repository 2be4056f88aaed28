//! Writing to a file first, and then to standard output.

use faultpad_ps4::notify;
use faultpad_report::{Sink, SinkError};

use super::relay::Relay;
use super::report_file::OutputFile;
use crate::words::ReportStream;

/// Either destination is given up at its first failure, so that it holds the start of the report
/// and has no holes. Writing fails only when neither is left.
pub struct Output {
    file: Option<OutputFile>,
    terminal: Terminal,
}

/// How standard output is written.
enum Terminal {
    Direct,
    Relayed(Relay),
    GivenUp,
}

impl Output {
    pub fn new(file: Option<OutputFile>) -> Self {
        // With no file, standard output has the only copy, and waiting for it is right.
        let relay = file.as_ref().and_then(|_| Relay::start());
        Self { file, terminal: relay.map_or(Terminal::Direct, Terminal::Relayed) }
    }

    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// Writes to standard output alone.
    pub fn print(&mut self, bytes: &[u8]) {
        self.terminal = match core::mem::replace(&mut self.terminal, Terminal::GivenUp) {
            Terminal::Direct if ReportStream.write_all(bytes).is_ok() => Terminal::Direct,
            Terminal::Relayed(relay) => {
                relay.write(bytes).map_or(Terminal::GivenUp, Terminal::Relayed)
            }
            _ => Terminal::GivenUp,
        };
    }
}

impl Sink for Output {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(bytes)) {
            self.file = None;
            notify(format_args!("faultpad: {error}"));
        }
        match (self.has_file(), &self.terminal) {
            (true, _) => {
                self.print(bytes);
                Ok(bytes.len())
            }
            (false, Terminal::GivenUp) => Ok(0),
            (false, _) => ReportStream.write(bytes),
        }
    }
}
