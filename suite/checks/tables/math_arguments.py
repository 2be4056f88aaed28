"""Seeded arguments that reach the branches of real implementations."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from random import Random

from float_formats import Format, Real, exponent_of, two_to, with_sign

Range = tuple[float, float]
HALF_PI = Fraction(0x3243F6A8885A308D313198A2E0370734, 1 << 125)


class Arguments:
    def __init__(self, name: str, form: Format) -> None:
        self.form = form
        # Only `random()` is used, since Python promises that its sequence never changes.
        self.random = Random(name + form.letter).random

    def integer(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def between(self, low: float, high: float) -> Real:
        share = Fraction(self.random()) + Fraction(self.random()) * two_to(-53)
        return self.form.round(Fraction(low) + share * Fraction(high - low))

    def of_size(self, low: int, high: int) -> Real:
        """A number of either sign whose exponent lies in this range."""
        size = self.between(1, 2) * two_to(self.integer(low, high))
        return self.form.round(with_sign(size, self.random() < 0.5))

    def of_any_size(self) -> Real:
        return self.of_size(exponent_of(self.form.smallest), self.form.max_exponent - 1)

    def short(self) -> Real:
        """A multiple of a quarter, so that there are integers, ties and exact quotients."""
        return self.form.round(Fraction(self.integer(-40, 40), 4))

    def near(self, point: Fraction) -> Real:
        return self.form.round(point * (1 + self.of_size(-self.form.precision, -6)))

    def special(self) -> list[Real]:
        sizes: list[Real] = [0.0, Fraction(1), Fraction(1, 2), Fraction(2), Fraction(3), math.inf]
        return [*sizes, *(-size for size in sizes), math.nan]

    def extreme(self) -> list[Real]:
        form = self.form
        normal = two_to(form.min_exponent)
        sizes = [form.smallest, normal - form.smallest, normal, form.largest]
        return [*sizes, *(-size for size in sizes)]

    def one(self, ranges: Sequence[Range], points: Sequence[Fraction]) -> Iterator[Real]:
        """For a function that changes its method within `ranges` and at `points`."""
        yield from self.special()
        for low, high in ranges:
            step = (high - low) / 40
            yield from (self.between(low + at * step, low + (at + 1) * step) for at in range(40))
        yield from (self.near(point) for point in points for _ in range(max(2, 16 // len(points))))
        for exponent in [*range(-14, 15), *range(-72, -14, 3), *range(15, 72, 3)]:
            yield self.of_size(exponent, exponent)
        yield from (self.of_any_size() for _ in range(12))
        yield from self.extreme()

    def to_round(self) -> Iterator[Real]:
        """Numbers with every count of whole bits, and those around the last half."""
        yield from self.special()
        yield from (self.short() for _ in range(16))
        yield from (self.of_size(size, size) for size in range(-2, self.form.precision + 2))
        half = Fraction(1, 2)
        last = [two_to(self.form.precision - 1) - half, two_to(self.form.precision - 1) + 1]
        for size in [*last, half - self.form.ulp(half) / 2, two_to(31) - half, two_to(21) + half]:
            yield from (self.form.round(size), self.form.round(-size))
        yield from self.extreme()

    def two(self) -> Iterator[tuple[Real, Real]]:
        """Pairs of every class, and pairs whose sizes are close together and far apart."""
        special = [x for x in self.special() if abs(x) not in (Fraction(1, 2), 2, 3)]
        yield from ((x, y) for x in special for y in special)
        yield from ((self.short(), self.short()) for _ in range(24))
        for spread in (1, 8, 70):
            for _ in range(12):
                yield self.of_size(-spread, spread), self.of_size(-spread, spread)
        for edge in (exponent_of(self.form.smallest), self.form.max_exponent - 40):
            for _ in range(8):
                yield self.of_size(edge, edge + 39), self.of_size(edge, edge + 39)
        yield from ((self.of_any_size(), self.of_any_size()) for _ in range(8))
        for x in self.extreme():
            yield from ((x, self.of_any_size()), (x, x), (x, 0.0), (x, math.inf))
