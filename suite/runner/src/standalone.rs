//! A [`program`] that its user starts. It leaves the options, the supervision and
//! the views to the `faultpad` command, which it starts like this:
//!
//! ```text
//! faultpad --faultpad-supervise=VERSION DESCRIPTORS PROGRAM NAME ARGUMENTS...
//! ```
//!
//! For a supervised run the command replaces this process, and `DESCRIPTORS` is empty. A run with no
//! supervisor stays in this process, where a debugger has its breakpoints. The command is then a
//! child, and `DESCRIPTORS` is `FILE,SOCKET`. It writes the option words to the file, exits with
//! `READY`, and leaves a process that takes the records from the socket.

#![allow(unsafe_code)]

use core::convert::Infallible;
use core::ffi::{CStr, c_char};
use core::fmt::{Display, Write};
use core::mem::ManuallyDrop;
use core::{ptr, slice};

use arrayvec::{ArrayString, ArrayVec};
use faultpad_core::platform::errno;
use faultpad_core::words::Request;
use faultpad_core::{Mapping, Suite};
use faultpad_report::{Sink, SinkError};
use rustix::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use rustix::fs::{CWD, MemfdFlags, memfd_create, readlinkat_raw};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::process::{WaitOptions, waitpid};

use crate::process::{self, ForkMark, Unforked};
use crate::program::{self, refuse};
use crate::{CANNOT_RUN, c_library, exit};

/// The command's first argument. The two sides share memory, so they must have one version.
pub(crate) const SUPERVISE: &str =
    concat!("--faultpad-supervise=", env!("CARGO_PKG_VERSION"), "\0");
/// The exit status with which the command says that the run can start.
pub(crate) const READY: u8 = 75;

const MAX_PATH: usize = libc::PATH_MAX as usize;

/// A whole `main`, with the options and the exit status of `faultpad run`.
///
/// The command is `bin/faultpad` under `prefix` if it is there, and else the one on the `PATH`.
///
/// # Safety
///
/// `arguments` are this program's own, and the program has one thread.
pub unsafe fn main(
    suite: &'static Suite,
    arguments: &[*const c_char],
    prefix: Option<&[u8]>,
) -> u8 {
    // SAFETY: each argument is a C string.
    let words = || arguments.iter().skip(1).map(|&it| unsafe { CStr::from_ptr(it) }.to_bytes());
    // SAFETY: that is the first argument, and there is one thread.
    let served = unsafe { program::serve(suite, words().next().unwrap_or_default(), None) };
    let command = Command { arguments, prefix };
    let mut options = words().take_while(|&word| word != b"--");
    let Err(status) = match served {
        Some(status) => Err(status),
        // Valgrind stops watching at an `exec`, and would then find nothing wrong.
        None if options.any(|word| matches!(word, b"--in-process" | b"--no-guard"))
            || c_library::is_under_valgrind() =>
        {
            run_here(suite, &command)
        }
        None => Err(command.exec(c"".as_ptr())),
    };
    status
}

struct Command<'a> {
    /// The program's arguments, each a C string.
    arguments: &'a [*const c_char],
    prefix: Option<&'a [u8]>,
}

