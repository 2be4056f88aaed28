"""The functions whose results IEEE 754 and ISO C's Annex F fix to the last bit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from float_formats import (
    LONG_DOUBLE,
    ROUNDING_MODES,
    Format,
    Real,
    exponent_of,
    is_infinite,
    is_nan,
    is_negative,
    size_of,
    to_integer,
    two_to,
    with_sign,
)
from math_arguments import Arguments


@dataclass(frozen=True)
class Case:
    arguments: tuple[Real | int, ...]
    # None is a result that the standard leaves open.
    results: tuple[Real | int | None, ...]
    mode: str = "n"
    tolerance: str = "="


Table = Callable[[Arguments], Iterator[Case]]


def rounded(x: Real, mode: str) -> Real:
    return x if isinstance(x, float) else with_sign(Fraction(to_integer(x, mode)), x < 0)


def mode_for(index: int, fixed: str | None = None) -> str:
    return fixed or ROUNDING_MODES[index % 4]


def to_whole(fixed: str | None) -> Table:
    """Rounds in a fixed way whatever the current mode is, or else in the current mode."""

    def table(arguments: Arguments) -> Iterator[Case]:
        for index, x in enumerate([*arguments.to_round(), *arguments.to_round()]):
            mode = mode_for(index) if index % 3 else "n"
            yield Case((x,), (rounded(x, fixed or mode),), mode)

    return table


def to_long(fixed: str | None) -> Table:
    def table(arguments: Arguments) -> Iterator[Case]:
        for case in to_whole(fixed)(arguments):
            whole = case.results[0]
            if whole is not None and size_of(whole) < 1 << 63:
                yield Case(case.arguments, (int(whole),), case.mode)

    return table


def of_one(function: Callable[[Real], tuple[Real | int | None, ...]]) -> Table:
    def table(arguments: Arguments) -> Iterator[Case]:
        smallest = exponent_of(arguments.form.smallest)
        subnormal = [arguments.of_size(smallest, smallest + 60) for _ in range(8)]
        for x in [*arguments.to_round(), *subnormal]:
            if (results := function(x)) != (None,):
                yield Case((x,), results)

    return table


def of_two(function: Callable[[Format, Real, Real], tuple[Real | int | None, ...]]) -> Table:
    def table(arguments: Arguments) -> Iterator[Case]:
        for x, y in arguments.two():
            if (results := function(arguments.form, x, y)) != (None,):
                yield Case((x, y), results)

    return table


def modf(x: Real) -> tuple[Real, Real]:
    fraction = 0.0 if is_infinite(x) else x - rounded(x, "z") if size_of(x) >= 1 else x
    return with_sign(fraction, is_negative(x)), rounded(x, "z")


def frexp(x: Real) -> tuple[Real, int | None]:
    if isinstance(x, float):
        return x, None if x else 0
    return x / two_to(exponent_of(x) + 1), exponent_of(x) + 1


def logb(x: Real) -> tuple[Real]:
    if isinstance(x, float):
        return (abs(x) if x else -math.inf,)
    return (Fraction(exponent_of(x)) or 0.0,)


def ilogb(x: Real) -> tuple[int | None]:
    return (exponent_of(x) if isinstance(x, Fraction) else 2**31 - 1 if is_infinite(x) else None,)


def remainder(x: Real, y: Real, mode: str) -> tuple[Real, int | None]:
    """What is left once the quotient is rounded in this mode, and that quotient's low bits."""
    if is_nan(x) or is_nan(y) or is_infinite(x) or y == 0:
        return math.nan, None
    if isinstance(x, float) or isinstance(y, float):
        return x, 0
    quotient = to_integer(x / y, mode)
    low_bits = abs(quotient) % 8
    return x - quotient * y or with_sign(0.0, x < 0), -low_bits if quotient < 0 else low_bits


def chosen(choose: Callable[[Real, Real], Real], x: Real, y: Real) -> Real | None:
    if x == y == 0 and is_negative(x) != is_negative(y):
        return None
    return y if is_nan(x) else x if is_nan(y) else choose(x, y)


def fdim(form: Format, x: Real, y: Real) -> Real:
    if is_nan(x) or is_nan(y) or x <= y:
        return 0.0 if x <= y else math.nan
    return math.inf if is_infinite(x) or is_infinite(y) else form.round(Fraction(x) - Fraction(y))


def next_after(form: Format, x: Real, y: Real) -> Real:
    if is_nan(x) or is_nan(y) or x == y:
        return form.round(y) if x == y else math.nan
    if isinstance(x, float):
        return with_sign(form.largest, x < 0) if x else with_sign(form.smallest, y < 0)
    step = form.smallest / 4
    return form.round(x + step, "u") if y > x else form.round(x - step, "d")


