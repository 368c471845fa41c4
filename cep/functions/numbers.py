"""The `math:` functions, and `geo:distance`."""

import math
import random
import re
from collections.abc import Callable
from functools import partial
from math import asin, cos, sin, sqrt

from ...transport.stream import Type
from .convert import convert
from .signature import NUMBERS, Function

EARTH_DIAMETER_M = 12_742_000.0
DEGREE, HALF_DEGREE = math.pi / 180, math.pi / 360
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Metres along the great circle."""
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
    """Python raises an error where Java gives NaN or infinity."""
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
    Function("geo:distance", "number number number number", "double", distance, may_fail=False),
    *(
        Function(f"math:{name}", parameters, "double", partial(real, run), may_fail=False)
        for parameters, functions in (("number", OF_ONE), ("number number", OF_TWO))
        for name, run in functions.items()
    ),
    Function("math:conv", "string whole whole", "string", change_base),
    Function("math:e", "", "double", lambda: math.e),
    Function("math:getExponent", "number", "int", binary_exponent),
    Function("math:isInfinite", "number", "bool", math.isinf),
    Function("math:isNan", "number", "bool", math.isnan),
    Function("math:pi", "", "double", lambda: math.pi),
    Function("math:rand", "", "double", random.random, stable=False),
    Function("math:round", "whole", "long", int),
    Function("math:round", "float", "int", partial(nearest, "int")),
    Function("math:round", "double", "long", partial(nearest, "long")),
    Function("math:signum", "number", "int", sign),
    *(Function(f"math:{name}", "int", "string", partial(unsigned, 32, base)) for name, base in BASES.items()),
    *(Function(f"math:{name}", "long", "string", partial(unsigned, 64, base)) for name, base in BASES.items()),
    Function("math:hex", "number", "string", hexadecimal),
    *(Function(f"math:parse{to.title()}", "string", to, partial(convert, to=to)) for to in NUMBERS),
]