impl Command<'_> {
    /// Replaces this process. It returns only after it has said why it could not.
    fn exec(&self, descriptors: *const c_char) -> u8 {
        let mut program = [0_u8; MAX_PATH + 1];
        if let Err(error) = readlinkat_raw(CWD, c"/proc/self/exe", &mut program[..MAX_PATH]) {
            return refuse(format_args!("cannot find this program in /proc/self/exe: {error}"));
        }
        let first =
            [c"faultpad".as_ptr(), SUPERVISE.as_ptr().cast(), descriptors, program.as_ptr().cast()];
        let count = first.len() + self.arguments.len();
        // One more, for the null at the end.
        let memory = match Mapping::new((count + 1) * size_of::<usize>()) {
            Ok(memory) => memory,
            Err(error) => return refuse(error),
        };
        // SAFETY: the mapping is new, zeroed and large enough.
        let list = unsafe { slice::from_raw_parts_mut(memory.start().cast().as_ptr(), count + 1) };
        list.iter_mut().zip(first.iter().chain(self.arguments)).for_each(|(to, &from)| *to = from);

        let mut installed = ArrayVec::<u8, MAX_PATH>::new();
        let has_prefix = self.prefix.is_some_and(|prefix| {
            [prefix, b"/bin/faultpad\0"]
                .iter()
                .all(|it| installed.try_extend_from_slice(it).is_ok())
        });
        // SAFETY: both paths are C strings, and the list holds C strings and ends with a null.
        unsafe {
            if has_prefix {
                libc::execv(installed.as_ptr().cast(), list.as_ptr());
            }
            libc::execvp(c"faultpad".as_ptr(), list.as_ptr());
        }
        let tried = core::fmt::from_fn(|out| match self.prefix {
            Some(prefix) => write!(out, "in {}/bin or ", prefix.escape_ascii()),
            None => Ok(()),
        });
        refuse(format_args!(
            "these tests need the faultpad command, and there is none that can run {tried}on the PATH (errno {}); \
             install it, or add its folder to the PATH",
            errno()
        ))
    }

    /// Starts the command as a child. Gives the option words, and the socket for the records.
    fn start_beside(&self) -> Result<(&'static str, OwnedFd), u8> {
        let file = memfd_create(c"faultpad-options", MemfdFlags::empty()).map_err(cannot_start)?;
        let mut ends = [-1; 2];
        // SAFETY: `ends` has room for two descriptors, which nothing else then owns.
        let [ours, theirs] = unsafe {
            if libc::socketpair(libc::AF_UNIX, libc::SOCK_STREAM, 0, ends.as_mut_ptr()) != 0 {
                return Err(cannot_start(format_args!("errno {}", errno())));
            }
            // Inherited as ignored, the signal would have the kernel discard the exit status.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            ends.map(|end| OwnedFd::from_raw_fd(end))
        };
        fcntl_setfd(&ours, FdFlags::CLOEXEC).map_err(cannot_start)?;
        let mut descriptors = ArrayString::<32>::new();
        write!(descriptors, "{},{}\0", file.as_raw_fd(), theirs.as_raw_fd())
            .map_err(cannot_start)?;
        // SAFETY: the copy only calls `exec` or leaves.
        let Some(child) = unsafe { process::fork() }.map_err(cannot_start)? else {
            process::leave(self.exec(descriptors.as_ptr().cast()))
        };
        let ended = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
        match ended.map_err(cannot_start)?.and_then(|(_, status)| status.exit_status()) {
            Some(status) if status == i32::from(READY) => {
                Ok((program::words(file.as_fd()).map_err(cannot_start)?, ours))
            }
            // It has printed the help, the list or an error.
            Some(status) => Err(u8::try_from(status).unwrap_or(CANNOT_RUN)),
            None => Err(cannot_start("a signal ended it")),
        }
    }
}

fn cannot_start(error: impl Display) -> u8 {
    refuse(format_args!("cannot start the faultpad command: {error}"))
}

fn run_here(suite: &'static Suite, command: &Command<'_>) -> Result<Infallible, u8> {
    let (words, socket) = command.start_beside()?;
    // SAFETY: the descriptor is never closed.
    let socket = unsafe { BorrowedFd::borrow_raw(process::out_of_the_way(socket).into_raw_fd()) };
    c_library::identify(None).map_err(refuse)?;
    let Request { plan, launch, .. } =
        Request::parse(suite, words.split_terminator('\0')).map_err(refuse)?;
    let mut sink =
        ManuallyDrop::new(Unforked::new(Socket(socket), ForkMark::new().map_err(refuse)?));
    process::flush_streams();
    process::divert_prints();
    process::unblock_signals();
    crate::tools::install();
    exit::forbid_early_success(Some(socket));

    let outcome = plan.run(launch, &mut *sink).inspect_err(|error| process::complain(error));
    let status = exit::finish_review(socket, false).filter(|_| outcome.is_ok());
    exit::after_run(status.unwrap_or(CANNOT_RUN), outcome.is_ok_and(|it| it.is_process_trusted))
}

struct Socket(BorrowedFd<'static>);

impl Sink for Socket {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let start = ptr::from_ref(bytes).cast();
        // SAFETY: the pointer and the length describe `bytes`.
        let sent =
            unsafe { libc::send(self.0.as_raw_fd(), start, bytes.len(), libc::MSG_NOSIGNAL) };
        sent.try_into().map_err(|_| match errno() {
            libc::EINTR => SinkError::Interrupted,
            code => SinkError::Os(code),
        })
    }
}
