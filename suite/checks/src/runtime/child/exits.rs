//! The ways for a process to end, and what runs before it does.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use faultpad_core::{ABI, Check, Function, Opaque, functions};

use super::standard_streams::{buffer_stdout, getchar, printf};
use super::{_exit, Program, SIG_IGN, equal, program, say, signal};
use crate::kernel::scratch::{Path, lseek, open};
use crate::kernel::support::child::waitpid;
use crate::runtime::streams::stream::{dup2, fopen, fputs};

type Handler = extern "C" fn();

// glibc has the first two only in an archive. Its shared library has the others, which take more
// arguments that may be null.
functions! {
    import "libSceLibcInternal" {
        fn atexit(handler: Handler, unused: usize, unused: usize) -> c_int;
        fn at_quick_exit(handler: Handler, unused: usize, unused: usize) -> c_int;
        fn exit(status: c_int);
        fn quick_exit(status: c_int);
        fn _Exit(status: c_int);
        fn abort();
        fn alarm(seconds: c_uint) -> c_uint;
    }
    import "libkernel" {
        fn wait(status: &mut c_int) -> c_int;
        fn wait3(status: &mut c_int, options: c_int, usage: &mut [i64; 64]) -> c_int;
        fn setrlimit(resource: c_int, limits: &[u64; 2]) -> c_int;
        fn sigfillset(set: &Opaque) -> c_int;
        fn sigprocmask(how: c_int, set: &Opaque, old: usize) -> c_int;
    }
    lookup "libc" {
        fn __cxa_atexit(handler: Handler, argument: usize, module: usize) -> c_int;
        fn __cxa_at_quick_exit(handler: Handler, module: usize, unused: usize) -> c_int;
        pub fn fork() -> c_int;
    }
}

/// The number of `SIGABRT` on every system.
const SIGABRT: c_int = 6;

type Registrar = Function<unsafe extern "C" fn(Handler, usize, usize) -> c_int>;

fn register(names: [&Registrar; 2], handler: Handler) {
    let function = names[usize::from(!names[0].is_callable())];
    // SAFETY: the handler takes no arguments, and lasts as long as the process.
    equal(function.name(), unsafe { function(handler, 0, 0) }, 0);
}

fn on_exit(handler: Handler) {
    register([&atexit, &__cxa_atexit], handler);
}

fn on_quick_exit(handler: Handler) {
    register([&at_quick_exit, &__cxa_at_quick_exit], handler);
}

pub extern "C" fn says<const LETTER: char>() {
    say(LETTER.encode_utf8(&mut [0; 4]));
}

/// Registers both kinds of handler and leaves output waiting, to show which of them an exit sees to.
fn prepare() {
    on_exit(says::<'e'>);
    on_quick_exit(says::<'q'>);
    buffer_stdout();
    // SAFETY: the format has no conversion.
    unsafe { printf(c"waiting".as_ptr()) };
}

/// Registers handlers in turn, each of which knows when it must run.
fn register_many(count: usize, register: fn(Handler)) {
    static LEFT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn counts<const TURN: usize>() {
        let left = LEFT.fetch_sub(1, SeqCst).wrapping_sub(1);
        equal(format_args!("which of three handlers runs with {left} left"), TURN, left % 3);
        say(if left == 0 { "all" } else { "" });
    }
    LEFT.store(count, SeqCst);
    (0..count).for_each(|index| register([counts::<0>, counts::<1>, counts::<2>][index % 3]));
}

const fn aborts(body: fn()) -> Program {
    Program { status: SIGABRT, ..Program::new(body) }
}

fn abort_with_no_core(handler: usize) {
    // SAFETY: this process is a child, and the handler is a function or `SIG_IGN`.
    unsafe { (setrlimit(ABI.RLIMIT_CORE, &[0, 0]), signal(SIGABRT, handler), abort()) };
}

