"""Binary floating-point formats, with exact rounding."""

import math
from dataclasses import dataclass
from fractions import Fraction

# A float stands only for a zero, an infinity or NaN. Every other number is an exact Fraction.
Real = Fraction | float

# To nearest, downwards, upwards and towards zero.
ROUNDING_MODES = "nduz"


def is_negative(x: Real) -> bool:
    return math.copysign(1, x) < 0 if isinstance(x, float) else x < 0


def is_nan(x: Real) -> bool:
    return isinstance(x, float) and math.isnan(x)


def is_infinite(x: Real) -> bool:
    return isinstance(x, float) and math.isinf(x)


def size_of(x: Real) -> Real:
    return -x if is_negative(x) else x


def with_sign(x: Real, negative: bool) -> Real:
    size = size_of(x) or 0.0
    return -size if negative else size


def two_to(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


def exponent_of(x: Fraction) -> int:
    """The e for which 2^e <= |x| < 2^(e + 1)."""
    guess = x.numerator.bit_length() - x.denominator.bit_length()
    return guess if abs(x) >= two_to(guess) else guess - 1


def to_integer(x: Fraction, mode: str) -> int:
    """Rounds in one of the ROUNDING_MODES, or with "a" to nearest with ties away from zero."""
    if mode == "a":
        return math.trunc(x + Fraction(-1 if x < 0 else 1, 2))
    return {"n": round(x), "d": math.floor(x), "u": math.ceil(x), "z": math.trunc(x)}[mode]


@dataclass(frozen=True)
class Format:
    letter: str
    precision: int
    exponent_bits: int

    @property
    def max_exponent(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def min_exponent(self) -> int:
        return 1 - self.max_exponent

    @property
    def smallest(self) -> Fraction:
        return two_to(self.min_exponent + 1 - self.precision)

    @property
    def largest(self) -> Fraction:
        return (2 - two_to(1 - self.precision)) * two_to(self.max_exponent)

    def ulp(self, x: Fraction) -> Fraction:
        return two_to(max(exponent_of(x), self.min_exponent) + 1 - self.precision)

    def round(self, x: Real, mode: str = "n") -> Real:
        if isinstance(x, float) or x == 0:
            return float(x)
        rounded: Real = to_integer(x / self.ulp(x), mode) * self.ulp(x)
        if size_of(rounded) > self.largest:
            rounded = math.inf if mode in ("n", "d" if x < 0 else "u") else self.largest
        return with_sign(rounded, x < 0)

    def bits(self, x: Real) -> int:
        """The sign, the exponent and the fraction. The x87's explicit leading bit is left out."""
        fraction_bits = self.precision - 1
        infinity = ((1 << self.exponent_bits) - 1) << fraction_bits
        if is_nan(x):
            return infinity | 1 << (fraction_bits - 1)
        if isinstance(x, float):
            size = infinity if x else 0
        else:
            steps = max(exponent_of(x) - self.min_exponent, 0) << fraction_bits
            size = steps + int(abs(x) / self.ulp(x))
        return size | is_negative(x) << (fraction_bits + self.exponent_bits)


FORMATS = (Format("f", 24, 8), Format("d", 53, 11), Format("l", 64, 15))
LONG_DOUBLE = FORMATS[2]
