//! Every function of `math.h` against its table in `tables/math`, which `make_math.py` explains.
//!
//! A result that Annex F fixes must be exact. Any other may be off by the table's bound. Beyond the
//! bound it is a `partial`, since no standard demands accuracy, and far beyond it a `fail`.

use core::fmt::{self, Display};

use faultpad_core::Provenance::Spec;
use faultpad_core::{Check, Outcome, Probe, Subject};

use super::call::Arguments;
use super::number::{Format, Number};
use crate::runtime::float_unit::{self, DIVISION_BY_ZERO, INVALID, OVERFLOW, Rounding};

/// An error this many times the bound is no longer a matter of accuracy. Real libraries are less
/// careful with `long double`, so that need only be as good as a `double`.
const fn far_beyond(format: Format) -> u128 {
    if matches!(format, Format::Extended) { 64 << 11 } else { 64 }
}

/// A C type in a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    /// The function's own floating-point type.
    Real,
    LongDouble,
    Int,
    Long,
    /// The `int` of `remquo`, of which only the sign and three bits are specified.
    Quotient,
}

struct Table {
    function: &'static Subject,
    format: Format,
    parameters: &'static [Type],
    returns: Option<Type>,
    /// Further results, which it stores through pointers.
    stores: &'static [Type],
    text: &'static str,
}

/// The checks call through [`Table`], not through a declared type. These types tell the search for
/// stubs whether a function stores through a pointer, and in which register it answers.
macro_rules! nominal {
    ([]) => { f64 };
    ([$($stores:tt)+]) => { *mut u8 };
    (f) => { f32 };
    (d) => { f64 };
    (l) => { () };
}

macro_rules! tables {
    ($($table:ident $parameters:tt -> $returns:tt $stores:tt: $($name:ident $format:ident),+;)*) => {
        mod functions {
            faultpad_core::functions! { import "libSceLibcInternal" { $($(pub fn $name(first: nominal!($stores)) -> nominal!($format);)+)* } }
        }

        // SAFETY: the body owns nothing, and each signature is that of ISO C or POSIX.
        pub const CHECKS: &[Check] = unsafe { &[$($(Check::with_data(
            concat!(stringify!($name), "-matches-its-table"),
            &functions::$name,
            Spec,
            &const {
                use {Format::{Double as d, Extended as l, Float as f}, Type::*};
                let _ = (f, d, l);
                Table {
                    function: functions::$name.subject(),
                    format: $format,
                    parameters: &$parameters,
                    returns: <[Type]>::first(&$returns).copied(),
                    stores: &$stores,
                    text: include_str!(concat!("../../../tables/math/", stringify!($table), ".txt")),
                }
            },
            matches_table,
        ),)+)*] };
    };
}

