//! A running program in a session of its own, so that all that it starts can be found.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_for_text(file: &Path, text: &str) {
    wait_until(text, || fs::read_to_string(file).is_ok_and(|it| it.contains(text)));
}

pub struct Session(pub Child);

impl Session {
    /// If its standard input is a terminal, that becomes the session's.
    pub fn start(command: &mut Command) -> Self {
        // SAFETY: these calls may be made after a fork, and take no pointer.
        let detach = || unsafe {
            // The test itself may be running in the background, or under `nohup`.
            for signal in [libc::SIGINT, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::setsid();
            libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0);
            Ok(())
        };
        // SAFETY: `detach` makes only system calls, which are allowed between `fork` and `exec`.
        Self(unsafe { command.pre_exec(detach) }.spawn().unwrap())
    }

    /// Signals the first process alone.
    pub fn signal(&self, signal: libc::c_int) {
        kill(self.0.id(), signal);
    }

    pub fn signal_all(&self, signal: libc::c_int) {
        self.members().into_iter().for_each(|process| kill(process, signal));
    }

    /// Waits until no process of the session is left, and gives the first one's status.
    #[track_caller]
    pub fn end(mut self) -> ExitStatus {
        wait_until("every process had ended", || self.members().is_empty());
        self.0.wait().unwrap()
    }

    /// The processes that are alive.
    pub fn members(&self) -> Vec<u32> {
        let member = |entry: io::Result<fs::DirEntry>| {
            let stat = fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
            let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
            let is_member = fields[0] != "Z" && fields[3] == self.0.id().to_string();
            stat.split(' ').next().filter(|_| is_member)?.parse().ok()
        };
        fs::read_dir("/proc").unwrap().filter_map(member).collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if thread::panicking() {
            self.signal_all(libc::SIGKILL);
        }
    }
}

fn kill(process: u32, signal: libc::c_int) {
    // SAFETY: this has no precondition.
    unsafe { libc::kill(process.cast_signed(), signal) };
}

/// A session on a pseudo-terminal.
pub struct Terminal {
    session: Session,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the pointers are valid or null, and nothing else owns the new descriptors.
        let [keyboard, theirs] = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null()), 0);
            // The copies close on `exec`, so that other tests' children do not hold them.
            [ours, theirs].map(|end| File::from_raw_fd(end).try_clone().unwrap())
        };
        let copy = || theirs.try_clone().unwrap();
        command.stdin(copy()).stdout(copy()).stderr(copy());
        let session = Session::start(command.env("TERM", "xterm").env_remove("NO_COLOR"));
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut source, shown) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        let reader = thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = source.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..length]);
            }
        });
        Self { session, keyboard, screen, reader }
    }

    pub fn press_ctrl_c_at(&mut self, text: &str) {
        wait_until(text, || String::from_utf8_lossy(&self.screen.lock().unwrap()).contains(text));
        self.keyboard.write_all(b"\x03").unwrap();
    }

    /// The exit status, and all that was shown.
    pub fn end(self) -> (ExitStatus, String) {
        let status = self.session.end();
        wait_until("the terminal had closed", || self.reader.is_finished());
        let screen = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
        eprintln!("{status}\n{screen}");
        (status, screen)
    }
}