def next_toward(arguments: Arguments) -> Iterator[Case]:
    # Some targets differ from the start only in the bits that a long double adds.
    starts = [arguments.of_size(-8, 8) for _ in range(16)]
    close = [(x, LONG_DOUBLE.round(x * (1 + arguments.of_size(-62, -60)))) for x in starts]
    for x, y in [*arguments.two(), *close]:
        yield Case((x, y), (next_after(arguments.form, x, y),))


def scale(arguments: Arguments) -> Iterator[Case]:
    form = arguments.form
    lowest, highest = exponent_of(form.smallest), form.max_exponent
    pairs = [(x, n) for x in [*arguments.special(), *arguments.extreme()] for n in (0, 3)]
    # Each result lands around the subnormals, around the overflow, or anywhere.
    for low, high in 24 * [
        (lowest - 2, form.min_exponent + 1),
        (highest - 2, highest + 2),
        (-9, 9),
    ]:
        x = arguments.of_any_size()
        pairs.append((x, arguments.integer(low, high) - exponent_of(Fraction(x))))
    pairs += [(x, n) for x in arguments.extreme() for n in (-(2**31), 2**31 - 1, -3 * highest)]
    for x, n in pairs:
        exact = x if isinstance(x, float) else x * two_to(max(-99_999, min(n, 99_999)))
        yield Case((x, n), (form.round(exact),))


def sqrt(arguments: Arguments) -> Iterator[Case]:
    squares = [arguments.form.round(Fraction(arguments.integer(1, 4000) ** 2)) for _ in range(8)]
    for index, x in enumerate([*arguments.one([(0, 4)], [Fraction(1)]), *squares]):
        root = math.nan if x < 0 else x
        if isinstance(x, Fraction) and x > 0:
            # Twice the precision, and a last bit that says whether more would follow.
            unit = two_to(exponent_of(x) // 2 - 150)
            whole = math.isqrt(math.floor(x / unit**2))
            root = (whole + Fraction((whole * unit) ** 2 != x, 2)) * unit
        yield Case((x,), (arguments.form.round(root, mode_for(index)),), mode_for(index))


def fused(form: Format, x: Real, y: Real, z: Real, mode: str) -> Real:
    if any(is_nan(it) or is_infinite(it) for it in (x, y, z)):
        a, b, c = (it if isinstance(it, float) else -1.0 if it < 0 else 1.0 for it in (x, y, z))
        return a * b + c
    product_is_negative = is_negative(x) != is_negative(y)
    if exact := Fraction(x) * Fraction(y) + Fraction(z):
        return form.round(exact, mode)
    return with_sign(0.0, is_negative(z) if product_is_negative == is_negative(z) else mode == "d")


def fma(arguments: Arguments) -> Iterator[Case]:
    form = arguments.form
    for index, (x, y) in enumerate(arguments.two()):
        product = fused(form, x, y, 0.0, "n")
        addends = [arguments.special()[index % 13], -product]
        if isinstance(product, Fraction):
            addends.append(form.round(product * arguments.of_size(-140, 70)))
            addends.append(form.round(-product * (1 + arguments.of_size(-form.precision, 0))))
        for z in addends:
            mode = mode_for(arguments.integer(0, 4))
            yield Case((x, y, z), (fused(form, x, y, z, mode),), mode)


EXACT: dict[str, Table] = {
    "ceil": to_whole("u"),
    "copysign": of_two(lambda _, x, y: (with_sign(x, is_negative(y)),)),
    "fabs": of_one(lambda x: (size_of(x),)),
    "fdim": of_two(lambda form, x, y: (fdim(form, x, y),)),
    "floor": to_whole("d"),
    "fma": fma,
    "fmax": of_two(lambda _, x, y: (chosen(max, x, y),)),
    "fmin": of_two(lambda _, x, y: (chosen(min, x, y),)),
    "fmod": of_two(lambda _, x, y: remainder(x, y, "z")[:1]),
    "frexp": of_one(frexp),
    "ilogb": of_one(ilogb),
    "logb": of_one(logb),
    "lrint": to_long(None),
    "lround": to_long("a"),
    "modf": of_one(modf),
    "nextafter": of_two(lambda form, x, y: (next_after(form, x, y),)),
    "nexttoward": next_toward,
    "remainder": of_two(lambda _, x, y: remainder(x, y, "n")[:1]),
    "remquo": of_two(lambda _, x, y: remainder(x, y, "n")),
    "rint": to_whole(None),
    "round": to_whole("a"),
    "scalbn": scale,
    "sqrt": sqrt,
    "trunc": to_whole("z"),
}
