//! Launching an emulator, and reading its log.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use faultpad_report::read::{Event, Record, Scanner};
use faultpad_report::resume::Assignment;

use super::application::Application;
use crate::system::{ProcessTree, log_stream};
use crate::{Error, Launcher, Route, ScratchFolder};

/// How long the log is read if it stays open after the emulator has exited. A filter behind it may
/// have more to pass on, but a helper that it left running never closes it.
const WAIT_AFTER_EXIT: Duration = Duration::from_millis(500);

/// How much news may wait to be read before the emulators are held up.
const BACKLOG: usize = 64;

/// What a launch's threads report.
enum News {
    /// Which stream, and what came from it.
    Output(usize, Vec<u8>),
    StreamClosed,
    Exited(ExitStatus),
}

pub struct Processes<'a> {
    command: &'a [OsString],
    jobs: Vec<Option<Running>>,
    launches: u64,
    /// Each piece of news has its launch's number.
    sender: SyncSender<(u64, News)>,
    receiver: Receiver<(u64, News)>,
    /// One stream keeps the order of records and other lines, and so shows which check logged what.
    /// Two are safe with an emulator that writes everything to both, or its lines in pieces.
    pub has_two_streams: bool,
    application: Application,
    // Last, since the processes must be gone before their folder is removed.
    scratch: ScratchFolder,
}

struct Running {
    launch: u64,
    _tree: ProcessTree,
    news: VecDeque<News>,
    scanners: [Scanner; 2],
    open_streams: usize,
    /// The stream that brought `meta` first.
    primary: Option<usize>,
    /// The other one brought it too: the emulator logs everything twice.
    is_mirrored: bool,
    status: Option<ExitStatus>,
    waited_after_exit: Duration,
}

impl<'a> Processes<'a> {
    /// `words` are the options of every launch.
    pub fn new(
        command: &'a [OsString],
        eboot: &Path,
        words: Vec<String>,
        jobs: usize,
    ) -> Result<Self, Error> {
        let (sender, receiver) = sync_channel(BACKLOG);
        Ok(Self {
            command,
            jobs: (0..jobs).map(|_| None).collect(),
            launches: 0,
            sender,
            receiver,
            has_two_streams: false,
            application: Application::find(eboot, words)?,
            scratch: ScratchFolder::new()?,
        })
    }

    fn command(&self, eboot: &OsStr) -> Command {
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
        command
    }

    /// Runs `source` on a thread of its own, and passes on its news until it gives `None`.
    fn forward(&self, mut source: impl FnMut() -> Option<News> + Send + 'static) -> io::Result<()> {
        let (launch, sender) = (self.launches, self.sender.clone());
        let pump =
            move || while source().is_some_and(|news| sender.send((launch, news)).is_ok()) {};
        thread::Builder::new().spawn(pump).map(drop)
    }
}

impl Launcher for Processes<'_> {
    fn route(&self) -> Route {
        Route::Emulator
    }

    fn launch(&mut self, job: usize, assignment: &Assignment<'_>) -> Result<(), Error> {
        let home = self.scratch.path().join(job.to_string());
        let mut command = self.command(self.application.prepare(&home, assignment)?.as_os_str());
        let (first, output) = log_stream()?;
        let (second, errors) = match self.has_two_streams {
            true => log_stream().map(|(ours, theirs)| (Some(ours), theirs))?,
            false => (None, output.try_clone()?),
        };
        command.stdin(Stdio::null()).stdout(output).stderr(errors);
        let spawned = ProcessTree::spawn(command, &self.scratch);
        let (tree, exit_status) =
            spawned.map_err(|error| Error::named("run", Path::new(&self.command[0]), error))?;
        self.launches += 1;
        self.jobs[job] = Some(Running {
            launch: self.launches,
            _tree: tree,
            news: VecDeque::new(),
            scanners: Default::default(),
            open_streams: 1 + usize::from(second.is_some()),
            primary: None,
            is_mirrored: false,
            status: None,
            waited_after_exit: Duration::ZERO,
        });
        for (index, stream) in [Some(first), second].into_iter().flatten().enumerate() {
            self.forward(output_of(index, stream))?;
        }
        let mut exit_status = Some(exit_status);
        Ok(self.forward(move || exit_status.take().map(|wait| News::Exited(wait())))?)
    }

    fn wait(&mut self, patience: Duration) {
        let start = std::time::Instant::now();
        let first = self.receiver.recv_timeout(patience);
        for running in self.jobs.iter_mut().flatten().filter(|it| it.status.is_some()) {
            running.waited_after_exit += start.elapsed().min(patience);
        }
        for (launch, news) in first.into_iter().chain(self.receiver.try_iter()).take(BACKLOG) {
            if let Some(running) = self.jobs.iter_mut().flatten().find(|it| it.launch == launch) {
                running.news.push_back(news);
            }
        }
    }

    fn read(
        &mut self,
        job: usize,
        each: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>> {
        let Some(running) = &mut self.jobs[job] else { return Ok(Some(ExitStatus::default())) };
        while let Some(news) = running.news.pop_front() {
            match news {
                News::Output(stream, bytes) => running.scan(stream, &bytes, each),
                News::StreamClosed => running.open_streams -= 1,
                News::Exited(status) => running.status = Some(status),
            }
        }
        let has_all = running.open_streams == 0 || running.waited_after_exit >= WAIT_AFTER_EXIT;
        Ok(running.status.filter(|_| has_all))
    }

    fn stop(&mut self, job: usize, each: &mut dyn FnMut(Event<'_>)) {
        for mut scanner in self.jobs[job].take().into_iter().flat_map(|running| running.scanners) {
            // A last line with no line feed is worth showing, but a torn record is not worth believing.
            let Ok(()) = scanner.finish(|event| {
                if let Event::Noise(_) = event {
                    each(event);
                }
                Ok::<_, Infallible>(())
            });
        }
    }

    fn records_were_damaged(&mut self) {
        self.has_two_streams = true;
    }
}

impl Running {
    fn scan(&mut self, stream: usize, bytes: &[u8], each: &mut dyn FnMut(Event<'_>)) {
        let Ok(()) = self.scanners[stream].feed(bytes, |event| {
            if let Event::Record { record: Record::Meta { .. }, .. } = event {
                self.is_mirrored |= *self.primary.get_or_insert(stream) != stream;
            }
            if !self.is_mirrored || self.primary == Some(stream) {
                each(event);
            }
            Ok::<_, Infallible>(())
        });
    }
}

/// A stream's pieces, and then its end. A pseudo-terminal tells its end by an error.
fn output_of(index: usize, stream: File) -> impl FnMut() -> Option<News> {
    let (mut stream, mut buffer) = (Some(stream), vec![0; 64 << 10]);
    move || loop {
        match stream.as_mut()?.read(&mut buffer) {
            Ok(length @ 1..) => return Some(News::Output(index, buffer[..length].to_vec())),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return stream.take().map(|_| News::StreamClosed),
        }
    }
}
