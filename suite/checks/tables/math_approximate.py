"""The functions that C lets a library approximate, computed with mpmath to 200 bits."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf, nan
from typing import Any

import mpmath as mp

from float_formats import (
    FORMATS,
    Format,
    Real,
    is_infinite,
    is_nan,
    is_negative,
    size_of,
    two_to,
    with_sign,
)
from math_arguments import HALF_PI, Arguments, Range
from math_exact import Case, Table

mp.mp.prec = 200
ONE = Fraction(1)
# A result this many powers of two from 1 overflows or underflows in every format.
FAR = 20_000


def computed(function: Callable[..., Any], *arguments: Real) -> Real:
    """NaN outside the function's real domain."""
    exact = [Fraction(x) for x in arguments]
    result = function(*(mp.mpf(x.numerator) / x.denominator for x in exact))
    if not isinstance(result, mp.mpf):
        return nan
    if result == 0 or not mp.isfinite(result):
        return float(result)
    fraction, exponent = mp.frexp(result)
    return Fraction(int(mp.ldexp(fraction, 200)), 1 << 200) * two_to(max(-FAR, min(exponent, FAR)))


def clamped(function: Callable[[Any], Any], limit: int = FAR) -> Callable[[Any], Any]:
    return lambda x: function(max(-limit, min(x, limit)))


def tolerance(result: Real, ulps: int, *, is_lenient: bool = False) -> str:
    """Annex F fixes the zeros, infinities and NaNs."""
    return "=" if isinstance(result, float) and result else f"{'?' if is_lenient else '~'}{ulps}"


@dataclass(frozen=True)
class Function:
    compute: Callable[[Any], Any]
    # The results at +0, at +infinity and at -infinity.
    limits: tuple[Real, Real, Real]
    # The stated error bound, in units in the last place.
    ulps: int
    ranges: Sequence[Range]
    points: Sequence[Fraction] = ()
    is_odd: bool = False
    # Around a zero of the function, the bound applies to a result of this size instead.
    least_size: Callable[[Fraction], Fraction] = lambda _: Fraction(0)
    # Arguments at which real libraries lose all accuracy, so that no result there is a failure.
    is_hard: Callable[[Fraction], bool] = lambda _: False

    def case(self, form: Format, x: Real) -> Case:
        if isinstance(x, float):
            zero = with_sign(self.limits[0], is_negative(x)) if self.is_odd else self.limits[0]
            limit = x if is_nan(x) else zero if x == 0 else self.limits[1 if x > 0 else 2]
            is_fixed = isinstance(limit, float) or limit.denominator == 1
            return Case((x,), (form.round(limit),), tolerance="=" if is_fixed else "~1")
        result, ulps = form.round(computed(self.compute, x)), self.ulps
        if isinstance(result, Fraction):
            ulps *= max(1, min(math.ceil(self.least_size(x) / abs(result)), 1 << 30))
        return Case((x,), (result,), tolerance=tolerance(result, ulps, is_lenient=self.is_hard(x)))

    def __call__(self, arguments: Arguments) -> Iterator[Case]:
        for x in arguments.one(self.ranges, self.points):
            yield self.case(arguments.form, x)


def trigonometric(compute: Callable[[Any], Any], at_zero: Real) -> Function:
    turns = [k * HALF_PI for k in (1, 2, 3, 4, -1, -2, -3, -4, 5, 29, 1001, 99_999)]

    def is_hard(x: Fraction) -> bool:
        return abs(x) > 1000 or (abs(x) > 1 and abs(x / HALF_PI - round(x / HALF_PI)) < 0.01)

    ranges = [(-1.6, 1.6), (-9, 9)]
    return Function(compute, (at_zero, nan, nan), 2, ranges, turns, at_zero == 0, is_hard=is_hard)


def exponential(
    compute: Callable[[Any], Any], limits: tuple[Real, Real, Real], ulps: int
) -> Function:
    """Its points are where each format overflows, turns subnormal and underflows."""
    per_bit = 1 if compute(mp.mpf(1)) == 2 else Fraction(math.log(2))
    edges = [
        (it.max_exponent + 1, it.min_exponent, it.min_exponent - it.precision) for it in FORMATS
    ]
    points = [Fraction(bits * per_bit) for edge in edges for bits in edge]
    return Function(clamped(compute), limits, ulps, [(-2, 2), (-45, 45)], points, limits[0] == 0)


