"""Fits the polynomials of the scalar functions. It needs mpmath, and takes about a minute.

python tools/fit_polynomials.py | clang-format-22 > compiler/scalars/Coefficients.h

Each polynomial gets the fewest terms that keep its error within a tolerance. The error is weighted
so that it is the relative error of the function that the polynomial is a part of.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.prec = 300
DIGITS = {"F32": 24, "F64": 53}
NODES = 160
REWEIGHTINGS = 12

Function = Callable[[mp.mpf], mp.mpf]


@dataclass
class Fit:
    name: str
    comment: str
    target: Function
    weight: Function
    start: float
    ends: tuple[float, float]  # For f32 and for f64.
    tolerance: float = 0.25  # In units of 2^-24 or 2^-53.


def odd(name: str, text: str, function: Function, end: float, tolerance: float = 0.25) -> Fit:
    """For a function that is x + x^3 P(x^2)."""
    return Fit(
        name,
        f"{text}(x) = x + x^3 P(x^2), for |x| <= {end}.",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        0,
        (end**2, end**2),
        tolerance,
    )


def scaled_erfc(u: mp.mpf) -> mp.mpf:
    x = 2 * u / (1 - u)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2)


FITS = [
    Fit(
        "exp",
        "exp(x) = 1 + x + x^2 P(x), for |x| <= ln(2) / 2.",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.exp(x),
        -0.347,
        (0.347, 0.347),
    ),
    Fit(
        "exp2",
        "2^x = 1 + x P(x), for |x| <= 1/2.",
        lambda x: (2**x - 1) / x,
        lambda x: abs(x) / 2**x,
        -0.5,
        (0.5, 0.5),
    ),
    Fit(
        "log",
        "log((2 + t) / (2 - t)) = t + t^3 / 12 + t^5 P(t^2), for |t| <= 0.344, with extra digits.",
        lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2,
        lambda z: z**2,
        0,
        (0.344**2, 0.344**2),
        tolerance=0.0003,
    ),
    odd("sin", "sin", mp.sin, 0.83),
    Fit(
        "cos",
        "cos(x) = 1 + x^2 P(x^2), for |x| <= 0.83.",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        0,
        (0.83**2, 0.83**2),
    ),
    odd("asin", "asin", mp.asin, 0.5),
    odd("atan", "atan", mp.atan, 1, tolerance=0.35),
    odd("sinh", "sinh", mp.sinh, 1),
    odd("asinh", "asinh", mp.asinh, 0.75),
    Fit(
        "erfNear",
        "erf(x) = x + x P(x^2), for |x| <= 1.",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        0,
        (1, 1),
    ),
    Fit(
        "erfFar",
        "erf(x) = 1 - 2^P(x - 1), from 1 to 4 for f32 and to 6 for f64.",
        lambda u: mp.log(mp.erfc(u + 1), 2),
        # Where erfc is too small to matter, the weight still keeps P from straying.
        lambda u: max(mp.erfc(u + 1), mp.erfc(1) * mp.exp(-5 * u)),
        0,
        (3, 5),
    ),
    Fit(
        "erfc",
        "erfc(x) = exp(-x^2) (2 + u P(u - 1/2)) / (x + 2), u = x / (x + 2), until it underflows.",
        lambda v: (scaled_erfc(v + 0.5) - 2) / (v + 0.5),
        lambda v: (v + 0.5) / scaled_erfc(v + 0.5),
        -0.5,
        (10.1 / 12.1 - 0.5, 27.3 / 29.3 - 0.5),
        tolerance=0.5,
    ),
]


def rounded(value: mp.mpf, digits: int) -> mp.mpf:
    with mp.workprec(digits):
        return +value


def least_squares(columns: list, wanted: list, emphasis: list) -> list:
    weighted = [[e * v for e, v in zip(emphasis, column, strict=True)] for column in columns]
    gram = mp.matrix([[mp.fdot(row, column) for column in columns] for row in weighted])
    return list(mp.lu_solve(gram, [mp.fdot(row, wanted) for row in weighted]))


def errors(columns: list, wanted: list, terms: list) -> list:
    rows = zip(*columns, strict=True)
    return [abs(mp.fdot(row, terms) - value) for row, value in zip(rows, wanted, strict=True)]


def solve(fit: Fit, end: float, digits: int) -> tuple[list, mp.mpf]:
    """The coefficients from the constant term up, and their error, in the tolerance's units."""
    middle, radius = mp.mpf(end + fit.start) / 2, mp.mpf(end - fit.start) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    weights = [fit.weight(x) * 2**digits for x in nodes]
    wanted = [fit.target(x) * w for x, w in zip(nodes, weights, strict=True)]
    columns = []
    while True:
        columns.append([w * x ** len(columns) for x, w in zip(nodes, weights, strict=True)])
        # Lawson's method: stressing the nodes with large errors leads to the minimax polynomial.
        emphasis = [1] * NODES
        for _ in range(REWEIGHTINGS):
            missed = errors(columns, wanted, least_squares(columns, wanted, emphasis))
            if max(missed) > 8 * fit.tolerance:
                break
            emphasis = [e * (m / max(missed) + 0.02) for e, m in zip(emphasis, missed, strict=True)]
        if max(missed) <= fit.tolerance:
            break
    # The coefficients are rounded one by one, so that later ones make up for the earlier.
    terms, rest = [], wanted
    for first, column in enumerate(columns):
        terms.append(rounded(least_squares(columns[first:], rest, emphasis)[0], digits))
        rest = [value - terms[-1] * v for value, v in zip(rest, column, strict=True)]
    return terms, max(errors(columns, wanted, terms))


