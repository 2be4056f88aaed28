//! Dirty input, live pipes, closed pipes and colour.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::{READERS, Ran, faultpad, fixture, fixtures, run};

fn raw_command(arguments: &str) -> Command {
    let mut command = Command::new(faultpad_tests::program("faultpad-cli"));
    command.current_dir(fixtures()).args(arguments.split(' ')).env("NO_COLOR", "1");
    command
}

#[test]
fn an_emulator_log_redirected_by_powershell_reads_like_the_report() {
    let clean = fixture("supervised.log");
    let prefixed: String = clean
        .lines()
        .map(|line| format!("\x1b[37m[Tty] <Info> [stdout] {line}\x1b[0m\r\n"))
        .collect();
    let utf16: Vec<u8> =
        format!("\u{feff}{prefixed}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for arguments in READERS {
        assert_eq!(run(arguments, utf16.clone()), run(arguments, &*clean), "{arguments}");
    }
}

#[test]
fn pretty_shows_each_result_while_the_pipe_is_open() {
    let mut child =
        raw_command("pretty").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap()))
    });
    let log = fixture("baseline.log");
    let (start, rest) = log.split_at(log.find("OBS|try|030-thread/join").unwrap());
    for (piece, awaited) in [(start, "030-thread/create"), (rest, "11 checks: 9 pass")] {
        input.write_all(piece.as_bytes()).unwrap();
        while !lines.recv_timeout(Duration::from_secs(120)).unwrap().contains(awaited) {}
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_is_silent_and_changes_no_verdict() {
    for arguments in READERS {
        let (source, mut feed) = std::io::pipe().unwrap();
        feed.write_all(fixture("died.log").as_bytes()).unwrap();
        drop(feed);
        let (_, closed) = std::io::pipe().unwrap();
        let ran = Ran::from(raw_command(arguments).stdin(source).stdout(closed).output().unwrap());
        assert_eq!(
            (ran.status, &*ran.err),
            (run(arguments, fixture("died.log")).status, ""),
            "{arguments}"
        );
    }
}

#[test]
fn completions_into_a_closed_pipe_are_silent() {
    let (_, closed) = std::io::pipe().unwrap();
    let ran = Ran::from(raw_command("completions bash").stdout(closed).output().unwrap());
    assert_eq!((ran.status, &*ran.err), (0, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran =
        Ran::from(raw_command("export --format junit baseline.log").stdout(full).output().unwrap());
    assert!(
        ran.status == 2 && ran.err.contains("cannot write to standard output: No space left"),
        "{ran:?}"
    );
}

#[test]
fn no_color_wins_over_forced_colour() {
    let shown = |variables: &[&str]| {
        let output =
            faultpad("pretty died.log").envs(variables.iter().map(|name| (name, "1"))).output();
        Ran::from(output.unwrap()).out
    };
    assert!(shown(&["CLICOLOR_FORCE"]).contains("\x1b[32mpass"));
    assert_eq!(shown(&["CLICOLOR_FORCE", "NO_COLOR"]), fixture("../expected/pretty-died.txt"));
}

#[test]
#[cfg(target_os = "linux")]
fn pretty_with_no_file_does_not_wait_on_a_terminal() {
    let terminal = std::fs::File::open("/dev/ptmx").unwrap();
    let mut child = raw_command("pretty").stdin(terminal).stderr(Stdio::piped()).spawn().unwrap();
    let errors = child.stderr.take().unwrap();
    let (sender, said) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::read_to_string(errors).unwrap()));
    let said = said.recv_timeout(Duration::from_secs(120)).inspect_err(|_| child.kill().unwrap());
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(said.unwrap().contains("name a report, or pipe a log in"));
}