// SAFETY: the bodies run in a child, which they may end.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(exit, "runs-handlers-and-then-flushes", Spec, Program::new(|| {
            prepare();
            exit(0x107);
        }).printing("ewaiting").exiting_with(7)),
        program!(exit, "settles-every-stream", Spec, Program::new(|| {
            let file = open(Path::of(c"file"), ABI.O_RDONLY, 0);
            let child = fork();
            if child == 0 {
                dup2(file, 0);
                getchar();
                for text in [c"a", c"bc"] {
                    fputs(text.as_ptr(), fopen(Path::of(c"new"), c"a".as_ptr()));
                }
                exit(0);
            }
            waitpid(child, &mut 0, 0);
            equal("the bytes that two streams wrote", lseek(open(Path::of(c"new"), ABI.O_RDONLY, 0), 0, ABI.SEEK_END), 3);
            equal("the offset of stdin after one byte was read", lseek(file, 0, ABI.SEEK_CUR), 1);
        }).in_a_folder()),
        program!(atexit, "runs-handlers-in-reverse", Spec, Program::new(|| {
            // Libraries keep them in blocks of 32.
            register_many(70, on_exit);
            exit(0);
        }).printing("all")).or(const { &[__cxa_atexit.subject()] }),
        program!(atexit, "takes-a-handler-during-exit", Spec, Program::new(|| {
            extern "C" fn adds_another() {
                on_exit(says::<'b'>);
                say("a");
            }
            on_exit(says::<'c'>);
            on_exit(adds_another);
            exit(0);
        }).printing("abc")).or(const { &[__cxa_atexit.subject()] }),
        program!(quick_exit, "runs-only-its-own-handlers", Spec, Program::new(|| {
            prepare();
            quick_exit(5);
        }).printing("q").exiting_with(5)),
        program!(at_quick_exit, "runs-handlers-in-reverse", Spec, Program::new(|| {
            // ISO C promises 32, and the harness may have one.
            register_many(31, on_quick_exit);
            quick_exit(1);
        }).printing("all").exiting_with(1)).or(const { &[__cxa_at_quick_exit.subject()] }),
        Check::with_data("immediate-exit-runs-nothing", &_Exit, faultpad_core::Provenance::Spec, const { &Program::new(|| {
            prepare();
            _Exit(9);
        }).exiting_with(9) }, Program::run),
        program!(abort, "ends-the-process-after-a-handler", Spec, aborts(|| {
            on_exit(says::<'e'>);
            abort_with_no_core(says::<'h'> as *const () as usize);
        }).printing("h")),
        program!(abort, "overrides-ignoring-and-blocking", Spec, aborts(|| {
            let all = Opaque::new();
            sigfillset(&all);
            sigprocmask(ABI.SIG_BLOCK, &all, 0);
            abort_with_no_core(SIG_IGN);
        })),
        program!(wait, "gives-each-child-once", Spec, Program::new(|| {
            let (child, mut status) = (fork(), 0);
            if child == 0 {
                _exit(4);
            }
            equal("it gives the child, and its status", (wait(&mut status) == child, status), (true, 4 << 8));
            equal("wait with no child left", wait(&mut status), -1);
        })),
        program!(wait3, "gives-the-childs-usage", Derived, Program::new(|| {
            let (child, mut status, mut usage) = (fork(), 0, [-1; 64]);
            if child == 0 {
                _exit(4);
            }
            let found = wait3(&mut status, 0, &mut usage);
            equal("it gives the child, and its status", (found == child, status), (true, 4 << 8));
            // A `struct rusage` starts with two `struct timeval`.
            equal("the times are set", usage[..4].iter().all(|&part| part >= 0), true);
        })),
        program!(alarm, "gives-the-time-that-was-left", Spec, Program::new(|| {
            equal("the first call", alarm(50_000), 0);
            equal("the second call gives about 50000", (40_000..=50_000).contains(&alarm(0)), true);
            equal("a call after the alarm was cancelled", alarm(0), 0);
        })),
    ]
};
