//! Launching an emulator, and reading both of its output streams.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use faultpad_report::read::{Event, Record, Scanner};
use tempfile::TempDir;

use super::application::Application;
use crate::system::Watchdog;
use crate::{Error, Launcher, Resume};

const LOG_LINES: usize = 20;
const LOG_LINE_BYTES: usize = 500;

/// How long the streams are read if they stay open after the emulator has exited. A filter behind
/// it may have more to pass on, but a helper that it left running never closes them.
const WAIT_AFTER_EXIT: Duration = Duration::from_millis(500);

/// Which stream, and what came from it.
type Piece = (usize, Vec<u8>);

pub struct Processes<'a> {
    command: &'a [OsString],
    running: Option<Running>,
    log: VecDeque<String>,
    application: Application,
    // Dropped before the watchdog, which would remove it if this process died.
    _scratch: TempDir,
    watchdog: Watchdog,
}

struct Running {
    child: Child,
    pieces: Receiver<Piece>,
    scanners: [Scanner; 2],
    /// The stream that brought `meta` first.
    primary: Option<usize>,
    /// The other one brought it too: the emulator logs everything twice.
    is_mirrored: bool,
    waited_after_exit: Duration,
}

impl<'a> Processes<'a> {
    /// `words` are the eboot's options.
    pub fn new(command: &'a [OsString], eboot: &Path, words: Vec<String>) -> Result<Self, Error> {
        let scratch = TempDir::with_prefix("faultpad-")?;
        // Before the copy, which can take long enough to be interrupted.
        let watchdog = Watchdog::start(Some(scratch.path()))?;
        let application = Application::copy(eboot, scratch.path(), words)?;
        let log = VecDeque::new();
        Ok(Self { command, running: None, log, application, _scratch: scratch, watchdog })
    }

    fn command(&self) -> Command {
        let eboot = self.application.eboot.as_os_str();
        let mut is_placed = false;
        let mut place = |word: &OsString| match word.to_str() {
            Some(text) if text.contains("{}") => {
                is_placed = true;
                text.split("{}").map(OsStr::new).collect::<Vec<_>>().join(eboot)
            }
            _ => word.clone(),
        };
        let mut command = Command::new(place(&self.command[0]));
        command.args(self.command[1..].iter().map(place));
        command.args((!is_placed).then_some(eboot));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

impl Launcher for Processes<'_> {
    const NAME: &'static str = "the emulator";

    fn launch(&mut self, resume: &Resume) -> Result<(), Error> {
        self.application.prepare(resume)?;
        let child = self.watchdog.spawn(self.command());
        let child =
            child.map_err(|error| Error::named("run", Path::new(&self.command[0]), error))?;
        let (sender, pieces) = sync_channel(16);
        self.log.clear();
        let running = self.running.insert(Running {
            child,
            pieces,
            scanners: Default::default(),
            primary: None,
            is_mirrored: false,
            waited_after_exit: Duration::ZERO,
        });
        forward(0, running.child.stdout.take(), sender.clone())?;
        Ok(forward(1, running.child.stderr.take(), sender)?)
    }

    fn poll(
        &mut self,
        patience: Duration,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>> {
        let Some(running) = &mut self.running else { return Ok(Some(ExitStatus::default())) };
        let (start, status) = (Instant::now(), running.child.try_wait()?);
        match running.pieces.recv_timeout(patience) {
            Ok((stream, bytes)) => running.scan(stream, &bytes, &mut self.log, each),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if status.is_some() => return Ok(status),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(patience / 10),
        }
        Ok(status.filter(|_| {
            running.waited_after_exit += start.elapsed().min(patience);
            running.waited_after_exit >= WAIT_AFTER_EXIT
        }))
    }

    fn stop(&mut self) {
        let Some(mut running) = self.running.take() else { return };
        self.watchdog.end(running.child.id());
        // It may have left its group. If neither works, nothing else would.
        let _ = running.child.kill().and_then(|()| running.child.wait());
        // A last line with no line feed is worth showing, but a torn record is not worth believing.
        for scanner in &mut running.scanners {
            let Ok(()) = scanner.finish(|event| remember(&mut self.log, event));
        }
    }

    fn log(&self) -> Vec<&str> {
        self.log.iter().map(String::as_str).collect()
    }
}

impl Drop for Processes<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Running {
    fn scan(
        &mut self,
        stream: usize,
        bytes: &[u8],
        log: &mut VecDeque<String>,
        each: &mut dyn FnMut(Event<'_>),
    ) {
        let Ok(()) = self.scanners[stream].feed(bytes, |event| {
            if let Event::Record { record: Record::Meta { .. }, .. } = event {
                self.is_mirrored |= *self.primary.get_or_insert(stream) != stream;
            }
            if !self.is_mirrored || self.primary == Some(stream) {
                each(event);
            }
            remember(log, event)
        });
    }
}

fn remember(log: &mut VecDeque<String>, event: Event<'_>) -> Result<(), Infallible> {
    if let Event::Noise(noise) = event {
        let newest: Vec<_> =
            noise.lines().rev().filter(|line| !line.is_empty()).take(LOG_LINES).collect();
        for mut line in newest.into_iter().rev() {
            line.truncate(line.floor_char_boundary(LOG_LINE_BYTES));
            log.push_back(line);
        }
        log.drain(..log.len().saturating_sub(LOG_LINES));
    }
    Ok(())
}

/// Reads a stream on a thread of its own, which ends with the stream or with the launch.
fn forward(
    index: usize,
    stream: Option<impl Read + Send + 'static>,
    sender: SyncSender<Piece>,
) -> io::Result<()> {
    let mut stream = stream.expect("both streams are piped");
    let mut buffer = vec![0; 64 << 10];
    let pump = move || {
        loop {
            match stream.read(&mut buffer) {
                Ok(length @ 1..) if sender.send((index, buffer[..length].to_vec())).is_ok() => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    };
    std::thread::Builder::new().spawn(pump).map(drop)
}
