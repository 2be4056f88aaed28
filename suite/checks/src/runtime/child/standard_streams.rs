//! The functions that use `stdin`, `stdout` and `stderr` without being given a stream.

use core::ffi::{CStr, c_int};
use core::ptr::null;

use faultpad_core::{ABI, Bytes, Check, Subject, functions};

use super::{Program, done, equal, errno, program, say, set_errno};
use crate::runtime::buffers::{buffer, string};
use crate::runtime::environment::variables::variable;
use crate::runtime::functions::{Text, strerror};
use crate::runtime::streams::stream::{EOF, File, feof, fflush, fileno, fputs, fwide, setvbuf};
use crate::runtime::text::callee::{Callee, Characters, callee, callees, input, out};
use crate::runtime::text::variadic::Argument::Integer;
use crate::runtime::text::variadic::Passing::{self, Directly, InList};

functions! {
    import "libSceLibcInternal" {
        pub fn printf(format: Text, ...) -> c_int;
        pub fn puts(text: Text) -> c_int;
        pub fn putchar(byte: c_int) -> c_int;
        fn putchar_unlocked(byte: c_int) -> c_int;
        pub fn getchar() -> c_int;
        fn getchar_unlocked() -> c_int;
        fn gets(to: *mut u8) -> *const u8;
        fn putwchar(character: u32) -> u32;
        fn getwchar() -> u32;
        fn perror(prefix: Text);
        fn psignal(number: c_int, prefix: Text);
    }
    lookup "libc" {
        fn strsignal(number: c_int) -> Text;
        fn stdin();
        fn stdout();
        fn stderr();
        fn __progname();
    }
}

callees!(vprintf, wprintf, vwprintf, scanf, vscanf, wscanf, vwscanf);
callees!(warn, vwarn, warnx, vwarnx, err, verr, errx, verrx);

/// What a C variable that was declared as a function holds.
fn value_of<T: Copy>(declared: &Subject) -> T {
    // SAFETY: every C library that has one of these variables gives it this type.
    unsafe { *variable(declared) }
}

/// An ASCII string in the function's characters, which on a host are bytes or have 32 bits.
fn format_for(callee: Callee, text: &CStr) -> [u32; 16] {
    let (mut units, per_word) =
        ([0; 16], if callee.characters == Characters::Wide { 1 } else { 4 });
    for (index, &byte) in text.to_bytes().iter().enumerate() {
        units[index / per_word] |= u32::from(byte) << (index % per_word * 8);
    }
    units
}

const fn prints(body: fn()) -> Program {
    Program::new(body).printing("-7 and ff\n")
}

fn print(callee: Callee, passing: Passing) {
    let format = format_for(callee, c"%d %s %x\n");
    let arguments = [-7_isize as usize, input(c"and"), 0xFF].map(Integer);
    // SAFETY: the arguments suit the format.
    equal(
        "the result",
        unsafe { callee.call_variadic(passing, &[input(&format)], &arguments) },
        10,
    );
}

const fn scans(body: fn()) -> Program {
    Program::new(body).reading("12 ff\n34")
}

fn scan(callee: Callee, passing: Passing) {
    let (format, mut first, mut second) = (format_for(callee, c"%d%x"), 0_i32, 0_i32);
    for wanted in [(2, 12, 0xFF), (1, 34, 0xFF), (EOF, 34, 0xFF)] {
        let places = [out(&mut first), out(&mut second)].map(Integer);
        // SAFETY: the places suit the format.
        let result = unsafe { callee.call_variadic(passing, &[input(&format)], &places) };
        equal("the result and the two numbers", (result, first, second), wanted);
    }
}

/// Makes `stdout` keep its output, whatever the harness has asked of it.
pub fn buffer_stdout() {
    static mut BUFFER: [u8; 1024] = [0; _];
    // SAFETY: this process is a child, and only its `stdout` uses the buffer.
    unsafe {
        done!(setvbuf(value_of(stdout.subject()), (&raw mut BUFFER).cast(), ABI._IOFBF, 1024))
    };
}

const fn warns(body: fn()) -> Program {
    Program::new(body).with_errors(None)
}

/// Calls one of `err.h`'s functions, after printing what it must write.
fn complain(callee: Callee, passing: Passing, status: Option<usize>, names_errno: bool) {
    let format = input(c"number %d");
    // SAFETY: the arguments suit the formats.
    unsafe {
        printf(c"%s: number 7".as_ptr(), value_of::<Text>(__progname.subject()));
        printf(if names_errno { c": %s\n" } else { c"\n" }.as_ptr(), strerror(ABI.EPIPE));
        set_errno(ABI.EPIPE);
        match status {
            Some(status) => callee.call_variadic(passing, &[status, format], &[Integer(7)]),
            None => callee.call_variadic(passing, &[format], &[Integer(7)]),
        };
    }
}

fn gets_bytes(get: unsafe extern "C" fn() -> c_int) {
    // SAFETY: it takes no arguments.
    equal("four calls", [(); 4].map(|()| unsafe { get() }), [0x61, 0xC3, 0xA9, EOF]);
}

fn puts_bytes(put: unsafe extern "C" fn(c_int) -> c_int) {
    // SAFETY: it takes any number.
    equal("the results", [0x161, 0xC3, -0x57].map(|byte| unsafe { put(byte) }), [0x61, 0xC3, 0xA9]);
}

