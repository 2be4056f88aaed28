//! What would disturb or end the process that runs the checks: the standard streams, exit handlers
//! and starting programs. Each check runs in a child, so a console has none of them.

mod exits;
mod options;
mod process;
mod sockets;
mod spawning;
mod standard_streams;
mod terminals;

use core::ffi::c_int;
use core::fmt::{Debug, Display, Write};

use faultpad_core::{Bytes, Outcome, Probe, Section, functions};

use super::folders::paths::chdir;
use super::joined;
use super::streams::stream::{File, dup2, fflush, pipe_ends};
use crate::kernel::scratch::{Descriptor, Scratch, read, write};
use crate::kernel::support::child::{_exit, Child};
use crate::platforms::HOST;

pub static SECTION: Section = Section::new(
    "068-child",
    "In a child process",
    "The standard streams, options, exit handlers, starting programs, sockets and terminals",
    &joined!(
        standard_streams::CHECKS,
        options::CHECKS,
        exits::CHECKS,
        spawning::CHECKS,
        process::CHECKS,
        sockets::CHECKS,
        terminals::CHECKS
    ),
)
.listed_on(&HOST);

functions! {
    import "libkernel" {
        fn signal(number: c_int, handler: usize) -> usize;
    }
    lookup "libc" {
        fn __errno_location() -> *mut c_int;
    }
}

const SIG_DFL: usize = 0;
const SIG_IGN: usize = 1;

/// On the child's standard error, what follows this byte is why the check fails.
const COMPLAINT: u8 = 1;

/// The status of a child that lacks a function or a device.
const ABANDONED: c_int = 111;

/// What a child does, and what it must leave behind.
struct Program {
    body: fn(),
    input: &'static str,
    output: &'static str,
    /// `None` where the body prints, on its standard output, what the errors must be.
    errors: Option<&'static str>,
    /// As `waitpid` gives it.
    status: c_int,
    /// It starts in a scratch folder, in which `file` holds "text\n" and `new` may be made.
    has_a_folder: bool,
}

impl Program {
    const fn new(body: fn()) -> Self {
        Self { body, input: "", output: "", errors: Some(""), status: 0, has_a_folder: false }
    }

    const fn reading(self, input: &'static str) -> Self {
        Self { input, ..self }
    }

    const fn printing(self, output: &'static str) -> Self {
        Self { output, ..self }
    }

    const fn with_errors(self, errors: Option<&'static str>) -> Self {
        Self { errors, ..self }
    }

    const fn exiting_with(self, status: c_int) -> Self {
        Self { status: status << 8, ..self }
    }

    const fn in_a_folder(self) -> Self {
        Self { has_a_folder: true, ..self }
    }

    fn run(probe: &Probe, program: &Self) -> Outcome {
        let mut folder = None;
        if program.has_a_folder {
            let scratch = Scratch::new(probe)?;
            scratch.file("file", b"text\n")?;
            scratch.path("new")?;
            folder = Some(scratch.root());
        }
        let [input, output, errors] = [pipe_ends(probe)?, pipe_ends(probe)?, pipe_ends(probe)?];
        input[1].put(program.input.as_bytes())?;
        input[1].close()?;
        // SAFETY: no other thread of the process is in the C library while a check runs alone, and
        // the child changes only its own descriptors and folder.
        let child = unsafe {
            Child::start(probe, || {
                // A call of a missing function goes back to the harness, which runs this first.
                probe.defer(|| _exit(ABANDONED));
                for (end, standard) in [(input[0], 0), (output[1], 1), (errors[1], 2)] {
                    equal("dup2", dup2(end.number, standard), standard);
                }
                folder.inspect(|&folder| equal("chdir", chdir(folder), 0));
                (program.body)();
                fflush(File::NULL)
            })
        }?;
        // The flag for a core dump depends on the machine.
        let status = child.status(probe)? & !0x80;
        let (output, errors) = (drain(probe, output[0]), drain(probe, errors[0]));
        if let Some(at) = errors.iter().position(|&byte| byte == COMPLAINT) {
            return probe.fail(str::from_utf8(&errors[at + 1..]).unwrap_or("the child failed"));
        }
        if status == ABANDONED << 8 {
            return probe.skip("something that the child needs is missing or is not callable");
        }
        let parts = |status: c_int| (status >> 8, status & 0x7F);
        probe.equal("the child's exit status and signal", parts(status), parts(program.status))?;
        let Some(wanted) = program.errors else {
            // Both hold the program's name, which differs between runs.
            let tail = |text: &'static [u8]| Bytes(&text[text.len().saturating_sub(40)..]);
            probe.equal("the end of the standard error", tail(errors), tail(output))?;
            return probe.equal(
                "all of the standard error is right",
                errors == output && !errors.is_empty(),
                true,
            );
        };
        probe.equal("the standard output", Bytes(output), Bytes(program.output.as_bytes()))?;
        probe.equal("the standard error", Bytes(errors), Bytes(wanted.as_bytes()))
    }
}

fn drain(probe: &Probe, pipe: Descriptor) -> &'static [u8] {
    let buffer = probe.lasting_bytes(1024);
    // SAFETY: the pointer and the length describe the buffer.
    let count = unsafe { read(pipe.number, buffer.as_mut_ptr(), buffer.len()) };
    &buffer[..count.max(0) as usize]
}

/// Writes to the child's standard output, past any stream's buffer.
fn say(text: &str) {
    // SAFETY: the pointer and the length describe the text.
    unsafe { write(1, text.as_ptr(), text.len()) };
}

/// In a child, ends it and fails its check unless `seen` is `wanted`.
fn equal<T: PartialEq + Debug>(what: impl Display, seen: T, wanted: T) {
    if seen != wanted {
        let mut text = heapless::String::<256>::new();
        let _ = write!(text, "{}{what}: wanted {wanted:?}, saw {seen:?}", char::from(COMPLAINT));
        // SAFETY: the pointer and the length describe the text, and this process is a child.
        unsafe { (write(2, text.as_ptr(), text.len()), _exit(1)) };
    }
}

fn errno() -> c_int {
    // SAFETY: it is this thread's `errno`.
    unsafe { *__errno_location() }
}

fn set_errno(error: c_int) {
    // SAFETY: it is this thread's `errno`.
    unsafe { *__errno_location() = error };
}

/// In a child, the call must return 0.
macro_rules! done {
    ($function:ident($($arguments:tt)*)) => { equal($function.name(), $function($($arguments)*), 0) };
}
use done;

/// The check `<function>-<slug>`, which runs a [`Program`].
macro_rules! program {
    ($function:ident, $slug:literal, $provenance:ident, $program:expr) => {
        faultpad_core::Check::with_data(
            concat!(stringify!($function), "-", $slug),
            &$function,
            faultpad_core::Provenance::$provenance,
            const { &$program },
            Program::run,
        )
    };
}
use program;