tables! {
    acos [Real] -> [Real] []: acosf f, acos d, acosl l;
    acosh [Real] -> [Real] []: acoshf f, acosh d, acoshl l;
    asin [Real] -> [Real] []: asinf f, asin d, asinl l;
    asinh [Real] -> [Real] []: asinhf f, asinh d, asinhl l;
    atan [Real] -> [Real] []: atanf f, atan d, atanl l;
    atan2 [Real, Real] -> [Real] []: atan2f f, atan2 d, atan2l l;
    atanh [Real] -> [Real] []: atanhf f, atanh d, atanhl l;
    cbrt [Real] -> [Real] []: cbrtf f, cbrt d, cbrtl l;
    ceil [Real] -> [Real] []: ceilf f, ceil d, ceill l;
    copysign [Real, Real] -> [Real] []: copysignf f, copysign d, copysignl l;
    cos [Real] -> [Real] []: cosf f, cos d, cosl l;
    cosh [Real] -> [Real] []: coshf f, cosh d, coshl l;
    erf [Real] -> [Real] []: erff f, erf d, erfl l;
    erfc [Real] -> [Real] []: erfcf f, erfc d, erfcl l;
    exp [Real] -> [Real] []: expf f, exp d, expl l;
    exp2 [Real] -> [Real] []: exp2f f, exp2 d, exp2l l;
    expm1 [Real] -> [Real] []: expm1f f, expm1 d, expm1l l;
    fabs [Real] -> [Real] []: fabsf f, fabs d, fabsl l;
    fdim [Real, Real] -> [Real] []: fdimf f, fdim d, fdiml l;
    floor [Real] -> [Real] []: floorf f, floor d, floorl l;
    fma [Real, Real, Real] -> [Real] []: fmaf f, fma d, fmal l;
    fmax [Real, Real] -> [Real] []: fmaxf f, fmax d, fmaxl l;
    fmin [Real, Real] -> [Real] []: fminf f, fmin d, fminl l;
    fmod [Real, Real] -> [Real] []: fmodf f, fmod d, fmodl l;
    frexp [Real] -> [Real] [Int]: frexpf f, frexp d, frexpl l;
    hypot [Real, Real] -> [Real] []: hypotf f, hypot d, hypotl l;
    ilogb [Real] -> [Int] []: ilogbf f, ilogb d, ilogbl l;
    j0 [Real] -> [Real] []: j0f f, j0 d;
    j1 [Real] -> [Real] []: j1f f, j1 d;
    jn [Int, Real] -> [Real] []: jnf f, jn d;
    lgamma [Real] -> [Real] []: lgammaf f, lgamma d, lgammal l;
    lgamma_r [Real] -> [Real] [Int]: lgammaf_r f, lgamma_r d;
    log [Real] -> [Real] []: logf f, log d, logl l;
    log10 [Real] -> [Real] []: log10f f, log10 d, log10l l;
    log1p [Real] -> [Real] []: log1pf f, log1p d, log1pl l;
    log2 [Real] -> [Real] []: log2f f, log2 d, log2l l;
    logb [Real] -> [Real] []: logbf f, logb d, logbl l;
    lrint [Real] -> [Long] []: lrintf f, lrint d, lrintl l, llrintf f, llrint d, llrintl l;
    lround [Real] -> [Long] []: lroundf f, lround d, lroundl l, llroundf f, llround d, llroundl l;
    modf [Real] -> [Real] [Real]: modff f, modf d, modfl l;
    nextafter [Real, Real] -> [Real] []: nextafterf f, nextafter d, nextafterl l;
    nexttoward [Real, LongDouble] -> [Real] []: nexttowardf f, nexttoward d, nexttowardl l;
    pow [Real, Real] -> [Real] []: powf f, pow d, powl l;
    remainder [Real, Real] -> [Real] []: remainderf f, remainder d, remainderl l;
    remquo [Real, Real] -> [Real] [Quotient]: remquof f, remquo d, remquol l;
    rint [Real] -> [Real] []: rintf f, rint d, rintl l, nearbyintf f, nearbyint d, nearbyintl l;
    round [Real] -> [Real] []: roundf f, round d, roundl l;
    scalbn [Real, Int] -> [Real] []: scalbnf f, scalbn d, scalbnl l, ldexpf f, ldexp d, ldexpl l;
    scalbn [Real, Long] -> [Real] []: scalblnf f, scalbln d, scalblnl l;
    sin [Real] -> [Real] []: sinf f, sin d, sinl l;
    sincos [Real] -> [] [Real, Real]: sincosf f, sincos d;
    sinh [Real] -> [Real] []: sinhf f, sinh d, sinhl l;
    sqrt [Real] -> [Real] []: sqrtf f, sqrt d, sqrtl l;
    tan [Real] -> [Real] []: tanf f, tan d, tanl l;
    tanh [Real] -> [Real] []: tanhf f, tanh d, tanhl l;
    tgamma [Real] -> [Real] []: tgammaf f, tgamma d, tgammal l;
    trunc [Real] -> [Real] []: truncf f, trunc d, truncl l;
    y0 [Real] -> [Real] []: y0f f, y0 d;
    y1 [Real] -> [Real] []: y1f f, y1 d;
    yn [Int, Real] -> [Real] []: ynf f, yn d;
}

