//! Command-line options. The parser's state is global, and it writes to `stderr`.

use core::ffi::{CStr, c_int};
use core::fmt::Write;
use core::ptr::{null, null_mut};

use faultpad_core::{ABI, Check, functions};

use super::{Program, equal, program};
use crate::kernel::descriptor::dup;
use crate::kernel::scratch::{Path, lseek, open};
use crate::runtime::buffers::string;
use crate::runtime::environment::variables::{setenv, unsetenv, variable};
use crate::runtime::functions::Text;
use crate::runtime::streams::stream::dup2;

/// `struct option`.
#[repr(C)]
struct LongOption {
    name: Text,
    /// 0 for no argument, 1 for one that is required, and 2 for one that is optional.
    argument: c_int,
    flag: *mut c_int,
    value: c_int,
}

type Arguments = *mut Text;

functions! {
    import "libSceLibcInternal" {
        fn getopt(count: c_int, arguments: Arguments, short: Text) -> c_int;
        fn getopt_long(count: c_int, arguments: Arguments, short: Text, long: *const LongOption, index: &mut c_int) -> c_int;
        fn getopt_long_only(count: c_int, arguments: Arguments, short: Text, long: *const LongOption, index: &mut c_int) -> c_int;
    }
    lookup "libc" {
        fn optarg();
        fn opterr();
        fn optind();
        fn optopt();
    }
}

