//! Checks for `calc.c`. `src/main.rs` runs them as a program, and `tests/calc.rs` as tests.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_long};
use std::sync::LazyLock;

use faultpad_harness::Provenance::Documented;
use faultpad_harness::{Check, Outcome, Probe, Rows, Section, Suite, functions};

functions! {
    linked "calc" {
        fn calc_evaluate(text: *const c_char, value: *mut c_long) -> c_int;
    }
}

/// Every check, in order.
pub static SUITE: Suite = Suite::new("calc", &[&GOOD_INPUT, &BAD_INPUT]);

// SAFETY: the body owns nothing that a fault could abandon, and passes valid pointers.
static GOOD_INPUT: Section = Section::new("100-good", "Good input", "It computes", unsafe {
    &[Check::family("computes", &calc_evaluate, Documented, &SUMS)]
});

static SUMS: Rows<(&CStr, c_long)> = Rows::new(
    &[
        ("precedence", (c"2+3*4", 14)),
        ("brackets", (c"(2+3)*4", 20)),
        ("constant", (c"mega/kilo", 1000)),
    ],
    |probe, &(text, wanted)| computes(probe, text, wanted),
);

// SAFETY: the bodies own nothing that a fault could abandon, and pass C strings.
static BAD_INPUT: Section = Section::new("200-bad", "Bad input", "It gives an error", unsafe {
    &[
        Check::new("stray-operator", &calc_evaluate, Documented, |probe| refuses(probe, c"2+*3")),
        Check::new("unknown-name", &calc_evaluate, Documented, |probe| refuses(probe, c"giga")),
        Check::new("known-name", &calc_evaluate, Documented, |probe| {
            computes(probe, c"kilo", 1000)
        }),
        Check::new("zero-divisor", &calc_evaluate, Documented, |probe| refuses(probe, c"1/0")),
        Check::new("deep-brackets", &calc_evaluate, Documented, |probe| {
            static TEXT: LazyLock<Vec<u8>> =
                LazyLock::new(|| [&[b'('; 1 << 20][..], b"\0"].concat());
            refuses(probe, CStr::from_bytes_with_nul_unchecked(&TEXT))
        }),
        Check::new("open-bracket", &calc_evaluate, Documented, |probe| refuses(probe, c"(1")),
        Check::new("empty", &calc_evaluate, Documented, |probe| refuses(probe, c"")),
    ]
});

fn evaluate(text: &CStr) -> (c_int, c_long) {
    let mut value = 0;
    // SAFETY: both pointers are valid.
    (unsafe { calc_evaluate(text.as_ptr(), &mut value) }, value)
}

fn computes(probe: &Probe, text: &CStr, wanted: c_long) -> Outcome {
    let (error, value) = evaluate(text);
    probe.equal("the error", error, 0)?;
    probe.equal("the value", value, wanted)
}

fn refuses(probe: &Probe, text: &CStr) -> Outcome {
    probe.differs("the error", evaluate(text).0, 0)
}