// SAFETY: the bodies run in a child, and their arguments suit their formats.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(printf, "writes-to-stdout", Spec, prints(|| print(callee!(Narrow printf), Directly))),
        program!(vprintf, "writes-to-stdout", Spec, prints(|| print(callee!(Narrow vprintf), InList))),
        program!(wprintf, "writes-to-stdout", Spec, prints(|| print(callee!(Wide wprintf), Directly))),
        program!(vwprintf, "writes-to-stdout", Spec, prints(|| print(callee!(Wide vwprintf), InList))),
        program!(scanf, "reads-from-stdin", Spec, scans(|| scan(callee!(Narrow scanf), Directly))),
        program!(vscanf, "reads-from-stdin", Spec, scans(|| scan(callee!(Narrow vscanf), InList))),
        program!(wscanf, "reads-from-stdin", Spec, scans(|| scan(callee!(Wide wscanf), Directly))),
        program!(vwscanf, "reads-from-stdin", Spec, scans(|| scan(callee!(Wide vwscanf), InList))),
        program!(getchar, "reads-from-stdin", Spec, Program::new(|| gets_bytes(*getchar)).reading("aé")),
        program!(getchar_unlocked, "reads-from-stdin", Spec, Program::new(|| gets_bytes(*getchar_unlocked)).reading("aé")),
        program!(putchar, "writes-to-stdout", Spec, Program::new(|| puts_bytes(*putchar)).printing("aé")),
        program!(putchar_unlocked, "writes-to-stdout", Spec, Program::new(|| puts_bytes(*putchar_unlocked)).printing("aé")),
        program!(getwchar, "reads-from-stdin", Spec, Program::new(|| {
            equal("two calls", [getwchar(), getwchar()], [0x61, u32::MAX]);
        }).reading("a")),
        program!(putwchar, "writes-to-stdout", Spec, Program::new(|| equal("the result", putwchar(0x61), 0x61)).printing("a")),
        program!(puts, "adds-a-newline", Spec, Program::new(|| {
            equal("both results are 0 or more", [c"one", c""].map(|text| puts(text.as_ptr()) >= 0), [true; 2]);
        }).printing("one\n\n")),
        program!(puts, "reports-a-failure", Spec, Program::new(|| {
            setvbuf(value_of(stdout.subject()), core::ptr::null_mut(), ABI._IONBF, 0);
            crate::kernel::scratch::close(1);
            equal("puts of a word and of nothing", [c"one", c""].map(|text| puts(text.as_ptr())), [EOF; 2]);
        })),
        program!(gets, "drops-the-newline", Spec, Program::new(|| {
            for wanted in [Some(&b"one"[..]), Some(b""), Some(b"last"), None] {
                let mut line = buffer::<16>(b"");
                equal("the line", string(gets(line.as_mut_ptr())), wanted.map(Bytes));
            }
            equal("feof", feof(value_of(stdin.subject())) != 0, true);
        }).reading("one\n\nlast")),
        program!(fileno, "numbers-the-standard-streams", Spec, Program::new(|| {
            equal("the descriptors", [&stdin, &stdout, &stderr].map(|it| fileno(value_of(it.subject()))), [0, 1, 2]);
        })),
        program!(fputs, "waits-on-stdout-but-not-on-stderr", Spec, Program::new(|| {
            buffer_stdout();
            fputs(c"second".as_ptr(), value_of(stdout.subject()));
            say("first\n");
            equal("fflush", fflush(value_of::<File>(stdout.subject())), 0);
            fputs(c"at once\n".as_ptr(), value_of(stderr.subject()));
            super::_exit(0);
        }).printing("first\nsecond").with_errors(Some("at once\n"))),
        program!(perror, "writes-the-prefix-and-the-message", Spec, warns(|| {
            let message = strerror(ABI.EPIPE);
            printf(c"cause: %s\n%s\n%s\n".as_ptr(), message, message, message);
            for prefix in [c"cause".as_ptr(), c"".as_ptr(), null()] {
                set_errno(ABI.EPIPE);
                perror(prefix);
            }
            // glibc leaves it alone only if the descriptor can also be read.
            if !crate::platforms::is_glibc() {
                equal("the orientation of stderr", fwide(value_of(stderr.subject()), 0), 0);
            }
        })),
        program!(psignal, "writes-the-prefix-and-the-message", Spec, warns(|| {
            let message = strsignal(ABI.SIGKILL);
            printf(c"cause: %s\n%s\n".as_ptr(), message, message);
            set_errno(ABI.EDOM);
            [c"cause".as_ptr(), null()].into_iter().for_each(|prefix| psignal(ABI.SIGKILL, prefix));
            equal("errno", errno(), ABI.EDOM);
        })),
        program!(warn, "names-the-program", Derived, warns(|| complain(callee!(Narrow warn), Directly, None, true))),
        program!(vwarn, "names-the-program", Derived, warns(|| complain(callee!(Narrow vwarn), InList, None, true))),
        program!(warnx, "names-the-program", Derived, warns(|| complain(callee!(Narrow warnx), Directly, None, false))),
        program!(vwarnx, "names-the-program", Derived, warns(|| complain(callee!(Narrow vwarnx), InList, None, false))),
        program!(err, "warns-and-exits", Derived, warns(|| complain(callee!(Narrow err), Directly, Some(3), true)).exiting_with(3)),
        program!(verr, "warns-and-exits", Derived, warns(|| complain(callee!(Narrow verr), InList, Some(3), true)).exiting_with(3)),
        program!(errx, "warns-and-exits", Derived, warns(|| complain(callee!(Narrow errx), Directly, Some(3), false)).exiting_with(3)),
        program!(verrx, "warns-and-exits", Derived, warns(|| complain(callee!(Narrow verrx), InList, Some(3), false)).exiting_with(3)),
    ]
};
