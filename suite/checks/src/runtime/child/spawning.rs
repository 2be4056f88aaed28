//! Starting programs. The only ones that are started are the machine's `sh` and `cat`.

use core::ffi::{CStr, c_int, c_short};
use core::ptr::{from_ref, null};

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Opaque, Outcome, Probe, functions, must};

use super::{Program, SIG_DFL, SIG_IGN, done, equal, errno, program, signal};
use crate::kernel::scratch::{Path, close, open};
use crate::kernel::support::child::{kill, waitpid};
use crate::runtime::environment::variables::setenv;
use crate::runtime::functions::Text;
use crate::runtime::streams::stream::{fcntl, pipe};

/// Room for any library's attributes or file actions.
#[derive(Default)]
#[repr(C)]
pub struct Object([Opaque; 2]);

type List = *const Text;

functions! {
    import "libSceLibcInternal" {
        fn posix_spawn(id: &mut c_int, path: Text, actions: *const Object, attributes: *const Object, arguments: List, environment: List) -> c_int;
        fn posix_spawnp(id: &mut c_int, name: Text, actions: *const Object, attributes: *const Object, arguments: List, environment: List) -> c_int;
        fn posix_spawn_file_actions_init(actions: &Object) -> c_int;
        fn posix_spawn_file_actions_destroy(actions: &Object) -> c_int;
        fn posix_spawn_file_actions_addopen(actions: &Object, descriptor: c_int, path: Text, flags: c_int, mode: u32) -> c_int;
        fn posix_spawn_file_actions_adddup2(actions: &Object, from: c_int, to: c_int) -> c_int;
        fn posix_spawn_file_actions_addclose(actions: &Object, descriptor: c_int) -> c_int;
        fn posix_spawnattr_init(attributes: &Object) -> c_int;
        fn posix_spawnattr_destroy(attributes: &Object) -> c_int;
        fn posix_spawnattr_setflags(attributes: &Object, flags: c_short) -> c_int;
        fn posix_spawnattr_getflags(attributes: &Object, flags: &mut c_short) -> c_int;
        fn posix_spawnattr_setpgroup(attributes: &Object, group: c_int) -> c_int;
        fn posix_spawnattr_getpgroup(attributes: &Object, group: &mut c_int) -> c_int;
        fn posix_spawnattr_setschedpolicy(attributes: &Object, policy: c_int) -> c_int;
        fn posix_spawnattr_getschedpolicy(attributes: &Object, policy: &mut c_int) -> c_int;
        fn posix_spawnattr_setschedparam(attributes: &Object, parameters: &[c_int; 16]) -> c_int;
        fn posix_spawnattr_getschedparam(attributes: &Object, parameters: &mut [c_int; 16]) -> c_int;
        fn posix_spawnattr_setsigmask(attributes: &Object, set: &Opaque) -> c_int;
        fn posix_spawnattr_getsigmask(attributes: &Object, set: &Opaque) -> c_int;
        fn posix_spawnattr_setsigdefault(attributes: &Object, set: &Opaque) -> c_int;
        fn posix_spawnattr_getsigdefault(attributes: &Object, set: &Opaque) -> c_int;
    }
    import "libkernel" {
        fn execv(path: Text, arguments: List) -> c_int;
        fn execve(path: Text, arguments: List, environment: List) -> c_int;
        fn execvp(name: Text, arguments: List) -> c_int;
        fn system(command: Text) -> c_int;
        fn sigaddset(set: &Opaque, signal: c_int) -> c_int;
        fn sigismember(set: &Opaque, signal: c_int) -> c_int;
        fn sigprocmask(how: c_int, set: Option<&Opaque>, old: Option<&Opaque>) -> c_int;
    }
}

/// The number of `SIGINT` on every system.
const SIGINT: c_int = 2;
const SH: &CStr = c"/bin/sh";
const ENVIRONMENT: [Text; 2] = [c"GIVEN=yes".as_ptr(), null()];

fn shell(script: &CStr) -> [Text; 5] {
    [c"sh".as_ptr(), c"-c".as_ptr(), script.as_ptr(), c"name".as_ptr(), null()]
}

