//! The running processes, and their time limits.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use faultpad_report::read::{Event, Record};
use faultpad_report::resume::{Assignment, Message, Numbers, Padding};

use super::ending::{Death, Ending};
use crate::{Error, Launcher, Remains, Route, system};

/// The longest single wait, and so the longest that a record waits to be written.
const SLICE: Duration = Duration::from_millis(10);

/// How long a process that has said its last gets to leave, where its exit is not judged.
const GRACE: Duration = Duration::from_secs(1);

/// A launch is told of at most this many failed prerequisites. It finds any other for itself.
const MAX_UNMET: usize = 20_000;

/// How long a launch may be silent.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// From its start to its first check.
    pub startup: Duration,
    /// From one check to the next.
    pub check: Duration,
}

/// What takes in a launch's output.
pub trait Observer {
    /// Takes in an event, and says what it shows, if anything.
    fn event(&mut self, event: Event<'_>) -> Option<Pace>;
}

/// What a launch's output shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// A check has started or ended.
    Advanced,
    /// Its next record has been written already, and so is due at once.
    Draining,
    /// The process has no more to say, and only its exit handlers are left to run.
    Exiting,
    /// It has no more to say, and how it ends does not matter.
    Finished,
    /// It is to be stopped at once.
    Unwanted,
    /// Its records do not follow from one another.
    Garbled,
}

/// What a launch is asked for.
#[derive(Default)]
pub struct Request<'a> {
    /// `None` runs everything, with nothing repeated.
    pub checks: Option<&'a [Range<u64>]>,
    pub unmet: &'a [u64],
    /// The least padding. An emulator may get more.
    pub padding: Padding,
    pub is_last: bool,
    pub removes_leftovers: bool,
    pub finds_stubs: bool,
}

struct Watched {
    name: String,
    /// `None` until the first check.
    pace: Option<Pace>,
    silence: Duration,
    /// The running check's own deadline, which is added to the limit.
    deadline: Duration,
}

pub struct Pool<'a> {
    launcher: &'a mut dyn Launcher,
    limits: Limits,
    jobs: Vec<Option<Watched>>,
    /// Tells this run's scratch folders from those of any other.
    run_id: u32,
    launches: u64,
    /// The launches that made a scratch folder and did not remove it.
    leftovers: BTreeSet<String>,
    /// Whether the emulator's log holds its last lines back, once that has been tested.
    pub log_lags: Option<bool>,
    /// What the latest launch to end left behind, if it died.
    pub remains: Remains,
}

impl<'a> Pool<'a> {
    pub fn new(launcher: &'a mut dyn Launcher, limits: Limits, jobs: usize) -> Self {
        Self {
            log_lags: (launcher.route() == Route::Direct).then_some(false),
            launcher,
            limits,
            jobs: (0..jobs).map(|_| None).collect(),
            run_id: RandomState::new().hash_one(()) as u32,
            launches: 0,
            leftovers: BTreeSet::new(),
            remains: Remains::default(),
        }
    }

    pub fn route(&self) -> Route {
        self.launcher.route()
    }

    pub fn free_job(&self) -> Option<usize> {
        self.jobs.iter().position(Option::is_none)
    }

    pub fn has_leftovers(&self) -> bool {
        !self.leftovers.is_empty()
    }

    pub fn launch(&mut self, job: usize, request: &Request<'_>) -> Result<(), Error> {
        self.launches += 1;
        let name = format!("{:08x}-{}", self.run_id, self.launches);
        let (mut checks, mut unmet) = (String::new(), String::new());
        Numbers::write(request.checks.unwrap_or_default().iter().cloned(), &mut checks);
        Numbers::write(
            request.unmet.iter().rev().take(MAX_UNMET).map(|&at| at..at + 1),
            &mut unmet,
        );
        let leftovers = self.leftovers.iter().filter(|_| request.removes_leftovers);
        let assignment = Assignment {
            name: &name,
            checks: request.checks.and_then(|_| Numbers::parse(&checks)),
            unmet: Numbers::parse(&unmet).unwrap_or_default(),
            padding: match (self.route(), request.padding) {
                (Route::Direct, _) => Padding::None,
                (_, Padding::None) if self.log_lags == Some(true) => Padding::Calls,
                (_, Padding::None) => Padding::Ends,
                (_, asked) => asked,
            },
            is_last: request.is_last,
            finds_stubs: request.finds_stubs,
            leftovers: &leftovers.map(String::as_str).collect::<Vec<_>>().join(","),
        };
        self.launcher.launch(job, &assignment)?;
        self.jobs[job] =
            Some(Watched { name, pace: None, silence: Duration::ZERO, deadline: Duration::ZERO });
        Ok(())
    }

