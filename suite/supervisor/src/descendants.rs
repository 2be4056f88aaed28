//! Ending all that a launch has started, even a process that has left its group and its session.
//!
//! Each launch has a parent of its own, which adopts every orphan below it. Nothing here allocates
//! or takes a lock, so that parent can be a fork of a program with many threads.

use rustix::process::{Pid, Signal, kill_process_group};

/// Makes this process the parent of any descendant whose own parent ends. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Kills the process group `group`. Then kills and reaps every child of the calling thread other
/// than `spared`, and the orphans that this leaves, until none is left.
pub fn end_all(group: Pid, spared: Option<Pid>) {
    // A program that forks faster than it can be killed must not hold up the run.
    const MAX_GENERATIONS: usize = 1000;
    let _ = kill_process_group(group, Signal::KILL);
    for _ in 0..MAX_GENERATIONS {
        if end_children(spared).unwrap_or(0) == 0 {
            return;
        }
    }
}

/// Says how many it ended.
fn end_children(spared: Option<Pid>) -> rustix::io::Result<usize> {
    use rustix::fs::{Mode, OFlags, open};
    use rustix::process::{WaitOptions, kill_process, waitpid};

    let mut text = [0; 4096];
    let list = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty())?;
    let length = rustix::io::read(list, &mut text)?;
    // Each id ends in a space. One that the buffer has cut waits for the next round.
    let words = text[..length].split_inclusive(|&byte| byte == b' ');
    let ids = words.filter_map(|word| str::from_utf8(word.strip_suffix(b" ")?).ok()?.parse().ok());
    let children = ids.filter_map(Pid::from_raw).filter(|&child| Some(child) != spared);
    // A child that runs as another user cannot be killed, and so must not be waited for.
    let killed = children.filter(|&child| kill_process(child, Signal::KILL).is_ok());
    Ok(killed.filter(|&child| waitpid(Some(child), WaitOptions::empty()).is_ok()).count())
}
