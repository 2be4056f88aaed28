//! The guard against real faults. Each case runs in a process of its own, on its main thread.
//!
//! `FAULTPAD_TEST_RUNNER` holds the words that go before this program to start it, such as
//! `qemu-aarch64 -L /usr/aarch64-linux-gnu`. `FAULTPAD_TEST_CASE` runs one case in this process.

#![allow(unsafe_code)]

/// Lists a module's cases: each a function, with its [`End`] unless that is a normal exit.
macro_rules! cases {
    ($($body:ident $(=> $end:expr)?),* $(,)?) => {
        pub const CASES: &[$crate::Case] = &[$($crate::Case {
            path: concat!(module_path!(), "::", stringify!($body)),
            body: $body,
            end: [$($end,)? $crate::End::Exit][0],
        }),*];
    };
}

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;
mod caller;
mod doubles;
mod expect;
mod forks;
mod install;
mod kinds;
mod later_handlers;
mod not_ours;
mod observing;
mod os;
mod sanitized;
mod stacks;
mod threads;

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

const CASE_VARIABLE: &str = "FAULTPAD_TEST_CASE";
const TIME_LIMIT: Duration = Duration::from_secs(60);
const UNSUPPORTED: i32 = 77;
/// Says that a case got as far as it should, so that an earlier death or exit does not pass.
const ARRIVED: &str = "[arrived]";

struct Case {
    path: &'static str,
    body: fn(),
    end: End,
}

/// How a case's process must end.
#[derive(Clone, Copy, Debug)]
enum End {
    Exit,
    /// By this signal, after [`last_step`].
    Signal(i32),
}

impl Case {
    fn name(&self) -> &'static str {
        self.path.trim_start_matches("faults::")
    }

    fn judge(&self) -> Result<Completion, Failed> {
        let (status, output) = run(child(&runner(), self.name()));
        let ended_well = match self.end {
            End::Exit => status.success(),
            End::Signal(signal) => status.signal() == Some(signal),
        };
        if status.code() == Some(UNSUPPORTED) {
            Ok(Completion::ignored_with(output.trim()))
        } else if ended_well && output.contains(ARRIVED) {
            Ok(Completion::Completed)
        } else {
            Err(format!("wanted {:?}, got {status}\n{output}", self.end).into())
        }
    }
}

/// Marks that what comes next is meant to end the process.
fn last_step() {
    eprintln!("{ARRIVED}");
}

/// Ends a case that this machine cannot run.
fn unsupported(reason: &str) -> ! {
    eprintln!("{reason}");
    std::process::exit(UNSUPPORTED)
}

fn runner() -> Vec<String> {
    let words = env::var("FAULTPAD_TEST_RUNNER").unwrap_or_default();
    words.split_whitespace().map(String::from).collect()
}

/// This program, behind the words in `prefix`, running one case.
fn child(prefix: &[String], case: &str) -> Command {
    let mut words = prefix.iter().map(Into::into).chain([env::current_exe().unwrap()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).env(CASE_VARIABLE, case);
    command
}

/// Runs a command for at most [`TIME_LIMIT`], and gives all that it printed.
fn run(mut command: Command) -> (ExitStatus, String) {
    let (mut reader, writer) = io::pipe().unwrap();
    command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
    let mut process = command.spawn().expect("the child starts");
    drop(command);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    let output = receiver.recv_timeout(TIME_LIMIT).unwrap_or_else(|_| {
        process.kill().unwrap();
        "killed at the time limit".into()
    });
    (process.wait().unwrap(), output)
}

fn main() -> ExitCode {
    let modules = [
        arch::CASES,
        caller::CASES,
        doubles::CASES,
        forks::CASES,
        install::CASES,
        later_handlers::CASES,
        observing::CASES,
        kinds::CASES,
        not_ours::CASES,
        sanitized::CASES,
        stacks::CASES,
        threads::CASES,
    ];
    let mut cases = modules.into_iter().flatten();
    if let Ok(name) = env::var(CASE_VARIABLE) {
        os::limit_cores_and_stack();
        (cases.find(|case| case.name() == name).expect("the case exists").body)();
        last_step();
        return ExitCode::SUCCESS;
    }
    let trials = cases.map(|case| Trial::ignorable_test(case.name(), || case.judge()));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
