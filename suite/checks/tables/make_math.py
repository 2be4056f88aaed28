"""Writes the tables in math/. Run it with Python 3.10 or later and mpmath.

A line is one call: the format (f, d or l), the rounding mode, the tolerance, the arguments and the
results. A number is its bits in hexadecimal, an integer is decimal, and * is an open result. The
tolerance = asks for the exact bits, ~N allows N units in the last place, and ?N does the same at an
argument where no standard or habit makes a larger error a failure.
"""

from pathlib import Path

from float_formats import FORMATS, LONG_DOUBLE, Format, Real
from math_approximate import APPROXIMATE
from math_arguments import Arguments
from math_exact import EXACT, Case

WITHOUT_LONG_DOUBLE = {"j0", "j1", "jn", "y0", "y1", "yn", "lgamma_r", "sincos"}


def word(form: Format, value: Real | int | None) -> str:
    return (
        "*" if value is None else str(value) if isinstance(value, int) else f"{form.bits(value):x}"
    )


def line(name: str, form: Format, case: Case) -> str:
    words = [word(form, value) for value in case.arguments + case.results]
    if name == "nexttoward":
        words[1] = word(LONG_DOUBLE, case.arguments[1])
    return f"{form.letter} {case.mode} {case.tolerance} {' '.join(words)}\n"


def main() -> None:
    for name, table in (EXACT | APPROXIMATE).items():
        forms = FORMATS[:2] if name in WITHOUT_LONG_DOUBLE else FORMATS
        lines = (line(name, form, case) for form in forms for case in table(Arguments(name, form)))
        path = Path(__file__).parent / "math" / f"{name}.txt"
        path.write_text("".join(dict.fromkeys(lines)), encoding="ascii", newline="\n")


if __name__ == "__main__":
    main()