fn set_of(member: c_int) -> Opaque {
    let set = Opaque::new();
    // SAFETY: a set of zeros is empty.
    unsafe { sigaddset(&set, member) };
    set
}

/// Starts a program, calls `meanwhile` with its id, and gives its status or the error.
fn spawn(
    path: &CStr,
    arguments: &[Text],
    [actions, attributes]: [Option<&Object>; 2],
    meanwhile: impl FnOnce(c_int),
) -> Result<c_int, c_int> {
    let start = if path.to_bytes().contains(&b'/') { &posix_spawn } else { &posix_spawnp };
    let [actions, attributes] = [actions, attributes].map(|it| it.map_or(null(), from_ref));
    let (mut id, mut status, environment) = (0, -1, ENVIRONMENT);
    // SAFETY: both lists end with null, and the objects have been initialised.
    unsafe {
        match start(
            &mut id,
            path.as_ptr(),
            actions,
            attributes,
            arguments.as_ptr(),
            environment.as_ptr(),
        ) {
            0 => equal("the id is positive", id > 0, true),
            error => return Err(error),
        }
        meanwhile(id);
        equal("waitpid gives the id", waitpid(id, &mut status, 0) == id, true);
    }
    Ok(status)
}

/// POSIX lets a failure in the new process show as its exit status of 127.
fn is_refused(what: &str, result: Result<c_int, c_int>, error: c_int) {
    equal(what, if result == Ok(127 << 8) { Err(error) } else { result }, Err(error));
}

/// Runs a script after the file actions that `add` gives.
fn with_actions(script: &CStr, add: impl FnOnce(&Object)) -> Result<c_int, c_int> {
    let actions = &Object::default();
    // SAFETY: the object is large enough, and stays in place.
    unsafe {
        done!(posix_spawn_file_actions_init(actions));
        add(actions);
        let result = spawn(SH, &shell(script), [Some(actions), None], drop);
        done!(posix_spawn_file_actions_destroy(actions));
        result
    }
}

/// Whether `SIGUSR1` ends a `cat` that is started with these flags, and that signal in both sets.
fn is_ended_by_a_signal(flags: c_int) -> bool {
    let (actions, attributes, mut ends) = (&Object::default(), &Object::default(), [0; 2]);
    // SAFETY: the objects stay in place, and the signal goes to a child that has not been reaped.
    unsafe {
        done!(pipe(&mut ends));
        done!(posix_spawn_file_actions_init(actions));
        done!(posix_spawn_file_actions_adddup2(actions, ends[0], 0));
        done!(posix_spawn_file_actions_addclose(actions, ends[1]));
        done!(posix_spawnattr_init(attributes));
        done!(posix_spawnattr_setsigmask(attributes, &set_of(ABI.SIGUSR1)));
        done!(posix_spawnattr_setsigdefault(attributes, &set_of(ABI.SIGUSR1)));
        done!(posix_spawnattr_setflags(attributes, flags as c_short));
        let objects = [Some(actions), Some(attributes)];
        let status = spawn(c"/bin/cat", &[c"cat".as_ptr(), null()], objects, |id| {
            kill(id, ABI.SIGUSR1);
            close(ends[1]);
        });
        equal(
            "cat ends by itself or by the signal",
            [Ok(0), Ok(ABI.SIGUSR1)].contains(&status),
            true,
        );
        status != Ok(0)
    }
}

fn attributes(probe: &Probe) -> Outcome<&'static Object> {
    let attributes = probe.lasting(Object::default());
    attributes.0.iter().for_each(|half| (0..32).for_each(|at| half.set(word(at), usize::MAX)));
    // SAFETY: the object is large enough and lasts, and is destroyed once.
    unsafe {
        must!(probe, posix_spawnattr_init(attributes));
        probe.defer(|| posix_spawnattr_destroy(attributes));
    }
    Ok(attributes)
}

fn word(index: usize) -> faultpad_core::abi::Field {
    faultpad_core::abi::Field { offset: 8 * index, size: 8 }
}

const fn starting(body: fn(), output: &'static str) -> Program {
    Program::new(body).printing(output).in_a_folder()
}

