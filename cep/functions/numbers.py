"""Java's division, the `math:` functions, and `geo:distance`."""

import math
import random
import re
from collections.abc import Callable
from functools import partial
from math import asin, cos, sin, sqrt

from ...transport.stream import Type
from .convert import convert
from .signature import NUMBERS, Overload

EARTH_DIAMETER_M = 12_742_000.0
DEGREE, HALF_DEGREE = math.pi / 180, math.pi / 360
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def quotient(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def remainder(dividend: float, divisor: float) -> float:
    return dividend % abs(divisor) if dividend >= 0 else -(-dividend % abs(divisor))


def best_of(pick: Callable[[list[float]], float], values: tuple[float | None, ...]) -> float | None:
    present = [value for value in values if value is not None]
    return pick(present) if present else None


def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Return the metres between two points, along the great circle."""
    try:
        north, east = sin((lat2 - lat1) * HALF_DEGREE), sin((lon2 - lon1) * HALF_DEGREE)
        half_chord = sqrt(north * north + cos(lat1 * DEGREE) * cos(lat2 * DEGREE) * east * east)
    except (ValueError, OverflowError):
        return math.nan
    return EARTH_DIAMETER_M * asin(1.0 if half_chord > 1.0 else half_chord)


def in_base(number: int, base: int) -> str:
    rest, digit = divmod(abs(number), base)
    return "-" * (number < 0) + (in_base(rest, base) if rest else "") + DIGITS[digit]


def change_base(digits: str, old: int, new: int) -> str:
    return in_base(int(digits, old), new)


def unsigned(bits: int, base: int, number: int) -> str:
    return in_base(number % 2**bits, base)


def real(run: Callable[..., float], *numbers: float) -> float:
    """Call a function of floats, giving NaN or infinity as Java does where Python raises an error."""
    try:
        return float(run(*numbers))
    except (ValueError, ZeroDivisionError):
        return math.nan
    except OverflowError:
        return math.inf


def logarithm(run: Callable[[float], float], number: float) -> float:
    return run(number) if number else -math.inf


def logarithm_in_base(number: float, base: float) -> float:
    return logarithm(math.log, number) / logarithm(math.log, base)


def power(base: float, exponent: float) -> float:
    size = real(math.pow, base, exponent) if base or exponent >= 0 else math.inf
    return -abs(size) if base < 0 and exponent % 2 == 1 else size


def sinh(number: float) -> float:
    return math.copysign(real(math.sinh, number), number)


def rounded(run: Callable[[float], int], number: float) -> float:
    return run(number) if math.isfinite(number) else number


def binary_exponent(number: float) -> int:
    return max(math.frexp(number)[1] - 1, -1023) if number else -1023


def hexadecimal(number: float) -> str:
    return re.sub(r"(?<!\.)0*p\+?", "p", number.hex())


def sign(number: float) -> int:
    return (number > 0) - (number < 0)


def nearest(to: Type, number: float) -> int:
    return math.floor(number + 0.5) if abs(number) < 2**30 else convert(float(rounded(math.floor, number + 0.5)), to)


AS_IN_PYTHON = "acos asin atan cbrt cos cosh exp sin sqrt tan tanh"
OF_ONE: dict[str, Callable[..., float]] = {name: getattr(math, name) for name in AS_IN_PYTHON.split()} | {
    "abs": math.fabs,
    "ceil": partial(rounded, math.ceil),
    "floor": partial(rounded, math.floor),
    "ln": partial(logarithm, math.log),
    "log10": partial(logarithm, math.log10),
    "log2": partial(logarithm, math.log2),
    "sinh": sinh,
    "toDegrees": math.degrees,
    "toRadians": math.radians,
}
OF_TWO: dict[str, Callable[..., float]] = {
    "atan": math.atan2,
    "copySign": math.copysign,
    "log": logarithm_in_base,
    "max": max,
    "min": min,
    "power": power,
}
BASES = {"bin": 2, "oct": 8, "hex": 16}

FUNCTIONS = [
    Overload("geo:distance", "number number number number", "double", distance, may_fail=False),
    *(
        Overload(f"math:{name}", parameters, "double", partial(real, run), may_fail=False)
        for parameters, functions in (("number", OF_ONE), ("number number", OF_TWO))
        for name, run in functions.items()
    ),
    Overload("math:conv", "string whole whole", "string", change_base),
    Overload("math:e", "", "double", lambda: math.e),
    Overload("math:getExponent", "number", "int", binary_exponent),
    Overload("math:isInfinite", "number", "bool", math.isinf),
    Overload("math:isNan", "number", "bool", math.isnan),
    Overload("math:pi", "", "double", lambda: math.pi),
    Overload("math:rand", "", "double", random.random, stable=False),
    Overload("math:round", "whole", "long", int),
    Overload("math:round", "float", "int", partial(nearest, "int")),
    Overload("math:round", "double", "long", partial(nearest, "long")),
    Overload("math:signum", "number", "int", sign),
    *(Overload(f"math:{name}", "int", "string", partial(unsigned, 32, base)) for name, base in BASES.items()),
    *(Overload(f"math:{name}", "long", "string", partial(unsigned, 64, base)) for name, base in BASES.items()),
    Overload("math:hex", "number", "string", hexadecimal),
    *(Overload(f"math:parse{to.title()}", "string", to, partial(convert, to=to)) for to in NUMBERS),
]
