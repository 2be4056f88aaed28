//! `fenv.h`, and the functions that make a NaN.
//!
//! No source gives the console's `FE_` constants, so each is learned by setting the processor's own
//! mode or flag and asking the library about it.

use core::ffi::{c_char, c_int};
use core::hint::black_box;

use faultpad_core::Provenance::Spec;
use faultpad_core::{Check, Opaque, Outcome, Probe, functions, must};

use super::call::Arguments;
use super::number::Format;
use crate::runtime::float_unit::{self, *};

functions! {
    import "libSceLibcInternal" {
        fn fegetround() -> c_int;
        fn fesetround(mode: c_int) -> c_int;
        fn fetestexcept(flags: c_int) -> c_int;
        fn feclearexcept(flags: c_int) -> c_int;
        fn feraiseexcept(flags: c_int) -> c_int;
        fn fegetexceptflag(saved: &Opaque, flags: c_int) -> c_int;
        fn fesetexceptflag(saved: &Opaque, flags: c_int) -> c_int;
        fn fegetenv(saved: &Opaque) -> c_int;
        fn fesetenv(saved: &Opaque) -> c_int;
        fn feholdexcept(saved: &Opaque) -> c_int;
        fn feupdateenv(saved: &Opaque) -> c_int;
        fn nanf(tag: *const c_char) -> f32;
        fn nan(tag: *const c_char) -> f64;
        fn nanl(tag: *const c_char);
    }
}

/// Covers `FE_ALL_EXCEPT` in every known library.
const ALL: c_int = 0x3F;
const TESTS_FLAGS: &[&str] = &["037-math/fetestexcept-tells-the-flags-apart"];

// SAFETY: the bodies own nothing, and an `Opaque` has room for any `fenv_t`.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("fegetround-tells-the-modes-apart", &fegetround, Spec, |probe| {
            are_distinct(probe, "modes", &Rounding::ALL.map(|mode| (reset(mode), fegetround()).1))
        }),
        Check::new("fesetround-sets-each-mode", &fesetround, Spec, |probe| {
            for (before, mode) in Rounding::ALL.into_iter().rev().zip(Rounding::ALL) {
                let number = (reset(mode), fegetround(), reset(before)).1;
                must!(probe, fesetround(number));
                probe.differs("the result for an unknown mode", fesetround(0x7FFF_0000), 0)?;
                probe.equal("the processor's mode", float_unit::rounding(), Some(mode))?;
            }
            Ok(())
        })
        .needs(&["037-math/fegetround-tells-the-modes-apart"]),
        Check::new("fetestexcept-tells-the-flags-apart", &fetestexcept, Spec, |probe| {
            reset(Rounding::ToNearest);
            probe.equal("the flags before any is raised", fetestexcept(ALL), 0)?;
            are_distinct(probe, "flags", &EXCEPTIONS.map(constant_of))?;
            raise(INVALID);
            probe.equal("the other flags", fetestexcept(ALL & !fetestexcept(ALL)), 0)
        }),
        Check::new("feclearexcept-clears-only-those-named", &feclearexcept, Spec, |probe| {
            EXCEPTIONS.into_iter().try_for_each(|flag| {
                let constant = constant_of(flag);
                EXCEPTIONS.into_iter().for_each(raise);
                let before = raised();
                must!(probe, feclearexcept(constant));
                probe.equal("the processor's flags", raised(), before & !flag)
            })
        })
        .needs(TESTS_FLAGS),
        Check::new("feraiseexcept-raises-those-named", &feraiseexcept, Spec, |probe| {
            EXCEPTIONS.into_iter().try_for_each(|flag| {
                let constant = constant_of(flag);
                reset(Rounding::ToNearest);
                must!(probe, feraiseexcept(constant));
                // An overflow or an underflow may bring the inexact flag with it.
                probe.equal("the processor's flags", raised() & (flag | !INEXACT), flag)
            })
        })
        .needs(TESTS_FLAGS),
        Check::new("fegetexceptflag-saves-the-flags", &fegetexceptflag, Spec, restores_flags)
            .needs(TESTS_FLAGS),
        Check::new("fesetexceptflag-restores-those-named", &fesetexceptflag, Spec, restores_flags)
            .needs(TESTS_FLAGS),
        Check::new("fegetenv-changes-nothing", &fegetenv, Spec, |probe| {
            let saved = probe.opaque();
            enter(Rounding::Upwards, INVALID);
            must!(probe, fegetenv(saved));
            is_in(probe, Rounding::Upwards, INVALID)?;
            let first_word = faultpad_core::abi::Field { offset: 0, size: 8 };
            probe.differs("the saved environment's start", saved.get(first_word), 0)
        }),
        Check::new("fesetenv-restores-the-mode-and-the-flags", &fesetenv, Spec, |probe| {
            let saved = probe.opaque();
            enter(Rounding::Upwards, INVALID);
            must!(probe, fegetenv(saved));
            enter(Rounding::Downwards, DIVISION_BY_ZERO);
            must!(probe, fesetenv(saved));
            is_in(probe, Rounding::Upwards, INVALID)
        })
        .needs(&["037-math/fegetenv-changes-nothing"]),
        Check::new("feholdexcept-clears-the-flags", &feholdexcept, Spec, |probe| {
            enter(Rounding::TowardsZero, INVALID);
            must!(probe, feholdexcept(probe.opaque()));
            is_in(probe, Rounding::TowardsZero, 0)
        }),
        Check::new("feupdateenv-keeps-the-new-flags", &feupdateenv, Spec, |probe| {
            let saved = probe.opaque();
            enter(Rounding::Upwards, INVALID);
            must!(probe, feholdexcept(saved));
            enter(Rounding::Downwards, DIVISION_BY_ZERO);
            must!(probe, feupdateenv(saved));
            is_in(probe, Rounding::Upwards, INVALID | DIVISION_BY_ZERO)
        })
        .needs(&["037-math/feholdexcept-clears-the-flags"]),
        Check::with_data(
            "nanf-gives-nan",
            &nanf,
            Spec,
            &const { (nanf.subject(), Format::Float) },
            gives_nan,
        ),
        Check::with_data(
            "nan-gives-nan",
            &nan,
            Spec,
            &const { (nan.subject(), Format::Double) },
            gives_nan,
        ),
        Check::with_data(
            "nanl-gives-nan",
            &nanl,
            Spec,
            &const { (nanl.subject(), Format::Extended) },
            gives_nan,
        ),
    ]
};