def logarithm(compute: Callable[[Any], Any]) -> Function:
    return Function(compute, (-inf, inf, nan), 2, [(0.6, 1.5), (0, 12)], [ONE, 1000 * ONE])


def bessel(compute: Callable[[int, Any], Any], order: int) -> Function:
    is_j = compute is mp.besselj
    limits = (ONE if order == 0 else 0.0, 0.0, 0.0) if is_j else (-inf, 0.0, nan)

    def value(x: Any) -> Any:  # noqa: ANN401 (mpmath has no types)
        if x < 0:
            return (-1) ** order * compute(order, -x) if is_j else mp.nan
        return compute(order, x)

    def amplitude(x: Fraction) -> Fraction:
        return (
            Fraction(1, math.isqrt(int(abs(x))) + 1) if abs(x) > abs(order) / 2 + 0.5 else 0 * ONE
        )

    ranges = [(0, 10), (-40, 40)]
    return Function(value, limits, 8, ranges, least_size=amplitude, is_hard=lambda x: abs(x) > 1000)


def of_order(compute: Callable[[int, Any], Any], *orders: int, with_order: bool) -> Table:
    def table(arguments: Arguments) -> Iterator[Case]:
        sample = bessel(compute, 0)
        numbers = [x for x in arguments.one(sample.ranges, ()) if not is_infinite(x) or x > 0]
        for index, x in enumerate(numbers):
            order = orders[index % len(orders)]
            # No standard gives the sign of these zeros and poles.
            if order % 2 == 1 and isinstance(x, float) and not is_nan(x):
                continue
            case = bessel(compute, order).case(arguments.form, x)
            yield Case((order, x) if with_order else (x,), case.results, "n", case.tolerance)

    return table


def is_pole(x: Any) -> bool:  # noqa: ANN401 (mpmath has no types)
    return bool(x <= 0 and mp.isint(x))


LGAMMA = Function(
    lambda x: mp.inf if is_pole(x) else mp.re(mp.loggamma(x)),
    (inf, inf, inf),
    4,
    [(0, 3), (-12, 12)],
    [ONE, 2 * ONE],
    least_size=lambda x: 4 * ONE if x < 0 else 0 * ONE,
)


def lgamma_with_sign(arguments: Arguments) -> Iterator[Case]:
    for case in LGAMMA(arguments):
        x = case.arguments[0]
        is_defined = isinstance(x, Fraction) and (x > 0 or x.denominator > 1)
        sign = (-1 if x < 0 and math.floor(x) % 2 else 1) if is_defined else None
        yield Case(case.arguments, (*case.results, sign), tolerance=case.tolerance)


SIN, COS = trigonometric(mp.sin, 0.0), trigonometric(mp.cos, ONE)


def sincos(arguments: Arguments) -> Iterator[Case]:
    for x in arguments.one(SIN.ranges, SIN.points):
        sine, cosine = SIN.case(arguments.form, x), COS.case(arguments.form, x)
        yield Case((x,), sine.results + cosine.results, tolerance=sine.tolerance)


def power(x: Real, y: Real) -> Real:
    if y == 0 or x == 1 or (x == -1 and is_infinite(y)):
        return ONE
    if is_nan(x) or is_nan(y):
        return nan
    is_odd = isinstance(y, Fraction) and y.denominator == 1 and y.numerator % 2 == 1
    if isinstance(x, float) or isinstance(y, float):
        return with_sign(inf if (size_of(x) > 1) == (y > 0) else 0.0, is_negative(x) and is_odd)
    if x < 0 and y.denominator > 1:
        return nan
    size = computed(lambda a, b: clamped(mp.exp)(b * mp.log(a)), abs(x), y)
    return with_sign(size, x < 0 and is_odd)


def angle(y: Real, x: Real) -> Real:
    if is_nan(x) or is_nan(y):
        return nan
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return computed(mp.atan2, y, x)
    if y == 0 or (is_infinite(x) and not is_infinite(y)):
        eighths = 4 if is_negative(x) else 0
    else:
        eighths = 2 if not is_infinite(x) else 3 if x < 0 else 1
    return with_sign(eighths * HALF_PI / 2, is_negative(y))


def length(x: Real, y: Real) -> Real:
    if is_infinite(x) or is_infinite(y):
        return inf
    return nan if is_nan(x) or is_nan(y) else computed(mp.hypot, x, y)