const GREETS: &CStr = c"echo $0 $GIVEN; exit 3";

// SAFETY: the programs run in a child, in its scratch folder. Each list ends with null.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("posix_spawnattr_init-sets-no-flags", &posix_spawnattr_init, Spec, |probe| {
            let (attributes, mut flags, mut group) = (attributes(probe)?, -1, -1);
            must!(probe, posix_spawnattr_getflags(attributes, &mut flags));
            must!(probe, posix_spawnattr_getpgroup(attributes, &mut group));
            probe.equal("the flags and the group", (flags, group), (0, 0))
        }),
        Check::new("posix_spawnattr_setflags-keeps-known-flags", &posix_spawnattr_setflags, Spec, |probe| {
            let (attributes, mut seen) = (attributes(probe)?, 0);
            let [first, rest @ ..] = [ABI.POSIX_SPAWN_RESETIDS, ABI.POSIX_SPAWN_SETPGROUP, ABI.POSIX_SPAWN_SETSIGDEF, ABI.POSIX_SPAWN_SETSIGMASK];
            for flags in rest.map(|flag| (first | flag) as c_short) {
                must!(probe, posix_spawnattr_setflags(attributes, flags));
                probe.status("an unknown flag", posix_spawnattr_setflags(attributes, 0x4000), ABI.EINVAL)?;
                must!(probe, posix_spawnattr_getflags(attributes, &mut seen));
                probe.equal("the flags", seen, flags)?;
            }
            Ok(())
        }),
        Check::new("posix_spawnattr_setsigmask-keeps-each-value-apart", &posix_spawnattr_setsigmask, Spec, |probe| {
            let (attributes, mask, defaults, mut group) = (attributes(probe)?, probe.opaque(), probe.opaque(), 0);
            must!(probe, posix_spawnattr_setpgroup(attributes, 0x12345));
            must!(probe, posix_spawnattr_setsigmask(attributes, &set_of(ABI.SIGUSR1)));
            must!(probe, posix_spawnattr_setsigdefault(attributes, &set_of(ABI.SIGUSR2)));
            must!(probe, posix_spawnattr_getpgroup(attributes, &mut group));
            must!(probe, posix_spawnattr_getsigmask(attributes, mask));
            must!(probe, posix_spawnattr_getsigdefault(attributes, defaults));
            probe.equal("the group", group, 0x12345)?;
            let members = [mask, defaults].map(|set| [ABI.SIGUSR1, ABI.SIGUSR2].map(|it| sigismember(set, it)));
            probe.equal("SIGUSR1 and SIGUSR2 in the mask and in the defaults", members, [[1, 0], [0, 1]])
        }),
        Check::new("posix_spawnattr_setschedpolicy-keeps-the-schedule", &posix_spawnattr_setschedpolicy, Spec, |probe| {
            let (attributes, mut policy, mut parameters) = (attributes(probe)?, 0, [0; 16]);
            match posix_spawnattr_setschedpolicy(attributes, ABI.SCHED_RR) {
                error if error == ABI.ENOSYS => return probe.skip("the library lacks POSIX's option of process scheduling"),
                status => probe.status("the result", status, 0)?,
            }
            must!(probe, posix_spawnattr_setschedparam(attributes, &[7; 16]));
            must!(probe, posix_spawnattr_getschedpolicy(attributes, &mut policy));
            must!(probe, posix_spawnattr_getschedparam(attributes, &mut parameters));
            probe.equal("the policy and the priority", (policy, parameters[0]), (ABI.SCHED_RR, 7))
        }),
        program!(posix_spawn, "passes-arguments-and-environment", Spec, starting(|| {
            equal("the status", spawn(SH, &shell(GREETS), [None; 2], drop), Ok(3 << 8));
            is_refused("a missing program", spawn(c"./missing", &shell(GREETS), [None; 2], drop), ABI.ENOENT);
            is_refused("a file that is no program", spawn(c"./file", &shell(GREETS), [None; 2], drop), ABI.EACCES);
            equal("waitpid with no child left", waitpid(-1, &mut 0, ABI.WNOHANG), -1);
        }, "name yes\n")),
        program!(posix_spawnp, "searches-the-path", Spec, starting(|| {
            done!(setenv(c"PATH".as_ptr(), c"missing:file::/bin".as_ptr(), 1));
            equal("the status", spawn(c"sh", &shell(GREETS), [None; 2], drop), Ok(3 << 8));
            done!(setenv(c"PATH".as_ptr(), c".".as_ptr(), 1));
            is_refused("a name that is no program", spawn(c"file", &shell(GREETS), [None; 2], drop), ABI.EACCES);
        }, "name yes\n")),
        program!(posix_spawn_file_actions_addopen, "acts-in-order", Spec, starting(|| {
            let result = with_actions(c"read line; echo $line >&8; read line <new; echo $line >&9", |actions| {
                let mut name = *b"file\0";
                done!(posix_spawn_file_actions_addopen(actions, 0, name.as_ptr().cast(), ABI.O_RDONLY, 0));
                core::ptr::write_volatile(&mut name[0], b'?');
                done!(posix_spawn_file_actions_adddup2(actions, 1, 9));
                done!(posix_spawn_file_actions_addopen(actions, 1, c"new".as_ptr(), ABI.O_WRONLY | ABI.O_CREAT, 0o600));
                done!(posix_spawn_file_actions_adddup2(actions, 1, 8));
                equal("a negative descriptor", posix_spawn_file_actions_addopen(actions, -1, c"file".as_ptr(), 0, 0), ABI.EBADF);
            });
            equal("the status", result, Ok(0));
            let result = with_actions(c"", |actions| {
                // One of these is the descriptor through which a library hears of the failure.
                (3..32).for_each(|to| done!(posix_spawn_file_actions_adddup2(actions, 1, to)));
                done!(posix_spawn_file_actions_addopen(actions, 0, c"missing".as_ptr(), ABI.O_RDONLY, 0));
            });
            is_refused("a missing file", result, ABI.ENOENT);
        }, "text\n")),
        program!(posix_spawn_file_actions_adddup2, "keeps-a-descriptor-open", Spec, starting(|| {
            equal("dup2", super::dup2(open(Path::of(c"file"), ABI.O_RDONLY, 0), 7), 7);
            done!(fcntl(7, ABI.F_SETFD, ABI.FD_CLOEXEC));
            let result = with_actions(c"read line <&7; echo $line", |actions| {
                done!(posix_spawn_file_actions_adddup2(actions, 7, 7));
                let seen = [(-1, 0), (0, -1)].map(|(from, to)| posix_spawn_file_actions_adddup2(actions, from, to));
                equal("negative descriptors", seen, [ABI.EBADF; 2]);
            });
            equal("the status", result, Ok(0));
            close(7);
            is_refused("a closed descriptor", with_actions(c"", |it| done!(posix_spawn_file_actions_adddup2(it, 7, 8))), ABI.EBADF);
        }, "text\n")),
        program!(posix_spawn_file_actions_addclose, "closes-only-in-the-program", Spec, starting(|| {
            let result = with_actions(c"echo open; echo closed >&2", |actions| {
                done!(posix_spawn_file_actions_addclose(actions, 0));
                done!(posix_spawn_file_actions_addclose(actions, 2));
                equal("a negative descriptor", posix_spawn_file_actions_addclose(actions, -1), ABI.EBADF);
            });
            equal("it starts, and cannot write to the closed one", result.map(|status| status != 0), Ok(true));
        }, "open\n")),
        program!(posix_spawn, "sets-the-process-group", Spec, starting(|| {
            let attributes = &Object::default();
            done!(posix_spawnattr_init(attributes));
            for flags in [ABI.POSIX_SPAWN_RESETIDS, ABI.POSIX_SPAWN_SETPGROUP] {
                done!(posix_spawnattr_setflags(attributes, flags as c_short));
                // Signal 0 only asks whether there is a group with the shell's own id.
                let script = shell(c"if kill -s 0 -- -$$ 2>new; then echo leads; else echo follows; fi");
                equal("the status", spawn(SH, &script, [None, Some(attributes)], drop), Ok(0));
            }
        }, "follows\nleads\n")),
        program!(posix_spawn, "sets-the-signals", Spec, Program::new(|| {
            extern "C" fn handler() {}
            let (defaults, masks, set) = (ABI.POSIX_SPAWN_SETSIGDEF, ABI.POSIX_SPAWN_SETSIGMASK, set_of(ABI.SIGUSR1));
            signal(ABI.SIGUSR1, SIG_IGN);
            sigprocmask(ABI.SIG_UNBLOCK, Some(&set), None);
            equal("an ignored signal ends it, without and with SETSIGDEF", [0, defaults].map(is_ended_by_a_signal), [false, true]);
            signal(ABI.SIGUSR1, handler as *const () as usize);
            equal("a handled signal ends it, without and with SETSIGMASK", [0, masks].map(is_ended_by_a_signal), [true, false]);
            signal(ABI.SIGUSR1, SIG_DFL);
            sigprocmask(ABI.SIG_BLOCK, Some(&set), None);
            equal("a signal that its parent blocks ends it", is_ended_by_a_signal(0), false);
            sigprocmask(ABI.SIG_BLOCK, None, Some(&set));
            equal("SIGUSR1 and SIGUSR2 in the parent's mask", [ABI.SIGUSR1, ABI.SIGUSR2].map(|it| sigismember(&set, it)), [1, 0]);
        })),
        program!(execve, "replaces-the-process", Spec, starting(|| {
            let (arguments, environment) = (shell(GREETS), ENVIRONMENT);
            equal("a missing program", (execve(c"missing".as_ptr(), arguments.as_ptr(), environment.as_ptr()), errno()), (-1, ABI.ENOENT));
            execve(SH.as_ptr(), arguments.as_ptr(), environment.as_ptr());
        }, "name yes\n").exiting_with(3)),
        program!(execv, "keeps-the-environment", Spec, starting(|| {
            done!(setenv(c"GIVEN".as_ptr(), c"kept".as_ptr(), 1));
            execv(SH.as_ptr(), shell(GREETS).as_ptr());
        }, "name kept\n").exiting_with(3)),
        program!(execvp, "searches-the-path", Spec, starting(|| {
            done!(setenv(c"GIVEN".as_ptr(), c"kept".as_ptr(), 1));
            let run = |path: &CStr, name: &CStr| {
                done!(setenv(c"PATH".as_ptr(), path.as_ptr(), 1));
                (execvp(name.as_ptr(), shell(GREETS).as_ptr()), errno())
            };
            for (path, name, error) in [
                (c".", c"", ABI.ENOENT), (c"missing", c"file", ABI.ENOENT), (c"missing", c"./file", ABI.EACCES),
                (c":missing", c"file", ABI.EACCES), (c"missing:", c"file", ABI.EACCES), (c"file:.:missing", c"file", ABI.EACCES),
            ] {
                equal(format_args!("{name:?} in {path:?}"), run(path, name), (-1, error));
            }
            run(c"missing:file:/bin:.", c"sh");
        }, "name kept\n").exiting_with(3)),
        program!(system, "gives-the-shells-status", Spec, starting(|| {
            extern "C" fn handler() {}
            let (handler, mask) = (handler as *const () as usize, Opaque::new());
            done!(setenv(c"GIVEN".as_ptr(), c"kept".as_ptr(), 1));
            equal("there is a shell", system(null()) != 0, true);
            signal(SIGINT, SIG_DFL);
            sigprocmask(ABI.SIG_SETMASK, Some(&mask), None);
            equal("a command that interrupts the caller", system(c"kill -s INT $PPID; echo $GIVEN; exit 3".as_ptr()), 3 << 8);
            signal(SIGINT, handler);
            equal("a command that interrupts itself", system(c"kill -s INT $$".as_ptr()), SIGINT);
            equal("the handler of SIGINT is back", signal(SIGINT, SIG_DFL) == handler, true);
            sigprocmask(ABI.SIG_BLOCK, None, Some(&mask));
            equal("the signal mask afterwards", mask.get(word(0)), 0);
        }, "kept\n")),
    ]
};