/// Raises a flag by a division. An overflow or an underflow is inexact too.
fn raise(flag: u32) {
    let (dividend, divisor) = match flag {
        INVALID => (0.0, 0.0),
        DIVISION_BY_ZERO => (1.0, 0.0),
        OVERFLOW => (1e300, 1e-300),
        UNDERFLOW => (1e-300, 1e300),
        _ => (1.0, 3.0),
    };
    black_box(black_box::<f64>(dividend) / black_box(divisor));
}

/// The library's `FE_` constant for one of the processor's flags.
fn constant_of(flag: u32) -> c_int {
    // SAFETY: it takes any flags.
    let test = |flag| (enter(Rounding::ToNearest, flag), unsafe { fetestexcept(ALL) }).1;
    if flag == INEXACT { test(flag) } else { test(flag) & !test(INEXACT) }
}

fn enter(mode: Rounding, flag: u32) {
    reset(mode);
    raise(flag);
}

fn is_in(probe: &Probe, mode: Rounding, flags: u32) -> Outcome {
    probe.equal("the processor's mode and flags", (rounding(), raised()), (Some(mode), flags))
}

fn are_distinct(probe: &Probe, what: &str, numbers: &[c_int]) -> Outcome {
    let holds =
        (0..numbers.len()).all(|at| numbers[at] >= 0 && !numbers[..at].contains(&numbers[at]));
    probe.expect(
        holds,
        format_args!("the numbers of the {what}"),
        "a different one for each",
        numbers,
    )
}

fn restores_flags(probe: &Probe) -> Outcome {
    let (saved, named) = (probe.opaque(), constant_of(INVALID) | constant_of(DIVISION_BY_ZERO));
    enter(Rounding::ToNearest, INVALID);
    // SAFETY: an `Opaque` has room for any `fexcept_t`.
    unsafe {
        must!(probe, fegetexceptflag(saved, named));
        enter(Rounding::ToNearest, DIVISION_BY_ZERO);
        raise(INEXACT);
        must!(probe, fesetexceptflag(saved, named));
    }
    is_in(probe, Rounding::ToNearest, INVALID | INEXACT)
}

fn gives_nan(probe: &Probe, &(function, format): &(&faultpad_core::Subject, Format)) -> Outcome {
    if format == Format::Extended && !cfg!(target_arch = "x86_64") {
        return probe.skip("it is written for the x87's long double");
    }
    let address = function.address().expect("a check's own function is callable");
    [c"", c"123", c"no number"].into_iter().try_for_each(|tag| {
        let mut arguments = Arguments::default();
        arguments.add_word(tag.as_ptr().expose_provenance());
        // SAFETY: it takes a C string, and returns that format.
        let seen = format.load(unsafe { arguments.call(address, Some(format)) });
        // A stub for `nanl` leaves the x87's stack empty, which reads as a negative NaN.
        let is_right = seen.is_nan() && (format != Format::Extended || seen.stored() >> 79 == 0);
        if is_right {
            Ok(())
        } else {
            probe.fail(format_args!("{tag:?}: wanted NaN, saw something else"))
        }
    })
}
