//! Following one launch until it ends or falls silent.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use faultpad_report::Loss;
use faultpad_report::read::Event;

use crate::{Error, Launcher, system};

/// The longest single wait, and so the longest that a record waits to be written.
const SLICE: Duration = Duration::from_millis(10);

/// How long a process that has said its last gets to leave by itself.
const GRACE: Duration = Duration::from_secs(1);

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
    fn event(&mut self, event: Event<'_>);

    /// Passes on what the events so far call for, and says what they amount to.
    fn catch_up(&mut self) -> Result<Pace, Error>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    Silent,
    Advanced,
    /// The process has no more to say.
    Finished,
    /// Its records do not follow from one another.
    Garbled,
}

/// How a launch ended.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Finished,
    Garbled,
    Died(ExitStatus),
    Silent(Duration),
}

/// Follows the running process to its end, and leaves nothing of it.
pub fn watch(
    launcher: &mut impl Launcher,
    limits: Limits,
    observer: &mut impl Observer,
) -> Result<Ending, Error> {
    let ending = follow(launcher, limits, observer);
    launcher.stop();
    ending
}

fn follow(
    launcher: &mut impl Launcher,
    limits: Limits,
    observer: &mut impl Observer,
) -> Result<Ending, Error> {
    let (mut limit, mut silence, mut finished) = (limits.startup, Duration::ZERO, false);
    loop {
        let interrupted = system::is_interrupted();
        let start = Instant::now();
        let status = launcher.poll(SLICE, &mut |event| observer.event(event))?;
        // Only time spent waiting counts, and a wait that overran means that this process was
        // stopped or the machine slept. Neither that nor a blocked output is the check's doing.
        silence += start.elapsed().min(10 * SLICE);
        match observer.catch_up()? {
            _ if interrupted => return Err(Error::Interrupted),
            Pace::Silent => {}
            Pace::Advanced => (limit, silence) = (limits.check, Duration::ZERO),
            Pace::Finished => (limit, silence, finished) = (GRACE, Duration::ZERO, true),
            Pace::Garbled => return Ok(Ending::Garbled),
        }
        if status.is_some() || silence >= limit {
            let unfinished = status.map_or(Ending::Silent(limit), Ending::Died);
            return Ok(if finished { Ending::Finished } else { unfinished });
        }
    }
}

impl Ending {
    /// The cause, the value and the detail of a `lost` record, for a process with this name.
    pub fn as_loss(self, name: &str) -> (Loss, Option<u64>, String) {
        match self {
            Self::Silent(limit) => {
                (Loss::Timeout, None, format!("{name} was silent for {} s", limit.as_secs_f64()))
            }
            Self::Died(status) => match system::fatal_signal(status) {
                Some((signal, number)) => (Loss::Signal, number, format!("{signal} ended {name}")),
                None => {
                    let code = status.code().unwrap_or(0).cast_unsigned();
                    // Windows reports a crash as a status such as 0xc0000005.
                    let shown = if code > 255 { format!("{code:#x}") } else { code.to_string() };
                    (Loss::Exit, Some(code.into()), format!("{name} exited with status {shown}"))
                }
            },
            Self::Garbled => {
                (Loss::Signal, None, format!("{name} was stopped, as its records were damaged"))
            }
            Self::Finished => (Loss::Exit, None, format!("{name} stopped before the run's end")),
        }
    }
}