/// The short options, a command line, and what is found in it: each option, with `=` and its
/// argument or `#` and its index among the long ones, then `;` and the operands.
type Case = (&'static CStr, &'static str, &'static str);

const SHORT: &[Case] = &[
    (c"ab:c", "", ";"),
    (c"ab:c", "-a -c", "a c ;"),
    (c"ab:c", "-ca -a x", "c a a ; x"),
    (c"ab:c", "-b one -btwo -acbthree -cb four", "b=one b=two a c b=three c b=four ;"),
    (c"ab:c", "-b -a -b -- -c", "b=-a b=-- c ;"),
    (c"ab:c", "-a -- -c", "a ; -c"),
    (c"ab:c", "-a - -c", "a ; - -c"),
    (c"ab:c", "x -a", "; x -a"),
    (c"ab:c", "-axc -: -z", "a ?x c ?: ?z ;"),
    (c"ab:c", "-a -b", "a ?b ;"),
    (c":ab:c", "-x -ab", "?x a :b ;"),
];

const LONG: &[Case] = &[
    (c"ab:c::", "--all --build one --build=two --build= -a", "a#0 b#1=one b#1=two b#1= a ;"),
    (c"ab:c::", "--colour --colour=red --colour x -c -cblue", "c#2 c#2=red c#2 c c=blue ; x"),
    (c"ab:c::", "--bu one --colo --col --cold", "b#1=one c#2 ? d#3 ;"),
    (c"ab:c::", "--al --all --allow", "? a#0 flag#4 ;"),
    (c"ab:c::", "--all=x --none --colours -x --build", "?a ? ? ?x ?b ;"),
    (c":ab:", "--build", ":b ;"),
    (c"ab:", "x -a y z --build one - -b two w", "a b#1=one b=two ; x y z - w"),
    (c"ab:", "x -a -- --all y", "a ; x --all y"),
    (c"+ab:", "-a x --all", "a ; x --all"),
    (c"-ab:", "x -a y", "operand=x a operand=y ;"),
];

const LONG_ONLY: &[Case] = &[
    (c"ab:x", "-all -build one -bu=two --cold", "a#0 b#1=one b#1=two d#3 ;"),
    (c"ab:x", "-a -b one -xa -btwo", "a b=one x a b=two ;"),
];

/// Parses each command line to its end. Only the long forms may start again from index 0.
fn parses(
    cases: &[Case],
    start: c_int,
    next: &dyn Fn(c_int, Arguments, Text, &mut c_int) -> c_int,
) {
    // glibc keeps a pointer into the last line, so each stays in place.
    let mut lines = [[0; 64]; 12];
    assert!(cases.len() <= lines.len());
    for (&(short, line, wanted), words) in cases.iter().zip(&mut lines) {
        for (place, byte) in words.iter_mut().zip(line.bytes()) {
            *place = if byte == b' ' { 0 } else { byte };
        }
        let starts = words.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        let mut arguments: heapless::Vec<Text, 16> = [c"program".as_ptr()]
            .into_iter()
            .chain(starts.map(|word| word.as_ptr().cast()))
            .chain([null()])
            .collect();
        let (count, mut seen) = (arguments.len() - 1, heapless::String::<128>::new());
        // SAFETY: the variables have these types, and each argument is a C string.
        unsafe {
            let text = |at: Text| {
                string(at.cast()).map_or("null", |it| str::from_utf8(it.0).unwrap_or("?"))
            };
            let [position, prints, refused] =
                [&optind, &opterr, &optopt].map(|it| variable::<c_int>(it.subject()));
            let argument = variable::<Text>(optarg.subject());
            (*position, *prints) = (start, 0);
            for _ in 0..16 {
                let mut index = -1;
                (*argument, *refused) = (null(), 0);
                let found =
                    next(count as c_int, arguments.as_mut_ptr(), short.as_ptr(), &mut index);
                let _ = match u8::try_from(found).map(char::from) {
                    Err(_) => break,
                    Ok('\0') => write!(seen, "flag"),
                    Ok('\x01') => write!(seen, "operand"),
                    Ok(error @ ('?' | ':')) => {
                        let option = Some(char::from(*refused as u8)).filter(|&it| it != '\0');
                        let _ = [error]
                            .into_iter()
                            .chain(option)
                            .chain([' '])
                            .try_for_each(|it| seen.push(it));
                        continue;
                    }
                    Ok(letter) => write!(seen, "{letter}"),
                };
                let _ = if index >= 0 { write!(seen, "#{index}") } else { Ok(()) };
                let _ = if (*argument).is_null() {
                    Ok(())
                } else {
                    write!(seen, "={}", text(*argument))
                };
                let _ = seen.push(' ');
            }
            let _ = seen.push(';');
            for &operand in arguments[..count].iter().skip(*position as usize) {
                let _ = write!(seen, " {}", text(operand));
            }
        }
        equal(format_args!("{short:?} on {line:?}"), seen.as_str(), wanted);
    }
}

type LongParser =
    unsafe extern "C" fn(c_int, Arguments, Text, *const LongOption, &mut c_int) -> c_int;

fn parses_long(cases: &[Case], parser: LongParser) {
    let mut flag = 0;
    let option = |name: &CStr, argument, value: u8| LongOption {
        name: name.as_ptr(),
        argument,
        flag: null_mut(),
        value: value.into(),
    };
    let options = [
        option(c"all", 0, b'a'),
        option(c"build", 1, b'b'),
        option(c"colour", 2, b'c'),
        option(c"cold", 0, b'd'),
        LongOption { flag: &raw mut flag, ..option(c"allow", 0, 9) },
        LongOption { name: null(), ..option(c"", 0, 0) },
    ];
    // SAFETY: the name is a C string, and the list ends with a null name.
    unsafe {
        unsetenv(c"POSIXLY_CORRECT".as_ptr());
        parses(cases, 0, &|count, arguments, short, index| {
            parser(count, arguments, short, options.as_ptr(), index)
        });
    }
    equal(
        "the flag of --allow",
        flag,
        if cases.iter().any(|case| case.2.contains("flag")) { 9 } else { 0 },
    );
}

// SAFETY: the bodies run in a child.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(getopt, "parses-short-options", Spec, Program::new(|| {
            // Without this, glibc looks for options after an operand.
            setenv(c"POSIXLY_CORRECT".as_ptr(), c"1".as_ptr(), 1);
            parses(SHORT, 1, &|count, arguments, short, _| getopt(count, arguments, short));
        })),
        program!(getopt, "complains-unless-told-not-to", Spec, Program::new(|| {
            // The wording is the library's own, so only the growth of a file is watched.
            let errors = open(Path::of(c"new"), ABI.O_WRONLY | ABI.O_CREAT, 0o600);
            let saved = dup(2);
            dup2(errors, 2);
            let complaints = [(c"b:", 1), (c":b:", 1), (c"b:", 0)].map(|(short, prints)| {
                [c"-x", c"-b"].map(|word| {
                    let (mut arguments, before) = ([c"program".as_ptr(), word.as_ptr(), null()], lseek(errors, 0, ABI.SEEK_CUR));
                    (*variable(optind.subject()), *variable(opterr.subject())) = (1, prints);
                    getopt(2, arguments.as_mut_ptr(), short.as_ptr());
                    lseek(errors, 0, ABI.SEEK_CUR) > before
                })
            });
            dup2(saved, 2);
            let what = "it reports an unknown option and a missing argument: by default, after ':', with opterr at 0";
            equal(what, complaints, [[true; 2], [false; 2], [false; 2]]);
        }).in_a_folder()),
        program!(getopt_long, "parses-long-options", Implementations, Program::new(|| parses_long(LONG, *getopt_long))),
        program!(getopt_long_only, "takes-one-dash", Implementations, Program::new(|| parses_long(LONG_ONLY, *getopt_long_only))),
    ]
};