def of_two(function: Callable[[Real, Real], Real], ulps: int) -> Table:
    def table(arguments: Arguments) -> Iterator[Case]:
        form, pairs = arguments.form, list(arguments.two())
        if function is power:
            pairs += [(x, y) for x in arguments.special() for y in arguments.special()]
            for _ in range(24):
                pairs.append((arguments.between(0, 4), arguments.between(-30, 30)))
                pairs.append(
                    (arguments.of_size(-3, 3), form.round(ONE * arguments.integer(-40, 40)))
                )
                pairs.append((arguments.near(ONE), arguments.of_size(4, form.precision + 4)))
        for x, y in pairs:
            exact = function(x, y)
            is_lenient = function is power and size_of(y) > 50
            bound = tolerance(form.round(exact), ulps, is_lenient=is_lenient)
            is_fixed = isinstance(exact, float) and (isinstance(x, float) or isinstance(y, float))
            yield Case((x, y), (form.round(exact),), tolerance="=" if is_fixed else bound)

    return table


UNIT = [(-1, 1), (0.4, 1)]
APPROXIMATE: dict[str, Table] = {
    "acos": Function(mp.acos, (HALF_PI, nan, nan), 2, UNIT, [ONE, -ONE]),
    "acosh": Function(mp.acosh, (nan, inf, nan), 4, [(1, 3), (1, 50)], [ONE]),
    "asin": Function(mp.asin, (0.0, nan, nan), 2, UNIT, [ONE, -ONE], is_odd=True),
    "asinh": Function(mp.asinh, (0.0, inf, -inf), 4, [(-3, 3), (-50, 50)], is_odd=True),
    "atan": Function(mp.atan, (0.0, HALF_PI, -HALF_PI), 2, [(-3, 3), (0, 3)], is_odd=True),
    "atan2": of_two(angle, 2),
    "atanh": Function(mp.atanh, (0.0, nan, nan), 4, UNIT, [ONE, -ONE], is_odd=True),
    "cbrt": Function(
        lambda x: mp.sign(x) * mp.cbrt(abs(x)), (0.0, inf, -inf), 4, [(-9, 9)], is_odd=True
    ),
    "cos": COS,
    "cosh": exponential(mp.cosh, (ONE, inf, inf), 4),
    "erf": Function(clamped(mp.erf, 200), (0.0, ONE, -ONE), 2, [(-2, 2), (-7, 7)], is_odd=True),
    "erfc": Function(
        clamped(mp.erfc, 200), (ONE, 0.0, 2 * ONE), 4, [(-2, 3), (-7, 28)], [106 * ONE]
    ),
    "exp": exponential(mp.exp, (ONE, inf, 0.0), 2),
    "exp2": exponential(lambda x: mp.power(2, x), (ONE, inf, 0.0), 2),
    "expm1": exponential(mp.expm1, (0.0, inf, -ONE), 2),
    "hypot": of_two(length, 2),
    "j0": of_order(mp.besselj, 0, with_order=False),
    "j1": of_order(mp.besselj, 1, with_order=False),
    "jn": of_order(mp.besselj, 0, 1, 2, 3, -2, 5, -3, 10, 40, with_order=True),
    "lgamma": LGAMMA,
    "lgamma_r": lgamma_with_sign,
    "log": logarithm(mp.log),
    "log10": logarithm(mp.log10),
    "log1p": Function(mp.log1p, (0.0, inf, nan), 2, [(-1, 1), (0, 12)], [-ONE], is_odd=True),
    "log2": logarithm(lambda x: mp.log(x, 2)),
    "pow": of_two(power, 2),
    "sin": SIN,
    "sincos": sincos,
    "sinh": exponential(mp.sinh, (0.0, inf, -inf), 4),
    "tan": trigonometric(mp.tan, 0.0),
    "tanh": Function(clamped(mp.tanh), (0.0, ONE, -ONE), 4, [(-1, 1), (-25, 25)], is_odd=True),
    "tgamma": Function(
        lambda x: mp.nan if is_pole(x) else mp.gamma(min(x, 2000)),
        (inf, inf, nan),
        16,
        [(-6, 12), (-185, 172)],
        is_odd=True,
    ),
    "y0": of_order(mp.bessely, 0, with_order=False),
    "y1": of_order(mp.bessely, 1, with_order=False),
    "yn": of_order(mp.bessely, 0, 1, 2, 3, -2, 5, -3, 10, with_order=True),
}
