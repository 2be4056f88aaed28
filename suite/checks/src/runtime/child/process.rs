//! Other calls that change a process for good, or that a console may keep from a title.

use core::ffi::c_int;

use faultpad_core::{ABI, Bytes, Check, Opaque, functions};

use super::exits::{fork, says};
use super::{_exit, ABANDONED, Program, done, equal, program, say, signal};
use crate::kernel::support::child::waitpid;
use crate::runtime::buffers::{buffer, string};
use crate::runtime::functions::Text;

type Handler = Option<extern "C" fn()>;

/// The same on Linux and FreeBSD.
const RTLD_NOW: c_int = 2;

functions! {
    import "libkernel" {
        fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler, unused: usize) -> c_int;
        fn sigaction(number: c_int, new: Option<&Opaque>, old: &Opaque) -> c_int;
        fn dlopen(path: Option<&u8>, flags: c_int) -> usize;
        fn dlsym(module: usize, name: Text) -> usize;
        fn dlclose(module: usize) -> c_int;
        fn dlerror() -> Text;
    }
    import "libSceLibcInternal" {
        fn siginterrupt(number: c_int, interrupts: c_int) -> c_int;
        fn gethostname(to: *mut u8, size: usize) -> c_int;
    }
    lookup "libc" {
        /// glibc has `pthread_atfork` only in an archive, where it calls this.
        fn __register_atfork(before: Handler, in_parent: Handler, in_child: Handler, module: usize) -> c_int;
        fn uname(names: &mut [[u8; 65]; 6]) -> c_int;
    }
}

// SAFETY: the bodies run in a child, and each size describes its buffer.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(pthread_atfork, "runs-handlers-in-order", Spec, Program::new(|| {
            let register = if pthread_atfork.is_callable() { &pthread_atfork } else { &__register_atfork };
            done!(register(Some(says::<'b'>), None, Some(says::<'c'>), 0));
            done!(register(None, None, None, 0));
            done!(register(Some(says::<'a'>), None, Some(says::<'d'>), 0));
            // The parent's handlers would write at the same time as the child's, so they come later.
            if fork() == 0 {
                _exit(0);
            }
            waitpid(-1, &mut 0, 0);
            say("|");
            extern "C" fn leaves() {
                // SAFETY: this process is a child.
                unsafe { _exit(0) };
            }
            extern "C" fn waits() {
                // SAFETY: it writes only the status.
                unsafe { waitpid(-1, &mut 0, 0) };
            }
            done!(register(None, Some(waits), Some(leaves), 0));
            done!(register(None, Some(says::<'e'>), None, 0));
            done!(register(None, Some(says::<'f'>), None, 0));
            fork();
        }).printing("abcd|abcdef")).or(const { &[__register_atfork.subject()] }),
        program!(siginterrupt, "changes-only-the-restart-flag", Spec, Program::new(|| {
            let (handler, action) = (says::<'h'> as *const () as usize, Opaque::new());
            signal(ABI.SIGUSR1, handler);
            for interrupts in [1, 0, 2] {
                done!(siginterrupt(ABI.SIGUSR1, interrupts));
                done!(sigaction(ABI.SIGUSR1, None, &action));
                let restarts = action.get(ABI.sa_flags) as c_int & ABI.SA_RESTART != 0;
                let seen = (restarts, action.get(ABI.sa_sigaction) == handler);
                equal("SA_RESTART is set, and the handler is kept", seen, (interrupts == 0, true));
            }
        })),
        program!(gethostname, "agrees-with-uname", Spec, Program::new(|| {
            let (mut names, mut name) = ([[0; 65]; 6], buffer::<300>(b""));
            done!(uname(&mut names));
            name[299] = 0;
            gethostname(name.as_mut_ptr(), 1);
            equal("the byte after a buffer of 1", name[1], name[2]);
            done!(gethostname(name.as_mut_ptr(), 299));
            let is_same = string(name.as_ptr()).map(|Bytes(it)| it) == names[1].split(|&byte| byte == 0).next();
            equal("the name is the node's", is_same, true);
        })),
        program!(dlopen, "gives-the-program-or-says-why-not", Spec, Program::new(|| {
            if ABI.RTLD_DEFAULT.is_none() {
                _exit(ABANDONED);
            }
            equal("dlopen of a missing file", dlopen(c"./missing".to_bytes().first(), RTLD_NOW), 0);
            equal("two calls of dlerror give null", [dlerror().is_null(), dlerror().is_null()], [false, true]);
            let program = dlopen(None, RTLD_NOW);
            equal("the program has qsort", program != 0 && dlsym(program, c"qsort".as_ptr()) != 0, true);
            done!(dlclose(program));
        }).in_a_folder()),
    ]
};
