//! Feeding a run's records to a reader of its own, and joining the two exit statuses.

use std::io::{self, Read, Write};

use faultpad_report::gate::Verdict;

use crate::outputs::remark;
use crate::{Error, Outputs, system};

/// Reads a run's records to their end. It may give an exit status in place of the run's.
pub type Follower<'a> = Box<dyn FnOnce(&mut Feed<'_>) -> Result<Option<u8>, Error> + Send + 'a>;

/// The records, as a [`Follower`] gets them.
pub struct Feed<'a> {
    records: &'a mut dyn Read,
    was_abandoned: bool,
}

impl<'a> Feed<'a> {
    /// The last byte of a run that was given up for a reason of its own, such as a closed pipe.
    /// Reading then fails, so that the check that happened to be running is not blamed.
    pub const ABANDONED: u8 = 0;

    /// Has `follower` read these records. It gives no status for a run that was abandoned.
    pub fn to(follower: Follower<'_>, records: &'a mut dyn Read) -> Result<Option<u8>, Error> {
        let mut feed = Self { records, was_abandoned: false };
        let status = follower(&mut feed);
        if feed.was_abandoned { Ok(None) } else { status }
    }
}

impl Read for Feed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = if self.was_abandoned { 0 } else { self.records.read(buffer)? };
        if buffer[..length].last() == Some(&Self::ABANDONED) {
            (self.was_abandoned, length) = (true, length - 1);
        }
        if self.was_abandoned && length == 0 {
            Err(io::ErrorKind::Other.into())
        } else {
            Ok(length)
        }
    }
}

/// Makes a run with `follower` on a thread beside it, and gives the exit status of `faultpad run`.
pub fn with_follower(
    mut outputs: Outputs,
    follower: Option<Follower<'_>>,
    run: impl FnOnce(&mut Outputs) -> Result<Verdict, Error>,
) -> Result<u8, Error> {
    let Some(follower) = follower else { return exit_status(run(&mut outputs), None) };
    let (mut records, input) = io::pipe()?;
    outputs.files.push(system::into_file(input));
    std::thread::scope(|scope| {
        let thread = scope.spawn(move || Feed::to(follower, &mut records));
        let verdict = run(&mut outputs);
        let mut input = outputs.files.pop().expect("it was added above");
        // A run that was cut short from outside, or that died with no supervision, is summed up.
        if !matches!(verdict, Ok(_) | Err(Error::Interrupted | Error::Unfinished(_))) {
            let _ = input.write_all(&[Feed::ABANDONED]);
        }
        drop(input);
        let status = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        exit_status(verdict, status?)
    })
}

/// The exit status of a run and of its follower, whose own stands for any run that ended.
pub fn exit_status(run: Result<Verdict, Error>, followers: Option<u8>) -> Result<u8, Error> {
    match (run, followers) {
        (Err(unfinished @ Error::Unfinished(_)), _) => {
            remark(unfinished);
            Ok(Verdict::Unfinished.exit_status())
        }
        (Err(error), _) => Err(error),
        // A baseline that has nothing but skips does not make such a run a pass.
        (Ok(Verdict::NothingAttempted), None | Some(0)) => Err(Error::NothingAttempted),
        (Ok(verdict), status) => Ok(status.unwrap_or(verdict.exit_status())),
    }
}