def split(value: mp.mpf, lengths: list[int]) -> list:
    """Numbers of so many bits each, whose sum is close to the value."""
    parts = []
    for length in lengths:
        parts.append(rounded(value - mp.fsum(parts), length))
    return parts


def print_array(name: str, values: list) -> None:
    texts = [float(value).hex().split("p") for value in values]
    listed = ", ".join(f"{digits.rstrip('0').rstrip('.')}p{power}" for digits, power in texts)
    print(f"constexpr double {name}[] = {{{listed}}};")


def main() -> None:
    print("// Written by tools/fit_polynomials.py. Change that script, and not this file.\n//")
    print("// A polynomial P is listed from its constant term up.")
    guard = "OPSMITH_COMPILER_SCALARS_COEFFICIENTS_H"
    print(f'#ifndef {guard}\n#define {guard}\n\n#include "compiler/scalars/Float.h"\n')
    print("namespace opsmith::fitted {\n")
    for fit in FITS:
        solved = [solve(fit, *each) for each in zip(fit.ends, DIGITS.values(), strict=True)]
        single, double = (mp.nstr(error, 2) for _, error in solved)
        print(f"// {fit.comment}\n// Relative errors: {single} * 2^-24 and {double} * 2^-53.")
        for suffix, (terms, _) in zip(DIGITS, solved, strict=True):
            print_array(fit.name + suffix, terms)
        print(f"constexpr Coefficients {fit.name}{{{fit.name}F32, {fit.name}F64}};\n")

    print("// pi / 2 as a sum of three floats.")
    for suffix, digits in DIGITS.items():
        print_array("halfPi" + suffix, split(mp.pi / 2, [digits] * 3))
    print("constexpr Coefficients halfPi{halfPiF32, halfPiF64};\n")
    print("// pi / 2 as a sum of f64s. Each but the last has 33 bits, so that its product with a")
    print("// whole number below 2^20 is exact. An f32 needs only the shorter sum.")
    print_array("shortHalfPiF32", split(mp.pi / 2, [33, 53]))
    print_array("shortHalfPiF64", split(mp.pi / 2, [33, 33, 33, 53]))
    print("constexpr Coefficients shortHalfPi{shortHalfPiF32, shortHalfPiF64};\n")

    count = 20
    with mp.workprec(64 * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (count - 1)))
    words = ", ".join(f"{bits >> 64 * i & 2**64 - 1:#018x}" for i in reversed(range(count)))
    print("// The bits of 2 / pi. The binary point follows the first word.")
    print(f"constexpr uint64_t twoOverPi[] = {{{words}}};\n")
    print("// pi / 4 * 2^64.")
    print(f"constexpr uint64_t quarterPi = {int(mp.nint(mp.ldexp(mp.pi, 62))):#x};\n")
    print(f"}} // namespace opsmith::fitted\n\n#endif // {guard}")


if __name__ == "__main__":
    main()