#[derive(Clone, Copy)]
enum Value {
    Number(Number),
    Integer(i64),
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Integer(integer) => integer.fmt(out),
        }
    }
}

/// One line of a table.
struct Case {
    rounding: Rounding,
    /// In units in the last place. `None` asks for the exact bits.
    bound: Option<u128>,
    /// No error at these arguments is a failure.
    is_hard: bool,
    arguments: heapless::Vec<Value, 3>,
    results: heapless::Vec<Option<Value>, 2>,
}

impl Table {
    fn cases(&self) -> impl Iterator<Item = Case> {
        let letter = [b'f', b'd', b'l'][self.format as usize];
        let lines = self.text.lines().filter(move |line| line.as_bytes()[0] == letter);
        lines.map(|line| self.parse(line).expect("the script writes whole lines"))
    }

    fn result_types(&self) -> impl Iterator<Item = Type> {
        self.returns.into_iter().chain(self.stores.iter().copied())
    }

    fn format_of(&self, kind: Type) -> Option<Format> {
        match kind {
            Type::Real => Some(self.format),
            Type::LongDouble => Some(Format::Extended),
            Type::Int | Type::Long | Type::Quotient => None,
        }
    }

    fn parse(&self, line: &str) -> Option<Case> {
        let mut words = line.split_ascii_whitespace().skip(1);
        let rounding = Rounding::ALL["nduz".find(words.next()?)?];
        let (kind, bound) = words.next()?.split_at(1);
        let mut value = |kind| match (self.format_of(kind), words.next()?) {
            (Some(format), word) => {
                Some(Value::Number(Number { format, bits: u128::from_str_radix(word, 16).ok()? }))
            }
            (None, word) => word.parse().ok().map(Value::Integer),
        };
        let arguments = self.parameters.iter().map(|&kind| value(kind)).collect::<Option<_>>()?;
        let results = self.result_types().map(value).collect();
        Some(Case { rounding, bound: bound.parse().ok(), is_hard: kind == "?", arguments, results })
    }

    /// Gives the results, and the exception flags that the call raised.
    fn call(&self, address: usize, case: &Case) -> (heapless::Vec<Value, 2>, u32) {
        let mut arguments = Arguments::default();
        for &argument in &case.arguments {
            match argument {
                Value::Number(number) => arguments.add_number(number),
                Value::Integer(integer) => arguments.add_word(integer as usize),
            }
        }
        let mut stored = [u128::MAX / 3; 2];
        for place in &mut stored[..self.stores.len()] {
            arguments.add_word(core::ptr::from_mut(place).expose_provenance());
        }
        float_unit::reset(case.rounding);
        // SAFETY: the arguments follow the signature, and each pointer has room for any type.
        let returned =
            unsafe { arguments.call(address, self.returns.and_then(|kind| self.format_of(kind))) };
        let raised = float_unit::raised();
        float_unit::reset(Rounding::ToNearest);

        let bits = self.returns.map(|_| returned).into_iter().chain(stored);
        let value = |(kind, bits)| match (self.format_of(kind), kind) {
            (Some(format), _) => Value::Number(format.load(bits)),
            (None, Type::Long) => Value::Integer(bits as i64),
            (None, Type::Quotient) => Value::Integer((bits as i32 % 8).into()),
            (None, _) => Value::Integer((bits as i32).into()),
        };
        (self.result_types().zip(bits).map(value).collect(), raised)
    }

    /// Such as `rint(2.5e0), rounding Upwards`.
    fn quote(&self, case: &Case) -> impl Display {
        fmt::from_fn(move |out| {
            out.write_str(self.function.name())?;
            for (index, argument) in case.arguments.iter().enumerate() {
                write!(out, "{}{argument}", if index == 0 { "(" } else { ", " })?;
            }
            match case.rounding {
                Rounding::ToNearest => out.write_str(")"),
                other => write!(out, "), rounding {other:?}"),
            }
        })
    }
}

