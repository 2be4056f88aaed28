//! A child process never lands on a pad of its parent's, and can arm its own.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use faultpad::Signal;

use crate::expect::{catch, fault_of, overflows_are_caught, provokable, provoke, still_guarded};
use crate::{arch, os, stacks};

cases![
    a_child_arms_pads_of_its_own,
    a_child_dies_by_its_signal,
    a_child_that_returns_from_the_body_has_no_outer_pad_either,
    the_child_of_a_raw_fork_dies_by_its_signal,
];

/// How the child ends, if it is made inside a guarded call.
fn in_a_guarded_fork(child: impl FnOnce()) -> ExitStatus {
    catch(|| os::in_fork(child)).unwrap_or_else(|_| std::process::exit(42))
}

fn catches_everything() {
    provokable().for_each(|signal| assert_eq!(fault_of(|| provoke(signal)).signal(), signal));
    overflows_are_caught();
}

fn a_child_arms_pads_of_its_own() {
    assert!(os::in_fork(catches_everything).success());
    still_guarded();
    assert!(os::in_fork(catches_everything).success());
    assert!(in_a_guarded_fork(catches_everything).success());
}

fn a_child_dies_by_its_signal() {
    for signal in provokable() {
        let (child, number) = (move || (still_guarded(), provoke(signal)).1, os::number(signal));
        assert_eq!(in_a_guarded_fork(child).signal(), Some(number));
        let on_a_stack = stacks::catch_on(stacks::new_stack(), || in_a_guarded_fork(child));
        assert_eq!(on_a_stack.unwrap().signal(), Some(number));
    }
    let parent = fault_of(|| (os::in_fork(|| ()), arch::read(4)));
    assert_eq!(parent.address(), Some(4));
}

/// Forks with `fork`, has the child call `child` and exit, and gives how it ended.
fn death_after(fork: impl FnOnce() -> libc::pid_t, child: impl FnOnce()) -> ExitStatus {
    let mut status = 0;
    // SAFETY: the case has one thread, and the child never returns from here.
    let body = || unsafe {
        let process = fork();
        if process == 0 {
            child();
            libc::_exit(0);
        }
        assert_eq!(libc::waitpid(process, &mut status, 0), process);
    };
    catch(body).unwrap_or_else(|_| std::process::exit(42));
    ExitStatus::from_raw(status)
}

fn a_child_that_returns_from_the_body_has_no_outer_pad_either() {
    // SAFETY: the case has one thread.
    let fork = || unsafe { libc::fork() };
    let crash = || provoke(Signal::Ill);
    assert_eq!(death_after(|| catch(fork).unwrap(), crash).signal(), Some(libc::SIGILL));
    assert_eq!(death_after(|| faultpad::unguarded(fork), crash).signal(), Some(libc::SIGILL));
}

/// No `pthread_atfork` function runs in it.
fn the_child_of_a_raw_fork_dies_by_its_signal() {
    if !crate::runner().is_empty() {
        crate::unsupported("qemu-user may not clear a page in a child");
    }
    // SAFETY: the case has one thread, and with these arguments `clone` is a plain fork.
    let fork = || unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as i32 };
    for signal in [Signal::Segv, Signal::Ill] {
        assert_eq!(death_after(fork, || provoke(signal)).signal(), Some(os::number(signal)));
    }
    let install_and_fault = || (faultpad::install(), still_guarded(), provoke(Signal::Ill)).2;
    assert_eq!(death_after(fork, install_and_fault).signal(), Some(libc::SIGILL));
}
