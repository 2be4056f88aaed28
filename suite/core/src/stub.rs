//! Tells a stub from a function that is implemented, by what it does with a series of arguments.
//!
//! An emulator binds the imports that it lacks to code that ignores its arguments and returns 0 or
//! `ENOSYS`. A real function, however wrong, faults on an invalid pointer, refuses an invalid number,
//! takes its time, or gives results that depend on what it is given.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::ffi::c_int;
use core::time::Duration;

use faultpad_report::Status;
use faultpad_report::resume::Response;

use crate::check::Body;
use crate::{ABI, Outcome, Probe, Subject, sce_error};

/// Each is invalid as a pointer. They cover ASCII, so that `isupper` shows itself even if it is wrong
/// about some letters. The first is no open descriptor or common constant, so that a real function
/// refuses it before it is given one that it would act on. The last makes any real sleep outlast
/// [`DEADLINE`].
fn invalid_numbers() -> impl Iterator<Item = usize> {
    (65..128).chain(0..65).chain([u32::MAX as usize])
}

const FLOATS: [f64; 4] = [0.3, -0.7, 65.25, 2.5];

/// How long an examination with invalid arguments may take.
pub(crate) const DEADLINE: Duration = Duration::from_millis(500);

/// The body that [`response`] judges, to be run in the place of a check's own.
///
/// Unless the function [returns a float](returns_float), it passes invalid arguments, which can end
/// an emulator. It then belongs in a launch whose results are not reported.
pub(crate) fn examination(subject: &'static Subject) -> Body {
    Body::with_data(subject, expect_stub)
}

/// What a function's [`examination`] has shown, from the status that it ended with.
pub(crate) fn response(subject: &Subject, status: Status) -> Response {
    let Signature { parameters, result } = Signature::of(subject);
    // `sched_yield` and `srand` are real, and yet no argument makes them do anything visible.
    let could_react = match (parameters, result) {
        ("", result) => result.starts_with('*') || returns_float(subject),
        (parameters, result) => parameters.contains('*') || !result.is_empty(),
    };
    match status {
        Status::Pass if could_react => Response::Stub,
        Status::Pass | Status::Partial => Response::Unclear,
        _ => Response::Reacts,
    }
}

/// Such a function only computes, so it can be examined with valid arguments in any process. It is
/// also the one kind whose stub gives another result in each run: whatever was in the register.
pub(crate) fn returns_float(subject: &Subject) -> bool {
    matches!(Signature::of(subject).result, "f64" | "f32")
}

/// The two parts of a type's name such as `unsafe extern "C" fn(*const i8) -> f64`.
struct Signature {
    parameters: &'static str,
    result: &'static str,
}

impl Signature {
    fn of(subject: &Subject) -> Self {
        let name = (subject.type_name)().split_once('(').map_or("", |(_, rest)| rest);
        let mut depth = 1;
        let end = name.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let (parameters, rest) = name.split_at(end.unwrap_or(0));
        Self { parameters, result: rest.strip_prefix(") -> ").unwrap_or_default() }
    }
}

/// Passes if the function behaves as a stub does, and is partial if it may have.
fn expect_stub(probe: &Probe, subject: &'static Subject) -> Outcome {
    match subject.address().filter(|_| subject.is_the_platforms()) {
        Some(address) if returns_float(subject) => {
            expect_no_computation(probe, address, Signature::of(subject))
        }
        Some(address) if ignores_invalid_arguments(probe, address) => Ok(()),
        _ => probe.fail(""),
    }
}

fn ignores_invalid_arguments(probe: &Probe, address: usize) -> bool {
    let placeholders = [(0, 0), (ABI.ENOSYS, 0), (sce_error(ABI.ENOSYS), 0), (-1, ABI.ENOSYS)];
    let mut first_answer = None;
    // Most calls have arguments that differ, since `memcmp` returns at once for equal pointers.
    let mut calls = invalid_numbers().map(|number| (number, 1)).chain([(65, 0)]);
    calls.all(|(number, step)| {
        probe.set_errno(0);
        let result = call(address, core::array::from_fn(|at| number + at * step), [0.0; 3]).integer;
        let answer = (result as c_int, probe.errno());
        // A pointer is null only if all of it is.
        let is_placeholder = placeholders.contains(&answer) && (answer.0 != 0 || result == 0);
        is_placeholder && *first_answer.get_or_insert(answer) == answer
    })
}

/// Expects an integer result of 0, and a float result that is constant or is the first argument.
fn expect_no_computation(probe: &Probe, address: usize, signature: Signature) -> Outcome {
    let takes_pointers = signature.parameters.contains('*');
    let call_with = |round: usize| {
        // A float argument of either size finds its value in these bits.
        let floats = [0, 1, 2].map(|at| FLOATS[(round + at) % FLOATS.len()]).map(|number| {
            f64::from_bits(number.to_bits() >> 32 << 32 | u64::from((number as f32).to_bits()))
        });
        let integers = core::array::from_fn(|at| {
            if takes_pointers { digit(probe, round as u8 + 1) } else { (round + 2) * (3 * at + 1) }
        });
        (floats[0], call(address, integers, floats))
    };
    // An emulator may log only the first of several like calls, which then leaves other garbage.
    let [_, calls @ ..] = [0, 0, 1, 2, 3].map(call_with);
    let value = |number: f64| match signature.result {
        "f32" => f64::from(f32::from_bits(number.to_bits() as u32)),
        _ => number,
    };
    let are_same = |a: f64, b: f64| value(a).to_bits() == value(b).to_bits();
    let first = calls[0].1.float;
    // `nan` rightly gives one result whatever its argument is.
    let is_constant =
        !value(first).is_nan() && calls.iter().all(|(_, it)| are_same(it.float, first));
    if calls.iter().any(|(_, result)| result.integer != 0) {
        probe.fail("")
    } else if is_constant || calls.iter().all(|(argument, it)| are_same(it.float, *argument)) {
        Ok(())
    } else {
        probe.partial("")
    }
}

/// The address of one digit, which is both a narrow and a wide string, with room for any result.
fn digit(probe: &Probe, value: u8) -> usize {
    let buffer = probe.lasting(Cell::new([u128::from(b'0' + value), 0]));
    buffer.as_ptr().expose_provenance()
}

/// On x86-64 this is returned in `rax` and `xmm0`, which are the results of any function.
#[repr(C)]
struct Registers {
    integer: usize,
    float: f64,
}

fn call(address: usize, [a, b, c, d, e, f, g, h]: [usize; 8], [x, y, z]: [f64; 3]) -> Registers {
    // A variadic call puts the number of floats in `rax`, so a function that leaves it gives no 0.
    type AnyFunction = unsafe extern "C" fn(usize, ...) -> Registers;
    // SAFETY: the address is a platform function's, and the System V convention lets a caller pass
    // more arguments than it takes. Like a sweep, this runs under the guard because it may fault.
    unsafe { core::mem::transmute::<usize, AnyFunction>(address)(a, b, c, d, e, f, g, h, x, y, z) }
}