/// It goes on after a `partial`, since a later case may be a `fail`.
fn matches_table(probe: &Probe, table: &Table) -> Outcome {
    let takes_long_double = table.parameters.contains(&Type::LongDouble);
    if (table.format == Format::Extended || takes_long_double) && !cfg!(target_arch = "x86_64") {
        return probe.skip("the table is for the x87's long double");
    }
    let address = table.function.address().expect("a check's own function is callable");
    for case in table.cases() {
        let (results, raised) = table.call(address, &case);
        for (index, (&seen, &wanted)) in results.iter().zip(&case.results).enumerate() {
            let Some(wanted) = wanted else { continue };
            let (call, which) = (table.quote(&case), ["", ", its second result"][index]);
            let detail = format_args!("{call}{which}: wanted {wanted}, saw {seen}");
            match judge(&case, seen, wanted) {
                Error::None => {}
                Error::Inaccurate(ulps) => {
                    _ = probe.partial::<()>(format_args!(
                        "{detail}, {ulps} units in the last place off"
                    ));
                }
                Error::Wrong => return probe.fail(detail),
            }
        }
        if let Some((flags, name)) = due_exception(table, &case)
            && raised & flags == 0
        {
            // A library may report errors through `errno` alone.
            _ = probe
                .partial::<()>(format_args!("{}: wanted {name}, saw no flag", table.quote(&case)));
        }
        if raised & forbidden_exceptions(&case) != 0 {
            let call = table.quote(&case);
            _ = probe.partial::<()>(format_args!("{call}: wanted no flag of an error, saw one"));
        }
    }
    Ok(())
}

enum Error {
    None,
    Inaccurate(u128),
    Wrong,
}

fn judge(case: &Case, seen: Value, wanted: Value) -> Error {
    match (seen, wanted) {
        (Value::Integer(seen), Value::Integer(wanted)) if seen == wanted => Error::None,
        (Value::Number(seen), Value::Number(wanted)) if seen.is_same(wanted) => Error::None,
        (Value::Number(seen), Value::Number(wanted)) => match (case.bound, seen.distance(wanted)) {
            // The distance is 0 only between the two zeros.
            (Some(bound), Some(ulps @ 1..)) if ulps <= bound => Error::None,
            (Some(bound), Some(ulps @ 1..))
                if ulps <= bound * far_beyond(seen.format) || case.is_hard =>
            {
                Error::Inaccurate(ulps)
            }
            _ => Error::Wrong,
        },
        _ => Error::Wrong,
    }
}

/// The flags of which Annex F has the call raise one: a new NaN or infinity is always signalled.
fn due_exception(table: &Table, case: &Case) -> Option<(u32, &'static str)> {
    let all_are = |test: fn(Number) -> bool| {
        case.arguments.iter().all(|&it| !matches!(it, Value::Number(number) if !test(number)))
    };
    match case.results.first().filter(|_| table.returns.is_some())? {
        Some(Value::Number(result)) if result.is_nan() && all_are(|it| !it.is_nan()) => {
            Some((INVALID, "the invalid flag"))
        }
        Some(Value::Number(result)) if !result.is_finite() && all_are(Number::is_finite) => {
            Some((DIVISION_BY_ZERO | OVERFLOW, "the flag of an overflow or a pole"))
        }
        _ => None,
    }
}

/// Annex F forbids these flags where every argument and result is finite.
fn forbidden_exceptions(case: &Case) -> u32 {
    let mut values = case.arguments.iter().chain(case.results.iter().flatten());
    if values.any(|value| matches!(value, Value::Number(number) if !number.is_finite())) {
        return 0;
    }
    // In the other modes, an overflow may give the largest finite number.
    INVALID | DIVISION_BY_ZERO | if case.rounding == Rounding::ToNearest { OVERFLOW } else { 0 }
}
