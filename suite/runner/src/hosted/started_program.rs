//! The command's side of a [`standalone`](crate::standalone) program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use faultpad_report::gate::{Score, Verdict};
use faultpad_report::read::{Event, Record, Scanner};
use faultpad_report::text::shell_word;
use faultpad_report::{CheckOutcome, Sink};
use faultpad_supervisor::{Error, Outputs, Review, with_follower};
use rustix::io::{FdFlags, fcntl_setfd};

use super::other_program::check_options;
use super::{Result, fork, options_or_exit, or_complain, run_program};
use crate::standalone::{READY, SUPERVISE};

/// Makes the run that a [`standalone`](crate::standalone) program asks for, if one started this
/// process. It must be called before any thread is started or any file is opened.
pub fn supervise_if_asked() -> Option<ExitCode> {
    let (option, ours) = SUPERVISE.trim_end_matches('\0').split_once('=')?;
    let arguments: Vec<_> = std::env::args_os().collect();
    let theirs = arguments.get(1)?.to_str()?.strip_prefix(option)?.strip_prefix('=')?;
    let outcome = match &arguments[2..] {
        [descriptors, program, arguments @ ..] if theirs == ours && !arguments.is_empty() => {
            supervise(&descriptors.to_string_lossy(), program, arguments)
        }
        _ => Err(format!(
            "these tests were linked with faultpad {}, but this command is version {ours}; link them again",
            theirs.escape_debug()
        )
        .into()),
    };
    Some(outcome.unwrap_or_else(|error| or_complain(Err(error)).into()))
}

fn supervise(descriptors: &str, program: &OsString, arguments: &[OsString]) -> Result<ExitCode> {
    let options = options_or_exit(arguments.iter().cloned());
    let rerun = Some(shell_word(&arguments[0].to_string_lossy()));
    let command = || {
        let mut command = Command::new(program);
        command.arg0(&arguments[0]);
        command
    };
    let Some((words, socket)) = descriptors.split_once(',') else {
        return Ok(run_program(&command, &options, rerun));
    };
    let (mut words, socket) = (inherited(words.parse()?)?, inherited(socket.parse()?)?);
    if let Some(status) = check_options(&command, &options)? {
        return Ok(status.into());
    }
    let review = Review::prepare(&options, rerun)?;
    let outputs = Outputs::open(&options)?;
    options.words().try_for_each(|word| write!(words, "{word}\0"))?;
    // In an orphan, so that a test that waits for all its children does not wait for it.
    fork(|| {
        // SAFETY: ignoring a signal runs no code. This process outlasts Ctrl-C, to sum up.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = with_follower(outputs, review.follower(), |outputs| copy(&socket, outputs));
        // Nobody waits for the answer if a test has ended the process.
        let _ = (&socket).write_all(&[or_complain(status.map_err(Into::into))]);
        Ok(0)
    })?;
    // With no destructor run, since the copy goes on using the outputs.
    crate::process::leave(READY)
}

fn inherited(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the program left this descriptor open for us, and nothing else here knows of it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    fcntl_setfd(&file, FdFlags::CLOEXEC)?;
    Ok(file)
}

/// Passes the records on, and judges them.
fn copy(socket: &File, outputs: &mut Outputs) -> std::result::Result<Verdict, Error> {
    let (mut records, mut scanner) =
        (BufReader::with_capacity(64 << 10, socket), Scanner::default());
    let mut score = Score::default();
    while let bytes @ [_, ..] = records.fill_buf()? {
        Sink::write_all(outputs, bytes)?;
        let Ok(()) = scanner.feed(bytes, |event| {
            match event {
                Event::Record { record: Record::Try { .. }, .. } => score.attempt(),
                Event::Record { record: Record::Res { id, status, .. }, .. } => {
                    score.result(id, CheckOutcome::of_status(status));
                }
                Event::Record { record: Record::Incident { id, .. }, .. } => score.incident(id),
                Event::Record { record: Record::End { .. }, .. } => score.end(),
                _ => {}
            }
            Ok::<_, std::convert::Infallible>(())
        });
        let length = bytes.len();
        records.consume(length);
    }
    Ok(score.verdict())
}
