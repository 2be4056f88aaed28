//! Terminal control, on a pseudo-terminal that the child makes for a session of its own.

use core::ffi::c_int;

use faultpad_core::{ABI, Check, functions};

use super::{_exit, ABANDONED, Program, SIG_IGN, done, equal, errno, program, signal};
use crate::kernel::scratch::{Path, open, read, write};
use crate::runtime::streams::stream::{fdopen, fputs};

// These checks run only on Linux, whose kernel fixes these numbers and layouts for every C library.
const SIGHUP: c_int = 1;
const TCSANOW: c_int = 0;
const TCSAFLUSH: c_int = 2;
const TCIFLUSH: c_int = 0;
const TCOOFF: c_int = 0;
const TCOON: c_int = 1;
const ECHO: u32 = 8;

/// A `termios`, and the index of its `c_lflag`.
type Settings = [u32; 32];
const LOCAL_MODES: usize = 3;

functions! {
    import "libkernel" {
        fn tcgetattr(terminal: c_int, settings: &mut Settings) -> c_int;
        fn tcsetattr(terminal: c_int, when: c_int, settings: &Settings) -> c_int;
        fn tcdrain(terminal: c_int) -> c_int;
        fn tcflow(terminal: c_int, action: c_int) -> c_int;
        fn tcflush(terminal: c_int, queue: c_int) -> c_int;
        fn tcsendbreak(terminal: c_int, duration: c_int) -> c_int;
        fn tcgetpgrp(terminal: c_int) -> c_int;
        fn tcsetpgrp(terminal: c_int, group: c_int) -> c_int;
        fn tcgetsid(terminal: c_int) -> c_int;
    }
    lookup "libc" {
        fn setsid() -> c_int;
        fn posix_openpt(flags: c_int) -> c_int;
        fn unlockpt(master: c_int) -> c_int;
        fn ptsname(master: c_int) -> Path;
    }
}

/// The child's standard output, which is no terminal.
const PIPE: c_int = 1;

struct Session {
    id: c_int,
    master: c_int,
    /// It never blocks.
    terminal: c_int,
}

fn session() -> Session {
    // SAFETY: this process is a child, and the name is that of the terminal that it has just made.
    unsafe {
        signal(SIGHUP, SIG_IGN);
        let (id, master) = (setsid(), posix_openpt(ABI.O_RDWR));
        if master < 0 || unlockpt(master) != 0 {
            _exit(ABANDONED);
        }
        Session { id, master, terminal: open(ptsname(master), ABI.O_RDWR | ABI.O_NONBLOCK, 0) }
    }
}

fn refuses(what: &str, result: c_int, error: c_int) {
    equal(what, (result, errno()), (-1, error));
}

// SAFETY: the bodies run in a child, and each size describes its buffer.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(tcsetattr, "changes-what-tcgetattr-gives", Spec, Program::new(|| {
            let (Session { terminal, .. }, mut settings) = (session(), [0; _]);
            done!(tcgetattr(terminal, &mut settings));
            for when in TCSANOW..=TCSAFLUSH {
                settings[LOCAL_MODES] ^= ECHO;
                let wanted = core::mem::replace(&mut settings, [0; _]);
                done!(tcsetattr(terminal, when, &wanted));
                done!(tcgetattr(terminal, &mut settings));
                equal("the local modes", settings[LOCAL_MODES], wanted[LOCAL_MODES]);
            }
            [-1, 3].into_iter().for_each(|when| refuses("an unknown time", tcsetattr(terminal, when, &settings), ABI.EINVAL));
            refuses("tcgetattr on a pipe", tcgetattr(PIPE, &mut settings), ABI.ENOTTY);
        })),
        program!(tcgetpgrp, "gives-the-sessions-own-group", Spec, Program::new(|| {
            let Session { id, terminal, .. } = session();
            done!(tcsetpgrp(terminal, id));
            equal("tcgetpgrp and tcgetsid give the child's id", [tcgetpgrp(terminal) == id, tcgetsid(terminal) == id], [true; 2]);
            refuses("tcgetpgrp on a pipe", tcgetpgrp(PIPE), ABI.ENOTTY);
            refuses("tcgetsid on a pipe", tcgetsid(PIPE), ABI.ENOTTY);
            refuses("tcsetpgrp on a pipe", tcsetpgrp(PIPE, id), ABI.ENOTTY);
        })),
        program!(tcflow, "stops-and-starts-output", Spec, Program::new(|| {
            let Session { terminal, .. } = session();
            done!(tcflow(terminal, TCOOFF));
            refuses("write while output is stopped", write(terminal, &b'a', 1) as c_int, ABI.EAGAIN);
            done!(tcflow(terminal, TCOON));
            equal("write after it has started", write(terminal, &b'a', 1), 1);
            done!(tcdrain(terminal));
            done!(tcsendbreak(terminal, 0));
            refuses("tcdrain on a pipe", tcdrain(PIPE), ABI.ENOTTY);
            refuses("tcsendbreak on a pipe", tcsendbreak(PIPE, 0), ABI.ENOTTY);
        })),
        program!(tcflush, "drops-unread-input", Spec, Program::new(|| {
            let Session { master, terminal, .. } = session();
            write(master, b"a\n".as_ptr(), 2);
            // The echo shows that the terminal has the line.
            read(master, &mut 0, 1);
            done!(tcflush(terminal, TCIFLUSH));
            refuses("read afterwards", read(terminal, &mut 0, 1) as c_int, ABI.EAGAIN);
        })),
        program!(fdopen, "buffers-a-terminal-by-lines", Spec, Program::new(|| {
            let (Session { master, terminal, .. }, mut first) = (session(), 0);
            fputs(c"a\n".as_ptr(), fdopen(terminal, c"w".as_ptr()));
            write(terminal, &b'b', 1);
            read(master, &mut first, 1);
            equal("the first byte on the terminal", char::from(first), 'a');
        })),
    ]
};