    /// Waits for news, and gives the time to charge to the running checks.
    pub fn wait(&mut self) -> Duration {
        let start = Instant::now();
        self.launcher.wait(SLICE);
        counted(start)
    }

    /// Passes on a job's output. If its launch is over, leaves nothing of it and says how it ended.
    pub fn poll(
        &mut self,
        job: usize,
        waited: Duration,
        observer: &mut dyn Observer,
    ) -> Result<Option<Ending>, Error> {
        let (route, start) = (self.route(), Instant::now());
        let watched = self.jobs[job].as_mut().expect("only a running job is polled");
        let mut has_moved = false;
        let status = self.launcher.read(job, &mut |event| {
            match message(&event) {
                Some(Message::ScratchMade) => _ = self.leftovers.insert(watched.name.clone()),
                Some(Message::ScratchRemoved) => _ = self.leftovers.remove(&watched.name),
                Some(Message::Deadline { seconds }) => {
                    watched.deadline = Duration::from_secs(seconds)
                }
                // After its last word, only a process's log is still of interest.
                _ if !matches!(watched.pace, None | Some(Pace::Advanced | Pace::Draining))
                    && !matches!(event, Event::Noise(_)) => {}
                _ => {
                    if let Some(pace) = observer.event(event) {
                        (watched.pace, has_moved) = (Some(pace), true);
                        watched.deadline = Duration::ZERO;
                    }
                }
            }
        })?;
        // Reading counts too, or a flood of log lines would hide a hang.
        watched.silence =
            if has_moved { Duration::ZERO } else { watched.silence + waited + counted(start) };
        let limit = match watched.pace {
            None => self.limits.startup,
            Some(Pace::Advanced) => self.limits.check.saturating_add(watched.deadline),
            Some(Pace::Exiting) if route == Route::Direct => self.limits.check,
            Some(Pace::Draining | Pace::Exiting | Pace::Finished) => GRACE,
            Some(Pace::Unwanted | Pace::Garbled) => Duration::ZERO,
        };
        if status.is_none() && watched.silence < limit {
            return Ok(None);
        }
        let death =
            || status.map_or_else(|| Death::silence(route, limit), |it| Death::of(route, it));
        let ending = match watched.pace {
            None | Some(Pace::Advanced) => Ending::Died(death()),
            Some(Pace::Exiting)
                if route == Route::Direct && !status.is_some_and(|it| it.success()) =>
            {
                Ending::FailedToExit(death())
            }
            Some(Pace::Garbled) => Ending::Garbled,
            Some(_) => Ending::Finished,
        };
        self.jobs[job] = None;
        let has_died = matches!(ending, Ending::Died(_) | Ending::FailedToExit(_));
        if has_died && status.is_none() {
            self.launcher.sample(job);
        }
        self.launcher.stop(job, &mut |event| _ = observer.event(event));
        self.remains = self.launcher.remains(job);
        if !has_died {
            self.print_remains();
        }
        if ending == Ending::Garbled {
            self.launcher.records_were_damaged();
        }
        Ok(Some(ending))
    }

    /// Passes on output that belongs to no failure, such as that of exit handlers.
    pub fn print_remains(&mut self) {
        let _ = io::stderr().write_all(std::mem::take(&mut self.remains).output.as_bytes());
    }

    /// Makes one launch on a free job, and follows it to its end. Other jobs wait meanwhile.
    pub fn run(
        &mut self,
        request: &Request<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Ending, Error> {
        let job = self.free_job().expect("a launch has just ended, or none has started");
        self.launch(job, request)?;
        loop {
            let waited = self.wait();
            let ending = self.poll(job, waited, observer)?;
            check_interrupt()?;
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        for (job, _) in self.jobs.iter().enumerate().filter(|(_, watched)| watched.is_some()) {
            self.launcher.stop(job, &mut |_| {});
        }
    }
}

/// The time since `start` that counts as a check's. A step that overran by far means that this
/// process was stopped or the machine slept, which is not the check's doing.
fn counted(start: Instant) -> Duration {
    start.elapsed().min(10 * SLICE)
}

pub fn check_interrupt() -> Result<(), Error> {
    if system::is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

/// The message in an event, if it is one.
#[inline]
pub fn message<'a>(event: &Event<'a>) -> Option<Message<'a>> {
    match *event {
        Event::Record { record: Record::Other { kind: Message::KIND, fields }, .. } => {
            Message::parse(fields)
        }
        _ => None,
    }
}
